"""Performance metrics and their 95% confidence intervals, from a table of predictions."""

import numpy as np
import pandas as pd

from morphovote.metrics.within_site import add_site_metrics
from morphovote.stats import confidence_intervals as ci
from morphovote.stats.influence_functions import Estimate
from morphovote.targets import BINARY, get_target

METRICS = ["accuracy", "sensitivity", "specificity", "balanced_accuracy", "auc"]
COUNTS = ["true_positive", "false_negative", "false_positive", "true_negative"]
FACTORS = [f"{metric}_factor" for metric in METRICS]  # variance inflation by the study design


def summarize_predictions(predictions: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the metrics by `keys`, pooled over each repeat's folds and averaged over repeats.

    Each has a 95% interval. Repeats reuse the subjects, so they do not narrow it.
    """
    if "classes" not in predictions or predictions.empty:
        return _summarize_binary(predictions, keys)
    tables = []
    for key, rows in predictions.groupby(keys, sort=False, dropna=False):
        if (target := get_target(rows)) == BINARY:
            metrics = _summarize_binary(rows, keys)
        else:
            metrics = pd.DataFrame([dict(zip(keys, key, strict=True)) | _summarize_nonbinary(rows)])
        subject_count = rows["subject"].nunique()
        tables.append(metrics.assign(classes=target.class_count, subjects=subject_count))
    return pd.concat(tables, ignore_index=True)


def _compute_factors(rows: pd.DataFrame, estimates: dict[str, Estimate]) -> dict[str, float]:
    """Return the factor by which the study design inflates each metric's variance in one repeat."""
    return {m: ci.compute_repeat_factor(rows, e.influence_values) for m, e in estimates.items()}


def _summarize_nonbinary(rows: pd.DataFrame) -> dict[str, float]:
    target, repeats = get_target(rows), []
    for _, repeat in rows.groupby("repeat"):
        factors = _compute_factors(repeat, estimates := target.estimate_metrics(repeat))
        repeats += [(m, e.value, e.variance, factors[m]) for m, e in estimates.items()]
    table = pd.DataFrame(repeats, columns=["metric", "value", "variance", "factor"])
    means = table.groupby("metric", sort=False).mean(skipna=False)
    return means["value"].to_dict() | {
        f"{metric}_{side}": float(limit)
        for metric, interval in target.compute_intervals(rows, means).items()
        for side, limit in zip(("low", "high"), interval, strict=True)
    }


def _summarize_binary(predictions: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Include the confusion counts. Vectorised over groups, since a sweep has thousands."""
    repeat_keys, predictions = [*keys, "repeat"], predictions.reset_index(drop=True)
    is_positive, is_predicted = predictions["truth"] == 1, predictions["predicted"] == 1
    repeats = predictions.groupby(repeat_keys, sort=False, dropna=False)
    ranks = repeats["score"].rank()
    terms = predictions[repeat_keys].assign(
        true_positive=is_positive & is_predicted,
        false_negative=is_positive & ~is_predicted,
        false_positive=~is_positive & is_predicted,
        true_negative=~is_positive & ~is_predicted,
        positive_ranks=ranks * is_positive,
    )
    sums = terms.groupby(repeat_keys, sort=False, dropna=False).sum()
    positives = sums["true_positive"] + sums["false_negative"]
    negatives = sums["true_negative"] + sums["false_positive"]
    sums["accuracy"] = (sums["true_positive"] + sums["true_negative"]) / (positives + negatives)
    sums["sensitivity"] = sums["true_positive"] / positives
    sums["specificity"] = sums["true_negative"] / negatives
    sums["balanced_accuracy"] = (sums["sensitivity"] + sums["specificity"]) / 2
    sums["auc"] = (sums["positive_ranks"] / positives - (positives + 1) / 2) / negatives
    overlap_factor = ci.compute_nadeau_bengio_correction(repeats["fold"].nunique().to_numpy())
    factors = np.outer(overlap_factor, np.ones(len(METRICS)))
    if "group" in predictions and len(predictions):
        factors = np.array(
            [
                [*_compute_factors(rows, BINARY.estimate_metrics(rows)).values()]
                for _, rows in repeats
            ]
        )
    sums[FACTORS] = factors
    means = sums[[*METRICS, *COUNTS, *FACTORS]].groupby(keys, sort=False, dropna=False).mean()
    return means.drop(columns=FACTORS).assign(**_compute_binary_intervals(means)).reset_index()


def _compute_binary_intervals(means: pd.DataFrame) -> dict[str, np.ndarray]:
    values = {name: means[name].to_numpy(float) for name in means}
    # Each class's effective sample size, by metric.
    positives, negatives = (
        {m: (values[correct] + values[incorrect]) / values[f"{m}_factor"] for m in METRICS}
        for correct, incorrect in [COUNTS[:2], COUNTS[2:]]
    )
    rates = [values["sensitivity"], values["specificity"]]
    total = positives["accuracy"] + negatives["accuracy"]
    with np.errstate(divide="ignore", invalid="ignore"):  # a new cohort may lack one class
        limits = {
            "accuracy": ci.compute_wilson_interval(values["accuracy"], total),
            "sensitivity": ci.compute_wilson_interval(rates[0], positives["sensitivity"]),
            "specificity": ci.compute_wilson_interval(rates[1], negatives["specificity"]),
            "balanced_accuracy": ci.compute_newcombe_interval(
                rates, [side["balanced_accuracy"] for side in (positives, negatives)]
            ),
            "auc": ci.compute_auc_interval(values["auc"], positives["auc"], negatives["auc"]),
        }
    return {
        f"{metric}_{side}": np.clip(limit, 0, 1)
        for metric, pair in limits.items()
        for side, limit in zip(("low", "high"), pair, strict=True)
    }


def select_reported_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep one result for each method: for a reducer, that at its `CV` dimension."""
    return rows[rows["estimator"] == "CV"] if "estimator" in rows else rows


def get_group_keys(rows: pd.DataFrame) -> list[str]:
    """Return the columns within which methods are compared."""
    return [key for key in ("task", "timepoint") if key in rows]


def summarize_study(predictions: pd.DataFrame) -> pd.DataFrame:
    """Summarise by all of a study's keys. An estimated dimension varies by fold, so is not one."""
    keys = [*get_group_keys(predictions), "method"]
    if "estimator" in predictions:
        fixed = predictions["dimension"].where(predictions["estimator"] == "fixed")
        keys = ["task", "method", "timepoint", "estimator"]
        predictions = filter_common_dimensions(predictions.assign(dimension=fixed), keys)
        keys.append("dimension")
    return add_site_metrics(summarize_predictions(predictions, keys), predictions, keys)


def filter_common_dimensions(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Drop dimensions that some repeats or folds lack: noise could make them appear best."""
    rows = rows.reset_index(drop=True)
    by_dimension = rows.groupby([*keys, "dimension"], sort=False, dropna=False)
    counts = by_dimension["repeat"].transform("size")
    return rows[counts == counts.groupby([rows[key] for key in keys]).transform("max")]


def compute_mean_roc(predictions: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return one method's false and true positive rates, averaged vertically over repeats."""
    from sklearn.metrics import roc_curve  # slow to import, and the tables do not need it

    curves = [
        roc_curve(rows["truth"], rows["score"])[:2] for _, rows in predictions.groupby("repeat")
    ]
    knots = np.unique(np.concatenate([fpr for fpr, _ in curves]))
    # A curve is vertical at its knots, so it is evaluated just before and just after each.
    grid = (knots[:, None] + [-1e-9, 1e-9]).ravel()
    return np.repeat(knots, 2), np.mean([np.interp(grid, *curve) for curve in curves], axis=0)
