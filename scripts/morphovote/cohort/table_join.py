"""Join the rows of a feature table to the scans of the sample sheet."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from functools import cache

from morphovote.cohort.column_names import (
    IDENTIFIER,
    ROW_NUMBER,
    SPELLINGS,
    find_visit_headings,
    normalize_column_name,
    resolve_column_aliases,
)
from morphovote.cohort.table_reader import Row
from morphovote.cohort.timepoints import get_visit_keys
from morphovote.exceptions import InputError, ValidationIssue, list_examples
from morphovote.io.number_parsing import normalize_text, parse_small_number

# A subject, its time point or "", and the sheet's other names for that visit.
ScanKey = Sequence[str]
UNAMBIGUOUS_KEYS = SPELLINGS["subject"][:4]
KEY_HEADINGS = (*SPELLINGS["subject"], "names", "name")
MIN_IDENTIFIER_ROWS = 10


@dataclass(frozen=True)
class Join:
    key: str
    visit: str | None
    rows: dict[int, Row]  # by the index of the scan key
    errors: list[ValidationIssue]


def format_scan_name(subject: str, timepoint: str = "", *_: str) -> str:
    return f"{subject}_{timepoint}" if timepoint else subject


def join_rows(scan_keys: Sequence[ScanKey], table: list[Row], ignore: Collection[str] = ()) -> Join:
    """Match each scan key to one row, on the key and visit columns that match most scans."""
    headings = [name for name in table[0].cells if name not in ignore]
    key = _find_key_column(scan_keys, table, headings)
    candidates = _find_subject_rows(scan_keys, table, key)
    visits: list[str] = [name for name in find_visit_headings(headings) if name != key]
    visits = ["timepoint"] if "timepoint" in visits else visits
    joins = [_join_visits(scan_keys, table, candidates, key, visit) for visit in visits]
    joins = [join for join in joins if not _is_scan_identifier(join, scan_keys, table)]
    if not joins:
        return _join_visits(scan_keys, table, candidates, key, None)
    return max(joins, key=lambda join: (len(join.rows), -len(join.errors)))


@cache
def _normalize_id(name: str) -> str:
    """Remove spreadsheet, path and BIDS formatting from an ID: 007, 7.0, 7/ and sub-7 are all 7."""
    tokens = re.split(r"[/\\]", normalize_text(name).rstrip("/\\"))
    last = "-".join(tokens) if all(map(str.isdigit, tokens)) else tokens[-1]  # a date, or a path
    return re.sub(r"^(?:sub-|ses-)?(?:0*(\d+)(?:[.,]0*)?$)?", r"\1", last)


def _find_key_column(scan_keys: Sequence[ScanKey], table: list[Row], headings: list[str]) -> str:
    names = [{_normalize_id(key[0]), _normalize_id(format_scan_name(*key))} for key in scan_keys]

    def find_lines(heading: str) -> dict[int, int]:
        lines = {_normalize_id(row.cells[heading]): row.line for row in table}
        return {i: lines[name] for i, pair in enumerate(names) for name in pair if name in lines}

    def is_key_candidate(heading: str) -> bool:
        """Require an ID heading of a numeric column, which could equal the IDs by chance."""
        cells = (row.cells[heading] for row in table[:20])
        if any(cell and parse_small_number(cell) is None for cell in cells):
            return True
        normalized = normalize_column_name(heading)
        is_named = IDENTIFIER.fullmatch(normalized) or normalized in KEY_HEADINGS
        return bool(is_named) and not ROW_NUMBER.fullmatch(normalized)

    aliases = resolve_column_aliases(headings)
    default = "subject" if "subject" in headings else aliases.get("subject")
    if default and normalize_column_name(default) in UNAMBIGUOUS_KEYS and find_lines(default):
        return default
    matches = {h: lines for h in filter(is_key_candidate, headings) if (lines := find_lines(h))}
    if not matches:
        if default:
            return default
        raise InputError(
            f"none of its columns {list_examples(headings)} holds the sheet's subjects, such as "
            f"'{scan_keys[0][0]}'. Name the ID column `subject`, and spell them as in the sheet."
        )
    best = max(matches, key=lambda heading: (len(matches[heading]), heading == default))
    for heading, lines in matches.items():
        conflict_count = sum(matches[best].get(i, line) != line for i, line in lines.items())
        if 2 * conflict_count > len(matches[best]):
            raise InputError(
                f"the columns '{best}' and '{heading}' both hold the sheet's subjects, on "
                "different rows. Rename the right one to `subject`."
            )
    return best


def _find_subject_rows(scan_keys: Sequence[ScanKey], table: list[Row], key: str) -> list[list[Row]]:
    """Return for each scan key the rows that name its scan, or else its subject."""
    exact: dict[str, list[Row]] = defaultdict(list)
    stripped: dict[str, list[Row]] = defaultdict(list)
    for row in table:
        exact[normalize_text(row.cells[key])].append(row)
        stripped[_normalize_id(row.cells[key])].append(row)
    id_counts = Counter(map(_normalize_id, {scan_key[0] for scan_key in scan_keys}))
    candidates = []
    for scan_key in scan_keys:
        names = [format_scan_name(*scan_key), scan_key[0]]
        options = [exact.get(normalize_text(name)) for name in names]
        if id_counts[_normalize_id(scan_key[0])] == 1:
            options += [stripped.get(_normalize_id(name)) for name in names]
        candidates.append(next(filter(None, options), []))
    return candidates


def _read_visit(row: Row, key: str, visit: str) -> str:
    """Return the row's visit without the subject, which a session ID such as S01_MR2 repeats."""
    label, subject = normalize_text(row.cells[visit]), normalize_text(row.cells[key])
    return label.removeprefix(f"{subject}_").removeprefix(f"{subject}-")


def _join_visits(
    scan_keys: Sequence[ScanKey],
    table: list[Row],
    candidates: list[list[Row]],
    key: str,
    visit: str | None,
) -> Join:
    labels = {row.line: _read_visit(row, key, visit) if visit else "" for row in table}
    sheet_labels = {normalize_text(label) for _, *visits in scan_keys for label in visits} - {""}
    visit_keys = get_visit_keys(sheet_labels, set(labels.values()) - {""})

    def get_visit_key(label: str) -> Hashable:
        return visit_keys[normalize_text(label)]

    def select_visit(scan_key: ScanKey, rows: list[Row]) -> list[Row]:
        subject, expected = _normalize_id(scan_key[0]), list(filter(None, scan_key[1:]))
        if not expected or (rows and _normalize_id(rows[0].cells[key]) != subject):
            return rows
        labelled = [row for row in rows if labels[row.line]]
        for normalize in (normalize_text, _normalize_id, get_visit_key):
            keys = set(map(normalize, expected))
            if selected := [row for row in labelled if normalize(labels[row.line]) in keys]:
                return selected
        return [row for row in rows if not labels[row.line]]

    matched: dict[int, Row] = {}
    used_lines: set[int] = set()
    absent, mismatched = [], {}
    errors: list[ValidationIssue] = []
    for index, (scan_key, subject_rows) in enumerate(zip(scan_keys, candidates, strict=True)):
        name, rows = format_scan_name(*scan_key), select_visit(scan_key, subject_rows)
        if not subject_rows:
            absent.append(name)
        elif not rows:
            mismatched[name] = [labels[row.line] for row in subject_rows]
        elif len(rows) > 1:
            lines = " and ".join(str(row.line) for row in rows)
            remedy = "a `timepoint` column" + (" to the sheet" if visit else "")
            errors.append(f"'{name}' is on lines {lines}. Keep one, or add {remedy}.")
        elif rows[0].line in used_lines:
            cause = f"line {rows[0].line} would serve several scans of '{scan_key[0]}'"
            errors.append(f"{cause}. Add a `timepoint` column.")
        else:
            matched[index] = rows[0]
            used_lines.add(rows[0].line)
    if absent:
        unused = [row.cells[key] for row in table if row.line not in used_lines]
        errors.append(_describe_absent_rows(absent, unused, bool(matched)))
    if visit and mismatched:
        errors.append(_describe_other_visits(visit, mismatched, sheet_labels, bool(matched)))
    joined_labels = {labels[row.line] for row in matched.values()} - {""}
    if visit and not sheet_labels and len(set(map(get_visit_key, joined_labels))) > 1:
        message = (
            f"its column '{visit}' holds several visits ({list_examples(sorted(joined_labels))}), "
            "and the sheet does not say which one each scan is from. Add that column to the "
            "sheet, or ignore it if every row is from the right visit."
        )
        errors.append(InputError(message, ignore=[visit]))
    return Join(key, visit, matched, errors)


def _is_scan_identifier(join: Join, scan_keys: Sequence[ScanKey], table: list[Row]) -> bool:
    """Return whether the visit column is an accession number: unique, and unknown to the sheet."""
    assert join.visit
    labels = {_read_visit(row, join.key, join.visit) for row in table}
    matches_sheet = any(any(scan_keys[index][1:]) for index in join.rows)
    return len(labels) == len(table) >= MIN_IDENTIFIER_ROWS and not matches_sheet


def _describe_absent_rows(names: list[str], unused: list[str], has_matches: bool) -> InputError:
    remedy = (
        f"Its unused rows have names such as {list_examples(unused[:3])}. If those are the "
        "same scans, spell them alike in the sheet and the table; if not, add the rows."
    )
    message = f"it has no row for {list_examples(names)}. {remedy if unused else 'Add the rows.'}"
    return InputError(message, exclude=names if has_matches else [])


def _describe_other_visits(
    visit: str, labels_by_scan: dict[str, list[str]], expected: set[str], has_matches: bool
) -> InputError:
    labels = sorted({label for labels in labels_by_scan.values() for label in labels})
    has_one_row_each = all(len(labels) == 1 for labels in labels_by_scan.values())
    return InputError(
        f"it has no row for {list_examples(list(labels_by_scan))}: its column '{visit}' has those "
        f"subjects at {list_examples(labels)}, and the sheet's visits are "
        f"{list_examples(sorted(expected))}. Add the rows, or spell the visits alike.",
        exclude=list(labels_by_scan) if has_matches else [],
        ignore=[visit] if has_one_row_each and not has_matches else [],
    )
