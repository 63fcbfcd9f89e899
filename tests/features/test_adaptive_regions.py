import numpy as np
import pytest
from scipy import ndimage
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from morphovote.features import _adaptive_regions_numba as kernels
from morphovote.features.adaptive_regions import AdaptiveRegions, PreparedMaps, VoxelGraph
from tests.features import reference_regions


def simulate_cohort(seed, subject_count=14, side=13, effect=0.1):
    rng = np.random.default_rng(seed)
    labels = (np.arange(subject_count) % 3 == 0).astype(int)
    images = 0.5 + ndimage.gaussian_filter(
        rng.normal(size=(*[side] * 3, subject_count)), (1, 1, 1, 0)
    )
    images[3:6, 4:7, 4:7] -= effect * labels
    mask = np.linalg.norm(np.indices([side] * 3) - side // 2, axis=0) < side / 2 - 0.8
    return images.astype(np.float32).astype(float), labels, mask


@pytest.mark.parametrize("seed", range(3))
def test_regions_and_features_match_the_reference(seed):
    images, labels, mask = simulate_cohort(seed)
    expected = reference_regions.find_regions(images, labels, mask, sigma=0.8, count=12)
    fitted = AdaptiveRegions(VoxelGraph(mask), 0.8, 12).fit(images[mask].T, labels)

    voxels = np.argwhere(mask)
    actual = [
        set(map(tuple, voxels[fitted.regions_ == rank])) for rank in range(len(fitted.sizes_))
    ]
    assert actual == expected
    assert max(map(len, actual)) >= 10
    means = [np.mean([images[voxel] for voxel in region], axis=0) for region in expected]
    np.testing.assert_allclose(fitted.transform(images[mask].T), np.transpose(means), rtol=1e-6)


def test_voxel_scores_match_the_reference_including_constant_voxels():
    images, labels, mask = simulate_cohort(7, side=9)
    images[4, 4, 4] = 0
    images[4, 4, 5] = np.eye(len(labels))[0]  # non-zero in only one subject
    lattice, subjects = VoxelGraph(mask), np.arange(1, len(labels) + 1)
    # Row 0 is not among `subjects`.
    maps = PreparedMaps(np.vstack([np.full(mask.sum(), 99), images[mask].T]), lattice)
    score = kernels.compute_robust_correlation(maps.by_voxel, subjects, labels.astype(float))
    score *= kernels.compute_spatial_consistency(
        maps.by_voxel, maps.sums, subjects, lattice.neighbors
    )
    np.testing.assert_allclose(
        score, reference_regions.compute_scores(images, labels, mask)[mask], atol=1e-5
    )


def test_icc_matches_the_worked_example_of_shrout_and_fleiss():
    table = np.array(
        [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    )
    neighbors = np.tile(np.arange(4, dtype=np.int32), (4, 1))
    maps = np.ascontiguousarray(table.T, np.float32)
    sums = kernels.sum_neighborhoods(maps, neighbors)
    actual = kernels.compute_spatial_consistency(maps, sums, np.arange(6), neighbors)
    np.testing.assert_allclose(actual, 0.29, atol=0.005)


def test_best_region_locates_the_effect_and_works_in_a_pipeline():
    images, labels, mask = simulate_cohort(1, subject_count=45, side=17, effect=0.5)
    regions = AdaptiveRegions(VoxelGraph(mask), 0.8, 5)
    best = np.argwhere(mask)[regions.fit(images[mask].T, labels).regions_ == 0]
    assert np.linalg.norm(best.mean(axis=0) - (4, 5, 5)) < 2
    model = make_pipeline(regions, StandardScaler(), SVC(kernel="linear"))
    assert cross_val_score(model, images[mask].T, labels, cv=3).mean() > 0.85


def test_fit_rejects_maps_with_the_wrong_voxel_count():
    images, labels, mask = simulate_cohort(0)
    with pytest.raises(ValueError, match="one column for each"):
        AdaptiveRegions(VoxelGraph(mask)).fit(images[mask].T[:, 1:], labels)
