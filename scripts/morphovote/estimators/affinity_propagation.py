"""Affinity propagation (Frey and Dueck 2007) for a given number of clusters."""

from dataclasses import dataclass

import numba
import numpy as np

DAMPING = 0.9
STABLE_ITERATIONS = 200
MAX_ITERATIONS = 2000
MAX_BISECTIONS = 24


@dataclass(frozen=True)
class Clustering:
    exemplars: np.ndarray  # (k,) indices of points, ascending
    labels: np.ndarray  # (n,) indices into `exemplars`
    is_exact: bool  # False if no preference gave k, and a finer solution was pruned


class ExemplarSearch:
    """Clusterings of one similarity matrix. Results are cached by preference, across counts."""

    def __init__(self, similarity: np.ndarray) -> None:
        size = len(similarity)
        values = similarity[~np.eye(size, dtype=bool)]
        maximum, scale = (values.max(), np.ptp(values) or 1.0) if size > 1 else (0.0, 1.0)
        # Messages oscillate between tied points; a small, fixed jitter breaks the ties.
        jitter = 1e-9 * np.random.default_rng(0).random((size, size))
        self._similarity = (similarity - maximum) / scale - jitter
        np.fill_diagonal(self._similarity, 0)
        self._cache: dict[float, np.ndarray | None] = {}

    def find_clusters(self, count: int) -> Clustering:
        """Return exactly `count` clusters, by bisection of the shared preference.

        If no converged solution has `count` clusters, the smallest with more is pruned greedily.
        """
        size = len(self._similarity)
        if not 1 <= count <= size:
            raise ValueError(f"The cluster count must be in [1, {size}]; got {count}.")
        if count in (1, size):
            return self._refine_exemplars(np.arange(count), is_exact=True)
        finer = np.arange(size)
        # At a preference of -size one cluster is best; near 0, every point is an exemplar.
        low, high = np.log(1e-4), np.log(size)
        for _ in range(MAX_BISECTIONS):
            middle = (low + high) / 2
            exemplars = self._find_exemplars(-np.exp(middle))
            if exemplars is not None and len(exemplars) == count:
                return self._refine_exemplars(exemplars, is_exact=True)
            if exemplars is not None and len(exemplars) > count:
                finer, low = min(finer, exemplars, key=len), middle
            else:
                high = middle
        return self._refine_exemplars(self._prune_exemplars(finer, count), is_exact=False)

    def _find_exemplars(self, preference: float) -> np.ndarray | None:
        if preference not in self._cache:
            is_exemplar, converged = propagate_messages(self._similarity, preference)
            self._cache[preference] = np.flatnonzero(is_exemplar) if converged else None
        return self._cache[preference]

    def _prune_exemplars(self, exemplars: np.ndarray, count: int) -> np.ndarray:
        while len(exemplars) > count:
            similarities = self._similarity[:, exemplars]
            second, best = np.partition(similarities, -2, axis=1)[:, -2:].T
            loss = np.bincount(similarities.argmax(axis=1), best - second, len(exemplars))
            exemplars = np.delete(exemplars, loss.argmin())
        return exemplars

    def _refine_exemplars(self, exemplars: np.ndarray, is_exact: bool) -> Clustering:
        """Make each cluster's medoid its exemplar, as the authors' implementation does."""
        labels = self._similarity[:, exemplars].argmax(axis=1)
        clusters = [np.flatnonzero(labels == label) for label in range(len(exemplars))]
        medoids = np.sort([c[self._similarity[np.ix_(c, c)].sum(0).argmax()] for c in clusters])
        return Clustering(medoids, self._similarity[:, medoids].argmax(axis=1), is_exact)


@numba.njit(cache=True, fastmath={"reassoc", "contract", "nsz"})
def propagate_messages(similarity: np.ndarray, preference: float) -> tuple[np.ndarray, bool]:
    """Return the mask of the exemplars, and whether it converged.

    Compiled, since a study runs it some 100,000 times on matrices too small for NumPy.
    """
    size = len(similarity)
    similarity = similarity.copy()
    np.fill_diagonal(similarity, preference)
    responsibility, availability = np.zeros((size, size)), np.zeros((size, size))
    column_sums, is_exemplar = np.zeros(size), np.zeros(size, np.bool_)
    stable_count = 0
    for _ in range(MAX_ITERATIONS):
        column_sums[:] = 0
        for i in range(size):
            best, second, best_index = -np.inf, -np.inf, 0
            for k in range(size):
                value = availability[i, k] + similarity[i, k]
                if value > second:
                    if value > best:
                        best, second, best_index = value, best, k
                    else:
                        second = value
            for k in range(size):
                update = similarity[i, k] - (second if k == best_index else best)
                responsibility[i, k] = DAMPING * responsibility[i, k] + (1 - DAMPING) * update
                column_sums[k] += max(responsibility[i, k], 0.0)
            column_sums[i] += min(responsibility[i, i], 0.0)
        stable_count += 1
        for i in range(size):
            update = column_sums[i] - responsibility[i, i]
            diagonal = DAMPING * availability[i, i] + (1 - DAMPING) * update
            for k in range(size):
                update = min(column_sums[k] - max(responsibility[i, k], 0.0), 0.0)
                availability[i, k] = DAMPING * availability[i, k] + (1 - DAMPING) * update
            availability[i, i] = diagonal
            if is_exemplar[i] != (diagonal + responsibility[i, i] > 0):
                is_exemplar[i], stable_count = not is_exemplar[i], 0
        if stable_count >= STABLE_ITERATIONS and is_exemplar.any():
            return is_exemplar, True
    return is_exemplar, False
