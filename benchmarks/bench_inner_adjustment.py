"""Whether refitting the confounds in each inner fold matters, in the views that do not.

python -m benchmarks.bench_inner_adjustment [REPEATS]
"""

import sys
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, roc_auc_score

from morphovote.config import ReducerSettings
from morphovote.estimators.stacking import StackClassifier
from morphovote.features.folds import Features, Fold
from morphovote.features.views import CoordinateView, MeanKernelView, TableView, UnscaledView
from morphovote.model_selection.search import tune_and_fit
from morphovote.studies.baselines import make_baseline_space
from morphovote.studies.reduction.methods import ReducerSearchSpace
from morphovote.utils.random import assign_folds
from tests.helpers import find_real_files

FOLD_COUNT, DIMENSIONS = 5, [1, 2, 4, 8, 16, 32]


def extract_inner_features(view, fold):
    """Return each inner fold's features, from a view that is fitted without that fold."""
    return [
        view.extract_features(replace(fold, train=fold.train[~mask], test=fold.train[mask]))
        for mask in fold.validation_masks
    ]


class RefittedFeatures(Features):
    def get_inner_split(self, fold, index):
        features = self.inner[index]
        return features.train, fold.labels[~fold.validation_masks[index]], features.test


@dataclass
class RefittedRows:
    """A view for Stack, which selects an inner fold's rows by their mask."""

    outer: np.ndarray
    inner: list
    masks: list

    @property
    def shape(self):
        return self.outer.shape

    def __getitem__(self, rows):
        for mask, features in zip(self.masks, self.inner, strict=True):
            if np.array_equal(rows, mask) or np.array_equal(rows, ~mask):
                return features.test if np.array_equal(rows, mask) else features.train
        assert rows == slice(None)
        return self.outer


def score_fold(X, fold, is_refitted):
    """Return each method's scores and predicted labels."""
    view, masks = UnscaledView(X, np.arange(X.shape[1])), fold.validation_masks
    rows = (features := view.extract_features(fold)).train
    if is_refitted:
        rows = RefittedRows(rows, extract_inner_features(view, fold), masks)
    stack = StackClassifier().fit_views([rows], fold.labels, masks)
    scores = stack.score_views([features.test])
    results = {
        "Stack": (scores, stack.calibration_.predict_labels(scores)),
        "probability": (stack.calibration_.predict_proba(scores)[:, 1],) * 2,
    }
    settings = ReducerSettings(class_weights=True, inner_folds=FOLD_COUNT)
    for name, view, space in [
        ("SVM", MeanKernelView([TableView(X)]), make_baseline_space(fold.target)),
        (
            "PCA",
            CoordinateView(TableView(X)),
            ReducerSearchSpace.from_name("PCA", settings, fold, DIMENSIONS),
        ),
    ]:
        features = view.extract_features(fold)
        if is_refitted:
            features = RefittedFeatures(
                features.train, features.test, extract_inner_features(view, fold)
            )
        result = tune_and_fit(space, features, fold)
        results[name] = (scores := result.scores[result.inner_scores.argmax()], scores > 0)
    return results


def compare_repeat(X, y, confounds, rng):
    """Return each metric with refitting, minus that without."""
    outer, folds = assign_folds(y, np.zeros(len(y), bool), FOLD_COUNT, rng), []
    for number in range(1, FOLD_COUNT + 1):
        train, test = np.flatnonzero(outer != number), np.flatnonzero(outer == number)
        inner = assign_folds(y[train], np.zeros(len(train), bool), FOLD_COUNT, rng)
        folds.append(Fold(train, test, y[train], inner, confounds))
    truth, metrics = y[np.concatenate([fold.test for fold in folds])], []
    for is_refitted in (False, True):
        results = [score_fold(X, fold, is_refitted) for fold in folds]
        pooled = {name: np.hstack([result[name] for result in results]) for name in results[0]}
        row = {"Stack: Brier score": brier_score_loss(truth, pooled.pop("probability")[0])}
        for name, (scores, labels) in pooled.items():
            row[f"{name}: AUC"] = roc_auc_score(truth, scores)
            row[f"{name}: balanced accuracy"] = balanced_accuracy_score(truth, labels)
        metrics.append(pd.Series(row))
    return metrics[1] - metrics[0]


if __name__ == "__main__":
    (sheet_path,), (table_path,) = (
        find_real_files(f"tables/oasis1_{n}.*") for n in ("samples", "thickness")
    )
    sheet = pd.read_csv(sheet_path, sep="\t", index_col=0)
    X, y = (
        pd.read_csv(table_path, index_col=0).loc[sheet.index].to_numpy(),
        1 * (sheet["diagnosis"] != "CN").to_numpy(),
    )
    rng = np.random.default_rng(0)
    site = y ^ (rng.random(len(y)) < 0.2)
    cases = {
        "age and sex": (X, np.c_[sheet["age"], sheet["sex"] == "F"].astype(float)),
        "a simulated site that agrees with 80% of the labels": (
            X + np.outer(site, rng.normal(size=X.shape[1]) * X.std(axis=0)),
            site[:, None].astype(float),
        ),
    }
    for title, (values, confounds) in cases.items():
        count = int(sys.argv[1]) if sys.argv[1:] else 20
        gains = pd.DataFrame(compare_repeat(values, y, confounds, rng) for _ in range(count))
        print(title, gains.agg(["mean", "sem"]).T.round(4), sep="\n")
