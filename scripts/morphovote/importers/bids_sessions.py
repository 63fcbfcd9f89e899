"""Read the participants and sessions tables of a BIDS dataset, and date the sessions."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from morphovote.cohort.missing_values import is_missing
from morphovote.cohort.table_reader import UNNAMED, read_rows
from morphovote.cohort.timepoints import parse_elapsed_days, sort_timepoints
from morphovote.exceptions import raise_validation_errors
from morphovote.importers.dates import read_dates
from morphovote.importers.diagnosis_labels import DAYS_PER_MONTH

DATE_COLUMNS = ("acq_time", "examination_date")  # the second is Clinica's, for ADNI
SECONDS_PER_DAY = 86_400

Cells = dict[str, str]


@dataclass(frozen=True)
class Session:
    cells: Cells
    day: float  # days since baseline; if undated, the session's index
    month: float  # nominal month from the session name, or else from its date
    is_dated: bool


def read_table(path: Path, column: str, prefix: str) -> dict[str, Cells]:
    """Return the non-missing cells of an optional table, keyed by the ID in `column`."""
    table: dict[str, Cells] = {}
    for row in read_rows(path, (column,)) if path.exists() else []:
        name = prefix + row.cells.pop(column).removeprefix(prefix)
        if name in table:
            raise_validation_errors(path, [f"line {row.line} repeats {name}. Remove one row."])
        table[name] = {
            key: cell
            for key, cell in row.cells.items()
            if not is_missing(cell) and not key.startswith(UNNAMED) and key != "mask"
        }
    return table


def sort_sessions(directory: Path, sessions: Mapping[str, Cells]) -> dict[str, Session]:
    """Return one subject's sessions in order, dated from their tables or else their names."""
    named_days = _parse_days({name: name for name in sessions})
    # Clinica rounds OASIS-3's days to six months for the name, and keeps the original.
    source_days = _parse_days(
        {n: cells.get("source_session_id", "") for n, cells in sessions.items()}
    )
    dates = _read_session_dates(directory, sessions) if len(sessions) > 1 else {}

    def is_complete(days: dict[str, float]) -> bool:
        return len(set(days.values())) == len(sessions)

    if is_complete(dates):
        start = min(dates.values()) - (min(named_days.values()) if is_complete(named_days) else 0)
        dates = {name: day - start for name, day in dates.items()}
    for days in filter(is_complete, (dates, source_days, named_days)):
        nominal_days = named_days if is_complete(named_days) else days
        return {
            name: Session(
                sessions[name], days[name], round(nominal_days[name] / DAYS_PER_MONTH, 6), True
            )
            for name in sorted(days, key=days.__getitem__)
        }
    return {
        name: Session(sessions[name], index, 0, is_dated=len(sessions) == 1)
        for index, name in enumerate(sort_timepoints(sessions))
    }


def _parse_days(labels: Mapping[str, str]) -> dict[str, float]:
    days = {name: parse_elapsed_days(label) for name, label in labels.items()}
    return {name: day for name, day in days.items() if day is not None}


def _read_session_dates(directory: Path, names: Collection[str]) -> dict[str, float]:
    days = _read_days(directory / f"{directory.name}_sessions.tsv", "session_id")
    for name in set(names) - days.keys():
        if scans := _read_days(directory / name / f"{directory.name}_{name}_scans.tsv", "filename"):
            days[name] = min(scans.values())
    return {name: days[name] for name in names if name in days}


def _read_days(path: Path, key: str) -> dict[str, float]:
    """Return fractional date ordinals, keyed by the session or file name in column `key`."""
    rows = read_rows(path, (key,)) if path.exists() else []
    if not (column := next((c for c in DATE_COLUMNS if rows and c in rows[0].cells), None)):
        return {}
    days = {}
    for row, date in zip(rows, read_dates(path, rows, column), strict=True):
        if date:
            time = re.search(r"(\d{1,2}):(\d\d)(?::(\d\d))?", row.cells[column])
            hours, minutes, seconds = map(int, time.groups("0")) if time else (0, 0, 0)
            fraction = (3600 * hours + 60 * minutes + seconds) / SECONDS_PER_DAY
            days["ses-" + row.cells[key].removeprefix("ses-")] = date.toordinal() + fraction
    return days
