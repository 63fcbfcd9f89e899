"""Read the sample sheet, and find the errors that need no access to an image."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from morphovote.cohort.column_names import (
    find_visit_headings,
    normalize_column_name,
    resolve_column_aliases,
)
from morphovote.cohort.missing_values import is_missing
from morphovote.cohort.table_join import format_scan_name
from morphovote.cohort.table_reader import Row, read_rows
from morphovote.exceptions import InputError
from morphovote.io.number_parsing import normalize_text

CONTROL_ALIASES = [
    "nc", "nl", "hc", "cu", "control", "controls", "healthy", "normal", "nondemented", "nodementia",
    "healthycontrol", "normalcontrol", "cognitivelynormal", "cognitivelyunimpaired",
]  # fmt: skip
AD_ALIASES = [
    "alzheimer", "alzheimers", "alzheimerdisease", "alzheimersdisease", "alzheimersdementia",
    "addementia", "probablead",
]  # fmt: skip
GROUPS = ["CN", "SMC", "MCI", "EMCI", "LMCI", "sMCI", "pMCI", "AD", "Dementia"]
# By case-folded spelling, without spaces, hyphens and apostrophes.
DIAGNOSES = (
    {group.casefold(): group for group in GROUPS}
    | dict.fromkeys(CONTROL_ALIASES, "CN")
    | dict.fromkeys(AD_ALIASES, "AD")
    | {"demented": "Dementia", "mildcognitiveimpairment": "MCI"}
)
SHEET_COLUMNS = {"image", "diagnosis", "age", "sex", "site"}
# Snakemake reads these, in any path, as a wildcard or a variable.
PLACEHOLDER = re.compile(r"[{}]|<\w+>")
# Scan and task names become directory names.
SAFE_NAME = re.compile(rf"(?!\.|.*(?:{PLACEHOLDER.pattern}))[^/\\\x00-\x1f]{{1,100}}")
NAME_RULE = "must have 1 to 100 characters, with no slash, brace, <word> or leading dot"


@dataclass(frozen=True)
class Scan:
    subject: str
    image: Path | None  # None with `input: table`
    timepoint: str = ""
    mask: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)
    origin: str = ""  # its location in the sheet or config, for error messages
    headings: Mapping[str, str] = field(default_factory=dict)  # the original heading of an alias

    @property
    def name(self) -> str:
        return format_scan_name(self.subject, self.timepoint)


def read_sample_sheet(
    path: Path, has_images: bool = True, label_columns: Collection[str] = ()
) -> list[Scan]:
    """Return one scan for each row. `label_columns` help to select a workbook's worksheet."""
    preferences: list[Callable[[set[str]], object]] = [
        lambda names: not has_images or "image" in names,
        set(label_columns).issubset,
        SHEET_COLUMNS.intersection,
    ]
    rows = read_rows(path, ("subject",), preferences=preferences)
    if has_images and "image" not in rows[0].cells:
        raise InputError(
            f"{path} has no column 'image'. Add one with each scan's path; or, to study feature "
            "tables without images, set `input: table`."
        )
    headings = resolve_column_aliases(list(rows[0].cells))
    if visit := _find_timepoint_heading(rows, headings.get("subject", "subject")):
        headings["timepoint"] = visit
    for row in rows:
        row.cells.update({name: row.cells[heading] for name, heading in headings.items()})
    return [_make_scan(row, path.parent, has_images, headings) for row in rows]


def _find_timepoint_heading(rows: list[Row], key: str) -> str | None:
    """Return the visit column that distinguishes a subject's rows, if `timepoint` is absent.

    With one row per subject none is needed, and the scans are named after their subjects.
    """
    headings = find_visit_headings(rows[0].cells)
    has_repeats = len({row.cells[key] for row in rows}) < len(rows)
    if "timepoint" in map(normalize_column_name, headings) or not has_repeats:
        return None
    return max(
        headings, key=lambda h: len({(row.cells[key], row.cells[h]) for row in rows}), default=None
    )


def apply_exclusions(
    listed_scans: list[Scan], exclude: Collection[str] = (), has_images: bool = True
) -> tuple[list[Scan], list[str]]:
    """Return the scans that `exclude` does not name, and the errors of their rows."""
    valid_names = {name for scan in listed_scans for name in (scan.name, scan.subject)}
    errors = [
        f"`exclude` names '{name}', which is no scan or subject here. Correct or remove it."
        for name in exclude
        if name not in valid_names
    ]
    excluded = set(exclude)
    scans = [scan for scan in listed_scans if not excluded & {scan.name, scan.subject}]
    return scans, errors + _find_row_errors(scans) + [
        f"{scan.origin}: it names no image. Fill it in, or remove the row."
        for scan in scans
        if has_images and not scan.image
    ]


def _make_scan(row: Row, directory: Path, has_images: bool, headings: Mapping[str, str]) -> Scan:
    cells = row.cells
    if "diagnosis" in cells:
        cells["diagnosis"] = normalize_label("diagnosis", cells["diagnosis"])

    def resolve_path(column: str) -> Path | None:
        text = cells.get(column, "") if has_images else ""
        return None if is_missing(text) else resolve_user_path(text, directory)

    return Scan(
        subject=cells["subject"],
        image=resolve_path("image"),
        timepoint=re.sub(r"(?<=[0-9])/(?=[0-9])", "-", cells.get("timepoint", "")),  # of a date
        mask=resolve_path("mask"),
        columns=cells,
        origin=f"line {row.line}",
        headings=headings,
    )


def expand_user_path(text: str) -> Path:
    # Unlike Path.expanduser, this accepts a name that merely starts with a tilde.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def resolve_user_path(text: str, directory: Path = Path()) -> Path:
    """Return an absolute path without `..`, which is the same from any working directory."""
    path = (directory / expand_user_path(text)).absolute()
    return path.parent.resolve() / path.name if ".." in path.parts else path


def normalize_label(column: str, value: str) -> str:
    """Return the standard spelling of a diagnosis. Other values are unchanged."""
    if column != "diagnosis":
        return value
    # Only inner spaces, hyphens and apostrophes are removed, since CN+ and AD? are separate groups.
    key = re.sub(r"(?<=\w)[ _'\u2019-](?=\w)", "", normalize_text(value))
    return "" if is_missing(value) else DIAGNOSES.get(key, value)


def _find_row_errors(scans: list[Scan]) -> list[str]:
    errors = []
    has_timepoints = any(scan.timepoint for scan in scans)
    first_scans: dict[str, Scan] = {}
    spellings: dict[tuple[str, str], str] = {}
    for scan in scans:
        causes = []
        if not scan.subject or not SAFE_NAME.fullmatch(scan.name):
            causes.append(f"the name '{scan.name}' {NAME_RULE}. Rename it.")
        causes += [
            f"the path {path} contains '{match[0]}', which Snakemake would expand. Rename it."
            for path in (scan.image, scan.mask)
            if (match := PLACEHOLDER.search(str(path)))
        ]
        if has_timepoints and not scan.timepoint:
            causes.append("it has no timepoint, while other rows do. Fill it in.")
        if (earlier := first_scans.setdefault(normalize_text(scan.name), scan)) is not scan:
            causes.append(
                f"'{scan.name}' is already on {earlier.origin}. "
                "Remove one row, or distinguish them with a `timepoint` column."
            )
        else:
            for column, value in (("subject", scan.subject), ("timepoint", scan.timepoint)):
                if (other := spellings.setdefault((column, normalize_text(value)), value)) != value:
                    causes.append(f"the {column} '{value}' is also spelled '{other}'. Use one.")
        errors += [f"{scan.origin}: {cause}" for cause in causes]
    return errors
