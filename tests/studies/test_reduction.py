from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import KernelPCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from morphovote.estimators.registry import IMAGE_ONLY_METHODS, REDUCERS
from morphovote.estimators.svm import make_svm
from morphovote.features.views import CoordinateView, GramView, TableView, WaveletView
from morphovote.features.wavelets import extract_haar_features
from morphovote.jobs.interpretation.activation_patterns import compute_pattern_weights
from morphovote.model_selection.cross_validation import FoldData
from morphovote.studies.reduction.autoencoder_method import AutoencoderMethod
from morphovote.studies.reduction.methods import ReducerMethod, ReducerSearchSpace
from tests.factories.cohorts import MASK, REDUCER_SETTINGS, get_scores, make_fold, make_noise_maps


def select_scores(result, estimator="fixed"):
    """Return the test scores at each dimension, or at the one that `estimator` selects."""
    estimators = np.array(result.predictions["predictions"].variants["estimator"])
    return get_scores(result)[estimators == estimator]


def sweep_views(views, fold, methods, dimension=3):
    data, estimates = FoldData(fold, views), {fold.number: {"MLE": dimension}}
    return {
        name: ReducerMethod(name, REDUCER_SETTINGS, estimates).fit_fold(data) for name in methods
    }


def sweep_maps(maps, fold, methods=REDUCERS, dimension=3):
    wavelets = np.array([extract_haar_features(row.reshape(MASK.shape)) for row in maps], float)
    views = {
        "map_coordinates": CoordinateView(GramView(maps.astype(float) @ maps.T)),
        "wavelet_coordinates": CoordinateView(GramView(wavelets @ wavelets.T)),
        "wavelets": WaveletView(wavelets),
    }
    return sweep_views(views, fold, methods, dimension)


def sweep_all_methods(maps, fold):
    slices, estimates = maps.reshape(-1, *MASK.shape), {fold.number: {"MLE": 3}}
    autoencoder = AutoencoderMethod(
        lambda _: slices.__getitem__, REDUCER_SETTINGS, estimates, False, 0
    )
    result = autoencoder.fit_fold(FoldData(fold, {}))
    return sweep_maps(maps, fold) | {"Autoencoder": result}, result.tables["training"]


def test_fitted_state_is_independent_of_held_out_subjects():
    # Six held-out subjects are unchanged: equal scores for them imply equal fitted models.
    labels, is_test, is_changed = np.arange(40) % 2, np.arange(40) >= 24, np.arange(40) >= 30
    maps = make_noise_maps(0, 40)
    before, curves_before = sweep_all_methods(maps, make_fold(labels, is_test))
    perturbed = np.where(is_changed[:, None], 50 * make_noise_maps(1, 40), maps)
    after, curves_after = sweep_all_methods(
        perturbed, make_fold(np.where(is_test, 1 - labels, labels), is_test)
    )
    assert len(after) == 10
    pd.testing.assert_frame_equal(curves_before, curves_after, check_exact=True)
    for method in before:
        tuning_before, tuning_after = (r[method].tables["tuning"] for r in (before, after))
        pd.testing.assert_frame_equal(tuning_before, tuning_after, check_exact=True)
        scores_before, scores_after = (get_scores(r[method]) for r in (before, after))
        np.testing.assert_array_equal(scores_before[:, :6], scores_after[:, :6])
        assert not np.allclose(scores_before[:, 6:], scores_after[:, 6:])


def test_nested_cv_scores_random_labels_at_chance():
    labels, is_test = np.arange(220) % 2, np.arange(220) >= 20
    aucs = [
        {m: roc_auc_score(labels[is_test], select_scores(r, "CV")[0]) for m, r in results.items()}
        for results in (
            sweep_maps(make_noise_maps(seed, 220), make_fold(labels, is_test)) for seed in range(4)
        )
    ]
    assert pd.DataFrame(aucs).mean().between(0.43, 0.57).all()


@pytest.mark.parametrize("dimension", [1, 4, 15])
def test_sweep_matches_sklearn_fit_of_each_dimension_and_degree(dimension):
    labels, is_test = (np.arange(60) % 3 == 0).astype(int), np.arange(60) >= 30
    maps = make_noise_maps(3, 60) + np.float32(0.01) * labels[:, None].astype(np.float32)
    X, fold = maps.astype(float), make_fold(labels, is_test)

    def compute_decisions(degree, train, validation):
        reducer = KernelPCA(dimension, kernel="poly", degree=degree, gamma=1, eigen_solver="dense")
        embedded = reducer.fit_transform(X[train])
        svm = make_svm(True).fit(embedded / embedded.std(), labels[train])
        return svm.decision_function(reducer.transform(X[validation]) / embedded.std())

    def compute_inner_score(degree):
        predicted = np.empty(30, bool)
        for mask in fold.validation_masks:
            predicted[mask] = compute_decisions(degree, fold.train[~mask], fold.train[mask]) > 0
        return round(balanced_accuracy_score(labels[:30], predicted), 9)

    result = sweep_maps(maps, fold, ["PKPCA"], dimension)["PKPCA"]
    tuning, best = (
        result.tables["tuning"].set_index("dimension"),
        max(REDUCER_SETTINGS.degrees, key=compute_inner_score),
    )
    assert list(tuning.index) == list(range(1, 30))
    assert tuning.at[dimension, "setting"] == best
    assert tuning.at[dimension, "inner_balanced_accuracy"] == pytest.approx(
        compute_inner_score(best)
    )
    scores = select_scores(result)[dimension - 1]
    np.testing.assert_allclose(scores, compute_decisions(best, fold.train, fold.test), atol=0.01)
    np.testing.assert_array_equal(select_scores(result, "MLE"), [scores])


def test_neighbor_counts_are_clipped_to_inner_training_size():
    fold = make_fold(np.arange(16) % 2, np.zeros(16, bool))
    settings = REDUCER_SETTINGS.model_copy(update={"neighbours": [6, 11, 12, 30]})
    assert ReducerSearchSpace.from_name("LLE", settings, fold).grid == {"n_neighbors": [6, 11]}


def test_adjusting_gram_matrix_equals_adjusting_voxels():
    labels, rng = np.arange(40) % 2, np.random.default_rng(0)
    confounds = np.column_stack([rng.normal(70, 8, 40), np.eye(3)[rng.integers(3, size=40)]])
    maps = make_noise_maps(0, 40).astype(float) + 0.02 * confounds[:, :1]
    fold = make_fold(labels, np.arange(40) >= 24)
    fitted = LinearRegression().fit(confounds[:24], maps[:24]).predict(confounds)
    expected = sweep_maps(
        maps - fitted + maps[:24].mean(axis=0), fold, ["PLS", "GKPCA", "DWT+PCA", "DWT+MI"]
    )
    for method, sweep in sweep_maps(
        maps, replace(fold, confounds=confounds), list(expected)
    ).items():
        scores = (select_scores(result)[:5] for result in (sweep, expected[method]))
        np.testing.assert_allclose(*scores, atol=0.01)


def test_activation_pattern_recovers_location_and_sign_of_effect():
    labels, maps = np.arange(60) % 2, make_noise_maps(0, 60).astype(float)
    maps[:, 100:300] -= 0.4 * labels[:, None]
    fold = make_fold(labels, np.arange(60) >= 50)
    X = CoordinateView(GramView(maps @ maps.T)).extract_features(fold).train
    space = ReducerSearchSpace.from_name("PLS", REDUCER_SETTINGS, fold)
    choice = pd.Series({"parameters": "{}", "dimension": 2})
    pattern = compute_pattern_weights(space, choice, X, fold) @ maps[:50]
    assert pattern[100:300].mean() == pytest.approx(-0.2, abs=0.02)  # the classes lie 2 SD apart
    assert np.abs(pattern[300:]).max() < 0.1


@pytest.mark.parametrize("measures", [np.eye(24)[:, :1], np.arange(24)[:, None] % 5 // 4 * 1.0])
def test_a_table_of_one_rare_rating_gives_finite_scores(measures):
    fold = make_fold(np.arange(24) % 2, np.arange(24) >= 12)
    methods = [method for method in REDUCERS if method not in IMAGE_ONLY_METHODS]
    results = sweep_views({"map_coordinates": CoordinateView(TableView(measures))}, fold, methods)
    assert [np.isfinite(get_scores(sweep)).all() for sweep in results.values()] == [True] * 7
