"""The reduction study's methods: a reducer and the SVM, at every dimension."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from morphovote.config import ReducerSettings
from morphovote.estimators import decomposition
from morphovote.estimators.intrinsic_dimension import (
    DIMENSION_ESTIMATORS,
    MIN_UNCLIPPED_SAMPLES,
    list_candidate_dimensions,
)
from morphovote.estimators.registry import REDUCERS
from morphovote.estimators.svm import fit_kernel_svm
from morphovote.features.folds import Features, Fold
from morphovote.features.views import CoordinateView
from morphovote.io.tsv import read_tsv
from morphovote.model_selection.cross_validation import FoldData, FoldResult, Method, Predictions
from morphovote.model_selection.search import (
    DecisionFunction,
    InnerSearch,
    Params,
    SearchSpace,
    tune_and_fit,
)

WAVELET_GRID_SIZE = 40

Estimates = Mapping[int, Mapping[str, int]]  # the intrinsic dimension, by fold and estimator


@dataclass(frozen=True)
class ReducerSearchSpace(SearchSpace):
    """`estimator` is the reducer. It is fitted once, and its columns are cut to each dimension."""

    settings: ReducerSettings
    dimensions: Sequence[int] = ()

    @classmethod
    def from_name(
        cls, name: str, settings: ReducerSettings, fold: Fold, dimensions: Iterable[int] = ()
    ) -> ReducerSearchSpace:
        reducer, limit = getattr(decomposition, REDUCERS[name][0])(), _get_max_neighbors(fold)
        values = {
            "degree": sorted(settings.degrees),
            "n_neighbors": sorted({min(count, limit) for count in settings.neighbours}),
        }
        grid = {reducer.tuned: values.get(reducer.tuned, reducer.values)} if reducer.tuned else {}
        return cls(reducer, grid, settings, sorted(dimensions))

    @property
    def variant_count(self) -> int:
        return len(self.dimensions)

    def make_decision_function(
        self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray
    ) -> DecisionFunction:
        return lambda params, is_active: self.score_dimensions(params, X, y, X_test, is_active)[0]

    def refit(self, params: Params, search: InnerSearch) -> tuple[np.ndarray, Any]:
        """Return, in place of a model, the number of components that the reducer could supply."""
        data = search.features.train, search.fold.labels, search.features.test
        return self.score_dimensions(params, *data, np.ones(self.variant_count, bool))

    def score_dimensions(
        self,
        params: Params,
        X: np.ndarray,
        y: np.ndarray,
        X_test: np.ndarray,
        is_active: np.ndarray,
    ) -> tuple[np.ndarray, int]:
        X = (reducer := self.make_estimator(params)).fit_transform(X, y)
        options = self.dimensions, self.settings.class_weights, is_active
        return compute_nested_decisions(X, y, reducer.transform(X_test), *options), X.shape[1]

    def sweep_dimensions(
        self,
        features: Features,
        fold: Fold,
        estimates: Mapping[str, int],
        is_clipped: Mapping[str, bool],
    ) -> FoldResult:
        """Predict at each estimator's dimension, at the best inner one (`CV`), and at each one."""
        result = tune_and_fit(self, features, fold)
        tuning = {
            "dimension": self.dimensions,
            "setting": [next(iter(params.values()), None) for params in result.params],
            "inner_balanced_accuracy": result.inner_scores,
            "components": np.minimum(self.dimensions, result.models),
            "parameters": list(map(json.dumps, result.params)),
            "clipped": ", ".join(filter(is_clipped.get, is_clipped)),
        }
        named = {**estimates, "CV": self.dimensions[int(result.inner_scores.argmax())]}
        variants: dict[str, list[Any]] = {"estimator": [*named, *["fixed"] * self.variant_count]}
        variants["dimension"] = [*named.values(), *self.dimensions]
        scores = result.scores[np.searchsorted(self.dimensions, variants["dimension"])]
        predictions = {"predictions": Predictions(scores, variants)}
        return FoldResult(predictions, {"tuning": pd.DataFrame(tuning)})

    def score_choice(
        self, choice: pd.Series, X: np.ndarray, y: np.ndarray, fold: Fold
    ) -> np.ndarray:
        """Reduce all of X as a row of tuning.tsv says, and score `fold.test` from `fold.train`."""
        X = self.make_estimator(json.loads(choice["parameters"])).fit_transform(X, y)
        options = [choice["dimension"]], self.settings.class_weights
        return compute_nested_decisions(X[fold.train], fold.labels, X[fold.test], *options)[0]


@dataclass(frozen=True)
class ReducerMethod(Method):
    name: str
    settings: ReducerSettings
    estimates: Estimates

    def fit_fold(self, data: FoldData) -> FoldResult:
        fold, view_name = data.fold, REDUCERS[self.name][1]
        if isinstance(view := data.views[view_name], CoordinateView):
            dimensions = set(list_candidate_dimensions(view.get_max_dimension(fold)))
        else:
            dimensions = make_log_grid(view.values.shape[1], WAVELET_GRID_SIZE)
        dimensions.update((estimates := self.estimates[fold.number]).values())
        is_clipped = {
            "neighbour counts": max(self.settings.neighbours) > _get_max_neighbors(fold),
            "inner folds": len(fold.validation_masks) < self.settings.inner_folds,
        }
        space = ReducerSearchSpace.from_name(self.name, self.settings, fold, dimensions)
        return space.sweep_dimensions(data.get_features(view_name), fold, estimates, is_clipped)


def _get_max_neighbors(fold: Fold) -> int:
    return min(int(np.sum(~mask)) for mask in fold.validation_masks) - 1


def read_estimates(path: str, repeat: int) -> Estimates:
    folds = read_tsv(path).query(f"repeat == {repeat}").groupby("fold")
    return {n: rows.set_index("estimator")["dimension"].to_dict() for n, rows in folds}


def read_best_choices(path: str) -> pd.DataFrame:
    """Return tuning.tsv's best row by method and fold; of equal ones, the lowest dimension."""
    tuning = read_tsv(path)
    best = tuning.groupby(["method", "fold"], sort=False)["inner_balanced_accuracy"].idxmax()
    return tuning.loc[best].set_index(["method", "fold"])


def estimate_dimensions(view: CoordinateView, fold: Fold) -> pd.DataFrame:
    points = view.extract_features(fold).train
    estimates = np.array([estimate(points) for estimate in DIMENSION_ESTIMATORS.values()])
    columns = {
        "estimator": list(DIMENSION_ESTIMATORS),
        "estimate": estimates,
        "dimension": np.clip(np.round(estimates), 1, view.get_max_dimension(fold)).astype(int),
        "clipped": "the estimators' neighbours" if len(points) < MIN_UNCLIPPED_SAMPLES else "",
    }
    return pd.DataFrame(columns)


def compute_nested_decisions(
    X: np.ndarray,
    y: np.ndarray,
    X_test: np.ndarray,
    dimensions: Sequence[int],
    class_weights: bool,
    is_active: np.ndarray | None = None,
) -> np.ndarray:
    """Return the SVM's decision values on the first d columns, for each d of sorted `dimensions`.

    The columns are divided by one number, which makes their mean training variance 1.
    A d past the last column uses them all.
    """
    points = np.vstack([X, X_test]) - X.mean(axis=0, dtype=float)
    size, kernel_rank, solved_rank = len(X), 0, 0
    kernel, values = np.zeros((len(points), size)), np.zeros(len(X_test))
    decisions = np.empty((len(dimensions), len(X_test)))
    for index, dimension in enumerate(dimensions):
        if (stop := min(dimension, points.shape[1])) > kernel_rank:
            kernel += np.dot(points[:, kernel_rank:stop], points[:size, kernel_rank:stop].T)
            kernel_rank = stop
        if solved_rank < kernel_rank and (is_active is None or is_active[index]):
            variance, solved_rank = kernel.trace() / (size * kernel_rank) or 1.0, kernel_rank
            coefficients, intercept = fit_kernel_svm(kernel[:size] / variance, y, class_weights)
            values = kernel[size:] @ coefficients / variance + intercept
        decisions[index] = values
    return decisions


def make_log_grid(maximum: int, count: int) -> set[int]:
    return set(np.round(np.geomspace(1, maximum, count)).astype(int).tolist())
