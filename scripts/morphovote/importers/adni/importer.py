"""Import an ADNI download and a clinical table, selecting one labelled scan per visit."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from morphovote.cohort.participant_flow import NOT_SELECTED, NOT_T1
from morphovote.cohort.table_reader import Row
from morphovote.exceptions import InputError
from morphovote.imaging.dicom.scanner_lookup import read_scanner_metadata
from morphovote.imaging.dicom.series_description import is_t1_description
from morphovote.imaging.scanner_metadata import parse_field_strength
from morphovote.importers.adni import clinical_visits
from morphovote.importers.adni.clinical_visits import Visit, parse_rid
from morphovote.importers.adni.images import Image, find_images, get_field_strength, read_collection
from morphovote.importers.dates import read_dates
from morphovote.importers.diagnosis_labels import assign_label, withhold_outcome
from morphovote.importers.import_manifest import DAYS_PER_YEAR, Entry


@dataclass(frozen=True)
class Candidate:
    image: Image
    day: date
    entry: Entry


def import_adni(
    download: Path,
    clinical: Path,
    collection: Path | None,
    window: float,
    field_strength: float | None,
    max_gap: float,
) -> list[Entry]:
    """Import `download`. `window` is in months; `max_gap`, from scan to visit, is in days."""
    images, entries = find_images(download)
    rows = read_collection(collection) if collection else {}
    if collection:
        images = _fill_dates(images, rows, collection)
    visits = clinical_visits.read_visits(clinical, {parse_rid(image.subject) for image in images})
    for image_id in sorted(rows.keys() - {image.id for image in images}):
        reason = "in the collection, but not in the download"
        entries.append(Entry(rows[image_id].cells["subject"], reason=reason, note=f"I{image_id}"))
    by_visit: dict[tuple[int, float], list[Candidate]] = defaultdict(list)
    for image in images:
        entries.append(entry := make_entry(image, rows.get(image.id or 0)))
        rid = parse_rid(image.subject) or 0
        if (visit := _match_visit(image, entry, visits.get(rid, []), max_gap)) and image.day:
            by_visit[rid, visit.month].append(Candidate(image, image.day, entry))

    for (rid, month), scans in by_visit.items():
        visit = next(visit for visit in visits[rid] if visit.month == month)
        assessments = clinical_visits.list_assessments(visits[rid])
        for scan in scans:
            _add_scan_columns(scan, scans, visit, next(v for v in visits[rid] if v.dates))
            assign_label(scan.entry, assessments.get(month), [*assessments.values()], window)
            if any(v.month == math.inf and v.stage not in (None, visit.stage) for v in visits[rid]):
                withhold_outcome(scan.entry, "another diagnosis with no date or visit code")
            tesla = scan.entry.columns["field_strength"]
            if field_strength and tesla != f"{field_strength:g}":
                scan.entry.exclude(f"scanned at {tesla} T" if tesla else "field strength unknown")
        for scan in _rank_candidates([scan for scan in scans if not scan.entry.reason], visit)[1:]:
            scan.entry.exclude(NOT_SELECTED)

    if field_strength and by_visit and not any(e.columns.get("field_strength") for e in entries):
        raise InputError(
            f"{clinical} gives no field strength for these scans. Pass ADNIMERGE, or a "
            "--collection with the column 'Imaging Protocol', or omit --field-strength."
        )
    return entries


def make_entry(image: Image, collection_row: Row | None) -> Entry:
    cells = collection_row.cells if collection_row else {}
    columns = {"diagnosis": "", "age": cells.get("age", ""), "sex": cells.get("sex", "")}
    columns |= {
        "site": image.subject[:3],
        "scan_date": str(image.day or ""),
        "image_id": str(image.id or ""),
        "series": image.series,
        "field_strength": get_field_strength(cells),
    }
    reason = "" if is_t1_description(image.series) else NOT_T1
    day = image.day.toordinal() if image.day else None
    return Entry(image.subject, image=image.path, columns=columns, reason=reason, day=day)


def _fill_dates(images: list[Image], rows: dict[int, Row], path: Path) -> list[Image]:
    """Use the collection's dates for images that were moved out of their dated directories."""
    undated = [image.id for image in images if image.id in rows and not image.day]
    if not undated or "date" not in rows[undated[0]].cells:
        return images
    days = dict(zip(rows, read_dates(path, list(rows.values()), "date"), strict=True))
    return [replace(image, day=image.day or days.get(image.id or 0)) for image in images]


def _match_visit(image: Image, entry: Entry, visits: list[Visit], max_gap: float) -> Visit | None:
    """Return the visit that references `image`, or else the nearest, even if undiagnosed."""
    if (day := image.day) is None:
        entry.exclude("no date: keep ADNI's folders, or give --collection")
    elif not any(visit.stage for visit in visits):
        entry.exclude("no diagnosis in the clinical table")
    else:
        referencing = [visit for visit in visits if visit.has_image(image.id)]
        visit = min(referencing or visits, key=lambda visit: visit.count_days_from(day))
        if visit.count_days_from(day) > max_gap:
            entry.exclude(f"no diagnosis within {max_gap:g} days")
        elif not entry.reason:
            return visit
    return None


def _rank_candidates(scans: list[Candidate], visit: Visit) -> list[Candidate]:
    reference_days = {scan.day for scan in scans if visit.has_image(scan.image.id)}
    standard_tesla = "1.5" if visit.phase == 1 else "3"
    return sorted(
        scans,
        key=lambda scan: (
            not visit.has_image(scan.image.id),
            scan.day not in reference_days,
            scan.entry.columns["field_strength"] not in (standard_tesla, ""),
            visit.count_days_from(scan.day),
            scan.image.get_sort_key(accelerated=visit.phase >= 3),
        ),
    )


def _add_scan_columns(scan: Candidate, scans: list[Candidate], visit: Visit, first: Visit) -> None:
    """Set the columns of `scan`, one of the `scans` of `visit`. `first` is the earliest visit."""
    entry, columns = scan.entry, scan.entry.columns
    entry.timepoint, entry.is_follow_up = f"m{visit.month:g}", visit.month > 0
    scanner = read_scanner_metadata(scan.image.path)
    columns |= {name: value for name, value in scanner.items() if not columns.get(name)}
    # ADNIMERGE gives one field strength per visit, although some visits have scans at both.
    days = {s.day for s in scans if visit.has_image(s.image.id)} or {s.day for s in scans}
    if not columns["field_strength"] and days == {scan.day}:
        columns["field_strength"] = parse_field_strength(visit.cells.get("fldstreng", ""))
    columns["sex"] = (columns["sex"] or visit.cells.get("ptgender", ""))[:1].upper()
    columns |= visit.measures
    if age := columns.pop("baseline_age"):  # ADNIMERGE's AGE
        years = (scan.day - first.dates[-1]).days / DAYS_PER_YEAR + first.month / 12
        columns["age"] = f"{float(age.lstrip('<>')) + years:.1f}"
