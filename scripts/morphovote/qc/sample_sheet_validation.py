"""Find sample-sheet errors that would silently bias the results. Runs in the main process only."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from morphovote.cohort.cohort import Cohort, get_label_columns
from morphovote.cohort.column_names import (
    PERSON_IDENTIFIER,
    get_standard_name,
    normalize_column_name,
)
from morphovote.cohort.covariates import (
    find_covariate_codes,
    find_missing_confounds,
    get_cells,
    parse_covariate,
)
from morphovote.cohort.missing_values import is_missing
from morphovote.cohort.sample_sheet import Scan
from morphovote.exceptions import InputError, ValidationIssue, describe_non_numbers, list_examples
from morphovote.io.number_parsing import normalize_text, normalize_value, parse_small_number

SUMMARY_NAME = re.compile(r"(grand |sub)?totals?|sum|mean|average|median|std|stdev|overall")
VISIT_SUFFIX = re.compile(r"(.*\d.*?)[_. -](ses-\w+|bl|sc|fu\d*|(mr|v|visit|tp?|m|d|scan)_?\d+)")
MAX_VISITS, MIN_PERSON_COUNT = 20, 3
MAX_LINES_SHOWN = 6


def describe_codes(column: str, codes: Collection[float], lines: Sequence[int | str]) -> InputError:
    """Return the error for a column's suspected missing-value `codes`, which occur on `lines`."""
    values = [int(code) if code.is_integer() else code for code in sorted(codes)]  # 999, not 999.0
    suffix = " and more" if lines[MAX_LINES_SHOWN:] else ""
    return InputError(
        f"the column '{column}' holds {' and '.join(map(str, values))} "
        f"(line {', '.join(map(str, lines[:MAX_LINES_SHOWN]))}{suffix}), which does not fit its "
        "other values and looks like a code for a missing value. Declare it under "
        "`missing_values`, or accept the column if the values are real.",
        missing_values=[(column, value) for value in values],
        accept=[column],
    )


def find_value_errors(cohort: Cohort, columns: Mapping[str, bool]) -> Iterator[ValidationIssue]:
    """Yield suspected codes and text among numbers. `columns` says if each may be a category."""
    scans, accepted = cohort.scans, set(map(get_standard_name, cohort.accepted_columns))
    headings = {
        scans[0].headings.get(name, name): infer_categories
        for name, infer_categories in columns.items()
    }
    for column, infer_categories in headings.items():
        try:
            values = parse_covariate(scans, column, infer_categories)
        except InputError as error:
            yield error
            continue
        is_text = any(isinstance(v, str) and parse_small_number(v) is None for v in values)
        invalid = {
            scan.name: (scan.origin, cell)
            for scan, cell, value in zip(scans, get_cells(scans, column), values, strict=True)
            if value is None and not is_missing(cell) and get_standard_name(column) != "sex"
        }
        if invalid and not is_text:
            yield describe_non_numbers(column, invalid)
        codes = find_covariate_codes(column, values)
        if codes and get_standard_name(column) not in accepted:
            lines = [
                int(scan.origin.removeprefix("line ") or 0)
                for scan, value in zip(scans, values, strict=True)
                if (parse_small_number(value) if isinstance(value, str) else value) in codes
            ]
            yield describe_codes(column, codes, sorted(lines))


def find_confound_errors(cohort: Cohort) -> Iterator[ValidationIssue]:
    for column in cohort.config.confounds:
        if column in get_label_columns(cohort.config):
            yield f"the confound '{column}' is a task's own label. Remove it from one."
        elif not cohort.is_computed_covariate(column):
            values = cohort.get_covariates(cohort.scans, [column])[column]
            yield from find_missing_confounds(cohort.scans, column, values, allow_missing=True)
            grouping = cohort.grouping
            if grouping and 2 * cohort.count_unseen_levels(column) > len(cohort.tested_scans):
                yield (
                    f"the confound '{column}' cannot be removed under `splits: "
                    f"{{{grouping.strategy}: {grouping.column}}}`: most test subjects have a "
                    f"{column} that no training subject has. Remove '{column}' from `confounds`."
                )


def find_summary_rows(cohort: Cohort) -> Iterator[ValidationIssue]:
    """Yield rows such as Total: by their name, or by a last row that sums the others."""
    last = cohort.listed_scans[-1]
    has_digit = [any(map(str.isdigit, scan.subject)) for scan in cohort.listed_scans]
    is_atypical_id = not has_digit[-1] and sum(has_digit) >= 0.9 * len(has_digit)
    accepted = cohort.get_accepted_names(cohort.scans)
    for scan in cohort.scans:
        is_summary = SUMMARY_NAME.fullmatch(normalize_text(scan.subject).strip(": ")) or (
            scan is last and (is_atypical_id or _is_last_row_total(cohort.listed_scans))
        )
        if is_summary and not scan.image and scan.name not in accepted:
            yield InputError(
                f"{scan.origin}: '{scan.subject}' looks like a summary row, not a subject. "
                "Remove the row, or exclude it.",
                exclude=[scan.subject],
                accept=[scan.subject],
            )


def _is_last_row_total(scans: Sequence[Scan]) -> bool:
    for column in scans[0].columns:
        *values, total = map(parse_small_number, get_cells(scans, column))
        positive = [value for value in values if value and value > 0]
        if total and len(positive) >= 5 and math.isclose(total, sum(positive), rel_tol=1e-4):
            return True
    return False


def find_repeated_persons(cohort: Cohort) -> Iterator[ValidationIssue]:
    """Yield evidence that several values of `subject` are visits of one person."""
    scans, key = cohort.scans, cohort.scans[0].headings.get("subject", "subject")
    for column in scans[0].columns:
        if column not in (key, "subject") and (
            error := describe_repeated_ids(cohort, scans, column, get_cells(scans, column))
        ):
            yield error
            return
    matches = [VISIT_SUFFIX.fullmatch(normalize_text(scan.subject)) for scan in scans]
    stems = [match[1] if match else "" for match in matches]
    subjects = _find_split_person(cohort, scans, stems)
    if subjects and key not in cohort.accepted_columns:
        yield InputError(
            f"the subjects {list_examples(subjects)} look like visits of one person, who could be "
            "both trained on and scored. Put the person's ID in `subject` and the visit in "
            "`timepoint`; or add a column of persons, and set `splits: {group: COLUMN}`.",
            accept=[key],
        )


def describe_repeated_ids(
    cohort: Cohort, scans: Sequence[Scan], column: str, cells: Sequence[str]
) -> InputError | None:
    """Return an error if `column` identifies persons, and several subjects share one of its IDs."""
    is_person_id = PERSON_IDENTIFIER.fullmatch(normalize_column_name(column))
    subjects = _find_split_person(cohort, scans, cells) if is_person_id else []
    if not subjects or column in cohort.accepted_columns:
        return None
    return InputError(
        f"the subjects {list_examples(subjects)} share one value of the column '{column}', so one "
        f"person could be both trained on and scored. In the sheet, use '{column}' as `subject` "
        f"and put the visit in `timepoint`; or set `splits: {{group: {column}}}`.",
        accept=[column],
    )


def _find_split_person(cohort: Cohort, scans: Sequence[Scan], ids: Sequence[str]) -> list[str]:
    """Return the subjects of one person whom the splits could put on both sides."""
    persons: dict[str, dict[str, Scan]] = defaultdict(dict)
    for scan, person_id in zip(scans, ids, strict=True):
        if not is_missing(person_id):
            persons[normalize_value(person_id)][scan.subject] = scan
    if len(persons) < MIN_PERSON_COUNT or max(map(len, persons.values())) > MAX_VISITS:
        return []  # a category, such as patient: yes or no
    grouping = cohort.grouping
    for subjects in persons.values():
        groups = set(map(grouping.get_group, subjects.values())) if grouping else subjects
        if len(groups) > 1:
            return list(subjects)
    return []
