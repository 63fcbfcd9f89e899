"""The second paper's reducers, as scikit-learn transformers.

Their columns are nested: the first d of a full embedding are the embedding in d dimensions. All
but `MutualInformationRanking` use only inner products and distances, so they give the same result
on voxels as on the output of `compute_span_coordinates`.
"""

from abc import ABC, abstractmethod
from itertools import combinations
from numbers import Integral
from typing import ClassVar, Self

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path
from scipy.spatial.distance import cdist, pdist
from scipy.special import xlogy
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from morphovote.estimators._validation import BinaryClassifierMixin, encode_binary_labels

EPSILON = np.finfo(float).eps


class Reducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, ABC):
    tuned: ClassVar[str | None] = None  # the parameter that inner cross-validation chooses
    values: ClassVar[tuple[float, ...]] = ()  # its grid, simplest first, unless the config has one

    def __init__(self, n_components: int | None = None) -> None:
        self.n_components = n_components

    @abstractmethod
    def _fit(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Fit to the training subjects, and return their full embedding."""

    @abstractmethod
    def _embed(self, X: np.ndarray) -> np.ndarray:
        """Return the full embedding of new subjects."""

    def fit_transform(self, X: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
        if self.n_components is not None:
            check_scalar(self.n_components, "n_components", Integral, min_val=1)
        if isinstance(self, BinaryClassifierMixin):
            X, y = validate_data(self, X, y, dtype=float)
            y = encode_binary_labels(y)[1]
        else:
            X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        embedded = self._fit(X, np.asarray(y))[:, : self.n_components]
        self._n_features_out = embedded.shape[1]
        return embedded

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        self.fit_transform(X, y)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return self._embed(validate_data(self, X, dtype=float, reset=False))[:, : self.n_components]


class EigenPCA(Reducer):
    """PCA by the eigendecomposition of the centred kernel. Subclasses override `_kernel`.

    Parameters
    ----------
    n_components : int, default=None
        The maximum number of components. None means as many as the data support.

    Attributes
    ----------
    train_ : ndarray of shape (n_samples, n_features_in_)
    projection_ : ndarray of shape (n_samples, rank)
        Maps centred kernel values to components.
    """

    def _fit_kernel(self, X: np.ndarray) -> np.ndarray:
        return self._kernel(X)

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        return X @ self.train_.T

    def _fit(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.train_: np.ndarray = X
        kernel = self._fit_kernel(X)
        self.kernel_means_ = kernel.mean(axis=0)
        values, vectors = np.linalg.eigh(self._center_kernel(kernel))
        indices = np.flatnonzero(values > 100 * len(X) * EPSILON * np.abs(kernel).max())[::-1]
        self.projection_ = vectors[:, indices] / np.sqrt(values[indices])
        return self.projection_ * values[indices]

    def _embed(self, X: np.ndarray) -> np.ndarray:
        return self._center_kernel(self._kernel(X)) @ self.projection_

    def _center_kernel(self, kernel: np.ndarray) -> np.ndarray:
        shifted = kernel - self.kernel_means_
        return shifted - shifted.mean(axis=1, keepdims=True)


class SvdPCA(Reducer):
    """PCA by the singular value decomposition of the centred data.

    Parameters
    ----------
    n_components : int, default=None
        As for `EigenPCA`.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features_in_,)
    axes_ : ndarray of shape (n_features_in_, rank)
    """

    def _fit(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.mean_ = X.mean(axis=0)
        _, values, axes = np.linalg.svd(X - self.mean_, full_matrices=False)
        self.axes_ = axes[values > 1e-7 * values[0]].T
        return self._embed(X)

    def _embed(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) @ self.axes_


class PolynomialKernelPCA(EigenPCA):
    """Kernel PCA with the kernel (x.y + 1)^degree.

    Parameters
    ----------
    n_components : int, default=None
        As for `EigenPCA`.
    degree : int, default=2

    Attributes
    ----------
    train_, projection_
        As for `EigenPCA`.
    """

    tuned = "degree"

    def __init__(self, n_components: int | None = None, degree: int = 2) -> None:
        super().__init__(n_components)
        self.degree = degree

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        check_scalar(self.degree, "degree", Integral, min_val=1)
        return (super()._kernel(X) + 1) ** self.degree


class GaussianKernelPCA(EigenPCA):
    """Kernel PCA with a Gaussian kernel.

    Parameters
    ----------
    n_components : int, default=None
        As for `EigenPCA`.

    Attributes
    ----------
    width_ : float
        The kernel's standard deviation: the median distance between training samples.
    """

    def _fit_kernel(self, X: np.ndarray) -> np.ndarray:
        distances = pdist(X)  # in a table of a few ratings, most can be zero
        self.width_ = np.median(distances) or distances.max() or 1.0
        return self._kernel(X)

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(X, self.train_, "sqeuclidean") / (2 * self.width_**2))


class PLS(BinaryClassifierMixin, SvdPCA):
    """Partial least squares for two classes, centred and not scaled.

    Parameters
    ----------
    n_components : int, default=None
        The maximum number of components. Fitting stops once the labels are fitted exactly.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features_in_,)
    axes_ : ndarray of shape (n_features_in_, rank)
    """

    def _fit(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.mean_ = X.mean(axis=0)
        residuals, labels = X - self.mean_, y - y.mean()
        weights, loadings = [], []
        tolerance = 1e-9 * np.linalg.norm(labels @ residuals)
        for _ in range(min(len(X) - 1, X.shape[1])):
            weight = labels @ residuals
            if np.linalg.norm(weight) <= tolerance:
                break
            weights.append(weight / np.linalg.norm(weight))
            score = residuals @ weights[-1]
            loadings.append(score @ residuals / (score @ score))
            residuals -= np.outer(score, loadings[-1])
            labels -= score * (score @ labels) / (score @ score)
        W, P = np.reshape(weights, (-1, X.shape[1])).T, np.reshape(loadings, (-1, X.shape[1]))
        self.axes_ = W @ np.linalg.inv(P @ W)
        return self._embed(X)


class Isomap(EigenPCA):
    """Kernel PCA on geodesic distances. A disconnected graph is joined at its closest points.

    Parameters
    ----------
    n_components : int, default=None
        As for `EigenPCA`.
    n_neighbors : int, default=10
        Clipped to the number of training samples available.

    Attributes
    ----------
    geodesics_ : ndarray of shape (n_samples, n_samples)
    """

    tuned = "n_neighbors"

    def __init__(self, n_components: int | None = None, n_neighbors: int = 10) -> None:
        super().__init__(n_components)
        self.n_neighbors = n_neighbors

    def _fit_kernel(self, X: np.ndarray) -> np.ndarray:
        distances, adjacency = cdist(X, X), np.zeros((len(X), len(X)), bool)
        nearest = _find_neighbors(distances, self.n_neighbors, exclude_self=True)
        np.put_along_axis(adjacency, nearest, True, axis=1)
        count, components = connected_components(adjacency, directed=False)
        for i, j in combinations(range(count), 2):
            between = np.where(np.outer(components == i, components == j), distances, np.inf)
            adjacency.flat[between.argmin()] = True
        # SciPy reads a tiny weight in a dense graph as no edge.
        graph = adjacency * np.maximum(distances, 1e-7)
        self.geodesics_ = shortest_path(graph, "FW", directed=False)
        return -0.5 * self.geodesics_**2

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        distances = cdist(X, self.train_)
        nearest = _find_neighbors(distances, self.n_neighbors)
        neighbor_distances = np.take_along_axis(distances, nearest, axis=1)
        return -0.5 * (neighbor_distances[:, :, None] + self.geodesics_[nearest]).min(axis=1) ** 2


class LLE(Reducer):
    """Locally linear embedding. A new sample is embedded by its reconstruction weights.

    Parameters
    ----------
    n_components : int, default=None
        As for `EigenPCA`.
    n_neighbors : int, default=10
        Clipped to the number of training samples available.

    Attributes
    ----------
    embedding_ : ndarray of shape (n_samples, n_samples - 1)
    """

    tuned = "n_neighbors"
    regularization = 1e-3

    def __init__(self, n_components: int | None = None, n_neighbors: int = 10) -> None:
        super().__init__(n_components)
        self.n_neighbors = n_neighbors

    def _fit(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.train_, self.squared_distances_ = X, cdist(X, X, "sqeuclidean")
        error = np.eye(len(X)) - self._compute_weights(self.squared_distances_, exclude_self=True)
        cost = error.T @ error
        # Give the constant vector the top eigenvalue: a disconnected graph has other null vectors.
        self.embedding_ = np.linalg.eigh(cost + np.trace(cost) / len(X))[1][:, :-1]
        return self.embedding_

    def _embed(self, X: np.ndarray) -> np.ndarray:
        squares = cdist(X, self.train_, "sqeuclidean")
        embedding = self._compute_weights(squares) @ self.embedding_
        is_train = squares.min(axis=1) == 0
        return np.where(is_train[:, None], self.embedding_[squares.argmin(axis=1)], embedding)

    def _compute_weights(self, squares: np.ndarray, exclude_self: bool = False) -> np.ndarray:
        nearest = _find_neighbors(squares, self.n_neighbors, exclude_self)
        to_neighbors = np.take_along_axis(squares, nearest, axis=1)
        between_neighbors = self.squared_distances_[nearest[:, :, None], nearest[:, None, :]]
        gram = (to_neighbors[:, :, None] + to_neighbors[:, None, :] - between_neighbors) / 2
        ridge = self.regularization * to_neighbors.sum(axis=1) + EPSILON
        gram += ridge[:, None, None] * np.eye(nearest.shape[1])
        coefficients = np.linalg.solve(gram, np.ones(nearest.shape[1]))
        weights = np.zeros(squares.shape)
        coefficients /= coefficients.sum(axis=1, keepdims=True)
        np.put_along_axis(weights, nearest, coefficients, axis=1)
        return weights


class MutualInformationRanking(BinaryClassifierMixin, Reducer):
    """Order the features by the mutual information of their quantile bins with a binary label.

    Parameters
    ----------
    n_components : int, default=None
        The maximum number of features. None means all.
    bins : int, default=4
        From 2 to 256.

    Attributes
    ----------
    information_, ranking_ : ndarray of shape (n_features_in_,)
        Each feature's mutual information in nats, and the feature indices, best first.
    """

    def __init__(self, n_components: int | None = None, bins: int = 4) -> None:
        super().__init__(n_components)
        self.bins = bins

    def _fit(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        check_scalar(self.bins, "bins", Integral, min_val=2, max_val=256)  # indexed by uint8
        classes = np.eye(2)[y].T
        edges = np.sort(X, axis=0)[np.arange(1, self.bins) * len(X) // self.bins - 1]
        binned = sum(np.greater(X, edge).view(np.uint8) for edge in edges)
        joint = np.array([classes @ (binned == index) for index in range(self.bins)]) / len(X)
        by_bin, by_class = joint.sum(axis=1), classes.mean(axis=1)
        self.information_ = xlogy(joint, joint).sum(axis=(0, 1)) - xlogy(by_bin, by_bin).sum(axis=0)
        self.information_ -= xlogy(by_class, by_class).sum()
        # Counts give many exact ties. Correlation breaks them, not the column order.
        correlation = np.abs((classes[1] - by_class[1]) @ X) / (X.std(axis=0) + 1e-12)
        self.ranking_ = np.lexsort((-correlation, -self.information_.round(10)))
        return self._embed(X)

    def _embed(self, X: np.ndarray) -> np.ndarray:
        return X.take(self.ranking_, axis=1)

    def get_feature_names_out(self, input_features: list[str] | None = None) -> np.ndarray:
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return names[self.ranking_[: self.n_components]]


def _find_neighbors(distances: np.ndarray, count: int, exclude_self: bool = False) -> np.ndarray:
    """Return the `count` nearest columns of each row. `exclude_self` skips the diagonal."""
    check_scalar(count, "n_neighbors", Integral, min_val=1)
    if exclude_self:
        distances = distances - np.eye(len(distances))
    return np.argsort(distances, axis=1, kind="stable")[:, int(exclude_self) :][:, :count]
