"""95% intervals for the metrics. Each function takes arrays, with an entry for each estimate."""

import numpy as np
import pandas as pd

Z = 1.959964
Interval = tuple[np.ndarray, np.ndarray]


def compute_nadeau_bengio_correction(fold_count: np.ndarray | int) -> np.ndarray:
    """Return the variance of a cross-validated estimate relative to an independent test set's.

    Every subject also trains the other folds' models. Nadeau and Bengio's (2003) correction for
    that is 1 + n_test / n_train.
    """
    return np.where(fold_count > 1, 1 + fold_count / np.maximum(fold_count - 1, 1), 1)


def compute_repeat_factor(rows: pd.DataFrame, influence_values: np.ndarray) -> float:
    """Return the variance factor for one repeat's predictions."""
    overlap_factor = float(compute_nadeau_bengio_correction(rows["fold"].nunique()))
    groups = rows["group"].to_numpy() if "group" in rows else None
    return compute_variance_factor(overlap_factor, influence_values, groups)


def compute_variance_factor(
    overlap_factor: float, influence_values: np.ndarray, groups: np.ndarray | None
) -> float:
    """Return `overlap_factor`, inflated for errors that are correlated within `groups`."""
    design_effect = compute_design_effect(influence_values, groups)
    group_count = 0 if groups is None else len(set(groups))
    return float(inflate_for_groups(overlap_factor, design_effect, group_count))


def compute_design_effect(influence_values: np.ndarray, groups: np.ndarray | None) -> float:
    """Return the cluster-robust variance over the variance for independent subjects."""
    if groups is None or (count := len(set(groups))) < 2:
        return 1
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], influence_values)
    independent_variance = max(influence_values @ influence_values, 1e-30)
    return float(count / (count - 1) * (sums @ sums) / independent_variance)


def inflate_for_groups(
    overlap_factor: float,
    design_effect: np.ndarray | float,
    group_count: int,
    alpha: np.ndarray | float = 0.05,
) -> np.ndarray | float:
    """Return the variance factor of a 1 - `alpha` interval, with Student's t for few groups."""
    if group_count < 2:
        return overlap_factor
    from scipy.special import ndtri, stdtrit  # slow to import while the workflow is parsed

    t_ratio = (stdtrit(group_count - 1, alpha / 2) / ndtri(alpha / 2)) ** 2
    training_term = (overlap_factor - 1) * np.maximum(design_effect, 1)
    return training_term + np.maximum(design_effect * t_ratio, 1)


def compute_log_interval(value: np.ndarray, variance: np.ndarray) -> Interval:
    """Return the interval of an error metric, which is more nearly normal on a log scale."""
    ratio = np.exp(Z * np.sqrt(variance) / np.maximum(value, 1e-30))
    return value / ratio, value * ratio


def compute_wilson_interval(proportion: np.ndarray, count: np.ndarray) -> Interval:
    """Return Wilson's score interval, whose width is positive even at 0 and 1."""
    shrinkage = Z**2 / count
    half_width = np.sqrt(shrinkage * proportion * (1 - proportion) + shrinkage**2 / 4)
    center = proportion + shrinkage / 2
    return (center - half_width) / (1 + shrinkage), (center + half_width) / (1 + shrinkage)


def compute_newcombe_interval(proportions: list[np.ndarray], counts: list[np.ndarray]) -> Interval:
    """Return Newcombe's interval for the mean of independent proportions."""
    limits = np.swapaxes([*map(compute_wilson_interval, proportions, counts, strict=True)], 0, 1)
    below, above = (np.linalg.norm(x - proportions, axis=0) / len(counts) for x in limits)
    return np.mean(proportions, axis=0) - below, np.mean(proportions, axis=0) + above


def compute_auc_interval(auc: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> Interval:
    """Return the range of true AUCs within Z standard errors of `auc` (Newcombe 2006)."""

    def find_limit(bound: float) -> np.ndarray:
        inside, outside = auc, np.full_like(auc, bound)
        for _ in range(40):
            candidate = (inside + outside) / 2
            shape = (1 - candidate) / (2 - candidate) + candidate / (1 + candidate)
            variance = candidate * (1 - candidate) * (1 + ((positives + negatives) / 2 - 1) * shape)
            is_inside = (auc - candidate) ** 2 * positives * negatives <= Z**2 * variance
            inside, outside = np.where(is_inside, (candidate, outside), (inside, candidate))
        return inside

    return find_limit(0), find_limit(1)
