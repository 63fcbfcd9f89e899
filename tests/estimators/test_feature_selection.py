import numpy as np
import pytest
from scipy.stats import pearsonr, zscore
from sklearn.linear_model import Lasso
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from morphovote.estimators import feature_selection
from morphovote.estimators.feature_selection import SubclassFinder, encode_one_versus_all
from morphovote.estimators.majority_vote import combine_votes
from morphovote.estimators.registry import SELECTORS
from morphovote.estimators.svm import fit_linear_svm, make_svm


def simulate_data(seed, subject_count=60, feature_count=50):
    rng = np.random.default_rng(seed)
    y = (np.arange(subject_count) % 3 == 0).astype(int)
    X = rng.normal(size=(subject_count, feature_count))
    X[:, :3] += 1.5 * y[:, None] * (1, -1, 1)
    return zscore(X), y


def select_features(selector, X, y):
    return set(selector.fit(X, y).get_support(indices=True))


@pytest.mark.parametrize("weighted", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_fit_linear_svm_matches_svc(seed, weighted):
    X, y = simulate_data(seed, feature_count=6)
    weights, intercept = fit_linear_svm(X, y, weighted)
    np.testing.assert_allclose(
        X @ weights + intercept, make_svm(weighted).fit(X, y).decision_function(X), atol=1e-6
    )


def test_pc_ranks_by_absolute_correlation():
    X, y = simulate_data(0)
    correlations = [abs(pearsonr(column, y)[0]) for column in X.T]
    assert select_features(feature_selection.PearsonSelector(7), X, y) == set(
        np.argsort(correlations)[-7:]
    )


def test_compare_is_a_prefilter_then_svm_rfe():
    X, y = simulate_data(1)
    remaining = sorted(select_features(feature_selection.PearsonSelector(20), X, y))
    for count in (16, 13, 11, 9, 8, 7, 6, 5):
        weights = make_svm(True).fit(X[:, remaining], y).coef_[0]
        remaining = [remaining[i] for i in np.argsort(-np.abs(weights))[:count]]
    assert select_features(feature_selection.CompareSelector(5, prefilter=20), X, y) == set(
        remaining
    )


@pytest.mark.parametrize("penalty", [0.5, 0.1, 0.01])
def test_isml_with_one_subclass_per_class_equals_lasso(penalty):
    X, y = simulate_data(2, subject_count=40, feature_count=100)
    alpha = penalty * np.abs(X.T @ y).max() / len(y)
    oracle = set(np.flatnonzero(Lasso(alpha, tol=1e-12, max_iter=100_000).fit(X, y).coef_))
    assert select_features(feature_selection.LassoSelector(penalty), X, y) == oracle
    assert select_features(feature_selection.SubclassSelector((1, 1), penalty), X, y) == oracle


def test_one_versus_all_encoding_matches_the_papers_example():
    codes = encode_one_versus_all(np.array([0, 0, 1, 1, 1]), np.arange(5))
    assert codes[0].tolist() == [1, 0, 1, 0, 0, 0, 0]
    assert codes[4].tolist() == [0, 1, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_isml_recovers_subtypes_and_their_features(seed):
    # The sub-types deviate in opposite directions, so their features do not predict the class.
    subtype = np.repeat([0, 1, 2], [40, 20, 20])
    y = (subtype > 0).astype(int)
    X = np.random.default_rng(seed).normal(size=(80, 40))
    X[:, :6] += 4 * np.array([0, 1, -1])[subtype, None]
    X[:, 6:8] += 2 * y[:, None]
    X = zscore(X)
    assert adjusted_rand_score(SubclassFinder(X, y).assign_subclasses((1, 2)), subtype) > 0.9
    selected = select_features(feature_selection.SubclassSelector((1, 2), 0.25), X, y)
    assert len(selected & set(range(6))) >= 3
    assert not select_features(feature_selection.LassoSelector(0.25), X, y) & set(range(6))


@pytest.mark.parametrize("name", SELECTORS.values())
def test_selector_works_in_a_grid_search(name):
    X, y = simulate_data(3)
    selector = getattr(feature_selection, name)()
    grid = (
        {"select__penalty": [0.5, 0.3]}
        if "penalty" in selector.tuned
        else {"select__n_features": [3, 6]}
    )
    search = GridSearchCV(
        Pipeline([("select", selector), ("svm", SVC(kernel="linear"))]), grid, cv=3
    )
    assert search.fit(X, np.array(["control", "case"])[y]).best_score_ > 0.75


def test_combine_votes_takes_the_majority_and_breaks_ties_by_the_mean():
    score, predicted = combine_votes(np.array([[1, 1, 1], [1, 1, 3], [1, -2, -1], [-9, -2, -1]]))
    assert score.tolist() == [-1.5, -0.5, 0.5]
    assert predicted.tolist() == [1, 0, 1]
