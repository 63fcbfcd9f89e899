"""Metrics with each subject's influence value.

A metric's variance is the sum of its squared influence values, and a paired difference's variance
is that of their differences.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    value: float
    influence_values: np.ndarray

    @property
    def variance(self) -> float:
        return float(self.influence_values @ self.influence_values)


def estimate_mean(values: np.ndarray, mask: np.ndarray | bool = True) -> Estimate:
    mask = np.broadcast_to(mask, values.shape)
    mean = values[mask].mean() if (size := mask.sum()) else np.nan
    return Estimate(mean, np.where(mask, values - mean, 0) / max(size * (size - 1), 1) ** 0.5)


def average_estimates(estimates: list[Estimate]) -> Estimate:
    influence_values = np.mean([estimate.influence_values for estimate in estimates], axis=0)
    return Estimate(float(np.mean([estimate.value for estimate in estimates])), influence_values)


def estimate_auc(scores: np.ndarray, is_positive: np.ndarray) -> Estimate:
    """Use each subject's placement value in the other class (DeLong et al. 1988)."""
    placements = np.empty(len(scores))
    for mask, sign in ((is_positive, 1), (~is_positive, -1)):
        others = np.sort(sign * scores[~mask])
        ranks = sum(np.searchsorted(others, sign * scores[mask], s) for s in ("left", "right"))
        placements[mask] = ranks / (2 * len(others) or np.nan)
    positive, negative = (estimate_mean(placements, m) for m in (is_positive, ~is_positive))
    return Estimate(positive.value, positive.influence_values + negative.influence_values)
