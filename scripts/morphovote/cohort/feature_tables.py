"""Read a feature table: regional or clinical measures, with one row for each scan."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from morphovote.cohort.column_names import IDENTIFIER, normalize_column_name
from morphovote.cohort.column_roles import Column, Role, resolve_roles
from morphovote.cohort.covariates import parse_categories, parse_category
from morphovote.cohort.missing_values import Code, clear_codes, is_missing
from morphovote.cohort.sample_sheet import SHEET_COLUMNS
from morphovote.cohort.table_join import ScanKey, format_scan_name, join_rows
from morphovote.cohort.table_reader import UNNAMED, Row, read_rows
from morphovote.exceptions import (
    InputError,
    ValidationIssue,
    describe_non_numbers,
    prefix_error,
    raise_validation_errors,
)
from morphovote.io.number_parsing import (
    CENSORING_SIGN,
    infer_decimal_mark,
    parse_censored_values,
    parse_number,
)

# The heading of the first column that asegstats2table and aparcstats2table write.
FREESURFER_HEADING = re.compile(r"measure:\S+|[lr]h\.\S+\.(thickness\w*|area|volume|\w*(curv|ind))")
MAX_LEVELS = 20
UNNAMED_HEADING = re.compile(rf"{UNNAMED}[0-9]{{1,9}}")
MAX_VALUE = 1e30  # features are stored in single precision


@dataclass(frozen=True)
class FeatureTable:
    names: list[str]  # of the features; a category has one for each level, such as sex=F
    values: list[list[float]]  # one row for each of `scan_indices`; NaN is missing
    scan_indices: list[int]  # of the scan keys that have a row
    rows: list[Row]  # the same rows, as text
    columns: list[Column]
    errors: list[ValidationIssue]

    def get_source_indices(self) -> dict[str, list[int]]:
        """Return the indices of the features that each column of the file gives."""
        headings = {column.name for column in self.columns}
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            indices.setdefault(get_source_column(name, headings), []).append(index)
        return indices


class TableOptions(TypedDict):
    tables: list[str]  # each a file, or a workbook's FILE#TAB
    scan_keys: list[ScanKey]  # the whole cohort, so that every job resolves the columns alike
    selection: list[int]  # the indices in `members` to return
    ignore: list[str]
    missing_values: dict[str, list[Code]]


def read_tables(
    options: TableOptions, model_features: Sequence[Collection[str]] = ()
) -> list[FeatureTable]:
    """Return the selected rows of each table, limited to its `model_features` if given."""
    keys, ignore, codes = options["scan_keys"], options["ignore"], options["missing_values"]
    tables = []
    for index, path in enumerate(map(Path, options["tables"])):
        features = model_features[index] if model_features else None
        table = read_feature_table(path, keys, ignore, features, codes)
        tables.append(_select_rows(table, options["selection"], keep_levels=bool(model_features)))
    return tables


def _select_rows(table: FeatureTable, selection: list[int], keep_levels: bool) -> FeatureTable:
    headings, values = table.rows[0].cells, [table.values[index] for index in selection]
    features = [
        index
        for index, name in enumerate(table.names)
        if keep_levels or name in headings or any(row[index] == 1 for row in values)
    ]
    names = [table.names[index] for index in features]
    values = [[row[index] for index in features] for row in values]
    rows = [table.rows[index] for index in selection]
    return FeatureTable(names, values, selection, rows, table.columns, [])


def read_feature_table(
    path: Path,
    scan_keys: Sequence[ScanKey],
    ignore: Collection[str] = (),
    model_features: Collection[str] | None = None,
    missing_values: Mapping[str, Sequence[Code]] | None = None,
) -> FeatureTable:
    """Return the result of `inspect_feature_table`, or raise its errors."""
    table = inspect_feature_table(path, scan_keys, ignore, model_features, missing_values)
    raise_validation_errors(path, table.errors)
    return table


def inspect_feature_table(
    path: Path,
    scan_keys: Sequence[ScanKey],
    ignore: Collection[str] = (),
    model_features: Collection[str] | None = None,
    missing_values: Mapping[str, Sequence[Code]] | None = None,
) -> FeatureTable:
    """Parse the rows of `scan_keys` as far as possible, and collect the errors.

    `model_features` restricts the result to a saved model's features, whatever their headings.
    """
    preferences = [
        lambda names: (
            "subject" in names or any(map(IDENTIFIER.fullmatch, map(normalize_column_name, names)))
        ),
        lambda names: not SHEET_COLUMNS & names,
        lambda names: "subject" in names,
    ]
    table = read_rows(path, ("subject",), _rename_heading, preferences, allow_any_header=True)
    try:
        join = join_rows(scan_keys, table, ignore)
        rows, errors = list(join.rows.values()), list(join.errors)
        cells = {name: [row.cells[name] for row in rows or table] for name in table[0].cells}
        columns = resolve_roles(cells, join.key, join.visit, ignore)
        if model_features is not None:
            sources = dict.fromkeys(get_source_column(name, cells) for name in model_features)
            errors += [f"it lacks the column '{n}'. Add it." for n in sources if n not in cells]
            columns = [_apply_model_role(column, sources) for column in columns]
        names = [column.name for column in columns if column.role is Role.FEATURE]
        if not names and model_features is None:
            errors.append(f"it has no column of measures beside '{join.key}'. Add them.")
        texts = {n: _strip_censoring_signs(n, cells[n], model_features) for n in names if rows}
        decimal_mark = infer_decimal_mark(texts.values())
    except InputError as error:
        raise prefix_error(str(path), error) from error

    scans = [format_scan_name(*scan_keys[index]) for index in join.rows]
    features: dict[str, list[float]] = {}
    for index, column in enumerate(columns):
        name, codes = column.name, (missing_values or {}).get(column.name, ())
        cleared = clear_codes(texts.get(name, cells[name]), codes, decimal_mark)
        if name not in texts:
            columns[index] = column._replace(missing_count=sum(map(is_missing, cleared)))
            continue
        values = [parse_number(cell, decimal_mark) for cell in cleared]
        invalid = [
            i
            for i, value in enumerate(values)
            if (not is_missing(cleared[i]) if value is None else abs(value) > MAX_VALUE)
        ]
        is_text = bool(invalid) and values.count(None) == len(values)
        if is_text if model_features is None else name not in model_features:
            parsed, column_errors = _encode_levels(name, cleared, model_features)
            column = column._replace(reason=f"category with {len(parsed)} levels")
        else:
            for i in invalid:
                values[i] = None
            parsed = {name: [math.nan if value is None else value for value in values]}
            invalid_rows = {scans[i]: rows[i] for i in invalid}
            column_errors = _find_number_errors(name, invalid_rows, model_features is None)
        features |= parsed
        errors += column_errors
        missing_count = sum(map(math.isnan, next(iter(parsed.values()), ())))
        columns[index] = column._replace(missing_count=missing_count)
    if model_features is not None:  # in the model's order, whatever the file's
        features = {name: features[name] for name in model_features if name in features}
    matrix = [list(row) for row in zip(*features.values(), strict=True)] or [[] for _ in rows]
    return FeatureTable(list(features), matrix, list(join.rows), rows, columns, errors)


def _apply_model_role(column: Column, sources: Collection[str]) -> Column:
    if column.name in sources:
        return Column(column.name, Role.FEATURE, "number")
    is_unused = column.role in (Role.FEATURE, Role.METADATA)
    return Column(column.name, Role.IGNORED, "not in the model") if is_unused else column


def _strip_censoring_signs(
    name: str, cells: list[str], model_features: Collection[str] | None
) -> list[str]:
    if model_features is None:
        return parse_censored_values(cells)
    return [CENSORING_SIGN.sub("", cell) for cell in cells] if name in model_features else cells


def get_source_column(name: str, headings: Collection[str]) -> str:
    """Return the heading from which a feature derives, such as `sex` for `sex=F`."""
    if name in headings:
        return name
    return next((h for h in headings if name.startswith(f"{h}=")), name.partition("=")[0])


def _encode_levels(
    name: str, cells: list[str], model_features: Collection[str] | None
) -> tuple[dict[str, list[float]], list[ValidationIssue]]:
    """One-hot encode `cells`. A level absent from a training set is a constant feature in it."""
    prefix = f"{name}="
    if model_features is None:
        keys = parse_categories(name, cells)
        levels = {level: level for level in sorted(set(filter(None, keys)))}
        if UNNAMED_HEADING.fullmatch(name) or len(levels) > min(MAX_LEVELS, len(keys) / 2):
            cause = f"is not a named category with up to {MAX_LEVELS} repeated levels"
            message = f"the column '{name}' holds no numbers, and {cause}."
            return {}, [InputError(message, ignore=[name])]
    else:
        saved = [f.removeprefix(prefix) for f in model_features if f.startswith(prefix)]
        levels = {level: parse_category(name, level, saved) or level for level in saved}
        keys = [parse_category(name, cell, saved) for cell in cells]
    return {
        prefix + level: [float(key == spelling) if key else math.nan for key in keys]
        for level, spelling in levels.items()
    }, []


def _rename_heading(name: str) -> str:
    return "subject" if FREESURFER_HEADING.fullmatch(name) else name


def _find_number_errors(
    name: str, invalid_rows: Mapping[str, Row], can_ignore: bool
) -> list[ValidationIssue]:
    """Return errors for an unnamed column, or for its `invalid_rows`, which are by scan name."""
    if UNNAMED_HEADING.fullmatch(name):
        return [f"column {int(name.removeprefix(UNNAMED)) + 1} has no heading. Name or remove it."]
    cells = {scan: (f"line {row.line}", row.cells[name]) for scan, row in invalid_rows.items()}
    return [describe_non_numbers(name, cells, ignore=[name] if can_ignore else [])] if cells else []
