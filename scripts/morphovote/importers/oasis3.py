"""Import OASIS-3, whose scans and clinical visits are dated in days since enrolment."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from morphovote.cohort.missing_values import is_missing
from morphovote.cohort.table_reader import Row, read_rows
from morphovote.exceptions import InputError, raise_validation_errors
from morphovote.importers.bids_entities import T1_NAME, make_session_entries
from morphovote.importers.diagnosis_labels import Assessment, Stage, assign_label, parse_stage
from morphovote.importers.import_manifest import DAYS_PER_YEAR, Entry
from morphovote.io.filesystem import walk_files
from morphovote.io.number_parsing import (
    AMBIGUOUS_NUMBER,
    normalize_text,
    normalize_value,
    parse_small_number,
)

SUBJECT = re.compile(r"(OAS3\d{4})(?:_\w+_d(-?\d+))?", re.IGNORECASE)
SESSION = re.compile(r"(OAS3\d{4})(?:_MR_|_sess?-)d(-?\d+)")
RATINGS = (0, 0.5, 1, 2, 3)
# Patterns for the lower-cased dx1 column. DAT is dementia of the Alzheimer type.
ALZHEIMER_DX1 = re.compile(
    r"(ad dem(entia)?|dat|ad|alzheimer\S*( disease| dementia)?)\b(?!.*cannot be)"
)
OTHER_DEMENTIA_DX1 = re.compile(r"(?!unc|incipient|no )(dlb|.*(?<!w/o )\bdem)")
SEXES = {"1": "M", "2": "F"}

Cells = Mapping[str, str]


@dataclass(frozen=True)
class ClinicalVisit:
    day: float
    rating: float
    cells: Cells
    requires_dx1: bool  # whether any row of the table has a dx1

    @property
    def conflict(self) -> str:
        """The exclusion reason if the CDR and dx1 agree on neither CN nor AD, else empty."""
        text = self.cells.get("dx1", "")
        if is_missing(text):
            return "CDR 0.5 or more, but no dx1" if self.rating and self.requires_dx1 else ""
        if self.rating:
            is_consistent = bool(ALZHEIMER_DX1.match(normalize_text(text)))
        else:
            is_consistent = parse_stage(text) == Stage.CN
        return (
            ""
            if is_consistent
            else f"CDR {'0.5 or more' if self.rating else 0}, but dx1 is '{text}'"
        )

    @property
    def stage(self) -> Stage | None:
        """The stage, where impairment without a dementia diagnosis counts as MCI."""
        if not self.rating:
            return Stage.CN
        text = normalize_text(self.cells.get("dx1", ""))
        if not self.conflict or self.rating >= 1 or OTHER_DEMENTIA_DX1.match(text):
            return Stage.DEMENTIA
        return None if is_missing(text) else Stage.MCI


def parse_rating(cells: Cells) -> float | None:
    rating = parse_small_number(cells.get("cdr") or cells.get("cdr_global", ""))
    return rating if rating in RATINGS else None


def label_scan(entry: Entry, visits: list[ClinicalVisit], max_gap: float) -> ClinicalVisit | None:
    """Label `entry` from the nearest visit within `max_gap` days, and return that visit."""
    day = entry.day
    assert day is not None
    nearest = min(visits, key=lambda visit: (abs(visit.day - day), visit.day), default=None)
    if nearest is None or abs(nearest.day - day) > max_gap:
        entry.exclude(f"no dementia rating within {max_gap:g} days")
        return None
    history = {v.day: Assessment(v.day, v.day, v.stage) for v in visits if v.stage}
    entry.exclude(nearest.conflict)
    if not entry.reason:
        assign_label(entry, history[nearest.day], list(history.values()), window=0)
    if nearest.rating and not nearest.requires_dx1:
        entry.remarks.append("AD by the CDR alone, since there is no dx1")
    return nearest


def import_visits(
    table: Path, rows: list[Row], download: Path, demographics: Path | None, max_gap: float
) -> list[Entry]:
    """Match the scans in `download` to `rows`, the result of `read_clinical_rows(table)`."""
    visits = parse_visits(table, rows)
    demographic_rows = read_rows(demographics, ("oasisid",)) if demographics else []
    participants = {row.cells["oasisid"].upper(): row.cells for row in demographic_rows}
    scans: dict[str, dict[int, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in walk_files(download):
        if T1_NAME.fullmatch(path.name) and (ids := SESSION.findall(path.absolute().as_posix())):
            scans[ids[-1][0]][int(ids[-1][1])].append(path)
    if not scans:
        raise InputError(
            f"{download} has no scan such as OAS30001_MR_d0129/anat1/*_T1w.nii.gz. "
            "Pass the unzipped download."
        )
    entries = []
    for subject, sessions in scans.items():
        for number, (day, paths) in enumerate(sorted(sessions.items()), start=1):
            entries += (candidates := make_session_entries(subject, f"MR{number}", paths))
            entry = candidates[0]
            entry.day, entry.is_follow_up = day, number > 1
            entry.columns = {"diagnosis": ""} | entry.columns
            if visit := label_scan(entry, visits[subject], max_gap):
                entry.columns |= get_visit_columns(visit, participants.get(subject, {}), day)
    return entries


def read_clinical_rows(table: Path) -> list[Row]:
    """Return the rows of any OASIS clinical table, with the columns `id` and `cdr`."""

    def normalize_header(header: str) -> str:
        header = re.sub("^cdrtot$", "cdr", re.sub("[ _]", "", header))
        return re.sub(r"^(mri.?|oasis|.*clinicaldata)id$", "id", header)

    return read_rows(table, ("id", "cdr"), normalize_header)


def parse_visits(table: Path, rows: list[Row]) -> dict[str, list[ClinicalVisit]]:
    """Return each subject's rated visits."""
    visits: dict[str, dict[float, ClinicalVisit]] = defaultdict(dict)
    has_dx1 = any(not is_missing(row.cells.get("dx1", "")) for row in rows)
    errors = []
    for row in rows:
        cells, match = row.cells, SUBJECT.fullmatch(row.cells["id"])
        days = cells.get("daystovisit") or (match and match[2]) or ""
        day = None if AMBIGUOUS_NUMBER.fullmatch(days) else parse_small_number(days)
        if is_missing(cells["cdr"]):
            continue
        line = f"line {row.line}"
        if not match or day is None or day % 1:
            errors.append(f"{line} needs an ID like OAS30001 and an integer days_to_visit.")
        elif (rating := parse_rating(cells)) is None:
            errors.append(f"{line}: CDR '{cells['cdr']}' is not in {RATINGS}. Correct it.")
        else:
            visit = ClinicalVisit(day, rating, cells, has_dx1)
            if visits[match[1].upper()].setdefault(day, visit).stage != visit.stage:
                errors.append(f"{line} contradicts an earlier row for day {day:g}. Remove one row.")
    raise_validation_errors(table, errors)
    return defaultdict(list, {subject: list(days.values()) for subject, days in visits.items()})


def get_visit_columns(visit: ClinicalVisit, participant: Cells, day: float) -> dict[str, str]:
    """Return the non-empty sample sheet cells for a scan acquired on `day`."""
    cells = {**participant, **visit.cells}
    age, age_day = parse_small_number(cells.get("ageatvisit", "")), visit.day
    if not age:
        age, age_day = parse_small_number(cells.get("ageatentry", "")), 0
    alleles = normalize_value(cells.get("apoe", ""))
    numbers = {
        "age": age and round(age + (day - age_day) / DAYS_PER_YEAR, 1),
        "cdr": visit.rating,
        "mmse": parse_small_number(cells.get("mmse", "")),
        "education": parse_small_number(cells.get("educ", "")),
        "ses": parse_small_number(cells.get("ses", "")),
        "apoe4": alleles.count("4") if re.fullmatch("[234]{2}", alleles) else None,
        "days": day,
    }
    columns = {"sex": decode_sex(cells.get("gender", "")), "dx1": cells.get("dx1", "")}
    columns |= {name: f"{value:g}" for name, value in numbers.items() if value is not None}
    return {name: cell for name, cell in columns.items() if cell}


def decode_sex(cell: str) -> str:
    return SEXES.get(normalize_value(cell), cell)
