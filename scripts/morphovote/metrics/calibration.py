"""Calibration metrics and reliability curves of predicted probabilities."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit, logit

from morphovote.stats.confidence_intervals import compute_wilson_interval
from morphovote.targets import get_target

MAX_BINS, MIN_BIN_SIZE = 10, 15


def split_by_class(rows: pd.DataFrame) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield each label, its indicator and its probabilities; for two classes, only label 1."""
    for label, score_column in get_target(rows).score_columns.items():
        if (name := score_column.replace("score", "probability")) in rows and rows[
            name
        ].notna().all():
            yield label, (rows["truth"] == label).to_numpy(), rows[name].to_numpy()


def summarize_calibration(predictions: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the metrics pooled over all repeats. PPV and NPV are at the cohort's prevalence."""
    records = []
    for key, rows in predictions.groupby(keys, sort=False):
        for label, y, probabilities in split_by_class(rows):
            log_odds, ones = logit(np.clip(probabilities, 1e-6, 1 - 1e-6)), np.ones((len(y), 1))
            slope = intercept = np.nan
            if 0 < y.mean() < 1:
                slope = _fit_logistic(np.c_[log_odds, ones], 0, y)
                intercept = _fit_logistic(ones, log_odds, y)
            is_predicted, brier = rows["predicted"] == label, np.mean((probabilities - y) ** 2)
            ppv, npv = pd.Series(y[is_predicted]).mean(), pd.Series(~y[~is_predicted]).mean()
            records.append([*key, label, y.mean(), brier, slope, intercept, ppv, npv])
    names = ["label", "prevalence", "brier", "slope", "intercept", "ppv", "npv"]
    return pd.DataFrame(records, columns=[*keys, *names])


def _fit_logistic(X: np.ndarray, offset: np.ndarray | float, y: np.ndarray) -> float:
    """Return the first coefficient, or NaN if the classes are perfectly separated."""
    if X.shape[1] > 1 and (X[y, 0].min() >= X[~y, 0].max() or X[y, 0].max() <= X[~y, 0].min()):
        return np.nan

    def compute_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        z = X @ weights + offset
        return np.sum(np.logaddexp(0, z) - y * z), (expit(z) - y) @ X

    return float(minimize(compute_loss, np.zeros(X.shape[1]), jac=True).x[0])


def bin_probabilities(y: np.ndarray, probabilities: np.ndarray, repeat_count: int) -> np.ndarray:
    """Return each quantile bin's mean probability, observed frequency and its 95% limits."""
    bin_count = np.clip(len(y) // (repeat_count * MIN_BIN_SIZE), min(2, len(y)), MAX_BINS)
    bins = np.array_split(np.argsort(probabilities, kind="stable"), bin_count)
    means, rates, sizes = np.transpose(
        [(probabilities[b].mean(), y[b].mean(), len(b)) for b in bins]
    )
    return np.array([means, rates, *compute_wilson_interval(rates, sizes / repeat_count)])
