"""Missing values: their standard spellings, the codes that a user declares, and suspected codes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean

from morphovote.io.number_parsing import normalize_text, parse_number, parse_small_number

MISSING_SPELLINGS = {"", "na", "n/a", "nan", "#n/a", "<na>", "null", ".", "?", "-"}
# Matched on the digits alone, so that 888.8888 and 9999.999 match like 888 and 999.
LONG_CODE = re.compile(r"(\d)\1{2,}|9{2,}\d|8{2,}\d")
SHORT_CODES = {7, 8, 9, 66, 77, 88, 93, 94, 95, 96, 97, 98, 99}
NEGATIVE_CODES = {-1, -4, -7, -8, -9, -66, -77, -88, -99}
MAX_CODE_COUNT = 12  # at one end of a column's range
MIN_GAP_STD = 3
# Where more rows than this hold a zero, it means "none", as in pack-years.
MAX_ZERO_FRACTION = 0.1
MIN_REPEATS, MIN_SCALE_COUNT, MIN_DISTINCT_COUNT = 3, 5, 10

Code = float | str


def is_missing(cell: str) -> bool:
    return normalize_text(cell) in MISSING_SPELLINGS


def clear_codes(cells: Sequence[str], codes: Sequence[Code], decimal_mark: str) -> list[str]:
    """Return `cells` with an empty string for each one that equals one of `codes`."""
    if not codes:
        return list(cells)
    texts = {normalize_text(str(code)) for code in codes if parse_small_number(str(code)) is None}
    values = {parse_small_number(str(code)) for code in codes} - {None}
    return [
        "" if parse_number(cell, decimal_mark) in values or normalize_text(cell) in texts else cell
        for cell in cells
    ]


def find_suspected_codes(values: Iterable[float | None]) -> set[float]:
    """Return the values that look like missing-value codes and do not fit the column's others.

    Callers stop the run on them. Nothing treats them as missing until the config says so.
    """
    counts = Counter(value for value in values if value is not None and value == value)
    distinct = sorted(counts)
    low_count = _count_candidates(distinct, counts, is_low_end=True)
    high_count = _count_candidates(distinct[::-1], counts, is_low_end=False)
    codes: set[float] = set()
    # Neighbouring codes, such as 995 to 998, mask each other, so each end is tested as a block.
    for low in range(min(low_count, len(distinct) - 2) + 1):
        for high in range(min(high_count, len(distinct) - 2 - low) + 1):
            if low + high > len(codes):
                valid = distinct[low : len(distinct) - high]
                blocks = [distinct[:low][::-1], distinct[len(distinct) - high :]]
                if all(_is_outlying_block(block, valid, counts) for block in blocks if block):
                    codes = {*blocks[0], *blocks[1]}
    return codes | _find_repeated_codes(counts, codes)


def _is_long_code(value: float) -> bool:
    return bool(LONG_CODE.fullmatch(f"{abs(value):.15g}".replace(".", "")))


def _count_candidates(distinct: list[float], counts: Counter[float], is_low_end: bool) -> int:
    """Return how many values at the start of `distinct` could be codes."""

    def is_candidate(value: float) -> bool:
        if _is_long_code(value) or _is_repeated_outlier(value, counts, is_low_end):
            return True
        if not is_low_end:
            return value in SHORT_CODES
        if value == 0:
            is_rare = counts[0] <= MAX_ZERO_FRACTION * counts.total()
            return is_rare or len(counts) > MIN_DISTINCT_COUNT
        if value == -100 == -distinct[-1]:  # a symmetric scale, such as handedness
            return False
        # A single digit codes a reason only above its scale: an MMSE of 9 is a score.
        return (value < 0 and value.is_integer()) or (value > 9 and value in SHORT_CODES)

    candidates = distinct[:MAX_CODE_COUNT]
    return next((i for i, v in enumerate(candidates) if not is_candidate(v)), len(candidates))


def _is_repeated_outlier(value: float, counts: Counter[float], is_low_end: bool) -> bool:
    """Return whether `value`, of any spelling, repeats more than a whole range beyond the rest."""
    if counts[value] < 2:
        return False
    distances = [
        distance
        for other in counts
        if (distance := other - value if is_low_end else value - other) > 0
    ]
    return len(distances) >= MIN_DISTINCT_COUNT and min(distances) > max(distances) - min(distances)


def _is_outlying_block(block: list[float], valid: list[float], counts: Counter[float]) -> bool:
    """Return whether `block`, ordered outwards, is not a plausible tail of the sorted `valid`."""
    edge = valid[0] if block[0] < valid[0] else valid[-1]
    distance, step = abs(block[0] - edge), min(high - low for low, high in pairwise(valid))
    only_negatives = block[0] < 0 <= valid[0]
    if distance <= step:  # -1 and -4 below a count; a change score would also hold -2
        return only_negatives and len(block) > 1 and block[0] - block[1] > step
    weights = [counts[value] for value in valid]
    mean = fmean(valid, weights)
    std = fmean([(value - mean) * (value - mean) for value in valid], weights) ** 0.5
    max_step = max(high - low for low, high in pairwise(valid))
    block_count = sum(counts[code] for code in block)
    # A rating scale has no unused level between two common ones.
    skips_level = (
        len(valid) <= MIN_DISTINCT_COUNT
        and step == 1 == max_step
        and min(counts[edge], block_count) >= MIN_SCALE_COUNT
    )
    # A real tail has no tied values beyond its widest gap. Zero can mean "none".
    is_spike = block[0] != 0 and counts[block[0]] >= MIN_REPEATS and distance > 2 * max_step
    is_far = distance > MIN_GAP_STD * std or distance >= valid[-1] - valid[0]
    return only_negatives or skips_level or is_spike or is_far


def _find_repeated_codes(counts: Counter[float], excluded: set[float]) -> set[float]:
    """Return codes inside the range, which repeat far more often than any measured value."""
    repeated = {value for value, count in counts.items() if count >= MIN_REPEATS}
    long_codes = set(filter(_is_long_code, repeated))
    others = counts.keys() - long_codes - excluded - {0}
    if len(others) < MIN_DISTINCT_COUNT:
        return set()
    max_count = max(counts[value] for value in others)
    codes = {value for value in long_codes if counts[value] > 2 * max_count}
    # A change score can peak at -1, but not at three times the count of every other value.
    for code in repeated & NEGATIVE_CODES:
        if counts[code] > 3 * max(counts[value] for value in (others | {0}) - {code}):
            codes.add(code)
    return codes
