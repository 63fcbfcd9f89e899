"""The study report: one page without identifiable data."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from morphovote.reporting.formatting import format_task_title, replace_task_titles
from morphovote.reporting.html.image_embedding import embed_figure
from morphovote.reporting.html.templates import render_template
from morphovote.reporting.text.abbreviations import ABBREVIATIONS, pop_abbreviations
from morphovote.reporting.text.references import find_references
from morphovote.studies.summary import ReportPart, StudySummary

type Studies = Mapping[str, StudySummary]

MAX_EXPANDED_ROWS = 12
FORMATS = {".tsv": "TSV", ".md": "Markdown", ".tex": "LaTeX", ".pdf": "PDF", ".png": "PNG"}
# By the last word of a figure's name.
CAPTIONS = {
    "performance": "Held-out subjects, with the baselines in grey.",
    "fit": "Held-out subjects.",
    "correlations": "Each voxel's correlation with the score, in training subjects. {legend}",
    "roc": "Held-out subjects.",
    "views": "Accuracy against the number of views in the ensemble, averaged over subsets.",
    "selection": "Feature selection frequency, as maximum intensity projections in MNI space.",
    "subclasses": "Grey-matter difference between each sub-class and its class mean.",
    "dimensions": "Test accuracy at every dimension.",
    "features": "Test accuracy against the number of wavelet features.",
    "patterns": "How grey matter covaries with each linear method's score, in training subjects, "
    "smoothed for display. {legend}",
    "training": "The autoencoders' reconstruction error during training.",
}


@dataclass(frozen=True)
class ReportFiles:
    """The files that the report embeds or links."""

    results_directory: Path
    paths: Sequence[Path]
    maps: Mapping[str, Sequence[str]]  # by figure name: the NIfTI images that it shows

    def load_table(self, name: str) -> dict[str, Any] | None:
        path = self.results_directory / "work/tables" / f"{name.replace('/tables/', '/', 1)}.html"
        if path not in self.paths:
            return None
        return {"table": path.read_text(encoding="utf-8"), "links": self._list_links(name)}

    def load_figure(self, name: str, caption: str) -> dict[str, Any] | None:
        if (path := self.results_directory / f"{name}.png") not in self.paths:
            return None
        images = [Path(p).relative_to(self.results_directory) for p in self.maps.get(name, ())]
        links = self._list_links(name) + [
            ("NIfTI" + f" {_format_map_label(image)}" * (len(images) > 1), quote(image.as_posix()))
            for image in images
        ]
        return embed_figure(path) | {"table": "", "caption": caption, "links": links}

    def _list_links(self, name: str) -> list[tuple[str, str]]:
        suffixes = (s for s in FORMATS if self.results_directory / f"{name}{s}" in self.paths)
        return [(FORMATS[suffix], quote(f"{name}{suffix}")) for suffix in suffixes]


def _format_map_label(image: Path) -> str:
    name = image.name.removesuffix(".nii.gz")
    return name.replace("_at-", ", ", 1) if "_at-" in name else re.sub(r".*_(?!con$)", "", name)


def render_study_report(
    files: ReportFiles, studies: Studies, has_images: bool, **context: Any
) -> str:
    sections = {}
    for anchor, (title, parts) in _list_sections(studies, has_images).items():
        if loaded := [p for part in parts if (p := _load_part(part, files, studies))["items"]]:
            sections[anchor] = title, loaded
    tables = [item["table"] for _, parts in sections.values() for p in parts for item in p["items"]]
    text = " ".join([*context["paragraphs"].values(), context["checklist"], *tables])
    undefined_terms = dict(ABBREVIATIONS)
    return render_template(
        "study_report.html",
        sections=sections,
        study_labels={name: study.label for name, study in studies.items()},
        references=find_references(text),
        pop_abbreviations=lambda html: pop_abbreviations(undefined_terms, html),
        **context,
    )


def _list_sections(studies: Studies, has_images: bool) -> dict[str, tuple[str, list[ReportPart]]]:
    """Return each section's title and parts, by anchor. The replication studies come last."""
    cohort_parts = [
        ReportPart("Flow of participants", ["report/tables/flow"], False),
        ReportPart("Subjects in each task", ["report/tables/tasks"], None),
        ReportPart("Demographics", [f"{next(iter(studies))}/tables/demographics"], False),
        ReportPart("Columns of the input tables", ["report/tables/columns"]),
    ]
    sections, ranking_parts = {}, []
    for index, (name, study) in enumerate(studies.items()):
        parts = [p._replace(files=[f"{name}/{f}" for f in p.files]) for p in study.report_parts]
        sections[name], title = (study.title, parts), study.title.replace("The", "the", 1)
        ranking_parts += [
            ReportPart(f"Maps of {title}", [f"{name}/figures/*_{study.map_figure}"], index > 0),
            ReportPart(f"Regions in {title}", [f"{name}/tables/regions"], index > 0 or None),
            ReportPart(f"Measures in {title}", [f"{name}/tables/measures"], index > 0 or None),
        ]
    primary = {name: sections[name] for name, study in studies.items() if not study.is_replication}
    ranking = f"{'Regions' if has_images else 'Measures'} behind the predictions", ranking_parts
    return {"cohort": ("Participants", cohort_parts)} | primary | {"drivers": ranking} | sections


def _load_part(part: ReportPart, files: ReportFiles, studies: Studies) -> dict[str, Any]:
    candidates = []
    for name in part.files:
        if "/tables/" in name:
            candidates.append(files.load_table(name))
            continue
        study, caption = studies[name.split("/")[0]], CAPTIONS.get(re.split("[/_]", name)[-1], "")
        for task, classes in study.class_names.items() if "*" in name else [("", ())]:
            direction = f"towards {classes[0]}" if classes else "with higher values"
            title = task and replace_task_titles(f"{format_task_title(task)}. ", study.captions)
            text = title + caption.format(legend=f"Blue is less grey matter {direction}.")
            candidates.append(files.load_figure(name.replace("*", task), text))
    items = [item for item in candidates if item]
    is_long = any(item["table"].count("<tr>") - 1 > MAX_EXPANDED_ROWS for item in items)
    is_collapsed = is_long if part.is_collapsed is None else part.is_collapsed
    return {"title": part.title, "items": items, "is_collapsed": is_collapsed}
