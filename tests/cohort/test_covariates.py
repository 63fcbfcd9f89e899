import pytest

from morphovote.cohort.covariates import find_covariate_codes, parse_covariate
from morphovote.cohort.missing_values import find_suspected_codes
from morphovote.cohort.sample_sheet import Scan

Z_SCORES = [value / 100 for value in range(-243, 250, 7)]


def parse_cells(column, cells):
    return parse_covariate([Scan("s", None, columns={column: str(cell)}) for cell in cells], column)


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("age", [70, -4, 999, "81,5", 99, 62], [70, -4, 999, 81.5, 99, 62]),
        ("sex", [1, "1.0", 2, -4, 9], ["1", "1", "2", "-4", "9"]),
        ("gender", ["Male", "f", "unknown", ""], ["M", "F", None, None]),
        ("scanner", [1, 2, "3.0"], ["1", "2", "3"]),
        ("machine", [1, 2, 3] * 5, ["1", "2", "3"] * 5),
        ("education", [12, 16, 8, -1, 20], [12, 16, 8, -1, 20]),
        ("amyloid", ["+", "-", "\u2212", ""], ["+", "-", "-", None]),
        ("carrier", ["x", "-", "X"], ["x", "-", "x"]),
        ("hand", ["R", "L", "-"], ["r", "l", None]),
        ("site", ["Z\u00fcrich", "Zu\u0308rich", "Z\u00dcRICH\u200b"], ["z\u00fcrich"] * 3),
        ("site", ["St\u00a0Mary\u20131", "st  mary-1", "\uff33t Mary-1"], ["st mary-1"] * 3),
        ("memory_composite", [0.5, -1.2, 2], [0.5, -1.2, 2]),
        ("head_size", [1345, "1,200", 1410], [1345, 1200, 1410]),
    ],
)
def test_parse_covariate_infers_column_type(column, cells, expected):
    assert parse_cells(column, cells) == expected


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([2.1, 2.5, 2.9, -4, -1], {-4, -1}),
        ([3100, 3500, 900, 5000, -4], {-4}),
        ([20, 25, 30, 28, 99, 999], {99, 999}),
        ([0, 1, 0, 1, -4], {-4}),
        ([2.1, 2.5, 2.9, 2.4] * 5 + [0], {0}),
        ([-4, -2.2, -0.3, 1.5], set()),  # z-scores
        ([-1, 0, 1, 2], set()),
        ([-1, 1, -1, 1], set()),
        ([0] + [1] * 30 + [2], set()),  # alleles
        ([0] * 10 + [30, 35, 40], set()),  # pack-years
        ([62, 75, 90, 99], set()),
        ([5, 5, 5], set()),
        ([3.1, 2.8, 3.4, 88.8888], {88.8888}),
        ([1010, 950, 1100, 9999.999], {9999.999}),
        ([30, 45, 80, 150, 300, 995, 996, 997, 998], {995, 996, 997, 998}),
        ([22, 25, 28, 30, 88, 95, 96, 97, 98, -4], {88, 95, 96, 97, 98, -4}),
        ([2.1, 2.5, 2.9, -1, -2, -3, -4, -5], {-1, -2, -3, -4, -5}),
        ([*range(31), -1, -4], {-1, -4}),
        ([1, 2, 3, 4, 5] * 6 + [7, 8, 9] * 2, {7, 8, 9}),
        ([*range(20, 40), 12345, 12345], {12345}),
        ([*range(8000, 9000, 37), 8888, 8888, 8888], {8888}),  # inside the range
        ([27, 28, 29, 30] * 9 + [9], set()),  # a low MMSE
        ([-7, -5, -3, -2, -1, 0, 0, 1, 2], set()),  # a change score
        ([*range(60, 100)], set()),
        ([*Z_SCORES, -999.25, -999.25], {-999.25}),
        ([*Z_SCORES, -9.9, -9.9], {-9.9}),
        ([*Z_SCORES, *[-4] * 5], {-4}),
        ([*Z_SCORES, *[-1] * 5], {-1}),  # inside the range
        ([*range(-110, 90, 3), *[-99] * 8], {-99}),
        ([*range(2500, 4500, 40), *[0] * 15], {0}),
        ([*range(60), *[0] * 60, *[99] * 4], {99}),
        ([1] * 60 + [2] * 40 + [3, 4, 5] * 9 + [6] + [9] * 9, {9}),
        ([*range(5, 60), *[0] * 60], set()),  # pack-years
        ([*range(40, 220, 4), *[300] * 9], set()),  # a time limit
        ([*Z_SCORES, *[-2.5] * 9], set()),  # winsorised
        ([-100, -80, 60, 80, 90, 100] * 5, set()),  # handedness
    ],
)
def test_find_suspected_codes_returns_only_implausible_values(values, codes):
    assert find_suspected_codes([float(value) for value in values]) == codes


@pytest.mark.parametrize(("age", "size"), [("70.5", "1,345"), ("70,5", "1.345")])
def test_age_column_resolves_ambiguous_decimal_mark(age, size):
    assert parse_covariate([Scan("s", None, columns={"age": age, "icv": size})], "icv") == [1345]


@pytest.mark.parametrize(
    ("column", "cells", "codes"),
    [
        ("age", [70, -4, 999, "81,5", 99, 62], {-4, 999}),
        ("age", [70, 75, 200], {200}),
        ("sex", [1, 2, -4, 9], {-4, 9}),
        ("sex", ["M", "F", 9], {9}),
        ("sex", [-1, 1], set()),
        ("site", [2, 99, 941, 941, -4], {-4}),
        ("ses", [1, 2, 3, 4, 5] * 6 + [9], {9}),
    ],
)
def test_codes_of_a_covariate_are_reported(column, cells, codes):
    assert find_covariate_codes(column, parse_cells(column, cells)) == codes
