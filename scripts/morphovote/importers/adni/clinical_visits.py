"""Read ADNI's clinical visits from ADNIMERGE or DXSUM."""

import math
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from morphovote.cohort.table_reader import Row, read_rows
from morphovote.exceptions import InputError, raise_validation_errors
from morphovote.importers.adni.images import parse_image_id
from morphovote.importers.dates import ADNI_MISSING, read_dates
from morphovote.importers.diagnosis_labels import DAYS_PER_MONTH, Assessment, Stage, parse_stage
from morphovote.io.number_parsing import infer_decimal_mark, parse_number, parse_small_number

FIRST_VISIT_CODES = ("f", "sc", "scmri", "bl", "4_sc", "4_bl")
_STAGES_BY_CODE = {stage.value: stage for stage in Stage}
# A DXSUM file may fill a different one of these columns in each phase of ADNI.
DIAGNOSIS_CODES: dict[str, dict[int, Stage]] = {
    "dx": _STAGES_BY_CODE,
    "diagnosis": _STAGES_BY_CODE,
    "dxcurren": _STAGES_BY_CODE,
    "dxchange": dict.fromkeys([1, 7, 9], Stage.CN)
    | dict.fromkeys([2, 4, 8], Stage.MCI)
    | dict.fromkeys([3, 5, 6], Stage.DEMENTIA),
}

# Sample sheet column -> ADNIMERGE columns, of which the first non-missing one is used.
MEASURES = {
    "mmse": ["mmse"],
    "education": ["pteducat"],
    "apoe4": ["apoe4"],
    "head_size": ["icv", "icv_bl"],
    "abeta": ["abeta"],
    "tau": ["tau"],
    "ptau": ["ptau"],
    "baseline_age": ["age"],
}
NO_DIAGNOSIS_CODE = 10
# Rows with the same nominal month are merged only if their dates are within these limits.
MAX_SCREENING_DAYS, MAX_VISIT_DAYS = 365, 45
MONTH_STEP = 0.1  # the precision of an unscheduled visit's name
PHASES = {"adni1": 1, "adnigo": 2, "adni2": 2, "adni3": 3, "adni4": 4}
PHASE_STARTS = (date(2009, 10, 1), date(2017, 1, 1))  # if the table has no phase column


@dataclass
class Visit:
    """A clinical visit. Screening and baseline merge into month 0, which then has two dates."""

    month: float  # nominal; from the date if unscheduled; infinite if unknown
    dates: list[date] = field(default_factory=list)
    stage: Stage | None = None
    cells: dict[str, str] = field(default_factory=dict)
    measures: dict[str, str] = field(default_factory=dict)

    def has_image(self, image_id: int | None) -> bool:
        """Return whether `image_id` is the image that ADNI analysed for this visit."""
        return bool(image_id) and image_id == parse_image_id(self.cells.get("imageuid", ""))

    @property
    def phase(self) -> int:
        name = self.cells.get("colprot") or self.cells.get("phase", "")
        dated_phase = 1 + sum(day >= start for day in self.dates[:1] for start in PHASE_STARTS)
        return PHASES.get(name.casefold(), dated_phase)

    def count_days_from(self, day: date) -> float:
        return min((abs((day - other).days) for other in self.dates), default=math.inf)


def parse_rid(subject: str) -> int | None:
    """Parse the roster ID (RID) from an RID or from a PTID such as 011_S_0002."""
    match = re.fullmatch(r"(?:\d{3}_S_)?(\d+)(?:[.,]0*)?", subject, re.IGNORECASE)
    return int(match[1]) if match else None


def read_visits(path: Path, rids: Collection[int | None]) -> dict[int, list[Visit]]:
    """Return the ordered visits of `rids`. Other subjects' diagnoses are not validated."""
    rows = read_rows(path, ("examdate",))
    columns = rows[0].cells.keys()
    if not columns & DIAGNOSIS_CODES or not columns & {"rid", "ptid"}:
        raise InputError(
            f"{path} needs RID or PTID, and one of {', '.join(DIAGNOSIS_CODES).upper()}. "
            "Pass ADNIMERGE or DXSUM."
        )
    errors: list[str] = []
    by_subject = defaultdict(list)
    for row, day in zip(rows, read_dates(path, rows, "examdate"), strict=True):
        rid = parse_rid(row.cells.get("rid", "")) or parse_rid(row.cells.get("ptid", ""))
        if rid is None:
            errors.append(f"line {row.line} has no RID or PTID. Fill it in, or remove the row.")
        elif rid in rids:
            by_subject[rid].append((day, row, _parse_row_stage(row, errors)))
    raise_validation_errors(path, errors)
    visits = {rid: _group_records(records) for rid, records in by_subject.items()}
    try:
        _add_measures([visit for history in visits.values() for visit in history])
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return visits


def _add_measures(visits: list[Visit]) -> None:
    """Set `Visit.measures`, using a decimal point and keeping the < or > of censored values."""
    columns = {
        name: [next((v.cells[c] for c in sources if c in v.cells), "") for v in visits]
        for name, sources in MEASURES.items()
    }
    mark = infer_decimal_mark([cell.lstrip("<> ") for cell in cells] for cells in columns.values())
    for name, cells in columns.items():
        for visit, cell in zip(visits, cells, strict=True):
            digits, bound = cell.lstrip("<> "), "".join(set(cell) & {"<", ">"})
            if (value := parse_number(digits, mark)) is None:
                value = parse_small_number(digits)
            scale = 1000 if name == "head_size" else 1  # to ml
            is_valid = value is not None and value >= 0
            visit.measures[name] = f"{bound}{(value or 0) / scale:.7g}" if is_valid else ""


Record = tuple[date | None, Row, Stage | None]


def _group_records(records: list[Record]) -> list[Visit]:
    """Return one subject's visits in order. An unscheduled one never replaces a scheduled one."""
    records = sorted(records, key=lambda record: (record[0] or date.min, record[2] or 0))
    dated = [(day, _parse_visit_month(row)) for day, row, _ in records if day]
    coded = [(day, month) for day, month in dated if month is not None]
    # The table may start at a follow-up visit.
    origin_day, origin_month = coded[0] if coded else (dated[0][0] if dated else date.min, 0)

    def count_months(day: date) -> float:
        return origin_month + (day - origin_day).days / DAYS_PER_MONTH

    def find_month(record: Record) -> tuple[float, int | None]:
        """Return the distance to a nominal month (-1 if not inferred), and that month."""
        day, row, _ = record
        if (month := _parse_visit_month(row)) is not None or not day or _is_unscheduled(row):
            return -1, month
        month = 6 * round(count_months(day) / 6)
        return abs(count_months(day) - month), month

    scheduled: dict[int, list[Record]] = defaultdict(list)
    unscheduled: list[Record] = []
    undated: list[Record] = []
    for record in sorted(records, key=lambda record: find_month(record)[0]):
        (distance, month), day = find_month(record), record[0]
        limit = MAX_SCREENING_DAYS if month == 0 and distance < 0 else MAX_VISIT_DAYS
        if month is not None and not any(
            day and other and abs((day - other).days) > limit for other, _, _ in scheduled[month]
        ):
            scheduled[month].append(record)
        else:
            (unscheduled if day else undated).append(record)
    visits = [_merge_records(month, month_records) for month, month_records in scheduled.items()]
    for record in sorted(unscheduled, key=lambda record: record[0] or date.min):
        day = record[0] or date.min
        # The month must sort between those of the chronologically adjacent visits.
        low = max((v.month for v in visits if v.dates and v.dates[0] <= day), default=-math.inf)
        high = min((v.month for v in visits if v.month > low), default=math.inf)
        estimate = max(low + MONTH_STEP, min(count_months(day), high - MONTH_STEP))
        visit_month = round(estimate, 1) if estimate < high else (low + high) / 2
        visits.append(_merge_records(visit_month, [record]))
    visits += [_merge_records(math.inf, [record]) for record in undated]
    return sorted(visits, key=lambda visit: visit.month)


def _merge_records(month: float, records: list[Record]) -> Visit:
    """Merge the rows of one visit. The latest diagnosis takes precedence."""
    visit = Visit(month)
    for day, row, stage in sorted(records, key=lambda record: record[0] or date.min):
        visit.dates += [day] if day else []
        visit.stage = stage or visit.stage
        visit.cells |= {k: v for k, v in row.cells.items() if v.casefold() not in ADNI_MISSING}
    return visit


def _is_unscheduled(row: Row) -> bool:
    return any(row.cells.get(c, "").casefold().startswith("uns") for c in ("viscode2", "viscode"))


def list_assessments(visits: list[Visit]) -> dict[float, Assessment]:
    """Return the diagnoses by month. An undated visit is dated from the nearest dated one."""
    dated = [visit for visit in visits if visit.dates]
    assessments = {}
    for visit in visits:
        if visit.stage and visit.month < math.inf:
            nearest = min(dated, key=lambda other: abs(other.month - visit.month))
            day = nearest.dates[-1].toordinal() + (visit.month - nearest.month) * DAYS_PER_MONTH
            assessments[visit.month] = Assessment(day, visit.month, visit.stage)
    return assessments


def _parse_visit_month(row: Row) -> int | None:
    """Return the nominal month of the visit code, which ignores early or late attendance."""
    for column in ("viscode2", "viscode"):
        code = row.cells.get(column, "").casefold()
        if code in FIRST_VISIT_CODES:
            return 0
        if re.fullmatch(r"m\d+", code):
            return int(code[1:])
    return None


def _parse_row_stage(row: Row, errors: list[str]) -> Stage | None:
    cells = [(row.cells.get(column, ""), codes) for column, codes in DIAGNOSIS_CODES.items()]
    if _parse_visit_month(row) == 0:
        cells.append((row.cells.get("dx_bl", ""), {}))
    for cell, codes in cells:
        code = parse_small_number(cell)
        if cell.casefold() in ADNI_MISSING or (code or 0) < 0 or code == NO_DIAGNOSIS_CODE:
            continue
        diagnosis = cell.casefold().split(" to ")[-1]  # older files say "NL to MCI" at conversion
        stage = parse_stage(diagnosis) if code is None else codes.get(int(code))
        if stage is None:
            errors.append(f"line {row.line}: the diagnosis '{cell}' is unknown. Correct it.")
        return stage
    return None
