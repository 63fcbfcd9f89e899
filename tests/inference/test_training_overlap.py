"""Recognising a model's training rows by their content."""

import numpy as np
import pytest

from morphovote.inference.training_overlap import digest_rows, find_training_rows, group_rows


def sample_clinical_rows(rng, count):
    """Return age, sex and a score, on which different subjects often agree."""
    return rng.integers([60, 0, 24], [90, 2, 31], (count, 3)).astype(float).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_coarse_rows_match_only_above_the_chance_rate(seed):
    rng = np.random.default_rng(seed)
    training = sample_clinical_rows(rng, 60)
    assert not find_training_rows(sample_clinical_rows(rng, 300), digest_rows(training))
    assert len(find_training_rows(training, digest_rows(training))) == 60


def test_single_precise_row_matches_in_float32():
    rows = np.random.default_rng(0).normal(3, 0.3, (200, 10)).round(3)
    new = np.vstack([rows[100:], rows[7]]).astype(np.float32)
    assert find_training_rows(new.tolist(), digest_rows(rows[:100].tolist())) == [100]


def test_rows_match_after_one_column_changes():
    rows = np.random.default_rng(0).normal(3, 0.3, (50, 14)).round(3)
    saved = {key: digest_rows(group) for key, group in group_rows({"t": rows.tolist()}).items()}
    rows[:, 5] += 0.001
    groups = group_rows({"t": rows.tolist()})
    assert max(len(find_training_rows(groups[key], saved[key])) for key in saved) == 50
