import numpy as np
import pandas as pd
import pytest

from morphovote.model_selection.fold_assignment import assign_split_roles, permute_labels
from morphovote.model_selection.splitters import HoldoutSplit, KFoldSplit, LeaveOneGroupOutSplit
from morphovote.utils.random import assign_folds, make_rng


@pytest.mark.parametrize("seed", range(20))
def test_folds_are_stratified_and_never_hold_out_an_atlas(seed):
    rng = np.random.default_rng(seed)
    labels = (rng.random(rng.integers(40, 120)) < 0.35).astype(int)
    is_atlas = rng.random(len(labels)) < 0.1
    folds = assign_folds(labels, is_atlas, 10, rng)
    assert ((folds == 0) == is_atlas).all()
    for group in (labels == 0, labels == 1, labels >= 0):
        assert np.ptp(np.bincount(folds[group], minlength=11)[1:]) <= 1

    rows = assign_split_roles(pd.DataFrame({"truth": labels}), folds == 1, is_atlas, 5, rng)
    assert ((rows["inner_fold"] == 0) == (is_atlas | (folds == 1))).all()
    assert (rows[rows["inner_fold"] > 0].groupby("inner_fold")["truth"].nunique() == 2).all()


def test_make_rng_is_deterministic_and_depends_on_seed_and_key():
    samples = [make_rng(*key).random() for key in [(0, "a"), (0, "a"), (1, "a"), (0, "b")]]
    assert samples[0] == samples[1]
    assert len(set(samples)) == 3


def simulate_families(seed):
    """Return families of 1 to 4 subjects, half with a single label, and three atlas subjects."""
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(60), rng.integers(1, 5, 60))
    truth = np.where(group % 2, group % 4 == 1, rng.random(len(group)) < 0.4).astype(int)
    names = [f"s{n}" for n in range(len(group))]
    subjects = pd.DataFrame({"subject": names, "truth": truth, "group": group.astype(str)})
    return rng, subjects.assign(history=""), list(rng.choice(names, 3, replace=False))


def assert_groups_unsplit(rows):
    sides = rows.assign(side=rows["inner_fold"].where(rows["set"] == "train", -1))
    assert (sides.groupby(["fold", "group"])["side"].nunique() == 1).all()


@pytest.mark.parametrize("seed", range(8))
def test_splits_and_permutations_never_divide_a_group(seed):
    rng, subjects, atlases = simulate_families(seed)
    rows = KFoldSplit(seed, 4, folds=5).split(subjects, atlases)
    permuted = permute_labels(rows, rng)
    for table in (rows, permuted):
        assert_groups_unsplit(table)
        test_rows = table[table["set"] == "test"]
        assert sorted(test_rows["subject"]) == sorted(set(subjects["subject"]) - set(atlases))
        assert np.ptp(pd.crosstab(test_rows["fold"], test_rows["truth"]), axis=0).max() <= 5
    assert 0.25 < (permuted["truth"] != rows["truth"]).mean() < 0.7
    assert_groups_unsplit(HoldoutSplit(seed, 4).split(subjects, []))


def test_permutation_preserves_class_counts_and_fold_of_each_site():
    rng, subjects, _ = simulate_families(0)
    sites = (subjects["group"].astype(int) // 15).astype(str)
    rows = LeaveOneGroupOutSplit(0, 4).split(subjects.assign(group=sites, block=sites), [])
    permuted = permute_labels(rows, rng)
    assert_groups_unsplit(rows)
    assert (permuted["set"] == rows["set"]).all()
    assert permuted.groupby("block")["truth"].sum().equals(rows.groupby("block")["truth"].sum())
    assert (permuted["truth"] != rows["truth"]).mean() > 0.25
