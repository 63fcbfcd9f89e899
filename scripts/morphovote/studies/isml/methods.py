"""The ISML study's methods: a selector and an SVM in each view, or in the concatenated views."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from morphovote.config import SelectorSettings
from morphovote.estimators import feature_selection
from morphovote.estimators.feature_selection import SelectorGrid
from morphovote.estimators.majority_vote import combine_votes
from morphovote.estimators.registry import CONCATENATED_SUFFIX, SELECTORS
from morphovote.estimators.svm import fit_linear_svm, make_svm
from morphovote.estimators.voting import ViewVote
from morphovote.exceptions import InputError
from morphovote.features.folds import Features, Fold
from morphovote.model_selection.cross_validation import FoldData, FoldResult, Method, Predictions
from morphovote.model_selection.search import DecisionFunction, InnerSearch, Params, SearchSpace


@dataclass(frozen=True)
class SelectorSearchSpace(SearchSpace):
    """`estimator` is the selector, which searches its own grid."""

    settings: SelectorSettings
    caches_fits = True

    @classmethod
    def from_name(cls, name: str, settings: SelectorSettings) -> SelectorSearchSpace:
        selector = getattr(feature_selection, SELECTORS[name])()
        options = {"class_weights": settings.class_weights, "prefilter": settings.compare_prefilter}
        selector.set_params(**{key: options[key] for key in selector.get_params().keys() & options})
        return cls(selector, {}, settings)

    def clip_grid(self, feature_count: int, fold: Fold) -> SelectorGrid:
        """Allow no more features than there are, and at least two subjects for each sub-class."""
        sizes = np.min([np.bincount(fold.labels[~mask]) for mask in fold.validation_masks], axis=0)
        negative, positive = np.clip(sizes // 2, 1, self.settings.max_subclasses).tolist()
        counts = sorted({min(count, feature_count) for count in self.settings.feature_counts})
        penalties = sorted({2.0**exponent for exponent in self.settings.penalty_exponents})
        return SelectorGrid(counts, penalties[::-1], (negative, positive))

    def list_candidates(self, search: InnerSearch) -> list[Params]:
        grid = self.clip_grid(search.features.train.shape[1], search.fold)
        params = self.estimator.search(grid, search.select_best)
        if search.score_params(params) == -np.inf:
            raise InputError(
                f"{type(self.estimator).__name__} can select nothing from one view in a training "
                "fold: none of its features varies with the label. Remove that table, or the "
                "confound that equals the label."
            )
        return [params]

    def make_estimator(self, params: Params) -> Any:
        selector = clone(self.estimator).set_params(**params)
        return make_pipeline(selector, make_svm(self.settings.class_weights))

    def make_decision_function(
        self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> DecisionFunction:
        select_features = self.estimator.prepare(X := X.astype(float), y)

        @cache  # with few features, many settings select the same
        def compute_decisions(*indices: int) -> np.ndarray:
            if not indices:
                return np.full((1, len(X_test)), np.nan)
            weights, intercept = fit_linear_svm(X[:, indices], y, self.settings.class_weights)
            return (X_test[:, indices] @ weights + intercept)[None]

        return lambda params, _: compute_decisions(*np.sort(select_features(**params)).tolist())

    def tune_params(self, features: Features, fold: Fold) -> tuple[Params, dict[str, Any]]:
        """Return the best parameters, and their columns of tuning.tsv."""
        (params,) = self.list_candidates(search := InnerSearch(self, features, fold))
        grid = self.clip_grid(features.train.shape[1], fold)
        negative, positive = params.get("n_subclasses", (None, None))
        is_clipped = {
            "feature counts": {*grid.counts} != {*self.settings.feature_counts},
            "sub-class counts": min(grid.max_subclasses) < self.settings.max_subclasses,
            "inner folds": len(fold.validation_masks) < self.settings.inner_folds,
        }
        return params, {
            "penalty": params.get("penalty"),
            "positive_subclasses": positive,
            "negative_subclasses": negative,
            "inner_balanced_accuracy": search.score_params(params)[0],
            "clipped": ", ".join(filter(is_clipped.get, is_clipped)),
            "setting": json.dumps(params),
        }


@dataclass(frozen=True)
class EnsembleMethod(Method):
    """A `ViewVote` of pipelines, each tuned on its own view. Concatenated views have one voter."""

    space: SelectorSearchSpace
    view_names: Sequence[str]
    is_concatenated: bool = False

    def fit_fold(self, data: FoldData) -> FoldResult:
        names, fold = tuple(self.view_names), data.fold
        groups = (names,) if self.is_concatenated else tuple((name,) for name in names)
        vote, rows = data.get_cached((id(self.space), groups), lambda: self._fit_vote(data, groups))
        voters, selectors = (
            ["all"] if self.is_concatenated else names,
            [p[0] for p in vote.estimators_],
        )
        tuning = pd.DataFrame({"atlas": voters, "features": [s.support_.sum() for s in selectors]})
        tables, predictions = {"tuning": tuning.join(pd.DataFrame(rows))}, {}
        if len(fold.test):
            decisions = vote.score_views(data.get_features(*names).test)
            scores, labels = combine_votes(decisions)
            predictions["predictions"] = Predictions(scores[None], labels=labels)
            if not self.is_concatenated:
                predictions["votes"] = Predictions(decisions, {"atlas": names})
        if hasattr(selectors[0], "subclasses_") and not self.is_concatenated:
            train = pd.DataFrame(
                {"subject": np.take(data.subjects, fold.train), "truth": fold.labels}
            )
            pairs = zip(names, selectors, strict=True)
            tables["subclasses"] = pd.concat(
                train.assign(atlas=n, subclass=s.subclasses_) for n, s in pairs
            )
        ends = np.cumsum([data.get_features(name).train.shape[1] for name in names])[:-1]
        supports = np.split(np.hstack([selector.support_ for selector in selectors]), ends)
        return FoldResult(predictions, tables, dict(zip(names, supports, strict=True)), vote)

    def _fit_vote(
        self, data: FoldData, groups: Sequence[tuple[str, ...]]
    ) -> tuple[ViewVote, list[Any]]:
        views = [data.get_features(*group) for group in groups]
        params, rows = zip(
            *(self.space.tune_params(view, data.fold) for view in views), strict=True
        )
        X = data.get_features(*self.view_names).train
        columns = np.split(np.arange(X.shape[1]), np.cumsum([v.train.shape[1] for v in views])[:-1])
        vote = ViewVote(list(map(self.space.make_estimator, params)), [c.tolist() for c in columns])
        return vote.fit(X, data.fold.labels), list(rows)


def make_isml_methods(view_names: Sequence[str], settings: SelectorSettings) -> dict[str, Method]:
    spaces = {name: SelectorSearchSpace.from_name(name, settings) for name in SELECTORS}
    return {
        name + suffix: EnsembleMethod(space, view_names, is_concatenated=bool(suffix))
        for name, space in spaces.items()
        for suffix in (CONCATENATED_SUFFIX, "")
    }


def get_linear_weights(pipeline: Any) -> tuple[np.ndarray, float]:
    """Return a weight for each feature, selected or not, and the intercept."""
    selector, svm = pipeline
    return selector.inverse_transform(svm.coef_)[0], float(svm.intercept_[0])
