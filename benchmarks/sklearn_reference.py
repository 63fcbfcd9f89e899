"""A reference implementation of the ISML study's selectors, with Pipeline and GridSearchCV."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import affinity_propagation
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, SelectorMixin
from sklearn.linear_model import Lasso, MultiTaskLasso
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline

from morphovote.estimators.svm import make_svm


class ReferenceLasso(SelectorMixin, BaseEstimator):
    """LASSO, or ISML if `n_subclasses` is set, with scikit-learn's default tolerances."""

    def __init__(self, penalty=0.5, n_subclasses=None):
        self.penalty, self.n_subclasses = penalty, n_subclasses

    def fit(self, X, y):
        codes = [y[:, None]]
        if self.n_subclasses:
            codes = [np.eye(2)[y]]
            for label, count in enumerate(self.n_subclasses):
                codes.append(np.zeros((len(y), count)))
                codes[-1][y == label, find_clusters(X[y == label], count) % count] = 1
        Y = np.hstack(codes)
        alpha = self.penalty * np.linalg.norm(X.T @ (Y - Y.mean(axis=0)), axis=1).max() / len(y)
        model = MultiTaskLasso(alpha) if self.n_subclasses else Lasso(alpha)
        self.support_ = SelectFromModel(model, threshold=1e-12).fit(X, Y).get_support()
        return self

    def _get_support_mask(self):
        return self.support_


def find_clusters(X, count):
    labels, similarity = np.zeros(len(X), int), -euclidean_distances(X, squared=True)
    low, high = np.log(1e-2), np.log(len(X))
    for _ in range(24 if count > 1 else 0):
        middle = (low + high) / 2
        exemplars, labels = affinity_propagation(
            similarity, preference=np.exp(middle) * similarity.min(), damping=0.9,
            convergence_iter=200, max_iter=2000, random_state=0,
        )  # fmt: skip
        if len(exemplars) == count:
            break
        low, high = (middle, high) if len(exemplars) > count else (low, middle)
    return labels


def fit_reference_pipeline(method, features, fold, grid):
    """Return a pipeline tuned on the same grid, inner folds and features as morphovote's."""
    train_count = len(fold.train)
    X, y = np.vstack(features.inner).astype(float), np.tile(fold.labels, len(features.inner))
    cv = [
        (np.flatnonzero(~mask) + n * train_count, np.flatnonzero(mask) + n * train_count)
        for n, mask in enumerate(fold.validation_masks)
    ]
    penalties = {"select__penalty": grid.penalties[1:]}  # the first selects nothing
    steps, param_grid = {
        "PC": ([("select", SelectKBest())], {"select__k": grid.counts}),
        "COMPARE": (
            [("filter", SelectKBest(k=640)), ("select", RFE(make_svm(True), step=0.05))],
            {"select__n_features_to_select": grid.counts},
        ),
        "LASSO": ([("select", ReferenceLasso())], penalties),
        "ISML": ([("select", ReferenceLasso())], penalties),
    }[method]
    model = Pipeline([*steps, ("svm", make_svm(True))])

    def run_grid_search(param_grid):
        candidates = [{k: [v] for k, v in params.items()} for params in ParameterGrid(param_grid)]
        return GridSearchCV(model, candidates, scoring="balanced_accuracy", cv=cv, refit=False).fit(
            X, y
        )

    if method == "ISML":
        first = run_grid_search(
            param_grid | {"select__n_subclasses": [(1, n) for n in range(1, 5)]}
        )
        _, positive = first.best_params_["select__n_subclasses"]
        second = run_grid_search(
            param_grid | {"select__n_subclasses": [(n, positive) for n in range(2, 5)]}
        )
        search = max(first, second, key=lambda result: result.best_score_)
    else:
        search = run_grid_search(param_grid)
    return model.set_params(**search.best_params_).fit(features.train.astype(float), fold.labels)
