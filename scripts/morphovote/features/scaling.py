"""Imputation and z-scores: fitted on the rows `train`, applied to all."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from morphovote.features.confounds import CovariateAdjuster, LinearAdjuster

# The mean number of subjects that share a subject's value, itself included.
MIN_TIE_SIZE = 1.5


def compute_observed_means(X: np.ndarray) -> np.ndarray:
    is_observed = ~np.isnan(X)
    return X.sum(axis=0, where=is_observed) / np.maximum(is_observed.sum(axis=0), 1)


def impute_values(X: np.ndarray, fill_values: np.ndarray) -> np.ndarray:
    return np.where(is_missing, fill_values, X) if (is_missing := np.isnan(X)).any() else X


def impute_from_donors(X: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Return X with a random training subject's value in place of each missing one.

    A nonlinear model can recognise an imputed mean, and so learn from the missingness.
    """
    if not (has_missing := np.isnan(X).any(axis=0)).any():
        return X
    imputed, quantiles = X.copy(), np.random.default_rng(0).random(len(X))
    for index in np.flatnonzero(has_missing):
        is_missing = np.isnan(X[:, index])
        donors = X[train, index][~is_missing[train]]
        donor_indices = (quantiles[is_missing] * len(donors)).astype(int)
        imputed[is_missing, index] = donors[donor_indices] if len(donors) else 0
    return imputed


def break_ties(X: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Return X with each tied column replaced by normal scores of its ranks, ties broken at random.

    Regressing out a confound shifts every tied value by an amount that depends on the confound,
    so a nonlinear model could read the confound from a discrete column's residuals.
    """
    ordered, result = np.sort(X[train], axis=0), X.copy()
    for index in np.flatnonzero((ordered[1:] == ordered[:-1]).any(axis=0)):
        column = ordered[:, index]
        low, high = (np.searchsorted(column, X[:, index], side) for side in ("left", "right"))
        if (high - low)[train].mean() >= MIN_TIE_SIZE and column[0] < column[-1]:
            jitter = np.random.default_rng(index + 1).random(len(X))
            result[:, index] = ndtri((low + 0.5 + jitter * (high - low)) / (len(train) + 1))
    return result


def standardize_columns(
    X: np.ndarray, train: np.ndarray, adjuster: CovariateAdjuster | None = None
) -> np.ndarray:
    return Scaler.fit(X, train, adjuster or LinearAdjuster(X[:, :0])).transform(X)


@dataclass(frozen=True)
class Scaler:
    """Mean imputation, covariate adjustment and z-scoring, in that order."""

    fill_values: np.ndarray
    adjuster: CovariateAdjuster
    means: np.ndarray
    stds: np.ndarray  # infinite for a constant feature, which so becomes 0

    @classmethod
    def fit(cls, X: np.ndarray, train: np.ndarray, adjuster: CovariateAdjuster) -> Scaler:
        X = X.astype(float)
        X = impute_values(X, fill_values := compute_observed_means(X[train]))
        residuals = (adjuster := adjuster.fit(X, train)).transform(X)[train]
        stds = residuals.std(axis=0)
        is_varying = stds > 1e-10 * np.abs(X[train]).max(axis=0)
        return cls(
            fill_values, adjuster, residuals.mean(axis=0), np.where(is_varying, stds, np.inf)
        )

    def transform(self, X: np.ndarray) -> np.ndarray:
        adjusted = self.adjuster.transform(impute_values(X.astype(float), self.fill_values))
        return (adjusted - self.means) / self.stds
