"""Parse the sheet's columns as numbers or categories, for baselines, confounds and demographics."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse
from statistics import median_low

from morphovote.cohort.column_names import (
    CATEGORY,
    IDENTIFIER,
    LABEL,
    SPELLINGS,
    VISIT_SPELLINGS,
    get_standard_name,
    normalize_column_name,
)
from morphovote.cohort.missing_values import Code, clear_codes, find_suspected_codes, is_missing
from morphovote.cohort.sample_sheet import Scan
from morphovote.exceptions import InputError, ValidationIssue
from morphovote.io.number_parsing import (
    AMBIGUOUS_NUMBER,
    infer_decimal_mark,
    normalize_text,
    normalize_value,
    parse_censored_values,
    parse_number,
    parse_small_number,
)

SEX_ALIASES = {"m": "M", "male": "M", "man": "M", "f": "F", "female": "F", "woman": "F"}
UNKNOWN_SEX = ("u", "unk", "unknown", "missing")
MAX_AGE_YEARS = 125
# A few frequent integers may be category codes. One-hot encoding can also fit a linear effect.
MAX_CODED_LEVELS, MIN_SCANS_PER_LEVEL = 10, 5
MAX_SCORE_COUNT = 15
NON_SCORE_HEADING = re.compile(
    rf"{IDENTIFIER.pattern}|{LABEL.pattern}|{CATEGORY.pattern}|.*(id|date|time|birth|dob).?"
    rf"|.*family.*|{'|'.join(VISIT_SPELLINGS)}|days|years|series|image|mask|x"
)

Value = float | str | None


def get_cells(scans: Sequence[Scan], column: str) -> list[str]:
    return [scan.columns.get(column, "") for scan in scans]


def parse_covariate(
    scans: Sequence[Scan], column: str, infer_categories: bool = True
) -> list[Value]:
    """Parse `column` as numbers or, if allowed, as categories. Invalid cells are None."""
    name, cells = get_standard_name(column), get_cells(scans, column)
    if infer_categories and CATEGORY.fullmatch(normalize_column_name(name)):
        return list(parse_categories(name, cells))
    if name == "age":
        return list(map(parse_small_number, parse_censored_values(cells)))
    decimal_mark = _find_decimal_mark(scans, column)
    numbers = [parse_number(cell, decimal_mark) for cell in parse_censored_values(cells)]
    if infer_categories:
        observed = [value for value in numbers if value is not None]
        if 2 * len(observed) <= len(cells) - sum(map(is_missing, cells)):
            return list(parse_categories(name, cells))
        has_few_levels = (
            2 < len(set(observed)) <= min(MAX_CODED_LEVELS, len(observed) / MIN_SCANS_PER_LEVEL)
        )
        if has_few_levels and all(value.is_integer() and 0 <= value < 100 for value in observed):
            return [None if value is None else normalize_value(str(value)) for value in numbers]
    return list(numbers)


def _find_decimal_mark(scans: Sequence[Scan], column: str) -> str:
    cells = list(filterfalse(is_missing, parse_censored_values(get_cells(scans, column))))
    # If every cell is ambiguous, like 1,345, the `age` column decides.
    ages = get_cells(scans, "age") if all(map(AMBIGUOUS_NUMBER.fullmatch, cells)) else []
    try:
        return infer_decimal_mark([cells, ages])
    except InputError as error:
        raise InputError(f"in the sheet's column '{column}', {error}") from error


def clear_declared_codes(scans: Sequence[Scan], missing_values: Mapping[str, list[Code]]) -> None:
    """Empty the cells that hold a declared code, under each of the column's names."""
    for column in scans[0].columns if scans and missing_values else ():
        standard_name = get_standard_name(column)
        names = [name for name in missing_values if get_standard_name(name) == standard_name]
        if codes := [code for name in names for code in missing_values[name]]:
            cells = clear_codes(get_cells(scans, column), codes, _find_decimal_mark(scans, column))
            for scan, cell in zip(scans, cells, strict=True):
                scan.columns[column] = cell


def find_covariate_codes(column: str, values: Sequence[Value]) -> set[float]:
    """Return the suspected missing-value codes among one column's parsed `values`."""
    name = get_standard_name(column)
    numbers = [parse_small_number(value) if isinstance(value, str) else value for value in values]
    distinct = {value for value in numbers if value is not None and not math.isnan(value)}
    if name == "sex":
        return {value for value in distinct if value not in (0, 1, 2) and distinct != {-1, 1}}
    if CATEGORY.fullmatch(normalize_column_name(name)):  # any positive number can name a site
        return {value for value in distinct if value < 0 and distinct != {-1, 1}}
    codes = find_suspected_codes(numbers)
    if name == "age" and distinct:
        is_in_years = median_low(distinct) <= MAX_AGE_YEARS
        codes |= {age for age in distinct if age < 0 or (is_in_years and age > MAX_AGE_YEARS)}
    return codes


def find_clinical_scores(
    scans: Sequence[Scan], reserved: Collection[str]
) -> dict[str, list[Value]]:
    """Return the first MAX_SCORE_COUNT numeric columns that are neither standard nor `reserved`."""
    scores: dict[str, list[Value]] = {}
    excluded = {get_standard_name(column.casefold()) for column in reserved} | SPELLINGS.keys()
    for column in scans[0].columns:
        if get_standard_name(column) in excluded or NON_SCORE_HEADING.fullmatch(
            normalize_column_name(column)
        ):
            continue
        with suppress(InputError):
            values = parse_covariate(scans, column, infer_categories=False)
            observed_count = len(scans) - sum(map(is_missing, get_cells(scans, column)))
            is_numeric = 2 * (len(scans) - values.count(None)) > observed_count
            if is_numeric and len(scores) < MAX_SCORE_COUNT:
                scores[column] = values
    return scores


def parse_categories(column: str, cells: Sequence[str]) -> list[str | None]:
    """Return each cell's normalised level. A dash is a level next to `+` or a single level."""
    levels = {parse_category(column, cell) for cell in set(cells)} - {None}
    has_plus = any(set(str(level)) <= set("+-/") for level in levels)
    is_category = CATEGORY.fullmatch(normalize_column_name(get_standard_name(column)))
    is_checkbox = len(levels) == 1 and not is_category
    known_levels = ["-"] if has_plus or is_checkbox else []
    return [parse_category(column, cell, known_levels) for cell in cells]


def parse_category(column: str, cell: str, known_levels: Collection[str] = ()) -> str | None:
    """Return the cell's normalised level, or None if it is missing and not in `known_levels`."""
    if is_missing(cell) and normalize_text(cell) not in known_levels:
        return None
    key = normalize_value(cell)
    if get_standard_name(column) == "sex":
        return None if key in UNKNOWN_SEX else SEX_ALIASES.get(key, key)
    return key


def has_column(scans: Sequence[Scan], column: str) -> bool:
    return not all(map(is_missing, get_cells(scans, column)))


def find_missing_confounds(
    scans: Sequence[Scan], column: str, values: list[Value], allow_missing: bool = False
) -> list[ValidationIssue]:
    """Return errors for missing `values`. `allow_missing` tolerates up to half of them."""
    if not has_column(scans, column) and not any(values):
        return [
            f"the confound '{column}' is absent from the sheet, or empty. Add it, or remove it."
        ]
    if allow_missing and 2 * values.count(None) > len(values):
        return [f"the confound '{column}' is missing for most scans. Fill it in, or remove it."]
    return [
        InputError(
            f"{scan.origin}: the confound '{column}' needs a value, but is "
            f"'{scan.columns[column]}', which counts as missing. Fill it in.",
            exclude=[scan.name],
        )
        for scan, value in zip(scans, values, strict=True)
        if value is None and not allow_missing
    ]
