"""Parse date columns in ADNI's format or in a spreadsheet's export format."""

from datetime import date
from pathlib import Path

from morphovote.cohort.missing_values import MISSING_SPELLINGS
from morphovote.cohort.table_reader import Row
from morphovote.exceptions import InputError
from morphovote.io.dates import STRPTIME_FORMATS, parse_date_as

ADNI_MISSING = MISSING_SPELLINGS | {"-1", "-4"}


def read_dates(path: Path, rows: list[Row], column: str) -> list[date | None]:
    """Parse `column` with one format for all rows, which disambiguates day and month."""
    lines = {row.cells[column]: row.line for row in rows}
    cells = [cell for cell in lines if cell.casefold() not in ADNI_MISSING]
    parsed = [{cell: parse_date_as(cell, fmt) for cell in cells} for fmt in STRPTIME_FORMATS]
    counts = [sum(map(bool, dates.values())) for dates in parsed]
    best, *ties = (dates for dates, n in zip(parsed, counts, strict=True) if n == max(counts))
    for cell in cells:
        if best[cell] is None or any(dates[cell] != best[cell] for dates in ties):
            error = "is ambiguous" if best[cell] else "does not match the column's date format"
            raise InputError(
                f"{path}, line {lines[cell]}: {column} '{cell}' {error}. Write dates as YYYY-MM-DD."
            )
    return [best.get(row.cells[column]) for row in rows]
