"""Read the cells of an xlsx file as text."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from morphovote.exceptions import InputError

MAX_UNPACKED_BYTES = 200_000_000


def read_worksheets(
    path: Path, max_rows: int, name: str = ""
) -> dict[str, list[tuple[int, list[str]]]]:
    """Return the numbered non-empty rows of the worksheet `name`, or of each visible one."""
    import openpyxl  # slow to import, and most sheets are text

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"{path} exceeds the limit of {MAX_UNPACKED_BYTES // 10**6} MB, unpacked. "
                    "Save the table alone, as CSV."
                )
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # style warnings
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            if name:
                sheets = [s for s in workbook.worksheets if s.title.casefold() == name.casefold()]
            if name and not sheets:
                raise InputError(f"{path} has no tab '{name}'. Name one of {workbook.sheetnames}.")
            return {sheet.title: list(islice(_read_lines(sheet), max_rows + 1)) for sheet in sheets}
    except InputError:
        raise
    except Exception as error:  # openpyxl propagates arbitrary parser exceptions
        raise InputError(f"{path} is not a readable workbook ({error}). Save it again.") from error


def _read_lines(worksheet: Any) -> Iterator[tuple[int, list[str]]]:
    worksheet.reset_dimensions()  # some programs store wrong dimensions, which would truncate rows
    for line_number, row in enumerate(worksheet.iter_rows(), start=1):
        if any(cells := [_format_cell(cell) for cell in row]):
            yield line_number, cells


def _format_cell(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format):
        return str(value).zfill(len(cell.number_format))  # the ID 007, stored as the number 7
    return "" if value is None else str(value).strip()
