"""Read delimited text or xlsx tables, detecting the separator, the encoding and the header row."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from morphovote.cohort.column_names import resolve_column_aliases
from morphovote.exceptions import InputError, list_examples, raise_validation_errors
from morphovote.io.excel import read_worksheets
from morphovote.io.tsv import FORMULA_ESCAPE

SEPARATORS = "\t,;|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MAX_BYTES = 50_000_000
MAX_ROWS = 50_000
MAX_TITLE_ROWS = 20
UNNAMED = "unnamed: "  # plus the column index: pandas' name for a column without a heading

Lines = Iterator[tuple[int, list[str]]]  # line numbers and cells
Header = tuple[int, list[str]]


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by lower-case column name


def split_worksheet_path(path: Path) -> tuple[Path, str]:
    """Split BOOK.xlsx#TAB into the file's path and the worksheet's name, which may be empty."""
    match = re.fullmatch(r"(.*\.xls[xm])#(.+)", path.name, re.IGNORECASE)
    return (path.with_name(match[1]), match[2]) if match else (path, "")


def read_rows(
    path: Path,
    required: tuple[str, ...],
    rename: Callable[[str], str] = str,
    preferences: Sequence[Callable[[set[str]], object]] = (),
    allow_any_header: bool = False,
) -> list[Row]:
    """Return the rows below the first line that has the `required` columns. Cells stay text.

    A required column may be present under an alias, which the caller resolves. `rename` maps each
    lower-case heading. `preferences` are predicates on the headings that, in turn, filter a
    workbook's worksheets. `allow_any_header` accepts a header without the required columns.
    """
    file, worksheet_name = split_worksheet_path(path)
    if not file.is_file():
        raise InputError(f"{file} does not exist. Correct the path.")
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} exceeds the limit of {MAX_BYTES // 10**6} MB. Is it a sheet?")

    def is_complete(header: Header) -> bool:
        return set(required) <= _get_column_names(header)

    def find_header(lines: Lines) -> Header | None:
        first_lines = [
            (line, [rename(cell.casefold()) for cell in cells])
            for line, cells in islice(lines, MAX_TITLE_ROWS)
        ]
        return next(filter(is_complete, first_lines), None) or _guess_header(first_lines)

    if file.suffix.casefold() in (".xlsx", ".xlsm"):
        worksheets = read_worksheets(file, MAX_ROWS + MAX_TITLE_ROWS, worksheet_name)
        headers = {n: header for n in worksheets if (header := find_header(iter(worksheets[n])))}
        usable = {name: h for name, h in headers.items() if allow_any_header or is_complete(h)}
        for predicate in preferences:
            usable = {n: h for n, h in usable.items() if predicate(_get_column_names(h))} or usable
        if len(usable) > 1:
            options = ", ".join(f'"{file.name}#{name}"' for name in usable)
            raise InputError(
                f"{file} has a table on each of the tabs {list(usable)}. "
                f"Write the tab that you mean after the file's name: {options}."
            )
        for name, header in usable.items():
            return _make_rows(path, *header, iter(worksheets[name]))
    else:
        text = _read_text(path)
        # A title has spaces too, so a space is the separator only if no line has another one.
        has_separator = re.search("[\t;|]|,[^0-9]", text.partition("\n")[2])
        try:
            headers = {
                separator: header
                for separator in SEPARATORS + ("" if has_separator else " ")
                if (header := find_header(_parse_lines(text, separator, strict=False)))
            }
            if usable := {s: h for s, h in headers.items() if allow_any_header or is_complete(h)}:
                ranks = {s: (is_complete(h), s != " ", len(h[1])) for s, h in usable.items()}
                best = max(ranks, key=ranks.__getitem__)
                return _make_rows(path, *usable[best], _parse_lines(text, best, strict=True))
            if _is_quoted_by_line(text):
                raise InputError(
                    f"{path} has each whole line in quotes, so it reads as one column. Split the "
                    "column in a spreadsheet (Text to Columns) and save it, or download it again."
                )
        except csv.Error as error:
            message = f"{path} is not a table ({error}). Look for an unclosed quote."
            raise InputError(message) from error
    for header in sorted(headers.values(), key=lambda header: -len(header[1])):
        missing = " or ".join(repr(n) for n in required if n not in _get_column_names(header))
        raise InputError(
            f"{path} has no column {missing}; line {header[0]} names {list_examples(header[1])}. "
            "Add the column, or rename the one that holds it."
        )
    raise InputError(
        f"{path} has no header row with {' and '.join(map(repr, required))}. "
        "Add one, with tabs, commas or semicolons between the names."
    )


def _guess_header(lines: list[Header]) -> Header | None:
    """Return the first line that fills the table's width, if it holds names and not values."""
    widths = [max((i for i, cell in enumerate(cells) if cell), default=0) for _, cells in lines]
    if max(widths, default=0) == 0:
        return None
    header = lines[widths.index(max(widths))]
    is_split = not any(re.search("[\t;|]", cell) for cell in header[1])
    has_values = any(re.fullmatch(r"-?\d*[.,]\d+|.*\.(nii|gz)", cell) for cell in header[1])
    return header if is_split and not has_values else None


def _is_quoted_by_line(text: str) -> bool:
    lines = islice(_parse_lines(text, ",", strict=False), MAX_TITLE_ROWS)
    records = [cells for _, cells in lines if cells]
    return (
        len(records) > 1
        and all(not any(cells[1:]) and re.search("[,;\t]", cells[0]) for cells in records)
        and text.lstrip("\ufeff").startswith('"')
    )


def _get_column_names(header: Header) -> set[str]:
    return {*header[1], *resolve_column_aliases(header[1])}


def _parse_lines(text: str, separator: str, strict: bool) -> Lines:
    """Split `text` into cells. Only `strict` detects an unclosed quote."""
    stream = io.StringIO(text)
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)


def _read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    try:
        decodings = from_bytes(path.read_bytes(), cp_isolation=ENCODINGS, threshold=math.inf)
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). Check permissions.") from error
    # Nearly all bytes are valid cp1252, and `CharsetMatches.best` can misdetect UTF-8 as cp1252.
    text = str(min(decodings, key=lambda decoding: decoding.encoding == "cp1252", default="\0"))
    if "\0" in text:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or cp1252. Save it as 'CSV UTF-8' or xlsx."
        )
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _make_rows(path: Path, header_line: int, header: list[str], lines: Lines) -> list[Row]:
    non_empty = ((line, cells) for line, cells in lines if line > header_line and any(cells))
    body = list(islice(non_empty, MAX_ROWS + 1))
    if not body:
        raise InputError(f"{path} has 0 rows below its header. Fill it in.")
    if len(body) > MAX_ROWS:
        raise InputError(f"{path} exceeds the limit of {MAX_ROWS:,} rows. Split the cohort.")
    names = [name or f"{UNNAMED}{index}" for index, name in enumerate(header)]
    for _, cells in body:
        cells += [""] * (len(names) - len(cells))
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    # Joined tables repeat a column, as FreeSurfer's two hemispheres do with eTIV.
    repeats = [(name, index) for index, name in enumerate(names) if first[name] != index]
    differing = [name for name, i in repeats if any(row[i] != row[first[name]] for _, row in body)]
    errors = [
        f"the column '{name}' appears {names.count(name)} times. Rename or remove the others."
        for name in dict.fromkeys(differing)
    ]
    errors += [
        f"line {line} has more cells than the header. Quote any cell that holds the separator."
        for line, cells in body
        if any(cells[len(header) :])
    ]
    raise_validation_errors(path, errors)
    return [
        Row(line, dict(zip(names, map(_unescape_formula, cells), strict=False)))
        for line, cells in body
    ]


def _unescape_formula(cell: str) -> str:
    return FORMULA_ESCAPE.sub("", cell) if cell.startswith("'") else cell
