"""The import manifest: which scans were included or excluded, and why."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from morphovote.cohort.participant_flow import (
    INCLUDED,
    LATE_ENTRY,
    NOT_REQUESTED,
    get_manifest_path,
)
from morphovote.cohort.timepoints import find_ambiguous_timepoints, get_natural_key, sort_timepoints
from morphovote.exceptions import InputError
from morphovote.io.tsv import write_tsv

MAX_LISTED_NAMES = 6
DAYS_PER_YEAR = 365.25
# Omits the CDR, which defines the label, and the scanner, which is a confound.
CLINICAL_COLUMNS = ["mmse", "education", "ses", "apoe4", "head_size", "abeta", "tau", "ptau"]


@dataclass
class Entry:
    """One scan in the manifest."""

    subject: str
    timepoint: str = ""
    image: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)  # sample sheet cells, such as age
    reason: str = ""  # for exclusion; appears in the report, so it must not identify a subject
    note: str = ""  # an identifier, where `subject` and `image` do not suffice
    is_follow_up: bool = False  # acquired after the subject's baseline visit
    day: float | None = None  # acquisition day, from any fixed per-subject origin
    remarks: list[str] = field(default_factory=list)  # warnings that the summary counts

    def exclude(self, reason: str) -> None:
        """Exclude the scan, preserving any earlier reason."""
        self.reason = self.reason or reason


def format_years(days: float) -> str:
    return f"{round(days / DAYS_PER_YEAR, 4):zg}"


def add_years(entries: list[Entry]) -> None:
    """Set each dated scan's `years` column to the time since its subject's first included scan."""
    dated = [(entry, entry.day) for entry in entries if entry.day is not None and not entry.reason]
    starts = {entry.subject: day for entry, day in sorted(dated, key=lambda pair: -pair[1])}
    for entry, day in dated:
        entry.columns["years"] = format_years(day - starts[entry.subject])


def select_visits(entries: list[Entry], requested: list[str]) -> None:
    """Exclude time points not in `requested`, where `first` is each subject's first included."""
    included = [entry for entry in _sort_entries(entries) if not entry.reason]
    choices = ["first", *filter(None, _list_timepoints(entries))]
    if unknown := [name for name in requested if name not in choices]:
        raise InputError(f"--visits has the unknown value '{unknown[0]}'. Choose from {choices}.")
    visits = ((entry.subject, entry.timepoint) for entry in included)
    if "first" in requested and (ambiguous := find_ambiguous_timepoints(visits)):
        subject, names = next(iter(ambiguous.items()))
        raise InputError(
            f"--visits first cannot order the time points {names} of {subject} by name. "
            "Pass the time points to keep to --visits."
        )
    first = {entry.subject: entry for entry in reversed(included)}
    for entry in included:
        is_requested_first = "first" in requested and first[entry.subject] is entry
        if entry.timepoint not in requested and not is_requested_first:
            entry.exclude(NOT_REQUESTED)
    if requested == ["first"]:
        # Merge into one time point, although a first usable visit may be a follow-up.
        for entry in first.values():
            entry.columns["visit"], entry.timepoint = entry.timepoint, ""


def get_clinical_path(sheet: Path) -> Path:
    return sheet.with_name(f"{sheet.stem}.clinical.tsv")


def write_outputs(entries: list[Entry], sheet: Path) -> list[Path]:
    """Write the manifest, then write and return the sample sheet and any clinical table."""
    sheet.parent.mkdir(parents=True, exist_ok=True)
    late_ids = set(map(id, _find_late_entries(entries)))
    manifest_rows, sheet_rows = [], []
    for entry in _sort_entries(entries):
        image = _format_image_path(entry.image, sheet.parent) if entry.image else ""
        keys = {"subject": entry.subject, "timepoint": entry.timepoint, "image": image}
        note = "; ".join(filter(None, [entry.note, *entry.remarks]))
        outcome = {
            "diagnosis": entry.columns.get("diagnosis", ""),
            "status": "left out" if entry.reason else INCLUDED,
            "reason": entry.reason,
            "note": LATE_ENTRY if id(entry) in late_ids else note,
        }
        manifest_rows.append(keys | outcome)
        if not entry.reason:
            sheet_rows.append(keys | entry.columns | keys)  # keys come first and take precedence
    write_tsv(pd.DataFrame(manifest_rows), manifest_path := get_manifest_path(sheet))
    if not sheet_rows:
        raise InputError(
            f"All scans were excluded, so {sheet} is not written. See {manifest_path}."
        )
    table = pd.DataFrame(sheet_rows).fillna("")
    write_tsv(table := table.loc[:, (table != "").any()], sheet)
    if table.columns.intersection(CLINICAL_COLUMNS).empty:
        return [sheet]
    columns = ["subject", "timepoint", "age", "sex", *CLINICAL_COLUMNS]
    # With images, a brain volume would mask their added value over the clinical measures.
    columns += [] if "image" in table else ["nwbv"]
    write_tsv(table.filter(columns), get_clinical_path(sheet))
    return [sheet, get_clinical_path(sheet)]


def _find_late_entries(entries: list[Entry]) -> list[Entry]:
    """Return each subject's first included scan, if it is a follow-up."""
    first = {entry.subject: entry for entry in reversed(_sort_entries(entries)) if not entry.reason}
    return [entry for entry in first.values() if entry.is_follow_up]


def format_summary(entries: list[Entry]) -> str:
    included = [entry for entry in _sort_entries(entries) if not entry.reason]
    subjects = {entry.subject for entry in included}
    lines = [f"Kept {len(included)} scans of {len(subjects)} subjects: {_format_names(included)}"]
    for timepoint in _list_timepoints(included):
        scans = (entry for entry in included if entry.timepoint == timepoint)
        labels = Counter(entry.columns.get("diagnosis") or "no label" for entry in scans)
        counts = ", ".join(f"{count} {label}" for label, count in sorted(labels.items()))
        lines.append(f"  {timepoint}: {counts}" if timepoint else f"  {counts}")
    if late := _find_late_entries(entries):
        names = _format_names(late)
        lines.append(f"{len(late)} of them enter after baseline, with a later label: {names}")
    for remark, count in Counter(r for entry in included for r in entry.remarks).most_common():
        names = _format_names([entry for entry in included if remark in entry.remarks])
        lines.append(f"{count} of them, {remark}: {names}")
    excluded = [entry for entry in entries if entry.reason]
    dropped_ids = {entry.subject for entry in excluded} - subjects - {""}
    lines.append(f"Left out {len(excluded)} scans; {len(dropped_ids)} subject IDs have none left.")
    for reason, count in Counter(entry.reason for entry in excluded).most_common():
        names = _format_names([entry for entry in excluded if entry.reason == reason])
        lines.append(f"  {count} x {reason}: {names}")
    return "\n".join(lines)


def _format_names(entries: list[Entry]) -> str:
    names = sorted({e.subject or Path(e.image or "").name for e in entries}, key=get_natural_key)
    suffix = f" and {len(names) - MAX_LISTED_NAMES} more" if len(names) > MAX_LISTED_NAMES else ""
    return ", ".join(names[:MAX_LISTED_NAMES]) + suffix


def _sort_entries(entries: list[Entry]) -> list[Entry]:
    rank = {name: index for index, name in enumerate(_list_timepoints(entries))}
    return sorted(
        entries, key=lambda e: (get_natural_key(e.subject), rank[e.timepoint], str(e.image))
    )


def _list_timepoints(entries: list[Entry]) -> list[str]:
    return sort_timepoints({entry.timepoint for entry in entries})


def _format_image_path(image: Path, directory: Path) -> str:
    """Return a relative path if `image` is below `directory`, so that the tree is relocatable."""
    directory, image = directory.absolute(), image.absolute()
    return f"./{image.relative_to(directory)}" if image.is_relative_to(directory) else str(image)
