"""Digests of the training data, by which `predict` recognises it without holding any name."""

import hashlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TypedDict

from morphovote.io.number_parsing import normalize_text

MAX_FALSE_POSITIVE_RATE = 1e-3  # for a cohort of new subjects
SIGNIFICANT_DIGITS = 6  # fewer than single precision holds, so a re-export does not change them
MIN_SPLIT_COLUMNS = 8

Rows = Sequence[Sequence[float]]


class RowDigests(TypedDict):
    digests: list[str]
    match_probability: float  # that a new subject's row equals some training row


def digest_name(subject: str) -> str:
    return _digest_text(normalize_text(subject))


def _digest_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _digest_row(row: Sequence[float]) -> str:
    return _digest_text(",".join(f"{value:z.{SIGNIFICANT_DIGITS}g}" for value in row))


def group_rows(tables: Mapping[str, Rows]) -> dict[str, Rows]:
    """Return, by key, the sets of columns that could each identify a row.

    They are each table; all together, since a narrow one identifies nobody; and the halves of
    those, of which one survives the correction of a column.
    """
    joined = [list(chain(*segments)) for segments in zip(*tables.values(), strict=True)]
    groups = dict(tables) | ({"+".join(tables): joined} if len(tables) > 1 else {})
    return groups | {
        f"{key}/{start}": [row[start::2] for row in rows]
        for key, rows in groups.items()
        for start in (0, 1)
        if rows and len(rows[0]) >= MIN_SPLIT_COLUMNS
    }


def digest_rows(rows: Rows) -> RowDigests:
    """Return the rows' digests, and how often a row of such columns would match one by chance."""
    digests = Counter(map(_digest_row, rows))
    repeated_fraction = sum(count for count in digests.values() if count > 1) / len(rows)
    # The probability that two subjects agree in a column, multiplied over the distinct columns.
    agreement = math.prod(
        sum((count / len(rows)) ** 2 for count in Counter(column).values())
        for column in {tuple(map(repr, column)) for column in zip(*rows, strict=True)}
    )
    probability = min(max(repeated_fraction, len(rows) * agreement), 1)
    return RowDigests(digests=sorted(digests), match_probability=probability)


def find_training_rows(rows: Rows, training: RowDigests) -> list[int]:
    """Return the indices of the rows that equal a training row, if chance cannot explain them."""
    from scipy.special import bdtrc

    digests = set(training["digests"])
    matches = [index for index, row in enumerate(rows) if _digest_row(row) in digests]
    # Doubled, since the probability is an estimate from a small sample.
    probability = min(2 * training["match_probability"], 1)
    p_value = bdtrc(len(matches) - 1, len(rows), probability) if matches else 1
    return matches if p_value < MAX_FALSE_POSITIVE_RATE else []
