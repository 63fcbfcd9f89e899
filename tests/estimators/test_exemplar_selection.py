import numpy as np
import pytest
from scipy.spatial.distance import cdist

from morphovote.estimators.affinity_propagation import ExemplarSearch
from morphovote.estimators.exemplar_selection import select_exemplars


@pytest.mark.parametrize("seed", range(5))
def test_exemplars_exclude_outliers_and_cover_true_groups(seed):
    rng, group = np.random.default_rng(seed), np.arange(33) % 3
    points = rng.normal(size=(33, 20)) + 5 * np.eye(20)[group]
    points[30:] *= 6
    similarity = -cdist(points, points, "sqeuclidean")
    assert ExemplarSearch(similarity).find_clusters(3).exemplars.max() >= 30
    clustering = select_exemplars(similarity, 3)
    assert clustering.exemplars.max() < 30
    assert sorted(group[clustering.exemplars]) == [0, 1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_no_cluster_is_a_singleton_when_one_point_is_most_similar_to_all(seed):
    rng = np.random.default_rng(seed)
    centrality, noise = rng.normal(size=24), rng.normal(0, 0.01, (24, 24))
    clustering = select_exemplars(centrality + centrality[:, None] + noise + noise.T, 6)
    assert np.bincount(clustering.labels, minlength=6).min() > 1
    assert select_exemplars(noise + noise.T, 13) is None
