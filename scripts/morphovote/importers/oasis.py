"""Import OASIS' clinical tables, and the raw scans of OASIS-1 and OASIS-2."""

import re
from collections import defaultdict
from pathlib import Path

import nibabel as nib
import numpy as np

from morphovote.cohort.missing_values import MISSING_SPELLINGS
from morphovote.cohort.table_reader import Row
from morphovote.exceptions import InputError, raise_validation_errors
from morphovote.importers import diagnosis_labels, oasis3
from morphovote.importers.diagnosis_labels import Assessment, Stage, add_follow_up
from morphovote.importers.import_manifest import Entry
from morphovote.importers.oasis3 import RATINGS
from morphovote.io.filesystem import walk_files
from morphovote.io.number_parsing import parse_number, parse_small_number

SESSION = re.compile(r"(OAS([12])_\d{4})_(MR\d+)")
RAW_FILE = re.compile(r"(.*_)?mpr-\d(_anon|\.nifti)\.hdr")
# The raw scans are sagittal (axis codes ASL), which an Analyze header cannot record. With the
# default Analyze orientation the volume would be rotated.
RAW_AXES = np.array([[0, 0, -1], [1, 0, 0], [0, 1, 0]])
RAW_VOXEL_MM = (1, 1, 1.25)
# Sample sheet column -> OASIS column.
NUMERIC_COLUMNS = {c: c for c in ("age", "cdr", "mmse", "ses", "nwbv")} | {"education": "educ"}


def import_oasis(
    table: Path,
    download: Path | None,
    min_age: float | None,
    demographics: Path | None,
    max_gap: float,
) -> list[Entry]:
    """Import `table`. Without `download` the entries have no images, as for `input: table`."""
    rows = oasis3.read_clinical_rows(table)
    if not any(oasis3.SUBJECT.fullmatch(row.cells["id"]) for row in rows):
        entries = _import_sessions(table, rows, download)
    elif download:
        entries = oasis3.import_visits(table, rows, download, demographics, max_gap)
    else:
        raise InputError(f"{table} lists OASIS-3 visits, not scans. Pass the download directory.")
    for entry in entries:
        diagnosis_labels.exclude_young_control(entry, min_age)
    return entries


def _import_sessions(table: Path, rows: list[Row], download: Path | None) -> list[Entry]:
    """Import an OASIS-1 or OASIS-2 table, which has one row per session."""
    entries: dict[str, Entry] = {}
    errors = []
    for row in rows:
        session, rating = row.cells["id"].upper(), row.cells["cdr"]
        is_rated = rating.casefold() not in MISSING_SPELLINGS
        if not SESSION.fullmatch(session):
            errors.append(f"line {row.line}: ID '{session}' is not like OAS1_0001_MR1. Correct it.")
        elif session in entries:
            errors.append(f"line {row.line} repeats {session}. Remove one row.")
        elif is_rated and parse_small_number(rating) not in RATINGS:
            errors.append(f"line {row.line}: CDR '{rating}' is not in {RATINGS}. Correct it.")
        else:
            entries[session] = _make_entry(session, row)
    raise_validation_errors(table, errors)
    _add_follow_ups(list(entries.values()))
    if download:
        for session, path in _find_raw_scans(download).items():
            entries.setdefault(session, Entry(session, reason="not in the table")).image = path
        for entry in entries.values():
            if not entry.image:
                entry.exclude("no raw scan in the download")
    return list(entries.values())


def _make_entry(session: str, row: Row) -> Entry:
    subject, visit = session.rsplit("_", 1)
    numbers = {k: parse_small_number(row.cells.get(c, "")) for k, c in NUMERIC_COLUMNS.items()}
    numbers["head_size"] = _parse_integer(row.cells.get("etiv", ""))
    entry = Entry(subject, visit, is_follow_up=visit != "MR1")
    if subject.startswith("OAS1"):
        entry = Entry(f"{subject}_MR1", reason="" if visit == "MR1" else "a rescan", note=session)
    entry.day = 0 if visit == "MR1" else _parse_integer(row.cells.get("mrdelay", ""))
    if numbers["cdr"] is None:
        entry.exclude("no dementia rating")
    else:
        entry.columns["diagnosis"] = "AD" if numbers["cdr"] else "CN"
    entry.columns |= {"sex": row.cells.get("m/f", "").upper(), "group": row.cells.get("group", "")}
    entry.columns |= {name: "" if x is None else f"{x:g}" for name, x in numbers.items()}
    return entry


def _parse_integer(cell: str) -> float | None:
    """Parse a volume in ml or a day count, where the comma in 1,344 is a thousands separator."""
    return max(filter(None, (parse_number(cell, mark) for mark in ".,")), default=None)


def _add_follow_ups(entries: list[Entry]) -> None:
    """Add OASIS-2's follow-up columns, with CDR >= 0.5 as the event. OASIS-1 has no follow-up."""
    rated = defaultdict(list)
    for entry in entries:
        if "diagnosis" in entry.columns and entry.subject.startswith("OAS2"):
            rated[entry.subject].append(entry)
    for visits in rated.values():
        history = [
            Assessment(e.day, e.day, Stage.CN if e.columns["diagnosis"] == "CN" else Stage.DEMENTIA)
            for e in visits
            if e.day is not None
        ]
        if len(history) == len(visits):  # an undated visit could be the event
            for entry, current in zip(visits, history, strict=True):
                add_follow_up(entry, current, history)


def _find_raw_scans(download: Path) -> dict[str, Path]:
    """Return the header of each session's first complete .hdr/.img pair."""
    headers: dict[str, Path] = {}
    for path in walk_files(download):
        sessions = [match[0] for name in path.parts[-3:] if (match := SESSION.search(name))]
        if sessions and RAW_FILE.fullmatch(path.name) and path.with_suffix(".img").is_file():
            headers.setdefault(sessions[-1], path)
    return headers


def reorient_scan(entry: Entry, output_directory: Path) -> None:
    """Set `entry.image` to a correctly oriented image, written to `output_directory` if needed."""
    assert entry.image
    try:
        raw = nib.load(entry.image)
        assert isinstance(raw, nib.AnalyzeImage)
        if not np.allclose(raw.header.get_zooms()[:3], RAW_VOXEL_MM, atol=0.01):
            entry.exclude("its voxels are not a raw OASIS scan's, so its axes are unknown")
            return
        is_nifti = isinstance(raw, nib.Nifti1Pair)
        has_affine = is_nifti and (raw.header["sform_code"] or raw.header["qform_code"])
        if has_affine and nib.aff2axcodes(raw.affine)[2] in "LR":
            return
        voxels = np.asanyarray(raw.dataobj).reshape(raw.shape[:3])
    except Exception as error:  # nibabel's many formats share no error type
        entry.exclude(f"its raw scan is damaged ({type(error).__name__})")
        return
    axes = RAW_AXES * RAW_VOXEL_MM
    affine = nib.affines.from_matvec(axes, -axes @ np.subtract(voxels.shape, 1) / 2)
    output_directory.mkdir(parents=True, exist_ok=True)
    stem = "_".join(filter(None, (entry.subject, entry.timepoint)))
    entry.image = output_directory / f"{stem}.nii.gz"
    image = nib.Nifti1Image(voxels, affine)
    # Preserve the mtime of an identical file, so that Snakemake does not reprocess the scan.
    if not (entry.image.exists() and _contains_image(entry.image, image)):
        image.to_filename(entry.image)


def _contains_image(path: Path, image: nib.Nifti1Image) -> bool:
    try:
        with nib.openers.ImageOpener(str(path)) as file:
            return bool(file.read() == image.to_bytes())
    except OSError, EOFError:
        return False
