import numpy as np
import pytest
from sklearn.linear_model import MultiTaskLasso

from morphovote.estimators._l21_solver import L21Path


def simulate_data(seed, subject_count, features, task_count, copies=1):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(subject_count, 5)) @ rng.normal(size=(5, features)) / 3
    X = np.tile(X + rng.normal(size=X.shape), copies)
    X[:, features:] += 0.05 * rng.normal(size=X[:, features:].shape)
    Y = np.eye(task_count + 1)[np.arange(subject_count) % (task_count + 1), :task_count]
    return (X - X.mean(axis=0)) / X.std(axis=0), Y - Y.mean(axis=0)


def assert_optimal(X, Y, solution, penalty):
    """Check that 2 x_j'(Y - XW) is lambda w_j / |w_j| if selected, else at most lambda."""
    gradient = 2 * X.T @ (Y - X[:, solution.features] @ solution.weights) / penalty
    directions = solution.weights / np.linalg.norm(solution.weights, axis=1, keepdims=True)
    np.testing.assert_allclose(gradient[solution.features], directions, atol=2e-3)
    assert np.linalg.norm(gradient, axis=1).max() < 1 + 1e-4
    assert solution.gap <= 1e-8


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "shape",
    [(40, 300, 1), (40, 300, 6), (60, 20, 3), (8, 200, 3), (30, 100, 1, 10), (30, 100, 4, 10)],
)
def test_path_meets_the_optimality_conditions(seed, shape):
    X, Y = simulate_data(seed, *shape)
    path = L21Path(X, Y)
    for fraction in 2.0 ** -np.arange(1, 11):
        assert_optimal(X, Y, path.solve(fraction), fraction * path.lambda_max)


@pytest.mark.parametrize(("seed", "shape"), [(110, (30, 100, 1, 10)), (161, (40, 300, 1))])
def test_cyclic_pivoting_does_not_stall_the_path(seed, shape):
    path = L21Path(*simulate_data(seed, *shape))
    assert max(path.solve(fraction).gap for fraction in 2.0 ** -np.arange(1, 11)) <= 1e-8


@pytest.mark.parametrize("fraction", [0.7, 0.2, 0.03])
def test_weights_match_scikit_learn(fraction):
    X, Y = simulate_data(0, 40, 120, 4)
    path = L21Path(X, Y)
    solution = path.solve(fraction)
    alpha = fraction * path.lambda_max / (2 * len(X))
    oracle = MultiTaskLasso(alpha, fit_intercept=False, tol=1e-12, max_iter=100_000).fit(X, Y)
    assert sorted(solution.features) == list(np.flatnonzero(oracle.coef_.any(axis=0)))
    np.testing.assert_allclose(solution.weights, oracle.coef_.T[solution.features], atol=1e-5)


def test_lambda_max_is_the_smallest_that_selects_nothing():
    X, Y = simulate_data(1, 30, 80, 3)
    path = L21Path(X, Y)
    assert len(path.solve(1).features) == 0
    assert len(path.solve(0.99).features) >= 1
    oracle = MultiTaskLasso(1.001 * path.lambda_max / 60, fit_intercept=False).fit(X, Y)
    assert not oracle.coef_.any()


def test_path_handles_duplicate_and_constant_columns_and_increasing_penalties():
    X, Y = simulate_data(2, 25, 60, 2)
    X = np.hstack([X, X, np.zeros((25, 3))])
    path = L21Path(X, Y)
    for fraction in (0.001, 0.5, 0.1):
        assert_optimal(X, Y, path.solve(fraction), fraction * path.lambda_max)
