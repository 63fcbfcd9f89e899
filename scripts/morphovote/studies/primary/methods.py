"""The primary study's methods: Stack, and any estimator that a user names."""

import json
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from morphovote.estimators.stacking import StackClassifier, StackRegressor
from morphovote.features.folds import concatenate_features
from morphovote.features.views import NonlinearTableView
from morphovote.model_selection.cross_validation import FoldData, FoldResult, Method, Predictions
from morphovote.model_selection.search import (
    InnerSearch,
    PredictionSearchSpace,
    SearchSpace,
    tune_and_fit,
)


@dataclass(frozen=True)
class PrimaryMethod(Method):
    """Its views are `UnscaledView`s."""

    view_names: Sequence[str]
    stores_patterns: bool  # each feature's correlation with the out-of-fold score, in every view

    @abstractmethod
    def fit_and_predict(self, data: FoldData) -> tuple[FoldResult, np.ndarray]:
        """Return the result, and the training subjects' out-of-fold scores."""

    def fit_fold(self, data: FoldData) -> FoldResult:
        result, scores = self.fit_and_predict(data)
        if not self.stores_patterns:
            return result
        scores = scores if scores.ndim == 1 else scores[:, -1] - scores[:, 0]
        patterns = {n: _correlate_columns(data.get_features(n).train, scores) for n in data.views}
        return replace(result, arrays=patterns)


class StackMethod(PrimaryMethod):
    def fit_and_predict(self, data: FoldData) -> tuple[FoldResult, np.ndarray]:
        fold, views = data.fold, list(map(data.get_features, self.view_names))
        is_classifier = fold.target.is_classification
        stack = StackClassifier(class_weight="balanced") if is_classifier else StackRegressor()
        floors = [data.views[name].scale_floor for name in self.view_names]
        stack.fit_views([view.train for view in views], fold.labels, fold.validation_masks, floors)
        scores = stack.score_views([view.test for view in views])
        predictions = {"predictions": Predictions(scores[None], calibration=stack.calibration_)}
        tuning = pd.DataFrame([stack.view_shares_], columns=self.view_names).add_prefix("share:")
        return FoldResult(predictions, {"tuning": tuning}, model=stack), stack.solution_.oof_scores


@dataclass(frozen=True)
class EstimatorMethod(PrimaryMethod):
    """A tuned estimator on the concatenated views, which are z-scored anew in each inner fold."""

    space: SearchSpace

    def fit_and_predict(self, data: FoldData) -> tuple[FoldResult, np.ndarray]:
        fold, views = data.fold, [NonlinearTableView(data.views[n].values) for n in self.view_names]
        features = concatenate_features([view.extract_features(fold) for view in views])
        result = tune_and_fit(
            PredictionSearchSpace(self.space.estimator, self.space.grid), features, fold
        )
        (params,), (model,) = result.params, result.models
        oof_scores = InnerSearch(self.space, features, fold).predict_out_of_fold(params)
        predictions = Predictions(
            result.scores,
            labels=np.ravel(model.predict(features.test)),
            calibration=fold.target.fit_calibration(oof_scores, fold.labels),
        )
        tuning = pd.DataFrame({"inner_score": result.inner_scores, "setting": json.dumps(params)})
        return FoldResult({"predictions": predictions}, {"tuning": tuning}, model=model), oof_scores


def _correlate_columns(X: np.ndarray, scores: np.ndarray) -> np.ndarray:
    centered, stds = (scores - scores.mean()).astype(X.dtype), X.std(axis=0) * scores.std()
    return np.divide(centered @ X / len(X), stds, np.zeros(len(stds)), where=stds > 0)
