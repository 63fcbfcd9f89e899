"""The ISML paper's ensemble. The ISML study runs this class."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils.validation import check_is_fitted, validate_data

from morphovote.estimators._validation import (
    BinaryClassifierMixin,
    encode_binary_labels,
    resolve_view_columns,
)
from morphovote.estimators.majority_vote import combine_votes


class ViewVote(BinaryClassifierMixin, MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Fit one binary classifier for each view, and combine them by majority vote.

    Parameters
    ----------
    estimator : estimator, or list of one for each view
        Needs `decision_function`. The mean of its values breaks a tied vote.
    views : sequence of sequences of str or int, default=None
        Each view's columns, by name or index. None means one view of all columns.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    estimators_ : list of estimators
        The fitted clones, one for each view.
    """

    def __init__(self, estimator: Any, views: Sequence[Sequence[Any]] | None = None) -> None:
        self.estimator = estimator
        self.views = views

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to `X`, shaped (n_samples, n_features), and binary labels `y`."""
        X, y = validate_data(self, X, y)
        self.classes_, labels = encode_binary_labels(y)
        count = len(columns := resolve_view_columns(self))
        models = self.estimator if isinstance(self.estimator, list) else [self.estimator] * count
        if len(models) != count:
            raise ValueError(f"estimator lists {len(models)} estimators for {count} views.")
        if invalid := [model for model in models if not hasattr(model, "decision_function")]:
            raise TypeError(f"estimator must have a decision_function; got {invalid[0]!r}.")
        self.columns_, pairs = columns, zip(models, columns, strict=True)
        self.estimators_ = [clone(model).fit(X.take(view, axis=1), labels) for model, view in pairs]
        return self

    def score_views(self, X: Any) -> np.ndarray:
        """Return each view's decision values, shaped (n_views, n_samples)."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        pairs = zip(self.estimators_, self.columns_, strict=True)
        return np.array([model.decision_function(X.take(view, axis=1)) for model, view in pairs])

    def decision_function(self, X: Any) -> np.ndarray:
        """Return values whose sign is the vote, and which the views' mean orders within a sign."""
        scores, labels = combine_votes(self.score_views(X))
        return np.arctan(scores) / np.pi + labels - 0.5

    def predict(self, X: Any) -> np.ndarray:
        """Return the majority's class for each row of `X`."""
        labels = combine_votes(self.score_views(X))[1]
        return self.classes_[labels]
