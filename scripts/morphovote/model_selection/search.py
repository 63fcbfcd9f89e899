"""Hyperparameter search in the inner folds of one outer fold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import ParameterGrid

from morphovote.features.folds import Features, Fold

Params = dict[str, Any]
# Maps parameters, and a mask of the active variants, to scores shaped (variants, subjects, ...).
# NaN marks parameters that cannot be used.
DecisionFunction = Callable[[Params, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class SearchSpace:
    """A scikit-learn estimator, and a grid whose simplest values come first.

    Subclasses add fast paths. One fit may give several variants, such as a reducer's nested
    dimensions, and each variant is tuned separately.
    """

    estimator: Any
    grid: Mapping[str, Sequence[Any]]
    caches_fits: ClassVar[bool] = False  # whether a decision function shares work between calls

    @property
    def variant_count(self) -> int:
        return 1

    def list_candidates(self, search: InnerSearch) -> list[Params]:
        return list(ParameterGrid(dict(self.grid)))

    def make_estimator(self, params: Params) -> Any:
        return clone(self.estimator).set_params(**params)

    def make_decision_function(
        self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> DecisionFunction:
        return lambda params, _: _compute_scores(self.make_estimator(params).fit(X, y), X_test)[
            None
        ]

    def refit(self, params: Params, search: InnerSearch) -> tuple[np.ndarray, Any]:
        """Return the test subjects' scores, and the model of all training subjects."""
        model = self.make_estimator(params).fit(search.features.train, search.fold.labels)
        X_test = search.features.test
        return (_compute_scores(model, X_test) if len(X_test) else np.zeros(0))[None], model


class PredictionSearchSpace(SearchSpace):
    """An estimator that is tuned on its own `predict`, whatever its scores are."""

    def make_decision_function(
        self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> DecisionFunction:
        def compute_decisions(params: Params, _: np.ndarray) -> np.ndarray:
            model = self.make_estimator(params).fit(X, y)
            predicted = np.ravel(model.predict(X_test))
            if not is_classifier(model):
                return predicted[None]
            indicators = (predicted[:, None] == model.classes_).astype(float)
            return (indicators[:, 1] if len(model.classes_) == 2 else indicators)[None]

        return compute_decisions


def _compute_scores(model: Any, X: np.ndarray) -> np.ndarray:
    if not is_classifier(model):
        return np.ravel(model.predict(X))
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    if hasattr(model, "predict_proba"):
        probabilities = model.predict_proba(X)
    else:
        probabilities = model.predict(X)[:, None] == model.classes_
    logs = np.log(1e-3 + probabilities)
    return logs[:, 1] - logs[:, 0] if logs.shape[1] == 2 else logs


@dataclass(frozen=True)
class SearchResult:
    """Each field has an entry for each variant."""

    params: list[Params]
    inner_scores: np.ndarray
    scores: np.ndarray  # (variants, test subjects)
    models: list[Any]


class InnerSearch:
    """Scores parameters, pooled over the inner folds. Of equal candidates, the first wins."""

    def __init__(self, space: SearchSpace, features: Features, fold: Fold) -> None:
        self.space, self.features, self.fold = space, features, fold
        self._decision_functions: dict[int, DecisionFunction] = {}
        self._scores: dict[str, np.ndarray] = {}

    def find_best(self, candidates: list[Params]) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each variant, the index of the best candidate and its score."""
        indices = np.zeros(self.space.variant_count, int)
        best_scores = np.full(len(indices), -np.inf)
        for index, params in enumerate(candidates):
            scores = self.score_params(params, best_scores)
            indices[scores > best_scores], best_scores = index, np.maximum(best_scores, scores)
        return indices, best_scores

    def select_best(self, candidates: list[Params]) -> Params:
        return candidates[self.find_best(candidates)[0][0]]

    def score_params(self, params: Params, best_scores: np.ndarray | float = -np.inf) -> np.ndarray:
        """Return each variant's inner score, or -inf once it can no longer exceed `best_scores`."""
        if (key := repr(params)) in self._scores:
            return self._scores[key]
        fold, scores = self.fold, np.ones(self.space.variant_count)
        pooled_labels = fold.labels[fold.inner_folds > 0]
        for index, mask in enumerate(fold.validation_masks):
            # Rounded, so that equal scores tie whatever the order of the sums.
            if (is_active := scores.round(12) > best_scores).any():
                decisions = self._get_decision_function(index)(params, is_active)
                scores -= fold.target.compute_loss(fold.labels[mask], decisions, pooled_labels)
                is_active &= ~np.isnan(decisions).reshape(len(scores), -1).any(axis=1)
            scores[~is_active] = -np.inf
        if np.isfinite(scores := scores.round(12)).all():
            self._scores[key] = scores
        return scores

    def predict_out_of_fold(self, params: Params) -> np.ndarray:
        """Return each training subject's score in the first variant, from its validation fold."""
        is_active, masks = np.ones(self.space.variant_count, bool), self.fold.validation_masks
        scores = [self._get_decision_function(n)(params, is_active)[0] for n in range(len(masks))]
        return np.concatenate(scores)[np.argsort(np.concatenate([*map(np.flatnonzero, masks)]))]

    def _get_decision_function(self, index: int) -> DecisionFunction:
        function = self._decision_functions.get(index) or self.space.make_decision_function(
            *self.features.get_inner_split(self.fold, index)
        )
        if self.space.caches_fits:
            self._decision_functions[index] = function
        return function


def tune_and_fit(space: SearchSpace, features: Features, fold: Fold) -> SearchResult:
    candidates = space.list_candidates(search := InnerSearch(space, features, fold))
    indices, inner_scores = search.find_best(candidates)
    fits = {index: space.refit(candidates[index], search) for index in set(indices)}
    scores = np.array([fits[index][0][variant] for variant, index in enumerate(indices)])
    models = [fits[index][1] for index in indices]
    return SearchResult([candidates[index] for index in indices], inner_scores, scores, models)
