"""Exemplar selection without singleton clusters.

Asked for many clusters, affinity propagation assigns most of them to single outliers.
"""

import numpy as np

from morphovote.estimators.affinity_propagation import Clustering, ExemplarSearch

OUTLIER_THRESHOLD = 2.0  # robust standard deviations below the median of the mean similarities
MAX_SWAPS_PER_EXEMPLAR = 5


def select_exemplars(similarity: np.ndarray, count: int) -> Clustering | None:
    """Return `count` clusters of two or more points and no outlying exemplar, or else None."""
    size = len(similarity)
    if size < 2 * count:
        return None
    means = (similarity.sum(axis=1) - similarity.diagonal()) / (size - 1)
    std = 1.4826 * np.median(np.abs(means - np.median(means)))
    inliers = np.flatnonzero(means >= np.median(means) - OUTLIER_THRESHOLD * std)
    # In a small or uniform cohort all points are most similar to the same few. Subtracting each
    # point's mean similarity then leaves the similarity that is specific to a pair.
    for matrix in (similarity.copy(), similarity - means - means[:, None]):
        clustering = ExemplarSearch(matrix[np.ix_(inliers, inliers)]).find_clusters(count)
        initial = inliers[clustering.exemplars]
        np.fill_diagonal(matrix, matrix.max() + 1)
        if (exemplars := _replace_singletons(matrix, initial, inliers)) is not None:
            is_exact = clustering.is_exact and np.array_equal(exemplars, initial)
            return Clustering(exemplars, matrix[:, exemplars].argmax(axis=1), is_exact)
    return None


def _replace_singletons(
    similarity: np.ndarray, exemplars: np.ndarray, inliers: np.ndarray
) -> np.ndarray | None:
    """Swap exemplars until no cluster is a singleton, greedily by the key of `_add_exemplar`.

    A removed exemplar is never a candidate again, so the search terminates.
    """
    candidates = np.setdiff1d(inliers, exemplars)
    max_swaps = MAX_SWAPS_PER_EXEMPLAR * len(exemplars)
    while np.bincount(similarity[:, exemplars].argmax(axis=1)).min() == 1:
        if not len(candidates) or len(inliers) - len(candidates) > max_swaps:
            return None
        subsets = (np.delete(exemplars, index) for index in range(len(exemplars)))
        exemplars = np.array(min(_add_exemplar(similarity, s, candidates) for s in subsets)[2])
        candidates = np.setdiff1d(candidates, exemplars)
    return exemplars


def _add_exemplar(
    similarity: np.ndarray, exemplars: np.ndarray, candidates: np.ndarray
) -> tuple[int, float, list[int]]:
    """Add the best candidate. Return the singleton count, -total similarity and the exemplars."""
    current, proposed = similarity[:, exemplars], similarity[:, candidates]
    is_reassigned = proposed > (maxima := current.max(axis=1, keepdims=True))
    memberships = np.eye(len(exemplars))[current.argmax(axis=1)].T
    sizes = np.vstack([memberships @ ~is_reassigned, is_reassigned.sum(axis=0)])
    counts, totals = (sizes == 1).sum(axis=0), np.maximum(proposed, maxima).sum(axis=0)
    best = np.lexsort((-totals, counts))[0]
    return int(counts[best]), -totals[best], sorted([*exemplars.tolist(), int(candidates[best])])
