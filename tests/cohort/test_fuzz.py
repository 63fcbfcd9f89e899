"""Fuzz the sheet and a feature table: validation must succeed or raise InputError."""

import random

import pytest

from morphovote.exceptions import InputError
from tests.factories import feature_tables
from tests.workflow.helpers import load_validated_cohort

ITERATION_COUNT = 200
FRAGMENTS = [
    *(bytes([n]) for n in b'\0\t\n\r ,;|."\'-+/#=e0\xff\x81'), b"", b"NA", b"-4",
    b"1e999", b"1e200", b"1,200", b"9" * 400, b"subject", b"timepoint", b"image",
    b"\xef\xbb\xbf", b"\xff\xfe", "²".encode(), "٣".encode(), b"02.03.2007",
    b"Dementia", b"{x}", b"\n\n", b"-0",
]  # fmt: skip


def mutate_bytes(data, rng):
    for _ in range(rng.choice([1, 1, 2, 6])):
        cells, fragment = data.split(b","), rng.choice(FRAGMENTS)
        start = rng.randrange(1 + min(len(data), rng.choice([40, len(data)])))
        cells[rng.randrange(len(cells))] = fragment
        data = rng.choice(
            [
                b",".join(cells),
                data[:start] + fragment + data[start + rng.randrange(3) :],
                data[:start],
                data.replace(
                    rng.choice([b",", b".", b"\n", b"AD", b"m0", b"age", b"site"]), fragment
                ),
            ]
        )
    return data


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["sheet.csv", "left.csv"])
def test_mutated_files_load_or_raise_input_error(tmp_path, name):
    path, rng = feature_tables.write_tables(tmp_path, size=14) / name, random.Random(0)
    original, error_count = path.read_bytes(), 0
    for _ in range(ITERATION_COUNT):
        path.write_bytes(mutate_bytes(original, rng))
        try:
            confounds = rng.choice([[], ["age", "site"]])
            load_validated_cohort(tmp_path, confounds=confounds).get_notices()
        except InputError:
            error_count += 1
    assert 0.2 * ITERATION_COUNT < error_count < 0.95 * ITERATION_COUNT
