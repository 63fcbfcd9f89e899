"""Each reducer, given only a Gram matrix, against scikit-learn on the voxels."""

import io

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.distance import cdist, pdist
from sklearn import manifold
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, KernelPCA
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from morphovote.estimators import decomposition
from morphovote.estimators.registry import REDUCERS
from morphovote.features.gram_matrix import compute_gram_out_of_core, compute_span_coordinates

TRAIN, TEST, DIMENSIONS = np.arange(0, 60, 2), np.arange(1, 60, 2), 8


def simulate_cohort(seed):
    rng = np.random.default_rng(seed)
    y = (np.arange(60) // 2) % 2
    maps = ndimage.gaussian_filter(rng.normal(size=(60, 12, 12, 10)), (0, 1.5, 1.5, 1.5))
    maps[:, :5] += 0.05 * y[:, None, None, None]
    return (0.5 + maps.reshape(60, -1)).astype(np.float32).astype(float), y


def assert_matches_oracle(reducer, oracle, X, y):
    coordinates = compute_span_coordinates(compute_gram_out_of_core(X, io.BytesIO()), TRAIN)
    actual = [
        reducer.fit_transform(coordinates[TRAIN], y[TRAIN]),
        reducer.transform(coordinates[TEST]),
    ]
    oracle.fit(X[TRAIN], y[TRAIN])
    on_train = oracle.embedding_ if hasattr(oracle, "embedding_") else oracle.transform(X[TRAIN])
    expected = np.vstack([on_train, oracle.transform(X[TEST])])
    actual = np.vstack(actual)[:, : expected.shape[1]]
    signs = np.sign(np.sum(actual * expected, axis=0))
    np.testing.assert_allclose(actual * signs, expected, atol=1e-7 * np.abs(expected).max())


def make_kernel_pca(**kernel):
    return KernelPCA(29, eigen_solver="dense", **kernel)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("reducer", "oracle"),
    [
        (decomposition.EigenPCA(), PCA(29, svd_solver="full")),
        (decomposition.SvdPCA(), PCA(29, svd_solver="full")),
        (decomposition.PolynomialKernelPCA(degree=1), PCA(29, svd_solver="full")),
        *(
            (
                decomposition.PolynomialKernelPCA(degree=d),
                make_kernel_pca(kernel="poly", degree=d, gamma=1),
            )
            for d in (3, 10)
        ),
        (decomposition.PLS(), PLSRegression(5, scale=False)),
        *(
            (
                decomposition.Isomap(n_neighbors=k),
                manifold.Isomap(n_neighbors=k, n_components=DIMENSIONS),
            )
            for k in (6, 20)
        ),
        *(
            (
                decomposition.LLE(n_neighbors=k),
                manifold.LocallyLinearEmbedding(n_neighbors=k, n_components=DIMENSIONS),
            )
            for k in (6, 20)
        ),
    ],
    ids=lambda model: type(model).__name__,
)
def test_embedding_of_span_coordinates_matches_scikit_learn_on_voxels(reducer, oracle, seed):
    assert_matches_oracle(reducer, oracle, *simulate_cohort(seed))


def test_gaussian_kernel_width_is_the_median_distance():
    X, y = simulate_cohort(0)
    gamma = 0.5 / np.median(pdist(X[TRAIN])) ** 2
    assert_matches_oracle(
        decomposition.GaussianKernelPCA(), make_kernel_pca(kernel="rbf", gamma=gamma), X, y
    )


@pytest.mark.filterwarnings(
    "ignore:The number of connected components", "ignore:Changing the sparsity"
)
def test_disconnected_graph_embeds_every_subject():
    X, y = simulate_cohort(0)
    X += 3 * y[:, None]
    X = X.astype(np.float32).astype(float)
    assert_matches_oracle(
        decomposition.Isomap(n_neighbors=4), manifold.Isomap(n_neighbors=4, n_components=3), X, y
    )
    first = decomposition.LLE(1, n_neighbors=4).fit(X[TRAIN]).transform(X[TEST])[:, 0]
    assert abs(np.corrcoef(first, y[TEST])[0, 1]) > 0.999


def test_span_coordinates_preserve_distances_to_training_maps(monkeypatch):
    monkeypatch.setattr("morphovote.features.gram_matrix.BLOCK_BYTES", 8 * 60 * 500)  # three blocks
    X, _ = simulate_cohort(1)
    gram = compute_gram_out_of_core(iter(X), io.BytesIO())
    np.testing.assert_allclose(gram, X @ X.T, rtol=1e-13)
    coordinates = compute_span_coordinates(gram, TRAIN)
    np.testing.assert_allclose(
        cdist(coordinates, coordinates[TRAIN]), cdist(X, X[TRAIN]), atol=1e-6
    )


def test_mutual_information_matches_scikit_learn_on_quartile_bins():
    X, y = simulate_cohort(0)
    X = X[:, ::20]
    X[:, 0] = 0
    ranking = decomposition.MutualInformationRanking(5).fit(X, y)
    expected = [
        mutual_info_score(np.digitize(x, np.quantile(x, [0.25, 0.5, 0.75])), y) for x in X.T
    ]
    np.testing.assert_allclose(ranking.information_, expected, atol=1e-12)
    np.testing.assert_allclose(
        ranking.information_[ranking.ranking_], sorted(expected)[::-1], atol=1e-9
    )
    np.testing.assert_array_equal(ranking.transform(X), X[:, ranking.ranking_[:5]])


@pytest.mark.parametrize("name", sorted({name for name, _ in REDUCERS.values()}))
def test_reducer_works_in_a_pipeline(name):
    X, y = simulate_cohort(2)
    X[:, :600] += 0.2 * y[:, None]
    model = make_pipeline(getattr(decomposition, name)(3), StandardScaler(), SVC(kernel="linear"))
    assert cross_val_score(model, X, np.array(["control", "case"])[y], cv=3).mean() > 0.85
