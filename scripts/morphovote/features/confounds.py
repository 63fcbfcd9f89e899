"""The removal of covariates' effects: fitted on the training subjects, applied to all."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np


@dataclass(frozen=True)
class CovariateAdjuster(ABC):
    """Adjusts matrices that have a row for each row of `covariates`. It never sees the target."""

    covariates: np.ndarray  # (subjects, columns), often with no column
    # Whether adjusting X is a product R @ X, which makes its Gram matrix R @ gram @ R.T.
    supports_gram: ClassVar[bool] = False

    @abstractmethod
    def fit(self, X: np.ndarray, train: np.ndarray) -> Self:
        """Return a copy that is fitted to the rows `train`."""

    @abstractmethod
    def transform(self, X: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def export_weights(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the covariates' weights and the intercept that let `weights` apply to raw X."""

    def fit_transform(self, X: np.ndarray, train: np.ndarray) -> np.ndarray:
        return self.fit(X, train).transform(X) if self.covariates.size else X

    def adjust_gram(self, gram: np.ndarray, train: np.ndarray) -> np.ndarray:
        if not self.supports_gram:
            raise TypeError(f"{type(self).__name__} cannot adjust a Gram matrix.")
        return self.fit_transform(self.fit_transform(gram, train).T, train)


@dataclass(frozen=True)
class LinearAdjuster(CovariateAdjuster):
    """Least squares. Each row becomes what it would be at the training mean of the covariates."""

    means: np.ndarray = field(default_factory=lambda: np.zeros(0))
    slopes: np.ndarray = field(default_factory=lambda: np.zeros(0))  # (covariates, features)
    supports_gram = True

    def compute_design(self, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the centred covariates, and the pseudo-inverse of their training rows."""
        centered = self.covariates - self.covariates[train].mean(axis=0)
        return centered, np.linalg.pinv(centered[train], rtol=1e-9)

    def fit(self, X: np.ndarray, train: np.ndarray) -> Self:
        slopes = self.compute_design(train)[1].astype(X.dtype) @ X[train]
        return replace(self, means=self.covariates[train].mean(axis=0), slopes=slopes)

    def transform(self, X: np.ndarray) -> np.ndarray:
        if not self.covariates.size:
            return X
        centered = (self.covariates - self.means).astype(self.slopes.dtype)
        return np.subtract(X, centered @ self.slopes, out=np.empty_like(X))  # keeps X's layout

    def export_weights(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        effects = self.slopes @ weights
        return -effects, self.means @ effects
