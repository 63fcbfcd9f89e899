"""Stack, custom estimators, their probabilities, and the metrics of every kind of target."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sklearn_metrics
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier

from morphovote import StackClassifier
from morphovote.estimators import _stacking_solver
from morphovote.features.folds import Fold
from morphovote.features.views import MeanKernelView, TableView, UnscaledView
from morphovote.metrics.calibration import summarize_calibration
from morphovote.metrics.effect_sizes import estimate_effects
from morphovote.metrics.summary import summarize_predictions
from morphovote.model_selection.cross_validation import FoldData, cross_validate
from morphovote.model_selection.fold_assignment import assign_split_roles
from morphovote.model_selection.search import SearchSpace, tune_and_fit
from morphovote.model_selection.split_table import SplitTable
from morphovote.studies.baselines import make_baseline_space
from morphovote.studies.primary.methods import EstimatorMethod, StackMethod
from morphovote.utils.random import assign_folds
from tests.factories.cohorts import get_scores

TRAIN_COUNT = 90


def simulate_cohort(seed, class_count, shift, feature_count=30, marker_count=5, test_count=2000):
    """Return the features, all subjects' targets, and one fold."""
    rng, size = np.random.default_rng(seed), TRAIN_COUNT + test_count
    truth = (
        np.maximum(np.arange(size) % (class_count + 1) - 1, 0)
        if class_count
        else rng.normal(size=size)
    )
    X = rng.normal(size=(size, feature_count)) + shift * np.outer(
        truth, np.arange(feature_count) < marker_count
    )
    strata = pd.DataFrame({"truth": truth * bool(class_count)}).astype(int)
    rows = assign_split_roles(strata, np.arange(size) >= TRAIN_COUNT, np.zeros(size, bool), 5, rng)
    return (
        X,
        truth,
        Fold.from_rows(rows.assign(**{"truth": truth, "classes": class_count, "fold": 1})),
    )


def make_views(*arrays):
    return {str(index): UnscaledView(X, np.arange(X.shape[1])) for index, X in enumerate(arrays)}


def fit_method(fold, *arrays, space=None):
    """Return the FoldResult and the out-of-fold scores of Stack, or of the estimator in `space`."""
    names = list(views := make_views(*arrays))
    method = EstimatorMethod(names, False, space) if space else StackMethod(names, False)
    return method.fit_and_predict(FoldData(fold, views))


def score_stack(fold, *arrays):
    return get_scores(fit_method(fold, *arrays)[0])[0]


def predict_stack(fold, X, truth):
    """Return the rows of predictions.tsv."""
    result = StackMethod(["0"], False).fit_fold(FoldData(fold, make_views(X)))
    predictions, target = result.predictions["predictions"], fold.target
    keys = {"task": "t", "repeat": 1, "fold": 1, "classes": target.class_count}
    rows = pd.DataFrame(keys | {"subject": fold.test, "truth": truth[fold.test]})
    return rows.assign(**target.make_columns(predictions.scores[0], predictions.calibration))


def fit_baseline(fold, X):
    features = MeanKernelView([TableView(X)]).extract_features(fold)
    return tune_and_fit(make_baseline_space(fold.target), features, fold)


@pytest.mark.parametrize("class_count", [2, 3])
def test_stack_method_matches_the_exported_stack_classifier(class_count):
    X, truth, _ = simulate_cohort(0, class_count, 0.6, test_count=60)
    rng, no_atlas, fold_rows = np.random.default_rng(0), np.zeros(len(X), bool), []
    outer_folds = assign_folds(truth, no_atlas, 3, rng)
    subjects = pd.DataFrame({"subject": np.arange(len(X)), "truth": truth, "classes": class_count})
    for number in (1, 2, 3):
        is_train, inner_folds = outer_folds != number, np.zeros(len(X), int)
        # The inner folds that StackClassifier assigns with its default parameters.
        rng = np.random.default_rng(0)
        inner_folds[is_train] = assign_folds(truth[is_train], no_atlas[is_train], 5, rng)
        sets = np.where(is_train, "train", "test")
        fold_rows.append(subjects.assign(repeat=1, fold=number, set=sets, inner_fold=inner_folds))
    split = SplitTable({"task": "t", "repeat": 1}, pd.concat(fold_rows))
    views = make_views(X[:, :3], X[:, 3:])
    results = cross_validate({"Stack": StackMethod(list(views), False)}, views, split)

    stack = StackClassifier([range(3), range(3, X.shape[1])], class_weight="balanced")
    for number, rows in zip((1, 2, 3), results.tables["predictions"], strict=True):
        is_test = outer_folds == number
        expected = stack.fit(X[~is_test], truth[~is_test]).predict_proba(X[is_test])
        expected = expected[:, list(stack.target_.score_columns)]
        np.testing.assert_allclose(rows.filter(like="probability"), expected, atol=1e-6)
        np.testing.assert_array_equal(rows["predicted"], stack.predict(X[is_test]))


@pytest.mark.parametrize("feature_count", [8, 200])
def test_base_learner_matches_kernel_ridge_on_weighted_features(feature_count):
    X, truth, _ = simulate_cohort(0, 0, 0.5, feature_count, test_count=0)
    weights, center = _stacking_solver._fit_base_learners(X, truth[:, None], 0)
    scaled, r = (X - center) / X.std(axis=0), np.abs(np.corrcoef(truth, X.T)[0, 1:])
    relevance = (r / r.max()) ** 2
    relevance *= relevance > _stacking_solver.MIN_RELATIVE_WEIGHT
    kernel = scaled * relevance @ scaled.T / relevance.sum()
    expected = (
        KernelRidge(1, kernel="precomputed").fit(kernel, truth - truth.mean()).predict(kernel)
    )
    np.testing.assert_allclose(
        (X - center) @ weights[:, len(_stacking_solver.PENALTIES) + 1, 0], expected
    )


@pytest.mark.parametrize(
    ("marker_count", "shift", "best_auc"), [(3, 1.5, 0.967), (1500, 0.2, 0.99)]
)
def test_stack_finds_a_focal_and_a_diffuse_effect(marker_count, shift, best_auc):
    """For the focal effect, `best_auc` is the AUC of its true markers."""
    X, truth, fold = simulate_cohort(0, 2, shift, 1500, marker_count, test_count=600)
    assert sklearn_metrics.roc_auc_score(truth[fold.test], score_stack(fold, X)) > best_auc - 0.05


def test_noise_view_barely_reduces_auc():
    losses = []
    for seed in range(6):
        X, truth, fold = simulate_cohort(seed, 2, 1.2, feature_count=62, marker_count=2)
        alone, both = score_stack(fold, X[:, :2]), score_stack(fold, X[:, :2], X[:, 2:])
        losses.append(
            np.diff([sklearn_metrics.roc_auc_score(truth[fold.test], s) for s in (both, alone)])
        )
    assert np.mean(losses) < 0.02


@pytest.mark.parametrize("class_count", [0, 2, 3])
@pytest.mark.parametrize("is_custom", [False, True])
def test_fitted_state_is_independent_of_held_out_subjects(class_count, is_custom):
    """Covers imputation, confound regression, blending, tuning and calibration."""
    X, _, fold = simulate_cohort(1, class_count, 0.8, test_count=20)
    rng = np.random.default_rng(0)
    X[rng.random(X.shape) < 0.1] = np.nan
    fold = replace(fold, confounds=rng.normal(size=(len(X), 2)))
    estimator, alphas = (LogisticRegression(), [100, 1]) if class_count else (Ridge(), [99, 1])
    space = SearchSpace(estimator, {"alpha": alphas}) if is_custom else None
    before, oof_before = fit_method(fold, X, space=space)
    X[fold.test[1:]], fold.confounds[fold.test[1:]] = 50, -9
    after, oof_after = fit_method(fold, X, space=space)
    np.testing.assert_array_equal(oof_before, oof_after)
    pd.testing.assert_frame_equal(before.tables["tuning"], after.tables["tuning"], check_exact=True)
    before, after = (result.predictions["predictions"] for result in (before, after))
    np.testing.assert_array_equal(before.scores[0, 0], after.scores[0, 0])
    assert before.calibration == after.calibration
    assert not np.allclose(before.scores[0, 1], after.scores[0, 1])


def test_missing_confound_is_imputed_with_training_mean():
    rows = {"set": ["train"] * 3 + ["test"] * 2, "truth": 0, "inner_fold": 1, "fold": 1}
    fold = Fold.from_rows(pd.DataFrame(rows | {"confound:age": [60, 70, None, 99, None]}))
    assert fold.confounds.ravel().tolist() == [60, 70, 65, 99, 65]


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_stack_scores_random_labels_at_chance(class_count):
    X, truth, fold = simulate_cohort(2, class_count, 0, feature_count=300)
    actual = fold.target.estimate_metrics(predict_stack(fold, X, truth))
    assert (
        actual["auc"].value == pytest.approx(0.5, abs=0.04)
        if class_count
        else actual["r2"].value < 0.01
    )


@pytest.mark.parametrize(("class_count", "shift"), [(2, 0.6), (2, 1.0), (3, 0.7)])
def test_probabilities_are_calibrated(class_count, shift):
    actual = []
    for seed in range(12):
        X, truth, fold = simulate_cohort(seed, class_count, shift)
        actual.append(summarize_calibration(predict_stack(fold, X, truth), ["task"]).iloc[-1])
    assert 0.8 < pd.DataFrame(actual)["slope"].median() < 1.25
    assert abs(pd.DataFrame(actual)["intercept"].median()) < 0.2


def test_metrics_match_sklearn():
    X, truth, fold = simulate_cohort(0, 3, 0.5, test_count=200)
    rows = predict_stack(fold, X, truth)
    actual = summarize_predictions(rows, ["task"]).iloc[0]
    calibration = summarize_calibration(rows, ["task"]).iloc[2]
    aucs = [sklearn_metrics.roc_auc_score(rows["truth"] == n, rows[f"score_{n}"]) for n in range(3)]
    assert actual["auc"] == pytest.approx(np.mean(aucs))
    pair = rows["truth"], rows["predicted"]
    assert actual["balanced_accuracy"] == pytest.approx(
        sklearn_metrics.balanced_accuracy_score(*pair)
    )
    assert calibration["ppv"] == pytest.approx(
        sklearn_metrics.precision_score(*pair, average=None)[2]
    )
    is_positive, probabilities = rows["truth"] == 2, rows["probability_2"]
    assert calibration["brier"] == pytest.approx(
        sklearn_metrics.brier_score_loss(is_positive, probabilities)
    )
    refit = LogisticRegression(alpha=1e-9, tol=1e-8).fit(
        np.log(probabilities / (1 - probabilities)).to_frame(), is_positive
    )
    assert calibration["slope"] == pytest.approx(refit.coef_.item(), rel=1e-3)

    X, truth, fold = simulate_cohort(0, 0, 0.5, test_count=200)
    rows = predict_stack(fold, X, truth)
    actual, pair = summarize_predictions(rows, ["task"]).iloc[0], (rows["truth"], rows["predicted"])
    names = {"mae": "mean_absolute_error", "rmse": "root_mean_squared_error", "r2": "r2_score"}
    for metric, sklearn_name in names.items():
        assert actual[metric] == pytest.approx(getattr(sklearn_metrics, sklearn_name)(*pair))


@pytest.mark.parametrize("class_count", [0, 3])
def test_intervals_cover_true_performance_of_fixed_model(class_count):
    X, truth, fold = simulate_cohort(0, class_count, 0.6, test_count=24_000)
    rows = predict_stack(fold, X, truth)
    subsets = summarize_predictions(rows.assign(subset=rows.index // 80), ["subset"])
    for metric, expected in fold.target.estimate_metrics(rows).items():
        assert (
            np.mean(
                (subsets[f"{metric}_low"] < expected.value)
                & (expected.value < subsets[f"{metric}_high"])
            )
            > 0.91
        )


def test_regression_baseline_matches_ridge():
    X, _, fold = simulate_cohort(0, 0, 0.5, test_count=20)
    result = fit_baseline(fold, X)
    scaled = (X - X[fold.train].mean(axis=0)) / X[fold.train].std(axis=0)
    ridge = Ridge(result.params[0]["penalty"] * X.shape[1]).fit(scaled[fold.train], fold.labels)
    np.testing.assert_allclose(result.scores[0], ridge.predict(scaled[fold.test]), atol=1e-8)


def test_intermediate_class_is_predicted():
    X, truth, fold = simulate_cohort(0, 3, 1.2)
    baseline = fit_baseline(fold, X).scores[0]
    for scores in (score_stack(fold, X), baseline):
        assert (
            sklearn_metrics.recall_score(
                truth[fold.test], scores.argmax(axis=1), average=None
            ).min()
            > 0.5
        )


@pytest.mark.parametrize("class_count", [2, 3])
def test_predicted_class_follows_the_probability_at_the_training_prevalence(class_count):
    X, truth, fold = simulate_cohort(0, class_count, 0.8)
    rows = predict_stack(fold, np.exp(X), truth)  # skewed, as the MMSE is
    priors = np.bincount(fold.labels) / len(fold.labels)
    if class_count == 2:
        assert rows["threshold"].unique().tolist() == [priors[1]]
        expected = rows["probability"] > rows["threshold"]
    else:
        expected = (rows.filter(like="probability_").to_numpy() / priors).argmax(axis=1)
    np.testing.assert_array_equal(rows["predicted"], expected)


def test_estimator_is_tuned_and_scored_by_its_own_predict():
    X, _, fold = simulate_cohort(0, 2, 0.8, test_count=300)
    estimator = FixedThresholdClassifier(LogisticRegression(), response_method="predict_proba")
    result, _ = fit_method(fold, X, space=SearchSpace(estimator, {"threshold": [0.9999, 0.8]}))
    assert result.tables["tuning"]["setting"].item() == '{"threshold": 0.8}'
    predictions = result.predictions["predictions"]
    np.testing.assert_array_equal(predictions.labels, predictions.scores[0] >= np.log(0.8 / 0.2))


@pytest.mark.parametrize("class_count", [0, 2, 3])
def test_signed_effect_is_adjusted_for_head_size(class_count):
    _, truth, fold = simulate_cohort(0, class_count, 0, test_count=0)
    rng = np.random.default_rng(1)
    head_size = 1400 + 100 * truth + rng.normal(0, 100, len(truth))
    volumes = head_size[:, None] / 400 - np.outer(truth, [0.1, 0]) + rng.normal(0, 0.02, (90, 2))
    assert estimate_effects(volumes, np.empty((90, 0)), [fold]).min() > 0
    contrast = class_count - 1 if class_count else truth.std()
    expected = [-0.1 * contrast / volumes[:, 0].std(), 0]
    np.testing.assert_allclose(
        estimate_effects(volumes, head_size[:, None], [fold]), expected, atol=0.05
    )
