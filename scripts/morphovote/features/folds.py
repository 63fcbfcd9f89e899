"""One outer fold, which holds no label of a test subject, and a view's features in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from morphovote.features.confounds import CovariateAdjuster, LinearAdjuster
from morphovote.features.scaling import compute_observed_means, impute_values
from morphovote.targets import BINARY, Target, get_target

if TYPE_CHECKING:
    from morphovote.features.views import FeatureTransform

CONFOUND_PREFIX = "confound:"  # of a confound's column in a saved split


@dataclass(frozen=True)
class Fold:
    train: np.ndarray  # indices among the task's subjects
    test: np.ndarray
    labels: np.ndarray  # of `train`
    inner_folds: np.ndarray  # of `train`: the inner fold that validates each, from 1; 0 for none
    confounds: np.ndarray  # (all subjects, columns), often with no column
    target: Target = BINARY
    number: int = 1

    @classmethod
    def from_rows(cls, rows: pd.DataFrame) -> Fold:
        """Read one fold's rows of a saved split, which has a row for each subject."""
        train, test = (np.flatnonzero(rows["set"] == name) for name in ("train", "test"))
        labels = rows["truth"].to_numpy((target := get_target(rows)).label_dtype)[train]
        confounds = rows.filter(regex=f"^{CONFOUND_PREFIX}").to_numpy(float)
        confounds = impute_values(confounds, compute_observed_means(confounds[train]))
        inner_folds = rows["inner_fold"].to_numpy(int)[train]
        return cls(train, test, labels, inner_folds, confounds, target, int(rows["fold"].iloc[0]))

    @property
    def adjuster(self) -> CovariateAdjuster:
        return LinearAdjuster(self.confounds)

    @cached_property
    def validation_masks(self) -> list[np.ndarray]:
        """For each inner fold, a mask over `train`."""
        return [self.inner_folds == n for n in np.unique(self.inner_folds[self.inner_folds > 0])]


@dataclass(frozen=True)
class Features:
    """A view's matrices in one fold, shaped (subjects, features)."""

    train: np.ndarray
    test: np.ndarray
    # For each inner fold: all of `train`, extracted without that fold. If empty, `train` serves.
    inner: tuple[np.ndarray, ...] = ()
    transform: FeatureTransform | None = None  # from the view's values, where a model can save it

    def get_inner_split(self, fold: Fold, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return one inner fold's training rows, their labels, and its validation rows."""
        X, mask = self.inner[index] if self.inner else self.train, fold.validation_masks[index]
        return X[~mask], fold.labels[~mask], X[mask]


class KernelFeatures(Features):
    """Inner products, with a column for each training subject."""

    def get_inner_split(self, fold: Fold, index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        (X, y, X_test), mask = super().get_inner_split(fold, index), fold.validation_masks[index]
        return X[:, ~mask], y, X_test[:, ~mask]


def concatenate_features(views: Sequence[Features]) -> Features:
    return Features(
        np.hstack([view.train for view in views]),
        np.hstack([view.test for view in views]),
        tuple(map(np.hstack, zip(*(view.inner for view in views), strict=True))),
    )
