import numpy as np
import pytest
from sklearn.datasets import make_swiss_roll

from morphovote.estimators.intrinsic_dimension import (
    DIMENSION_ESTIMATORS,
    estimate_correlation_dimension,
    estimate_mle_dimension,
    list_candidate_dimensions,
)

# The largest relative error allowed, at 600 points.
TOLERANCE = {"MLE": 0.15, "EigValue": 0, "CorrDim": 0.25, "DANCo": 0.2}


def sample_manifold(shape, dimension, seed, point_count=600):
    """Sample points, embedded in 12 dimensions by a random rotation."""
    rng = np.random.default_rng(seed)
    if shape == "cube":
        X = rng.random((point_count, dimension))
    elif shape == "sphere":
        X = rng.normal(size=(point_count, dimension + 1))
        X /= np.linalg.norm(X, axis=1, keepdims=True)
    else:
        X = make_swiss_roll(point_count, random_state=seed)[0]
    return X @ np.linalg.qr(rng.normal(size=(12, 12)))[0][: X.shape[1]]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", DIMENSION_ESTIMATORS)
@pytest.mark.parametrize(
    ("shape", "dimension"),
    [
        ("cube", 1),
        ("cube", 2),
        ("cube", 5),
        ("sphere", 1),
        ("sphere", 3),
        ("sphere", 7),
        ("roll", 2),
    ],
)
def test_estimators_recover_true_dimensions(name, shape, dimension, seed):
    # EigValue is linear: it counts the axes of the space that a curved manifold fills.
    expected = dimension + (name == "EigValue" and shape != "cube")
    actual = DIMENSION_ESTIMATORS[name](sample_manifold(shape, dimension, seed))
    assert actual == pytest.approx(expected, rel=TOLERANCE[name])


def test_mle_and_corrdim_follow_their_formulas():
    X = sample_manifold("cube", 3, 0, point_count=40)
    T = np.array([sorted(np.linalg.norm(X - x, axis=1)) for x in X])
    estimates = [
        (k - 2) / sum(np.log(t[k] / t[j]) for j in range(1, k)) for t in T for k in range(6, 15)
    ]
    assert estimate_mle_dimension(X) == pytest.approx(np.mean(estimates))
    r1, r2 = np.median(T[:, 1:6]), T[:, 1:6].max()
    slope = np.log(np.mean(T[:, 1:] < r2) / np.mean(T[:, 1:] < r1)) / np.log(r2 / r1)
    assert estimate_correlation_dimension(X) == pytest.approx(slope)


@pytest.mark.parametrize("name", DIMENSION_ESTIMATORS)
def test_estimate_is_finite_with_fewer_points_than_features(name):
    actual = DIMENSION_ESTIMATORS[name](np.random.default_rng(0).normal(size=(6, 500)))
    assert 0 < actual < np.inf
    assert name != "DANCo" or actual <= 5


def test_candidate_dimensions_are_sparse_only_when_high():
    assert list_candidate_dimensions(229) == list(range(1, 230))
    dimensions = np.array(list_candidate_dimensions(2500))
    assert (len(dimensions) < 330, dimensions[-1]) == (True, 2500)
    assert ((np.diff(dimensions) >= 1) & (np.diff(dimensions) <= 0.03 * dimensions[:-1] + 1)).all()
