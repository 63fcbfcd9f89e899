"""Validation of labels and views, shared by the estimators."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import ClassifierTags, check_scalar
from sklearn.utils.multiclass import check_classification_targets


class BinaryClassifierMixin:
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required, tags.classifier_tags = True, ClassifierTags(multi_class=False)
        return tags


def encode_binary_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and the labels encoded as 0 or 1."""
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if (count := len(classes)) != 2:
        raise ValueError(f"Only binary classification is supported. y holds {count} class(es).")
    return classes, codes


def resolve_view_columns(estimator: Any) -> list[list[int]]:
    """Return the column indices of each of `estimator.views`, which hold names or indices."""
    indices = {name: i for i, name in enumerate(getattr(estimator, "feature_names_in_", ()))}
    count = estimator.n_features_in_
    views = [range(count)] if estimator.views is None else estimator.views
    if unknown := [c for view in views for c in view if isinstance(c, str) and c not in indices]:
        raise ValueError(f"views names columns that X does not have: {unknown}")
    if not min(map(len, views), default=0):
        raise ValueError(f"views must hold at least one view, and no empty one; got {views}.")
    check_index = partial(check_scalar, min_val=-count, max_val=count - 1)
    return [[check_index(indices.get(c, c), "views index", Integral) for c in v] for v in views]
