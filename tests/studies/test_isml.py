import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from morphovote.estimators.feature_selection import SelectorGrid, SubclassSelector
from morphovote.estimators.svm import make_svm
from morphovote.estimators.voting import ViewVote
from morphovote.features.adaptive_regions import AdaptiveRegions, VoxelGraph
from morphovote.features.folds import Features
from morphovote.features.views import RegionView, TableView
from morphovote.model_selection.cross_validation import FoldData
from morphovote.model_selection.search import InnerSearch, SearchSpace, tune_and_fit
from morphovote.studies.isml.methods import (
    EnsembleMethod,
    SelectorSearchSpace,
    get_linear_weights,
    make_isml_methods,
)
from tests.factories.cohorts import MASK, SELECTOR_SETTINGS, make_fold, make_noise_maps

GRID = SelectorGrid([2, 5, 20], [1, 0.5, 0.25, 0.06], (3, 3))


def make_region_view(maps):
    return RegionView(maps, AdaptiveRegions(VoxelGraph(MASK), 0.7, 30))


def make_space(method):
    return SelectorSearchSpace.from_name(method, SELECTOR_SETTINGS)


def fit_all_methods(maps, labels, is_test, confounds):
    fold = replace(make_fold(labels, is_test), confounds=confounds)
    views = {"maps": make_region_view(maps[0]), "table": TableView(maps[1][:, ::50])}
    data = FoldData(fold, views, np.arange(len(labels)))
    methods = make_isml_methods(list(views), SELECTOR_SETTINGS)
    return data, {name: method.fit_fold(data) for name, method in methods.items()}


def list_fitted_state(data, results):
    state = [data.get_features("maps").transform.regions.regions_]
    for features in map(data.get_features, data.views):
        state += [features.transform.scaler.adjuster.slopes, features.train, *features.inner]
    for result in results.values():
        tuning = result.tables["tuning"]
        state += [tuning["inner_balanced_accuracy"], tuning["setting"]]
        for pipeline in result.model.estimators_:
            state += [pipeline[0].get_support(), *get_linear_weights(pipeline)]
    return state


def are_all_equal(first, second):
    return all(np.array_equal(a, b) for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("confound_count", [0, 2])
def test_fitted_state_is_independent_of_held_out_subjects(confound_count):
    confounds = np.random.default_rng(0).normal(size=(32, confound_count))
    labels, is_test = np.arange(32) % 2, np.arange(32) >= 26
    maps = [make_noise_maps(seed, 32) for seed in (0, 1)]
    before = fit_all_methods(maps, labels, is_test, confounds)

    changed = [np.where(is_test[:, None], 50 * make_noise_maps(9, 32), values) for values in maps]
    after = fit_all_methods(
        changed, np.where(is_test, 1 - labels, labels), is_test, confounds + 9 * is_test[:, None]
    )
    assert len(after[1]) == 8
    assert are_all_equal(list_fitted_state(*before), list_fitted_state(*after))
    votes = [results["ISML"].predictions["votes"].scores[0] for _, results in (before, after)]
    assert not np.allclose(*votes)

    maps[0][0] *= -1  # positive control: the comparison detects a changed training subject
    assert not are_all_equal(
        list_fitted_state(*before),
        list_fitted_state(*fit_all_methods(maps, labels, is_test, confounds)),
    )


@pytest.mark.parametrize("name", ["PC", "ISML"])
@pytest.mark.parametrize("view_count", [2, 3])  # two views can tie
def test_ensemble_method_predicts_as_the_exported_view_vote(name, view_count):
    labels = np.arange(100) % 2
    X = np.random.default_rng(0).normal(size=(100, 12 * view_count)) + 0.4 * labels[:, None]
    columns = np.arange(X.shape[1]).reshape(view_count, -1).tolist()
    views = {f"table{index}": TableView(X[:, view]) for index, view in enumerate(columns)}
    data = FoldData(make_fold(labels, np.arange(100) >= 50), views, np.arange(100))
    result = EnsembleMethod(make_space(name), list(views)).fit_fold(data)

    features, tuned_params = data.get_features(*views), result.tables["tuning"]["setting"]
    pipelines = [make_space(name).make_estimator(json.loads(params)) for params in tuned_params]
    vote = ViewVote(pipelines, columns).fit(features.train, labels[:50])
    decisions = vote.score_views(features.test)
    assert np.ptp(np.sign(decisions), axis=0).any()  # the views disagree on some subjects
    np.testing.assert_array_equal(result.predictions["votes"].scores, decisions)
    predicted = result.predictions["predictions"].labels
    np.testing.assert_array_equal(predicted, vote.predict(features.test))
    np.testing.assert_array_equal(predicted, result.model.predict(features.test))


def test_inner_and_outer_folds_score_noise_at_chance():
    labels, is_test = np.arange(200) % 2, np.arange(200) >= 40
    fold, inner, outer = make_fold(labels, is_test), [], []
    for seed in range(6):
        view = make_region_view(make_noise_maps(seed, 200)).extract_features(fold)
        inner.append(InnerSearch(make_space("PC"), view, fold).score_params({"n_features": 20}))
        outer.append(
            roc_auc_score(labels[is_test], tune_and_fit(make_space("PC"), view, fold).scores[0])
        )
    leaky = InnerSearch(make_space("PC"), replace(view, inner=()), fold).score_params(
        {"n_features": 20}
    )
    assert np.mean(inner) < 0.62 < 0.75 < leaky
    assert 0.44 < np.mean(outer) < 0.56


def extract_table_features(X, fold):
    return TableView(X).extract_features(fold)


@pytest.mark.parametrize("has_images", [True, False])
def test_exported_linear_model_reproduces_pipeline_scores_from_raw_values(has_images):
    labels, rng = np.arange(40) % 2, np.random.default_rng(0)
    confounds = rng.normal(60, 8, size=(40, 2))
    values = (
        1 + make_noise_maps(0, 40) + np.float32(0.01 * confounds[:, :1] + 0.05 * labels[:, None])
    )
    values[:, 0] = 3
    source = make_region_view(values) if has_images else TableView(values[:, :60])
    fold = replace(make_fold(labels, np.arange(40) >= 30), confounds=confounds)
    features = source.extract_features(fold)
    result = tune_and_fit(make_space("ISML"), features, fold)
    model = features.transform.export_model(*get_linear_weights(result.models[0]))
    scores = source.values @ model["weights"] + confounds @ model["confound_weights"]
    scores += model["intercept"]
    np.testing.assert_allclose(scores[30:], result.scores[0], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "params"),
    [("PC", {"n_features": 5}), ("ISML", {"n_subclasses": (2, 3), "penalty": 0.25})],
)
def test_inner_score_matches_sklearn_pipeline(name, params):
    labels = (np.arange(60) % 3 == 0).astype(int)
    X = np.random.default_rng(0).normal(size=(60, 40)) + 0.3 * labels[:, None]
    fold = make_fold(labels, np.zeros(60, bool))
    model = make_pipeline(make_space(name).estimator.set_params(**params), make_svm(True))
    expected = cross_val_predict(model, X, labels, cv=PredefinedSplit(fold.inner_folds))
    actual = InnerSearch(make_space(name), Features(X, X[:0]), fold).score_params(params)
    assert actual == pytest.approx(balanced_accuracy_score(labels, expected))


def test_ties_select_the_simplest_nonempty_model():
    labels = np.arange(40) % 2
    X = np.random.default_rng(0).normal(size=(40, 30)) + 20 * labels[:, None]
    fold = make_fold(labels, np.arange(40) >= 36)
    view = extract_table_features(X, fold)
    settings = [
        tune_and_fit(make_space(method), view, fold).params[0] for method in ("PC", "LASSO", "ISML")
    ]
    assert settings == [
        {"n_features": 2},
        {"penalty": 0.5},
        {"n_subclasses": (1, 1), "penalty": 0.5},
    ]


def test_the_search_finds_subclasses_where_they_help():
    # Each of three sub-types has its own markers, among many features that have none.
    subtype = np.tile([0, 0, 0, 1, 2, 3], 16)
    labels, actual = (subtype > 0).astype(int), []
    fold = make_fold(labels, np.zeros(len(labels), bool))
    for seed in range(5):
        X = np.random.default_rng(seed).normal(size=(len(labels), 100))
        X[:, :24] += 2 * np.repeat(np.eye(4)[subtype, 1:], 8, axis=1)
        params, _ = make_space("ISML").tune_params(extract_table_features(X, fold), fold)
        actual.append(params["n_subclasses"][1])
    # Two sub-classes often classify as well as three, and a tie goes to the fewer.
    assert np.median(actual) > 1


def test_the_coordinate_search_reaches_a_known_optimum():
    def compute_distance(params):
        return np.abs(np.subtract(params["n_subclasses"], (3, 2))).sum() + abs(
            params["penalty"] - 0.25
        )

    actual = SubclassSelector().search(GRID, lambda settings: min(settings, key=compute_distance))
    assert actual == {"n_subclasses": (3, 2), "penalty": 0.25}


def test_a_grid_is_clipped_to_the_cohort():
    labels = np.repeat([0, 1], [20, 6])
    grid = make_space("ISML").clip_grid(4, make_fold(labels, np.zeros(26, bool)))
    assert (grid.counts, grid.max_subclasses) == ([2, 4], (3, 2))


@pytest.mark.parametrize("seed", range(4))
def test_search_matches_grid_search_cv_for_any_classifier(seed):
    labels, grid = np.arange(100) % 2, {"C": [0.1, 1, 10], "gamma": [0.001, 0.03, 1]}
    X = np.random.default_rng(seed).normal(size=(100, 8)) * (1 + 0.5 * labels[:, None])
    fold = make_fold(labels, np.arange(100) >= 80)
    actual = tune_and_fit(SearchSpace(SVC(), grid), Features(X[:80], X[80:]), fold)
    expected = GridSearchCV(SVC(), grid, cv=PredefinedSplit(fold.inner_folds)).fit(
        X[:80], labels[:80]
    )
    assert actual.params == [expected.best_params_]
    assert actual.inner_scores[0] == pytest.approx(expected.best_score_)
    np.testing.assert_array_equal(actual.scores[0], expected.decision_function(X[80:]))
