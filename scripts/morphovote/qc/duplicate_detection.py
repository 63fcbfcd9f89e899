"""Detect one person under two subject IDs, from unusually small nearest-neighbour distances."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

MAX_NEIGHBORS = 10
# The leading principal components, such as overall thickness, are the least identifying.
DAMPED_DIRECTIONS = 5
EXPECTED_FALSE_PAIRS = 0.01  # in a cohort without duplicates
MAX_RATIO_LIMIT = 0.7
# A small cohort underestimates the intrinsic dimension of maps, so it has a lower bound.
MIN_MAP_DIMENSION = 15
# Subjects can match by chance on a few columns, or on ratings with many ties.
MIN_COLUMN_COUNT, MAX_TIED_FRACTION = 8, 0.1


@dataclass(frozen=True)
class NeighborDistances:
    """For each row, the nearest row of another subject and its relative distance."""

    nearest_index: np.ndarray
    ratio: np.ndarray  # that distance, divided by the distance to the k-th neighbour
    limit: float

    @property
    def pairs(self) -> list[tuple[int, int]]:
        rows = np.flatnonzero(self.ratio < self.limit).tolist()
        pairs = zip(rows, self.nearest_index[rows].tolist(), strict=True)
        return sorted({(min(pair), max(pair)) for pair in pairs})


def compare_feature_rows(values: np.ndarray, subjects: Sequence[str]) -> NeighborDistances:
    """Compare rows by their normal scores, which are invariant to units and heavy tails."""
    row_count, columns = len(values), []
    rank_count = 2 * row_count + 2
    scores = np.array([NormalDist().inv_cdf(n / rank_count) for n in range(1, rank_count)])
    for column in values.T:
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        if counts.max() <= max(3, MAX_TIED_FRACTION * row_count) and len(counts) > 3:
            columns.append(scores[2 * counts.cumsum() - counts][inverse])
    X = np.transpose(columns) if len(columns) >= MIN_COLUMN_COUNT else None
    return _compute_neighbor_distances(X, subjects, min_dimension=1)


def compare_maps(samples: np.ndarray, subjects: Sequence[str]) -> NeighborDistances:
    """Compare maps sampled at fixed points. Each is z-scored, to remove scale such as head size."""
    centered = samples - samples.mean(axis=1, keepdims=True)
    scale = centered.std(axis=1, keepdims=True)
    z_scores = centered / np.where(scale > 0, scale, 1)
    return _compute_neighbor_distances(z_scores, subjects, MIN_MAP_DIMENSION)


def _compute_neighbor_distances(
    X: np.ndarray | None, subjects: Sequence[str], min_dimension: float
) -> NeighborDistances:
    """Compute the ratios, and the limit that gives EXPECTED_FALSE_PAIRS false positives.

    In m dimensions, k r^m other subjects lie within a fraction r of the k-th neighbour's distance.
    """
    row_count, subject_ids = len(subjects), np.unique(subjects, return_inverse=True)[1]
    if X is None or subject_ids.max() < 2:
        return NeighborDistances(np.arange(row_count), np.full(row_count, np.nan), 0)
    distances = _compute_distances(X, min(DAMPED_DIRECTIONS, int(subject_ids.max() + 1) // 6))
    distances[subject_ids[:, None] == subject_ids] = np.inf
    other_count = row_count - int(np.bincount(subject_ids).max())
    k = max(2, min(MAX_NEIGHBORS, other_count // 3))
    far_k = min(2 * k, other_count)
    near, far = np.partition(distances, (k - 1, far_k - 1), axis=1)[:, [k - 1, far_k - 1]].T
    log_ratio = max(float(np.median(np.log(far / near))), 1e-9)
    dimension = max(sum(1 / n for n in range(k, far_k)) / log_ratio, min_dimension)
    distances /= np.minimum.outer(near, near)
    limit = min(MAX_RATIO_LIMIT, (EXPECTED_FALSE_PAIRS / (row_count * k)) ** (1 / dimension))
    return NeighborDistances(distances.argmin(axis=1), distances.min(axis=1), limit)


def _compute_distances(X: np.ndarray, damped_count: int) -> np.ndarray:
    X = X - X.mean(axis=0)
    gram = (X @ X.T).astype(float)
    is_tall = len(X) > X.shape[1]
    eigenvalues, vectors = np.linalg.eigh(X.T @ X if is_tall else gram)
    eigenvalues = eigenvalues[::-1][: damped_count + 1]
    vectors = vectors[:, ::-1][:, : damped_count + 1]
    if eigenvalues[-1] > 1e-9 * eigenvalues[0]:
        if is_tall:
            vectors = X @ vectors / np.sqrt(eigenvalues)
        gram -= (vectors * (eigenvalues - eigenvalues[-1])) @ vectors.T
    squared_norms = gram.diagonal().copy()
    gram *= -2
    gram += squared_norms
    gram += squared_norms[:, None]
    return np.sqrt(np.maximum(gram, 1e-12, out=gram), out=gram)


def find_first_rows(pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    """Map each row in `pairs` to the first row of its connected component."""
    groups: dict[int, set[int]] = {}
    for pair in pairs:
        group = set(pair).union(*(groups.get(row, ()) for row in pair))
        groups |= dict.fromkeys(group, group)
    return {row: min(group) for row, group in groups.items()}
