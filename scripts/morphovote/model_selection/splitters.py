"""Outer split strategies. Each is stratified, seeded and by subject.

Subjects may have a `group`, which is never split, and a `block`, which sets their test fold.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from morphovote.exceptions import InputError
from morphovote.model_selection.fold_assignment import assign_group_folds, assign_split_roles
from morphovote.utils.random import assign_folds, make_rng

MIN_CLASS_SIZE = 3  # excluding atlases

TestSets = Iterator[tuple[np.ndarray, np.random.Generator]]  # test mask, RNG for the inner folds


@dataclass(frozen=True)
class Splitter(ABC):
    seed: int
    inner_folds: int
    repeats: int = 1
    folds: int = 1

    @abstractmethod
    def iterate_test_sets(self, subjects: pd.DataFrame, repeat: int) -> TestSets: ...

    def split(self, scans: pd.DataFrame, atlases: list[str]) -> pd.DataFrame:
        """Return `scans` for each repeat and fold, assigned by each subject's first row."""
        by_subject, tables = scans.groupby("subject", sort=False), []
        subjects = by_subject.first().assign(history=by_subject["history"].agg(" ".join))
        subjects["atlas"] = is_atlas = subjects.index.isin(atlases)
        scans = scans.drop(columns="history")
        for repeat in range(1, self.repeats + 1):
            for fold, (test, rng) in enumerate(self.iterate_test_sets(subjects, repeat), start=1):
                roles = assign_split_roles(subjects, test, is_atlas, self.inner_folds, rng)
                rows = scans.join(roles[["set", "inner_fold"]], on="subject")
                tables.append(rows.assign(repeat=repeat, fold=fold))
        _validate_split(table := pd.concat(tables))
        return table


def _assign_stratified_folds(
    subjects: pd.DataFrame, strata: str, fold_count: int, rng: np.random.Generator
) -> np.ndarray:
    if "group" in subjects:
        labels, groups = subjects["truth"].to_numpy(), subjects["group"].to_numpy()
        return assign_group_folds(labels, groups, fold_count, rng)
    labels, is_atlas = subjects[strata].to_numpy(str), subjects["atlas"].to_numpy()
    return assign_folds(labels, is_atlas, fold_count, rng)


def _validate_split(table: pd.DataFrame) -> None:
    """Require each class in a test set and in two inner folds, so that it is always trained on."""
    for _, rows in table.groupby([key for key in ("repeat", "timepoint") if key in table]):
        class_count = rows["truth"].nunique()
        tested_count = rows["truth"][rows["set"] == "test"].nunique()
        trained = rows[rows["inner_fold"] > 0].groupby(["fold", "truth"])["inner_fold"].nunique()
        is_complete = len(trained) == class_count * rows["fold"].nunique() and trained.min() >= 2
        if not is_complete or 0 < tested_count < class_count:
            cause, remedy = "too few subjects", "Add subjects to the smallest class."
            if "group" in rows:
                cause, remedy = "too few of the groups under `splits`", "Name a finer column."
            if "timepoint" in rows:
                cause += f" at the time point '{rows['timepoint'].iloc[0]}'"
                remedy += " Or list other time points in `reduction.timepoints`."
            raise InputError(f"there are {cause} to train and test on every class. {remedy}")


class KFoldSplit(Splitter):
    def iterate_test_sets(self, subjects: pd.DataFrame, repeat: int) -> TestSets:
        counts = np.bincount(subjects["truth"][~subjects["atlas"]], minlength=2)
        if subjects["atlas"].any() and (counts.min() < MIN_CLASS_SIZE or counts.sum() < self.folds):
            raise InputError(
                f"atlases are never scored, which leaves {counts[1]} positive and {counts[0]} "
                f"negative subjects for {self.folds} folds. Lower `isml.atlases` or `isml.folds`."
            )
        rng = make_rng(self.seed, "isml", repeat)
        outer_folds = _assign_stratified_folds(subjects, "truth", self.folds, rng)
        for fold in range(1, self.folds + 1):
            yield outer_folds == fold, make_rng(self.seed, "isml", repeat, fold)


class TrainOnlySplit(KFoldSplit):
    """For a final model: one fold, with no test subject."""

    def iterate_test_sets(self, subjects: pd.DataFrame, repeat: int) -> TestSets:
        for test, rng in super().iterate_test_sets(subjects, repeat):
            yield np.zeros_like(test), rng


class HoldoutSplit(Splitter):
    def iterate_test_sets(self, subjects: pd.DataFrame, repeat: int) -> TestSets:
        """Stratify by the label history, which balances each class at each time point."""
        rng = make_rng(self.seed, "reduction", repeat)
        yield _assign_stratified_folds(subjects, "history", 2, rng) == 2, rng


class LeaveOneGroupOutSplit(Splitter):
    """Each `block` is the test set once."""

    def iterate_test_sets(self, subjects: pd.DataFrame, repeat: int) -> TestSets:
        for block in sorted(set(subjects["block"])):
            yield (subjects["block"] == block).to_numpy(), make_rng(self.seed, repeat, block)


class FixedTestSplit(Splitter):
    def iterate_test_sets(self, subjects: pd.DataFrame, repeat: int) -> TestSets:
        yield (subjects["block"] == "test").to_numpy(), make_rng(self.seed, "fixed", repeat)


SPLITTERS: dict[str, type[Splitter]] = {
    "folds": KFoldSplit,
    "halves": HoldoutSplit,
    "leave_out": LeaveOneGroupOutSplit,
    "test": FixedTestSplit,
    "everyone": TrainOnlySplit,
}
