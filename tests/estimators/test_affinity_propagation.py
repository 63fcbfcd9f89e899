import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import affinity_propagation
from sklearn.metrics import adjusted_rand_score

from morphovote.estimators.affinity_propagation import ExemplarSearch, propagate_messages


def make_blobs(seed, count, cluster_size=10):
    rng = np.random.default_rng(seed)
    true_labels = np.repeat(np.arange(count), cluster_size)
    points = 8 * np.eye(count)[true_labels] + rng.normal(size=(len(true_labels), count))
    return -cdist(points, points, "sqeuclidean"), true_labels


@pytest.mark.parametrize("seed", range(5))
def test_message_passing_matches_scikit_learn(seed):
    points = np.random.default_rng(seed).normal(size=(40, 3))
    similarity = -cdist(points, points, "sqeuclidean")
    preference = np.median(similarity)
    options = {"damping": 0.9, "convergence_iter": 200, "max_iter": 2000, "random_state": 0}
    expected, labels = affinity_propagation(similarity, preference=preference, **options)
    is_exemplar, converged = propagate_messages(similarity, preference)
    clustering = ExemplarSearch(similarity)._refine_exemplars(
        np.flatnonzero(is_exemplar), is_exact=True
    )
    assert converged
    assert len(clustering.exemplars) == len(expected)
    assert adjusted_rand_score(clustering.labels, labels) == 1


@pytest.mark.parametrize("count", [2, 4, 10])
def test_find_clusters_recovers_true_clusters(count):
    similarity, true_labels = make_blobs(count, count)
    clustering = ExemplarSearch(similarity).find_clusters(count)
    assert clustering.is_exact
    assert adjusted_rand_score(clustering.labels, true_labels) == 1


@pytest.mark.parametrize(
    "similarity",
    [make_blobs(0, 3, cluster_size=4)[0], np.zeros((6, 6)), np.kron(np.eye(3), np.ones((2, 2)))],
)
def test_find_clusters_returns_every_count_despite_duplicate_points(similarity):
    search = ExemplarSearch(similarity)
    for count in range(1, len(similarity) + 1):
        clustering = search.find_clusters(count)
        assert list(clustering.labels[clustering.exemplars]) == list(range(count))


def test_find_clusters_prunes_a_finer_solution_without_convergence(monkeypatch):
    target = "morphovote.estimators.affinity_propagation.propagate_messages"
    monkeypatch.setattr(target, lambda s, _: (np.zeros(len(s), bool), False))
    similarity, true_labels = make_blobs(1, 3)
    clustering = ExemplarSearch(similarity).find_clusters(3)
    assert not clustering.is_exact
    assert adjusted_rand_score(clustering.labels, true_labels) == 1
