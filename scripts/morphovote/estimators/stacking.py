"""Stack: a blend of ridge regressions on one or more views, as run by the primary study."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from morphovote.estimators._stacking_solver import solve_stack
from morphovote.estimators._validation import resolve_view_columns
from morphovote.stats.calibration import Calibration
from morphovote.targets import Target, make_target
from morphovote.utils.random import assign_folds


class BaseStack(BaseEstimator):
    def __init__(
        self,
        views: Sequence[Sequence[Any]] | None = None,
        inner_folds: int = 5,
        random_state: int = 0,
    ) -> None:
        self.views = views
        self.inner_folds = inner_folds
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to `X`, shaped (n_samples, n_features) without missing values, and targets `y`."""
        check_scalar(self.inner_folds, "inner_folds", Integral, min_val=2)
        is_numeric = isinstance(self, RegressorMixin)
        X, y = validate_data(self, X, y, dtype=float, y_numeric=is_numeric, ensure_min_samples=2)
        self.columns_, rng = resolve_view_columns(self), np.random.default_rng(self.random_state)
        folds = assign_folds(y, np.zeros(len(y), bool), self.inner_folds, rng)
        masks = [folds == fold for fold in np.unique(folds)]
        return self.fit_views([X[:, columns] for columns in self.columns_], y, masks)

    def fit_views(
        self,
        views: Sequence[np.ndarray],
        y: np.ndarray,
        validation_masks: Sequence[np.ndarray],
        scale_floors: Sequence[float] | None = None,
    ) -> Self:
        """Fit to one matrix for each view, in given inner folds.

        Parameters
        ----------
        views : sequence of ndarray of shape (n_samples, n_view_features)
        y : ndarray of shape (n_samples,)
        validation_masks : sequence of boolean ndarray of shape (n_samples,)
            Each sample is in exactly one.
        scale_floors : sequence of float, optional
            For each view, the smallest standard deviation by which a feature is divided, as a
            fraction of the view's median. The views without one are also fitted jointly.
        """
        self.target_, y = self._encode_target(y)
        floors = scale_floors or [0] * len(views)
        self.solution_ = solve_stack(views, y, self.target_, validation_masks, floors)
        self.view_shares_ = self.solution_.view_fractions
        self.calibration_ = self.target_.fit_calibration(self.solution_.oof_scores, y)
        return self

    def score_views(self, views: Sequence[np.ndarray]) -> np.ndarray:
        """Return the uncalibrated scores for one matrix for each view."""
        return self.target_.decode_outputs(self.solution_.compute_outputs(views))

    def _encode_target(self, y: np.ndarray) -> tuple[Target, np.ndarray]:
        return make_target(0), y

    def _compute_scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        return self.score_views([X[:, columns] for columns in self.columns_])


class StackRegressor(RegressorMixin, BaseStack):
    """Blend ridge regressions that range from all features to the few best, for each view.

    Parameters
    ----------
    views : sequence of sequences of str or int, default=None
        Each view's columns, by name or index. None means one view of all columns.
    inner_folds : int, default=5
        The number of folds whose predictions set the blend's weights. At least 2.
    random_state : int, default=0
        The seed of those folds.

    Attributes
    ----------
    view_shares_ : ndarray of shape (n_views,)
        Each view's fraction of the standard deviation of the out-of-fold scores.
    """

    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted target of each row of `X`."""
        return self._compute_scores(X)


class StackClassifier(ClassifierMixin, BaseStack):
    """Stack for two or more classes, with calibrated probabilities.

    Parameters
    ----------
    views, inner_folds, random_state
        As for `StackRegressor`.
    class_weight : {None, "balanced"}, default=None
        None predicts the most probable class. "balanced" predicts the class whose probability
        most exceeds its training prevalence, as the primary study does.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    view_shares_ : ndarray of shape (n_views,)
        As for `StackRegressor`.
    """

    calibration_: Calibration

    def __init__(
        self,
        views: Sequence[Sequence[Any]] | None = None,
        inner_folds: int = 5,
        random_state: int = 0,
        class_weight: Literal["balanced"] | None = None,
    ) -> None:
        super().__init__(views, inner_folds, random_state)
        self.class_weight = class_weight

    def _encode_target(self, y: np.ndarray) -> tuple[Target, np.ndarray]:
        if self.class_weight not in (None, "balanced"):
            raise ValueError(f"class_weight must be None or 'balanced'; got {self.class_weight!r}.")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y must hold at least 2 classes; got 1 class.")
        return make_target(len(self.classes_)), labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities of `classes_`, shaped (n_samples, n_classes)."""
        scores = self._compute_scores(X)
        return self.calibration_.predict_proba(scores)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class of each row of `X`, by the rule of `class_weight`."""
        scores = self._compute_scores(X)
        if self.class_weight:
            return self.classes_[self.calibration_.predict_labels(scores)]
        return self.classes_[self.calibration_.predict_proba(scores).argmax(axis=1)]
