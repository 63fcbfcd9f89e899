import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.model_selection import PredefinedSplit

from morphovote.cohort.covariate_frames import encode_covariates
from morphovote.estimators.svm import make_svm
from morphovote.features.confounds import LinearAdjuster
from morphovote.features.scaling import standardize_columns
from morphovote.features.views import GramView, MeanKernelView, TableView
from morphovote.model_selection.cross_validation import FoldData
from morphovote.model_selection.search import tune_and_fit
from morphovote.studies.baselines import COSTS, BaselineMethod, SvmSearchSpace
from morphovote.studies.isml.consensus_clustering import compute_consensus
from morphovote.studies.isml.ensemble_size import summarize_ensemble_sizes
from morphovote.utils.random import assign_folds
from tests.factories.cohorts import get_scores, make_fold


def score_baseline(source, fold, space=None):
    view = MeanKernelView([source])
    if space:
        return tune_and_fit(space, view.extract_features(fold), fold).scores[0]
    return get_scores(BaselineMethod("view").fit_fold(FoldData(fold, {"view": view})))[0]


@pytest.mark.parametrize("seed", range(3))
def test_svm_baseline_matches_reference_search_and_ignores_other_test_subjects(seed):
    labels = (np.arange(80) % 3 == 0).astype(int)
    X = 5 + np.random.default_rng(seed).normal(size=(80, 30)) + 0.3 * labels[:, None]
    fold = make_fold(labels, np.arange(80) >= 60)
    scaled = (X - X[:60].mean(axis=0)) / np.sqrt(X[:60].var(axis=0).sum())

    def compute_scores(cost, train):
        # The same problem as C = cost, on which libsvm also stops at the same step.
        points = np.sqrt(cost) * scaled
        actual = make_svm(True).fit(points[train], labels[train]).decision_function(points)
        return actual - np.mean([actual[train][labels[train] == n].mean() for n in (0, 1)])

    def compute_inner_score(cost):
        predicted = np.empty(60)
        for train, validation in PredefinedSplit(fold.inner_folds).split():
            predicted[validation] = compute_scores(cost, train)[validation] > 0
        return round(balanced_accuracy_score(labels[:60], predicted), 9)

    expected, actual = (
        compute_scores(max(COSTS, key=compute_inner_score), np.arange(60)),
        score_baseline(GramView(X @ X.T), fold),
    )
    np.testing.assert_allclose(actual, expected[60:] / expected[:60].std(), atol=0.01)
    X[70:] *= 40
    np.testing.assert_allclose(score_baseline(GramView(X @ X.T), fold)[:10], actual[:10], atol=1e-9)


def predict_out_of_fold(values, labels, fold_count=10, space=None, seed=0):
    is_atlas, scores = np.zeros(len(labels), bool), np.empty(len(labels))
    assigned = assign_folds(labels, is_atlas, fold_count, np.random.default_rng(seed))
    for fold in (make_fold(labels, assigned == n) for n in range(1, fold_count + 1)):
        scores[fold.test] = score_baseline(TableView(values), fold, space)
    return scores


@pytest.mark.parametrize("seed", range(3))
def test_baseline_scores_matched_groups_at_chance(seed):
    rng, labels = np.random.default_rng(seed), np.arange(60) % 2
    pairs = np.column_stack([rng.normal(70, 5, 30), rng.integers(2, size=30)])
    scores = predict_out_of_fold(np.repeat(pairs, 2, axis=0), labels)
    assert roc_auc_score(labels, scores) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_baseline_with_signal_predicts_both_classes_at_low_cost(seed):
    labels = (np.arange(99) % 3 == 0).astype(int)
    values = np.random.default_rng(seed).normal(size=(99, 10)) + 0.6 * labels[:, None]
    predicted = predict_out_of_fold(values, labels, 2, SvmSearchSpace(None, {"C": [0.01]})) > 0
    assert min(predicted[labels == 1].mean(), 1 - predicted[labels == 0].mean()) > 0.55


def test_baseline_does_not_learn_from_missingness():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    sex = [None if label and rng.random() < 0.6 else rng.choice(["F", "M"]) for label in labels]
    scores = predict_out_of_fold(
        encode_covariates(pd.DataFrame({"sex": sex})).to_numpy(), labels, fold_count=4
    )
    assert balanced_accuracy_score(labels, scores > 0) == pytest.approx(0.5, abs=0.06)
    assert roc_auc_score(labels, scores) == pytest.approx(0.5, abs=0.06)


def test_constant_or_fully_confounded_feature_is_scaled_to_zero():
    age = np.random.default_rng(0).normal(70, 5, (20, 1))
    X = np.hstack([np.full_like(age, 0.1), 3 * age, age**2])
    scaled = standardize_columns(X, np.arange(15), LinearAdjuster(age))
    assert not scaled[:, :2].any()
    assert scaled[:15, 2].std() == pytest.approx(1)


def test_majority_vote_corrects_disjoint_atlas_errors():
    rows = [
        {
            "atlas": atlas,
            "subject": n,
            "truth": n % 2,
            "score": (2 * (n % 2) - 1) * (-1 if n // 2 == atlas else 2),
        }
        for atlas in range(3)
        for n in range(6)
    ]
    votes = pd.DataFrame(rows).assign(task="t", method="m", repeat=1, fold=1)
    metrics = summarize_ensemble_sizes(votes, np.random.default_rng(0))
    assert metrics["accuracy"].tolist() == pytest.approx([2 / 3, 1, 1])


def test_consensus_recovers_stable_subclasses_and_scores_random_ones_unstable():
    rng, true_subclasses = np.random.default_rng(0), np.repeat([0, 1, 2], [6, 15, 9])

    def make_assignments(sample_labels):
        return pd.concat(
            pd.DataFrame(
                {
                    "subject": range(30),
                    "repeat": 1,
                    "atlas": atlas,
                    "fold": fold,
                    "subclass": sample_labels(),
                }
            )[np.arange(30) % 5 != fold]
            for atlas in "ab"
            for fold in range(5)
        )

    clusters, stability = compute_consensus(
        make_assignments(lambda: rng.permutation(3)[true_subclasses])
    )
    assert clusters["subclass"].tolist() == np.array([3, 1, 2])[true_subclasses].tolist()
    assert (clusters["agreement"] == 1).all()
    assert list(stability.values()) == [1, 1, 1]
    assert (
        abs(
            compute_consensus(make_assignments(lambda: rng.integers(3, size=30)))[1][
                "ari_between_folds"
            ]
        )
        < 0.1
    )
    assert (
        compute_consensus(make_assignments(lambda: 0 * true_subclasses))[0]["subclass"].nunique()
        == 1
    )
