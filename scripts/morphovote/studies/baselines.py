"""The baselines, on a mean kernel: a class-weighted linear SVM for two classes, or else ridge."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from morphovote.estimators.svm import fit_kernel_svm
from morphovote.model_selection.cross_validation import FoldData, FoldResult, Method, Predictions
from morphovote.model_selection.search import (
    DecisionFunction,
    InnerSearch,
    Params,
    SearchSpace,
    tune_and_fit,
)
from morphovote.stats.calibration import fit_class_offsets
from morphovote.targets import Target

COSTS = np.logspace(-2, 2.5, 10).tolist()
PENALTIES = np.logspace(3, -3, 13).tolist()
PERMUTATION_COUNT, MAX_PERMUTATION_P = 200, 0.4


class SvmSearchSpace(SearchSpace):
    def make_decision_function(
        self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> DecisionFunction:
        def compute_decisions(params: Params, _: np.ndarray) -> np.ndarray:
            weights = fit_kernel_svm(params["C"] * X, y, class_weights=True)[0]  # that scales C
            train_scores = X @ weights
            # At a low C the SVM's own intercept is arbitrary, and can put everyone on one side.
            midpoint = np.mean([train_scores[y == label].mean() for label in (0, 1)])
            # Folds choose different costs, and their scores are pooled, so these need one scale.
            return (X_test @ weights - midpoint)[None] / (train_scores.std() or 1)

        return compute_decisions

    def refit(self, params: Params, search: InnerSearch) -> tuple[np.ndarray, Any]:
        """Return scores of zero if there is nothing to learn."""
        kernel, y = search.features, search.fold.labels
        standard_error = np.sqrt(np.sum(1 / np.bincount(y))) / 4  # of balanced accuracy at chance
        is_at_chance = search.score_params(params) < 0.5 + 2 * standard_error
        if is_at_chance and not _has_class_difference(kernel.train, y):
            return np.zeros((1, len(kernel.test))), None
        decide = self.make_decision_function(kernel.train, y, kernel.test)
        return decide(params, np.ones(1, bool)), None


@dataclass(frozen=True)
class RidgeSearchSpace(SearchSpace):
    target: Target
    caches_fits = True

    def make_decision_function(
        self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> DecisionFunction:
        (Y, offset), means = self.target.encode_labels(y), X.mean(axis=0)
        X, X_test = (K - means - (K - means).mean(axis=1, keepdims=True) for K in (X, X_test))
        eigenvalues, eigenvectors = np.linalg.eigh(X)
        projections, rhs = X_test @ eigenvectors, eigenvectors.T @ Y
        return lambda params, _: self.target.decode_outputs(
            projections / (eigenvalues + params["penalty"]) @ rhs + offset
        )[None]

    def refit(self, params: Params, search: InnerSearch) -> tuple[np.ndarray, Any]:
        kernel, y = search.features, search.fold.labels
        scores = self.make_decision_function(kernel.train, y, kernel.test)(params, np.ones(1, bool))
        if self.target.is_classification:
            oof_scores = search.predict_out_of_fold(params)
            slope, offsets = fit_class_offsets(oof_scores, y, self.target.class_count)
            scores = slope * scores + offsets
        return scores, None


def make_baseline_space(target: Target) -> SearchSpace:
    if target.baseline == "SVM":
        return SvmSearchSpace(None, {"C": COSTS})
    return RidgeSearchSpace(None, {"penalty": PENALTIES}, target)


@dataclass(frozen=True)
class BaselineMethod(Method):
    view_name: str

    def fit_fold(self, data: FoldData) -> FoldResult:
        # Not cached: no other method uses this kernel.
        features = data.views[self.view_name].extract_features(data.fold)
        result = tune_and_fit(make_baseline_space(data.fold.target), features, data.fold)
        return FoldResult({"predictions": Predictions(result.scores)})


def _has_class_difference(kernel: np.ndarray, y: np.ndarray) -> bool:
    """Return whether the class means lie further apart than they often do with permuted labels.

    In matched groups they differ only by who was held out, and in the opposite direction.
    """
    contrasts = np.tile(y - y.mean(), (PERMUTATION_COUNT + 1, 1))
    contrasts[1:] = np.random.default_rng(0).permuted(contrasts[1:], axis=1)
    observed, *permuted = np.sum(contrasts @ kernel * contrasts, axis=1)
    return bool(np.mean(np.array(permuted) >= observed - 1e-9) < MAX_PERMUTATION_P)
