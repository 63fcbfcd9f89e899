"""The ISML paper's four feature selectors, as scikit-learn estimators for two classes.

They expect z-scored features. A selector defines `prepare`, which does the work that all
parameter values share, and `search`, which searches its grid.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from morphovote.estimators._l21_solver import L21Path
from morphovote.estimators._validation import BinaryClassifierMixin, encode_binary_labels
from morphovote.estimators.affinity_propagation import ExemplarSearch
from morphovote.estimators.svm import fit_linear_svm

Params = dict[str, Any]
SelectFeatures = Callable[..., np.ndarray]  # maps Params, as keywords, to feature indices
SelectBest = Callable[[list[Params]], Params]  # returns the first with the best score

RFE_STEP_FRACTION = 0.2


@dataclass(frozen=True)
class SelectorGrid:
    """The values to search, each list with its simplest first."""

    counts: Sequence[int]
    penalties: Sequence[float]
    max_subclasses: tuple[int, int]  # for classes 0 and 1


class Selector(BinaryClassifierMixin, SelectorMixin, BaseEstimator):
    tuned: ClassVar[tuple[str, ...]]

    @abstractmethod
    def prepare(self, X: np.ndarray, y: np.ndarray) -> SelectFeatures:
        """Return a function of the `tuned` parameters that selects features. `y` is 0 or 1."""

    @abstractmethod
    def search(self, grid: SelectorGrid, select_best: SelectBest) -> Params:
        """Return the best values of the `tuned` parameters."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Select columns of `X`, shaped (n_samples, n_features), for binary labels `y`."""
        X, y = validate_data(self, X, y, dtype=float)
        indices = self._select_features(X, encode_binary_labels(y)[1])
        self.support_ = np.isin(np.arange(X.shape[1]), indices)
        return self

    def _select_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self.prepare(X, y)(**{name: getattr(self, name) for name in self.tuned})

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


class PearsonSelector(Selector):
    """PC: select the features with the largest absolute correlation with the label.

    Parameters
    ----------
    n_features : int, default=40
        The maximum number of features to select.

    Attributes
    ----------
    support_ : boolean ndarray of shape (n_features_in_,)
    """

    tuned = ("n_features",)

    def __init__(self, n_features: int = 40) -> None:
        self.n_features = n_features

    def rank_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        centered = X - X.mean(axis=0)
        scores = np.abs((y - y.mean()) @ centered) / (np.linalg.norm(centered, axis=0) + 1e-12)
        return np.argsort(-scores, kind="stable")

    def prepare(self, X: np.ndarray, y: np.ndarray) -> SelectFeatures:
        check_scalar(self.n_features, "n_features", Integral, min_val=1)
        ranking = self.rank_features(X, y)
        return lambda n_features: ranking[:n_features]

    def search(self, grid: SelectorGrid, select_best: SelectBest) -> Params:
        return select_best([{"n_features": count} for count in grid.counts])


class CompareSelector(PearsonSelector):
    """COMPARE: filter by correlation, then rank by SVM recursive feature elimination.

    Parameters
    ----------
    n_features : int, default=40
        The maximum number of features to select.
    prefilter : int, default=640
        The number of features that pass the correlation filter.
    class_weights : bool, default=True
        Whether the SVM weights the classes inversely to their sizes.

    Attributes
    ----------
    support_ : boolean ndarray of shape (n_features_in_,)
    """

    def __init__(self, n_features: int = 40, prefilter: int = 640, class_weights: bool = True):
        self.n_features = n_features
        self.prefilter = prefilter
        self.class_weights = class_weights

    def rank_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        check_scalar(self.prefilter, "prefilter", Integral, min_val=1)
        check_scalar(self.class_weights, "class_weights", (bool, np.bool_))
        ranking = super().rank_features(X, y)[: self.prefilter]
        count = len(ranking)
        while count > 1:
            weights, _ = fit_linear_svm(X[:, ranking[:count]], y, self.class_weights)
            ranking[:count] = ranking[np.argsort(-np.abs(weights), kind="stable")]
            count -= max(1, int(RFE_STEP_FRACTION * count))
        return ranking


class LassoSelector(Selector):
    """LASSO: select the features with non-zero weight in an L1-penalised regression.

    Parameters
    ----------
    penalty : float, default=0.25
        Lambda, as a positive fraction of the smallest lambda that selects nothing.

    Attributes
    ----------
    support_ : boolean ndarray of shape (n_features_in_,)
    """

    tuned = ("penalty",)

    def __init__(self, penalty: float = 0.25) -> None:
        self.penalty = penalty

    def prepare(self, X: np.ndarray, y: np.ndarray) -> SelectFeatures:
        check_scalar(self.penalty, "penalty", Real, min_val=0, include_boundaries="neither")
        path = _make_centered_path(X, y[:, None])
        return lambda penalty: path.solve(penalty).features

    def search(self, grid: SelectorGrid, select_best: SelectBest) -> Params:
        return select_best([{"penalty": penalty} for penalty in grid.penalties])


class SubclassSelector(Selector):
    """ISML: select features by L2,1 regression on indicators of the classes and sub-classes.

    Parameters
    ----------
    n_subclasses : (int, int), default=(2, 2)
        The number of sub-classes of the lower class label, then of the higher.
    penalty : float, default=0.25
        As for `LassoSelector`.

    Attributes
    ----------
    support_ : boolean ndarray of shape (n_features_in_,)
    subclasses_ : ndarray of shape (n_samples,)
        Each training sample's sub-class, numbered from those of the lower class label.
    """

    tuned = ("n_subclasses", "penalty")

    def __init__(self, n_subclasses: tuple[int, int] = (2, 2), penalty: float = 0.25) -> None:
        self.n_subclasses = n_subclasses
        self.penalty = penalty

    def prepare(self, X: np.ndarray, y: np.ndarray) -> SelectFeatures:
        finder = SubclassFinder(X, y)

        @cache
        def make_path(counts: tuple[int, int]) -> L21Path:
            subclasses = finder.assign_subclasses(counts)
            return _make_centered_path(X, encode_one_versus_all(y, subclasses))

        return lambda n_subclasses, penalty: make_path(tuple(n_subclasses)).solve(penalty).features

    def _select_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        check_scalar(self.penalty, "penalty", Real, min_val=0, include_boundaries="neither")
        if np.shape(self.n_subclasses) != (2,):
            raise ValueError(f"n_subclasses must be a pair of counts; got {self.n_subclasses!r}.")
        for label, size in enumerate(np.bincount(y)):
            name = f"n_subclasses[{label}]"
            check_scalar(self.n_subclasses[label], name, Integral, min_val=1, max_val=size)
        self.subclasses_ = SubclassFinder(X, y).assign_subclasses(self.n_subclasses)
        path = _make_centered_path(X, encode_one_versus_all(y, self.subclasses_))
        return path.solve(self.penalty).features

    def search(self, grid: SelectorGrid, select_best: SelectBest) -> Params:
        """Tune the positive class's count, then the negative's, each with every penalty."""

        def search_penalties(counts: list[tuple[int, int]]) -> Params:
            candidates = [{"n_subclasses": c, "penalty": p} for c in counts for p in grid.penalties]
            return select_best(candidates)

        negatives, positives = (range(1, maximum + 1) for maximum in grid.max_subclasses)
        _, positive = search_penalties([(1, count) for count in positives])["n_subclasses"]
        return search_penalties([(count, positive) for count in negatives])


def _make_centered_path(X: np.ndarray, Y: np.ndarray) -> L21Path:
    """Centre in place of an intercept. This changes no solution for z-scored features."""
    return L21Path(X - X.mean(axis=0), Y - Y.mean(axis=0))


class SubclassFinder:
    """Splits each of the classes 0 and 1 by affinity propagation on negative squared distance."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self._y = y
        self._searches = [
            ExemplarSearch(-squareform(pdist(X[y == label], "sqeuclidean"))) for label in (0, 1)
        ]

    def assign_subclasses(self, counts: tuple[int, int]) -> np.ndarray:
        """Return the sub-class labels, class 0's first. `counts` is for classes 0 and 1."""
        labels = np.empty(len(self._y), int)
        for label, offset in enumerate((0, counts[0])):
            clustering = self._searches[label].find_clusters(counts[label])
            labels[self._y == label] = offset + clustering.labels
        return labels


def encode_one_versus_all(y: np.ndarray, subclasses: np.ndarray) -> np.ndarray:
    """Return two indicator columns for the classes, then one for each sub-class."""
    return np.hstack([np.eye(2)[y], np.eye(subclasses.max() + 1)[subclasses]])
