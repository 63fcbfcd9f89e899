"""Stratified, seeded splits by subject, or by groups of subjects."""

import numpy as np
import pandas as pd

from morphovote.utils.random import NEVER_HELD_OUT, assign_folds


def assign_group_folds(
    labels: np.ndarray, groups: np.ndarray, fold_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Assign whole groups, largest first, each to the fold with the least of its classes."""
    group_indices, classes = (np.unique(x, return_inverse=True)[1] for x in (groups, labels))
    fractions = np.zeros((group_indices.max() + 1, classes.max() + 1))
    np.add.at(fractions, (group_indices, classes), 1 / np.bincount(classes)[classes])
    order = rng.permutation(len(fractions))
    totals, group_folds = np.zeros((fold_count, fractions.shape[1])), np.empty(len(fractions), int)
    for group in order[np.argsort(-np.bincount(group_indices)[order], kind="stable")]:
        overlaps = (totals @ fractions[group]).round(12)
        group_folds[group] = np.lexsort((totals.sum(axis=1), overlaps))[0]
        totals[group_folds[group]] += fractions[group]
    return group_folds[group_indices] + 1


def assign_split_roles(
    subjects: pd.DataFrame,
    is_test: np.ndarray,
    is_atlas: np.ndarray,
    inner_folds: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Return `subjects` with the columns `set` and `inner_fold`. An atlas is never scored.

    `inner_folds` is capped so that each can hold out every class. Inner folds keep groups whole,
    except with one or two training sites, where tuning would rest on single-site models.
    """
    train_rows, inner = subjects[~is_test], np.full(len(subjects), NEVER_HELD_OUT)
    labels = train_rows["truth"].to_numpy()
    if "group" in train_rows and ("block" not in train_rows or train_rows["block"].nunique() > 2):
        min_class_size = int(train_rows.groupby("truth")["group"].nunique().min())
        count = max(2, min(inner_folds, min_class_size))
        inner[~is_test] = assign_group_folds(labels, train_rows["group"].to_numpy(), count, rng)
    else:
        min_class_size = int(np.unique(labels[~is_atlas[~is_test]], return_counts=True)[1].min())
        count = max(2, min(inner_folds, min_class_size))
        inner[~is_test] = assign_folds(labels, is_atlas[~is_test], count, rng)
    sets = np.where(is_test, np.where(is_atlas, "unused", "test"), "train")
    return subjects.assign(set=sets, inner_fold=inner)


def permute_labels(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return one repeat's rows with the subjects' labels permuted.

    Fold assignments move with the labels, which preserves stratification. Atlases swap only with
    atlases. Labels stay within a `block`; without blocks, whole groups of equal size swap.
    """
    roles = ["truth", "set", "inner_fold"]
    is_held_out = (rows["set"] == "test") | (rows["inner_fold"] != NEVER_HELD_OUT)
    flagged = rows.assign(held=is_held_out, unused=rows["set"] == "unused")
    by_subject = flagged.groupby("subject", sort=False)
    is_atlas = ~by_subject["held"].any() | by_subject["unused"].any()
    subjects = by_subject.first().assign(atlas=is_atlas)
    donors = pd.Series(subjects.index, subjects.index)
    strata = [name for name in ("block", "group") if name in subjects]
    for _, stratum in subjects.groupby(["atlas", *strata]):
        donors[stratum.index] = rng.permutation(stratum.index.to_numpy())
    if strata == ["group"]:
        movable = [g.index for _, g in subjects.groupby("group") if not g["atlas"].any()]
        for size in sorted(set(map(len, movable))):
            groups = np.array([index for index in movable if len(index) == size])
            donors[groups.ravel()] = donors[rng.permutation(groups).ravel()].to_numpy()
    donor_index = pd.MultiIndex.from_arrays([rows["fold"], rows["subject"].map(donors)])
    donor_roles = rows.set_index(["fold", "subject"]).loc[donor_index, roles]
    return rows.assign(**{role: donor_roles[role].to_numpy() for role in roles})
