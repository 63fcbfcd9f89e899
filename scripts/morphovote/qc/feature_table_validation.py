"""Find feature-table errors that would silently bias the results. Runs in the main process only."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from morphovote.cohort.cohort import Cohort
from morphovote.cohort.column_names import LABEL, normalize_column_name
from morphovote.cohort.column_roles import QC_RATING
from morphovote.cohort.covariates import find_covariate_codes
from morphovote.cohort.feature_tables import FeatureTable
from morphovote.cohort.sample_sheet import Scan
from morphovote.cohort.tasks import Task
from morphovote.exceptions import InputError, ValidationIssue, list_examples, prefix_error
from morphovote.io.number_parsing import normalize_text
from morphovote.qc.duplicate_detection import compare_feature_rows, find_first_rows
from morphovote.qc.label_leakage import MIN_ROWS, describe_leakage, is_row_identifier
from morphovote.qc.sample_sheet_validation import describe_codes, describe_repeated_ids

# Two rows with this many distinct values are not identical by chance.
MIN_DISTINCT_VALUES = 10
MIN_SYSTEMATIC_PAIRS = 3
QC_FAILURE = re.compile(r"fail(ed|ure)?|reject(ed)?|exclude(d)?|unusable|bad|poor")

TaskScans = Mapping[str, tuple[Task, Sequence[Scan]]]  # by name: a task, and the scans that it uses


def find_table_errors(cohort: Cohort, tasks: TaskScans) -> list[ValidationIssue]:
    """Return the errors of every feature table, as far as each could be read."""
    errors: list[ValidationIssue] = []
    matrices, required = {}, cohort.scans_requiring_features
    for path, table in cohort.get_readable_tables().items():
        scans = [required[index] for index in table.scan_indices]
        values = np.array(table.values)
        issues = [*_find_codes(table, values, cohort), *_find_failed_rows(table, scans, cohort)]
        if not cohort.is_for_prediction:
            issues += _find_leaks(table, values, scans, tasks, cohort.accepted_columns)
            for name in table.rows[0].cells:
                cells = [row.cells[name] for row in table.rows]
                issues += filter(None, [describe_repeated_ids(cohort, scans, name, cells)])
            if table.names and not any(len(set(c[~np.isnan(c)])) > 1 for c in values.T):
                issues.append("it has no column that varies. Remove it from `features`.")
            if len(scans) == len(required) and table.names:
                matrices[path] = values
        errors += [prefix_error(str(path), error) for error in issues]
    accepted = cohort.get_accepted_names(required)
    return [*errors, *_find_duplicate_subjects(matrices, required, accepted)]


def _find_codes(
    table: FeatureTable, values: np.ndarray, cohort: Cohort
) -> Iterator[ValidationIssue]:
    """Yield errors for suspected codes, and set those to NaN in `values` for the later checks."""
    for name, (index, *_) in table.get_source_indices().items():
        column, ignorable = values[:, index], [] if cohort.is_for_prediction else [name]
        if np.isnan(column).all() and len(column) >= MIN_ROWS:  # a few new scans may all lack it
            yield InputError(f"the column '{name}' is empty. Fill it in.", ignore=ignorable)
        elif name != table.names[index] or name in cohort.accepted_columns:
            continue
        elif codes := find_covariate_codes(name, column.tolist()):
            indices = np.flatnonzero(np.isin(column, list(codes)))
            column[indices] = np.nan
            error = describe_codes(name, codes, sorted(table.rows[i].line for i in indices))
            yield InputError(str(error), **error.additions, ignore=ignorable)


def _find_failed_rows(
    table: FeatureTable, scans: Sequence[Scan], cohort: Cohort
) -> Iterator[ValidationIssue]:
    ratings = [column.name for column in table.columns if column.reason == QC_RATING]
    # If there is an overall rating, a regional failure does not suggest excluding the scan.
    overall = [name for name in ratings if "overall" in name] or ratings
    accepted = set(cohort.get_accepted_names(scans))
    for name in ratings:
        failed = [
            scan.name
            for scan, row in zip(scans, table.rows, strict=True)
            if QC_FAILURE.fullmatch(normalize_text(row.cells[name])) and scan.name not in accepted
        ]
        if failed and name not in cohort.accepted_columns:
            yield InputError(
                f"the column '{name}' marks {len(failed)} rows as failed: {list_examples(failed)}. "
                "Exclude those scans, or accept the column to keep them.",
                exclude=failed if name in overall else [],
                accept=[name],
            )


def _find_leaks(
    table: FeatureTable,
    values: np.ndarray,
    scans: Sequence[Scan],
    tasks: TaskScans,
    accepted: Collection[str],
) -> Iterator[ValidationIssue]:
    labels = {}
    for task_name, (task, task_scans) in tasks.items():
        by_scan = {scan.name: task.get_label(scan) for scan in task_scans}
        labels[task_name] = np.array([by_scan.get(scan.name) for scan in scans], float)
    first_indices = {scan.subject: index for index, scan in reversed(list(enumerate(scans)))}
    file_order = sorted(first_indices.values(), key=lambda index: table.rows[index].line)
    digits = [re.findall(r"[0-9]{1,15}", scans[index].subject) for index in file_order]
    id_numbers = np.array(list(zip(*digits, strict=False)), float).reshape(-1, len(file_order)).T

    def find_cause(name: str, column: np.ndarray, is_category: bool) -> str | None:
        if LABEL.fullmatch(normalize_column_name(name)):
            return "is named like a label"
        if not is_category and is_row_identifier(column[file_order], id_numbers):
            return "seems to number the rows or the subjects, which often follow the groups"
        for task_name, targets in labels.items():
            in_task, classes = ~np.isnan(targets), tasks[task_name][0].classes
            if not in_task.any():
                continue
            cause = describe_leakage(column[in_task], is_category, targets[in_task], len(classes))
            if cause:
                return f"all but gives the label of '{task_name}' ({cause})"
        return None

    for name, indices in table.get_source_indices().items():
        is_category = name != table.names[indices[0]]
        block = values[:, indices]
        column = block @ np.arange(len(indices)) if is_category else block[:, 0]
        if any(name == task.column for task, _ in tasks.values()):
            yield InputError(f"the column '{name}' holds a task's labels.", ignore=[name])
        elif name not in accepted and (cause := find_cause(name, column, is_category)):
            yield InputError(f"the column '{name}' {cause}.", ignore=[name], accept=[name])


def _find_duplicate_subjects(
    tables: Mapping[Path, np.ndarray], scans: Sequence[Scan], accepted: Collection[str]
) -> Iterator[ValidationIssue]:
    """Yield errors for near-duplicate rows in each table and in their concatenation."""
    views = [(f"{path}", _impute_randomly(values)) for path, values in tables.items()]
    if len(views) > 1:
        views.append(("the feature tables", np.hstack([values for _, values in views])))
    subjects, pair_sources = [scan.subject for scan in scans], dict[tuple[int, int], str]()
    for source, values in views:
        pairs = compare_feature_rows(values, subjects).pairs
        for pair in pairs + _find_identical_rows(values, subjects):
            pair_sources.setdefault(pair, source)
    first_rows = find_first_rows(pair_sources)
    if sum(scans[index].name not in accepted for _, index in pair_sources) >= MIN_SYSTEMATIC_PAIRS:
        yield (
            f"{len(pair_sources)} pairs of subjects look like one person each. This check finds "
            "only the closest pairs, so excluding them may leave others, which inflate every "
            "result. Find out how the IDs were assigned, and give each person one `subject`."
        )
    for pair, source in sorted(pair_sources.items()):
        first, second = (scans[index] for index in pair)
        if not all(scan.name in accepted for scan in (first, second)):
            yield InputError(
                f"{source}: same_person: '{first.name}' and '{second.name}' have nearly the same "
                "measures, so one person could be both trained on and scored. Give them one "
                "`subject` and a `timepoint` each, or exclude one. Twins can be accepted.",
                exclude=[subjects[index] for index in pair if first_rows[index] != index],
                accept=[first.name, second.name],
            )


def _impute_randomly(values: np.ndarray) -> np.ndarray:
    """Impute by sampling each column, since a constant would make incomplete rows look alike."""
    rng = np.random.default_rng(0)
    for column in values.T:
        is_nan = np.isnan(column)
        column[is_nan] = 0 if is_nan.all() else rng.choice(column[~is_nan], is_nan.sum())
    return values


def _find_identical_rows(values: np.ndarray, subjects: list[str]) -> list[tuple[int, int]]:
    first_indices: dict[bytes, int] = {}
    return [
        (other, index)
        for index, row in enumerate(values)
        if subjects[other := first_indices.setdefault(row.tobytes(), index)] != subjects[index]
        and len(set(row)) >= MIN_DISTINCT_VALUES
    ]
