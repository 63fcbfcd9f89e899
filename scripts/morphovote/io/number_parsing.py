"""Parse numbers that have a decimal point or comma, and optional thousands separators."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from statistics import median

from morphovote.exceptions import InputError

GROUPING_SPACES = "[ '\u2019\u00a0\u202f]"
NUMBER_PATTERNS = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:(?:[{other}]|{GROUPING_SPACES})\d{{3}})+|\d+)"
        rf"(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
PLAIN_NUMBER = re.compile(r"-?[0-9]{1,99}(?:\.[0-9]*)?")
INTEGER = re.compile(r"[-+]?[0-9]{1,99}")
AMBIGUOUS_NUMBER = re.compile(r"[-+]?([1-9][0-9]{0,2})([.,])[0-9]{3}")
CENSORING_SIGN = re.compile(r"^[<>\u2264\u2265]=?\s*(?=[\d.,])|(?<=\d)\+$")
DASH = re.compile("[\u2010-\u2015\u2212]")
OTHER_MARK = {".": ",", ",": "."}


def parse_number(text: str, decimal_mark: str) -> float | None:
    """Return the finite number in `text`, or None."""
    if decimal_mark == "." and PLAIN_NUMBER.fullmatch(text):  # the common case, 5 times faster
        return float(text)
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    if not NUMBER_PATTERNS[decimal_mark].fullmatch(text):
        return None
    value = float(re.sub(rf"[^-+\deE{decimal_mark}]", "", text).replace(",", "."))
    return value if math.isfinite(value) else None


def parse_small_number(text: str) -> float | None:
    """Parse a number without thousands separators, such as an age, with either decimal mark."""
    return parse_number(text, "," if "," in text else ".")


def parse_censored_values(cells: Sequence[str]) -> list[str]:
    """Strip censoring signs (>1700, 89+), unless the column is mostly such values: categories."""
    censored = {cell for cell in cells if CENSORING_SIGN.search(cell)}
    uncensored = {cell for cell in cells if cell[-1:].isdigit()} - censored if censored else ()
    is_numeric = len(uncensored) > len(censored)
    return [CENSORING_SIGN.sub("", cell) for cell in cells] if is_numeric else list(cells)


def normalize_text(text: str) -> str:
    """Return one spelling for all letter cases, Unicode forms, dashes and invisible characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
        text = DASH.sub("-", "".join(c for c in text if unicodedata.category(c) != "Cf"))
    return " ".join(text.casefold().split())


def normalize_value(text: str) -> str:
    """Return the key by which labels are compared: 0,5 equals 0.5, and 1.0 equals 1."""
    value = parse_small_number(text)
    return normalize_text(text) if value is None else f"{value + 0:.15g}"


def infer_decimal_mark(columns: Iterable[Sequence[str]]) -> str:
    """Return the decimal mark under which most cells of a table are numbers.

    A cell such as 1,234 is ambiguous, and its column's integers decide: next to 987 it has grouped
    thousands, and next to 2 it is a decimal. The default is a decimal, which at worst rescales the
    column.
    """
    point_margin = 0
    ambiguous_cells: dict[str, str] = {}  # one example for each mark
    grouped_cells: dict[str, str] = {}  # the same, where the mark seems to group thousands
    confirmed_marks: set[str] = set()  # decimal marks that a column's integers support
    for column in columns:
        ambiguous, integers, margin = [], [], 0
        for cell in column:
            if match := AMBIGUOUS_NUMBER.fullmatch(cell):
                ambiguous.append(match)
            elif INTEGER.fullmatch(cell):
                integers.append(abs(int(cell)))
            elif abs(margin) < 100:
                margin += bool(NUMBER_PATTERNS["."].fullmatch(cell))
                margin -= bool(NUMBER_PATTERNS[","].fullmatch(cell))
        point_margin += margin
        ambiguous_cells |= {match[2]: match[0] for match in ambiguous}
        if ambiguous and any(integers) and not margin:
            cell, mark = ambiguous[0][0], ambiguous[0][2]
            if median(filter(None, integers)) > 1000**0.5 * median(int(m[1]) for m in ambiguous):
                grouped_cells[mark] = cell
                confirmed_marks |= {OTHER_MARK[mark]} if len(integers) > 1 else set()
            else:
                confirmed_marks.add(mark)
    marks = confirmed_marks or set(ambiguous_cells) or {"."}
    if point_margin:
        marks = {"." if point_margin > 0 else ","}
    if len(marks) > 1 or marks & grouped_cells.keys():
        cell = next(iter((grouped_cells or ambiguous_cells).values()))
        raise InputError(
            f"'{cell}' could be a decimal or have grouped thousands. "
            "Save the numbers without thousands separators."
        )
    return marks.pop()
