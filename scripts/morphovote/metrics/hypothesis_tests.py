"""Paired tests between methods, and the permutation test, from tables of predictions."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from morphovote.metrics.summary import summarize_predictions
from morphovote.stats.confidence_intervals import (
    compute_design_effect,
    compute_nadeau_bengio_correction,
    inflate_for_groups,
)
from morphovote.stats.influence_functions import Estimate
from morphovote.targets import BINARY, PRIMARY_METRICS, get_target

# A test compares methods, not two fitted models, so the training set's sampling variance counts,
# increasingly with n_test / n_train. Nadeau and Bengio's 1 + n_test / n_train is too conservative
# at large ratios; this slope covers the worst simulated case at ratios of 1 to 20.
HOLDOUT_FACTOR, HOLDOUT_SLOPE = 2, 0.7
# Set by simulation, with 3 to 48 folds: at chance level, this many double the AUC's variance.
VARIANCE_DOUBLING_FOLDS = 30
MIN_P = 1e-100

Estimates = dict[str, dict[str, Estimate]]  # by method and metric


def compare_methods(predictions: pd.DataFrame, keys: list[str], lead_method: str) -> pd.DataFrame:
    """Test each pair of methods within `keys`, with `lead_method` first in its pairs.

    `p_holm` is adjusted for all pairs, and `p_holm_lead` for those with `lead_method` only.
    """
    tables = {}
    for key, rows in predictions.groupby(keys, sort=False):
        methods = sorted(rows["method"].unique(), key=lambda method: method != lead_method)
        fold_count, target = rows["fold"].nunique(), get_target(rows)
        correction = float(compute_nadeau_bengio_correction(fold_count))
        factor = correction if fold_count > 1 else _compute_holdout_factor(rows)
        group_count = rows.groupby("repeat")["group"].nunique().min() if "group" in rows else 0
        estimates = [_estimate_by_method(repeat_rows) for _, repeat_rows in rows.groupby("repeat")]
        pairs = list(combinations(methods, 2))
        for metric in target.primary_metrics:
            by_repeat = [[_compare_pair(*e, pair, metric) for pair in pairs] for e in estimates]
            # Repeats reuse the subjects, so they stabilise the estimate but not its variance.
            difference, variance, design_effect, dof, mean = np.mean(by_repeat, axis=0).T
            if metric == "auc" and fold_count > 1:
                # A pooled AUC ranks scores across folds, and a weak model's scores vary by fold.
                variance *= 1 + 4 * mean * (1 - mean) * fold_count / VARIANCE_DOUBLING_FOLDS
            variance_terms = variance, design_effect, dof, factor, group_count
            half_width = _compute_half_width(*variance_terms, 0.05)
            p = _invert_interval(partial(_compute_half_width, *variance_terms), np.abs(difference))
            bound = 1 if target.is_classification else np.inf
            table = pd.DataFrame(pairs, columns=["method", "other"]).assign(
                difference=difference,
                low=np.maximum(difference - half_width, -bound),
                high=np.minimum(difference + half_width, bound),
                p=p,
                p_holm=adjust_holm(p),
            )
            has_lead = table["method"] == lead_method
            table.loc[has_lead, "p_holm_lead"] = adjust_holm(p[has_lead])
            tables[*key, metric] = table
    return pd.concat(tables, names=[*keys, "metric"]).reset_index([*keys, "metric"])


def _compute_holdout_factor(rows: pd.DataFrame) -> float:
    if "train_count" not in rows:
        return HOLDOUT_FACTOR
    test_count = rows.groupby("repeat")["subject"].nunique().mean()
    excess = max(test_count / rows["train_count"].min() - 1, 0)
    return float(HOLDOUT_FACTOR + HOLDOUT_SLOPE * excess)


def _compute_half_width(
    variance: np.ndarray,
    design_effect: np.ndarray,
    dof: np.ndarray,
    overlap_factor: float,
    group_count: int,
    alpha: np.ndarray | float,
) -> np.ndarray:
    """Return the half-width of the 1 - `alpha` interval of each difference."""
    factor = inflate_for_groups(overlap_factor, design_effect, group_count, alpha)
    return -stdtrit(dof, alpha / 2) * np.sqrt(variance * factor)


def _invert_interval(
    get_half_width: Callable[[np.ndarray], np.ndarray], distance: np.ndarray
) -> np.ndarray:
    """Return the p-value: the `alpha` at which the interval just reaches zero.

    With few groups the factor grows as `alpha` falls, so no single variance gives it.
    """
    low, high = np.full(len(distance), np.log(MIN_P)), np.zeros(len(distance))
    for _ in range(50):
        midpoint = (low + high) / 2
        is_rejected = get_half_width(np.exp(midpoint)) < distance
        low, high = np.where(is_rejected, (low, midpoint), (midpoint, high))
    return np.where(np.isnan(distance), np.nan, np.exp(high))


def _estimate_by_method(rows: pd.DataFrame) -> tuple[Estimates, np.ndarray | None]:
    """Return one repeat's estimates, all in the same subject order, and the subjects' groups."""
    ordered = dict(list(rows.sort_values("subject").groupby("method")))
    groups = next(iter(ordered.values()))["group"].to_numpy() if "group" in rows else None
    estimate_metrics = get_target(rows).estimate_metrics
    return dict(zip(ordered, map(estimate_metrics, ordered.values()), strict=True)), groups


def _compare_pair(
    estimates: Estimates, groups: np.ndarray | None, pair: tuple[str, str], metric: str
) -> list[float]:
    """Return the difference, its variance, design effect and degrees of freedom, and the mean."""
    first, second = (estimates[method][metric] for method in pair)
    influence = first.influence_values - second.influence_values
    # A difference that is constant within each class would otherwise have zero variance.
    min_variance = (0.5 / len(influence)) ** 2 if metric in BINARY.primary_metrics else 1e-30
    return [
        first.value - second.value,
        max(influence @ influence, min_variance),
        compute_design_effect(influence, groups),
        max(len(influence) - 2, 1),
        (first.value + second.value) / 2,
    ]


def adjust_holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def run_permutation_test(
    predictions: pd.DataFrame, shuffles: pd.DataFrame, keys: list[str]
) -> pd.DataFrame:
    """Test the first repeat of `predictions` against `shuffles`, one permutation per repeat."""
    keys = [*keys, "method"]
    observed = summarize_predictions(predictions[predictions["repeat"] == 1], keys)
    metrics = [*observed.filter(PRIMARY_METRICS)]
    null = summarize_predictions(shuffles.assign(shuffle=shuffles["repeat"]), [*keys, "shuffle"])
    merged = observed.melt(keys, metrics, "metric", "observed").dropna(subset="observed")
    merged = merged.merge(null.melt(keys, metrics, "metric", "null"))
    gain = (merged["null"] - merged["observed"]) * np.where(merged["metric"] == "mae", -1, 1)
    merged["reached"] = gain >= -1e-12
    table = merged.groupby([*keys, "metric"], sort=False).agg(
        observed=("observed", "first"),
        shuffled_mean=("null", "mean"),
        shuffles=("null", "size"),
        reached=("reached", "sum"),
    )
    return table.assign(p=(table["reached"] + 1) / (table["shuffles"] + 1)).reset_index()
