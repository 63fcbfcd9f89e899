"""Count the subjects and scans excluded between the download and the run, without IDs."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from morphovote.cohort.sample_sheet import Scan
from morphovote.io.tsv import FORMULA_ESCAPE

INCLUDED, LATE_ENTRY = "kept", "enters after baseline"
NOT_T1 = "not a T1 scan of the head"
NOT_SELECTED = "another scan of this visit was chosen"
NOT_REQUESTED = "not among the visits asked for"
UNUSED_VISIT, IN_NO_TASK = "another visit, which no study used", "in no task"
NO_REASON = "no reason given"

Disposition = tuple[str, str]  # a scan's subject, and its exclusion reason or ""


class FlowStep(NamedTuple):
    title: str
    subjects: int
    scans: int
    is_loss: bool = False


def get_manifest_path(sheet: Path) -> Path:
    return sheet.with_name(f"{sheet.stem}.roster.tsv")


def read_import_manifest(sheet: Path) -> list[dict[str, str]]:
    """Return the rows that `morphovote import` saved next to `sheet`, or [] if there are none."""
    if not get_manifest_path(sheet).is_file():
        return []
    with get_manifest_path(sheet).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", restval="")
        if not {"subject", "timepoint", "reason"} <= set(rows.fieldnames or ()):
            return []
        return [row | {"subject": FORMULA_ESCAPE.sub("", row["subject"])} for row in rows]


def count_participant_flow(
    manifest: Sequence[Mapping[str, str]],
    listed_scans: Sequence[Scan],
    exclude: Mapping[str, str],
    used_scan_names: Collection[str] | None = None,
) -> list[FlowStep]:
    """Return the steps from the import `manifest`, through the sheet, to the scans used.

    `exclude` maps scan or subject names to a reason, which may be empty.
    """
    steps, imported = [], Counter(row["subject"] for row in manifest if not row["reason"])
    in_sheet = Counter(scan.subject for scan in listed_scans)
    if imported.keys() & in_sheet.keys():
        dispositions = [(row["subject"], row["reason"]) for row in manifest]
        steps += _count_stage("In the download", dispositions)
        changes = [("removed", 1, imported, in_sheet), ("added", -1, in_sheet, imported)]
        for verb, sign, counts, other in changes:
            if difference := counts - other:
                sizes = sign * len(counts.keys() - other.keys()), sign * difference.total()
                steps.append(FlowStep(f"{verb} in the sheet afterwards", *sizes, is_loss=True))
    names = {name.casefold() for scan in listed_scans for name in (scan.name, scan.subject)}

    def anonymize_word(word: re.Match[str]) -> str:
        return "[name]" if word[0].casefold() in names else word[0]

    dispositions, scans = [], []
    for scan in listed_scans:
        if (reason := exclude.get(scan.name, exclude.get(scan.subject))) is None:
            scans.append(scan)
        else:
            reason = "excluded: " + (re.sub(r"[\w-]+", anonymize_word, reason) or NO_REASON)
        dispositions.append((scan.subject, reason or ""))
    if exclude:
        steps += _count_stage("In the sheet", dispositions)
    studied_scans = {scan.name for scan in scans} if used_scan_names is None else used_scan_names
    used_subjects = [scan.subject for scan in scans if scan.name in studied_scans]
    reasons = dict.fromkeys(used_subjects, UNUSED_VISIT)
    dispositions = [
        (scan.subject, "" if scan.name in studied_scans else reasons.get(scan.subject, IN_NO_TASK))
        for scan in scans
    ]
    steps += _count_stage("In the cohort", dispositions)
    if len(used_subjects) < len(scans):
        steps.append(_count_total("Used by a study", used_subjects))
    return steps


def _count_stage(title: str, dispositions: Sequence[Disposition]) -> list[FlowStep]:
    """Count the total and the losses. A lost subject counts under its most specific reason."""
    retained = {subject for subject, reason in dispositions if not reason} | {""}
    subject_reasons: dict[str, str] = {}
    generic_reasons = (NOT_T1, NOT_SELECTED, NOT_REQUESTED)
    for subject, reason in sorted(dispositions, key=lambda pair: pair[1] in generic_reasons):
        if subject not in retained:
            subject_reasons.setdefault(subject, reason)
    subject_counts = Counter(subject_reasons.values())
    counts = Counter(reason for _, reason in dispositions if reason)
    losses = [FlowStep(reason, subject_counts[reason], n, True) for reason, n in counts.items()]
    losses.sort(key=lambda step: (-step.subjects, -step.scans))
    return [_count_total(title, [subject for subject, _ in dispositions]), *losses]


def _count_total(title: str, subjects: Sequence[str]) -> FlowStep:
    return FlowStep(title, len({*subjects} - {""}), len(subjects))
