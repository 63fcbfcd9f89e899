"""The audit's protocols. Unlike all other methods, they learn from test subjects on purpose."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from morphovote.config import ReducerSettings
from morphovote.estimators.registry import REDUCERS
from morphovote.estimators.svm import fit_linear_svm
from morphovote.features.confounds import CovariateAdjuster
from morphovote.features.folds import Features, Fold
from morphovote.features.views import TableView
from morphovote.model_selection.cross_validation import FoldData, FoldResult, Method, Predictions
from morphovote.model_selection.search import Params, tune_and_fit
from morphovote.studies.isml.methods import SelectorSearchSpace
from morphovote.studies.leakage_audit.metrics import BOTH, REGIONS, SELECTION
from morphovote.studies.reduction.methods import ReducerSearchSpace


def make_leaked_view(
    view: TableView, truth: np.ndarray, adjuster: CovariateAdjuster
) -> TableView | None:
    """Return the means of regions fitted to all subjects, or None for a view without regions."""
    regions = view.fit_transform(np.arange(len(truth)), truth, adjuster)[1].regions
    return TableView(regions.transform(view.values)) if regions else None


@dataclass(frozen=True)
class LeakySelectorMethod(Method):
    """Runs on the view `view_name`, and on the view `leaked` if there is one."""

    space: SelectorSearchSpace
    view_name: str
    params_by_fold: pd.Series  # in JSON, as tuned without leakage
    truth: np.ndarray

    def fit_fold(self, data: FoldData) -> FoldResult:
        fold, params = data.fold, json.loads(self.params_by_fold[data.fold.number])
        scores = {SELECTION: self._select_on_all(data.get_features(self.view_name), params, fold)}
        if data.views.get("leaked"):
            result = tune_and_fit(self.space, leaked := data.get_features("leaked"), fold)
            scores[REGIONS] = result.scores[0]
            scores[BOTH] = self._select_on_all(leaked, result.params[0], fold)
        variants = {"protocol": list(scores), "atlas": [self.view_name] * len(scores)}
        return FoldResult({"predictions": Predictions(np.array([*scores.values()]), variants)})

    def _select_on_all(self, features: Features, params: Params, fold: Fold) -> np.ndarray:
        X, y = np.vstack([features.train, features.test]), self.truth[np.r_[fold.train, fold.test]]
        support = self.space.make_estimator(params)[0].fit(X, y).get_support()
        X_train = features.train[:, support].astype(float)
        weights, intercept = fit_linear_svm(X_train, fold.labels, self.space.settings.class_weights)
        return features.test[:, support] @ weights + intercept


@dataclass(frozen=True)
class LeakyReducerMethod(Method):
    """Fits the reducer before the split."""

    name: str
    settings: ReducerSettings
    choices: pd.DataFrame  # by fold, as tuned without leakage
    truth: np.ndarray

    def fit_fold(self, data: FoldData) -> FoldResult:
        unsplit = replace(fold := data.fold, train=np.arange(len(self.truth)), labels=self.truth)
        X = data.views[REDUCERS[self.name][1]].extract_features(unsplit).train
        space = ReducerSearchSpace.from_name(self.name, self.settings, fold)
        scores = space.score_choice(self.choices.loc[fold.number], X, self.truth, fold)
        return FoldResult({"predictions": Predictions(scores[None], {"protocol": [SELECTION]})})
