"""Four estimators of intrinsic dimension. Each takes points of shape (n, features)."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import pdist, squareform
from scipy.special import i0e, i1e

MLE_NEIGHBORS = range(6, 15)
MIN_VARIANCE_FRACTION = 0.025
CORRELATION_NEIGHBORS = 5
DANCO_NEIGHBORS = 10
# With fewer points, an estimator has to use fewer neighbours.
MIN_UNCLIPPED_SAMPLES = MLE_NEIGHBORS[-1] + 1
CALIBRATION_POINTS = 1000
MAX_DENSE_DIMENSION = 250
DIMENSION_RATIO = 1.03


def list_candidate_dimensions(maximum: int) -> list[int]:
    """List dimensions from 1 to `maximum`. High ones are 3% apart, as each costs a fit."""
    dimensions = list(range(1, min(maximum, MAX_DENSE_DIMENSION) + 1))
    while dimensions[-1] < maximum:
        dimensions.append(min(maximum, round(dimensions[-1] * DIMENSION_RATIO)))
    return dimensions


def estimate_mle_dimension(X: np.ndarray) -> float:
    """Return Levina and Bickel's maximum-likelihood estimate, in its unbiased form."""
    logs = np.log(np.sort(_compute_distances(X), axis=1)[:, 1:])
    counts = sorted({min(k, len(X) - 1) for k in MLE_NEIGHBORS})
    sums = [(logs[:, k - 1, None] - logs[:, : k - 1]).sum(axis=1) for k in counts]
    return float(np.mean((np.array(counts)[:, None] - 2) / np.maximum(sums, 1e-12)))


def count_large_eigenvalues(X: np.ndarray) -> float:
    variances = np.linalg.svd(X - X.mean(axis=0), compute_uv=False) ** 2
    return float(max(1, np.sum(variances > MIN_VARIANCE_FRACTION * variances.sum())))


def estimate_correlation_dimension(X: np.ndarray) -> float:
    distances = _compute_distances(X)
    radii = np.sort(distances, axis=1)[:, 1 : CORRELATION_NEIGHBORS + 1]
    small, large = np.median(radii), radii.max()
    # The radii are themselves distances; the margin makes the comparison robust to rounding.
    pairs = distances[np.triu_indices(len(X), 1)]
    pair_counts = [max(1, np.sum(pairs < radius * (1 - 1e-9))) for radius in (small, large)]
    return float(np.log(pair_counts[1] / pair_counts[0]) / max(np.log(large / small), 1e-12))


def estimate_danco_dimension(X: np.ndarray) -> float:
    """Find the ball with the most similar neighbour distances and angles (Ceruti et al. 2014)."""
    k = min(DANCO_NEIGHBORS, len(X) - 2)
    dimension, direction, kappa = _compute_danco_statistics(X, k)
    if dimension < 1.5:
        return 1.0  # on a curve the angles are 0 or pi, which no von Mises distribution describes
    # Under the fitted model, ratio^dimension follows Beta(1, k); these are its quantiles.
    u = 1 - (1 - (np.arange(2000) + 0.5) / 2000) ** (1 / k)

    def compute_divergence(candidate: int) -> float:
        ball_dimension, ball_direction, ball_kappa = _simulate_ball_statistics(len(X), k, candidate)
        a = ball_dimension / dimension
        log_ratios = (1 - a) * np.log(u) + (k - 1) * (np.log1p(-u) - np.log1p(-(u**a)))
        distance_kl = np.mean(log_ratios) - np.log(a)
        angle_kl = np.log(i0e(ball_kappa) / i0e(kappa)) + ball_kappa - kappa
        aligned = ball_kappa * np.cos(ball_direction - direction)
        return distance_kl + angle_kl + i1e(kappa) / i0e(kappa) * (kappa - aligned)

    candidates = list_candidate_dimensions(min(len(X) - 1, X.shape[1]))
    return float(min(candidates, key=compute_divergence))


def _compute_danco_statistics(X: np.ndarray, k: int) -> np.ndarray:
    """Return the ML dimension of the distances, and the von Mises parameters of the angles."""
    distances = _compute_distances(X)
    nearest = np.argsort(distances, axis=1)[:, 1 : k + 2]
    radii = np.take_along_axis(distances, nearest, axis=1)
    logs = np.minimum(np.log(radii[:, 0] / radii[:, k]), -1e-9)

    def compute_loss(log_dimension: float) -> float:
        d = np.exp(log_dimension)
        return -np.mean(log_dimension + (d - 1) * logs + (k - 1) * np.log(-np.expm1(d * logs)))

    dimension = np.exp(minimize_scalar(compute_loss, bounds=(-1, 10), method="bounded").x)
    first, second = np.triu_indices(k, 1)
    a, b, c = radii[:, first], radii[:, second], distances[nearest[:, first], nearest[:, second]]
    cosines = np.clip((a**2 + b**2 - c**2) / (2 * a * b), -1, 1)
    means = np.mean(cosines + 1j * np.sqrt(1 - cosines**2), axis=1)
    length = np.minimum(np.abs(means), 0.9999)
    kappa = length * (2 - length**2) / (1 - length**2)  # Banerjee et al.'s approximation
    return np.array([dimension, np.angle(means).mean(), kappa.mean()])


@cache
def _simulate_ball_statistics(point_count: int, k: int, dimension: int) -> np.ndarray:
    """Average over enough samples of a uniform ball that the calibration adds little noise."""
    rng, samples = np.random.default_rng(dimension), []
    for _ in range(-(-CALIBRATION_POINTS // max(point_count, 100))):
        ball = rng.normal(size=(point_count, dimension))
        radii = rng.random(point_count) ** (1 / dimension)
        ball *= (radii / np.linalg.norm(ball, axis=1))[:, None]
        samples.append(_compute_danco_statistics(ball, k))
    return np.mean(samples, axis=0)


def _compute_distances(X: np.ndarray) -> np.ndarray:
    """Floor the off-diagonal distances, so that duplicate points give no logarithm of zero."""
    distances = pdist(X)
    return squareform(np.maximum(distances, 1e-12 * distances.max()))


DIMENSION_ESTIMATORS: dict[str, Callable[[np.ndarray], float]] = {
    "MLE": estimate_mle_dimension,
    "EigValue": count_large_eigenvalues,
    "CorrDim": estimate_correlation_dimension,
    "DANCo": estimate_danco_dimension,
}
