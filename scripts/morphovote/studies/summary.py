"""What the report needs to know of a study, besides its result files."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class ReportPart(NamedTuple):
    title: str
    files: list[str]  # within the study's directory, such as tables/table1. * stands for each task
    is_collapsed: bool | None = True  # None: if its table is long


@dataclass(frozen=True)
class StudySummary:
    label: str  # as in "Primary study"
    title: str
    is_replication: bool
    class_names: dict[str, tuple[str, ...]]  # by task
    class_sizes: dict[str, dict[str, int]]
    ablations: dict[str, str]
    captions: Any
    methods_text: str
    map_figure: str
    report_parts: list[ReportPart]
