import io

import numpy as np
import pytest
from picsl_greedy import Greedy3D
from scipy import ndimage

from morphovote.imaging.atlases import compute_similarity_matrix
from morphovote.imaging.parameters import DEFAULT_PARAMETERS, FORMAT_1_PARAMETERS
from morphovote.imaging.registration.affine import register_affine
from morphovote.imaging.registration.deformable import register_deformable
from morphovote.imaging.registration.displacement_fields import (
    align_density,
    apply_warp,
    compose_warps,
    compute_jacobian,
    invert_warp,
    remove_folds,
    warp_density,
)
from morphovote.imaging.template import make_brain_grid, make_mni_grid
from morphovote.imaging.volume import get_itk_array, make_itk_image, transform_points


@pytest.fixture(scope="module")
def brain(template):
    return template.t1.average_to_grid(make_brain_grid(3))


def make_random_warp(brain, seed, size_mm=2.0):
    noise = np.random.default_rng(seed).normal(size=(3, *brain.data.shape))
    field = ndimage.gaussian_filter(noise, (0, 6, 6, 6), mode="wrap")
    return brain.with_data((size_mm * field / field.std()).astype(np.float32))


def test_mni_grid_matches_spm():
    grid = make_mni_grid(1.5)
    assert grid.shape == (121, 145, 121)
    assert grid.affine[:3, 3].tolist() == [-90, -126, -72]


def test_jacobian_of_linear_warp_equals_determinant(brain):
    matrix = np.array([[1.2, 0.1, 0, 3], [0, 0.9, 0.2, 0], [0.1, 0, 1.1, 0], [0, 0, 0, 1]])
    get_points = brain.grid.get_points()
    actual = compute_jacobian(brain.with_data(transform_points(matrix, get_points) - get_points))
    np.testing.assert_allclose(actual, np.linalg.det(matrix), rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_density_conserves_volume_through_affine_and_warp(template, brain, seed):
    to_scan = np.diag([0.8, 0.9, 0.85, 1])
    tissue = template.gm.with_data(template.gm.data > 0.5).apply_affine(to_scan)
    moved = warp_density(align_density(tissue, to_scan), make_random_warp(brain, seed))
    assert moved.ml == pytest.approx(tissue.ml, rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_warp_composed_with_inverse_is_identity(brain, seed):
    warp = make_random_warp(brain, seed)
    error = np.linalg.norm(compose_warps(invert_warp(warp), warp).data, axis=0)
    assert np.percentile(error[brain.data > 0], 99) < 0.3  # a tenth of a voxel


def test_known_affine_is_recovered(template, brain):
    matrix = np.array(
        [[0.9, 0.05, 0, 150], [0, 0.85, 0.3, -20], [0.02, -0.3, 0.8, 9], [0, 0, 0, 1]]
    )
    actual = register_affine(template.t1, template.t1.apply_affine(matrix), 4.0)
    get_points = brain.grid.get_points()[:, brain.data > 0]
    assert np.linalg.norm(transform_points(actual - matrix, get_points), axis=0).max() < 1


def test_known_warp_is_recovered_with_and_without_initialization(brain):
    true_warp = make_random_warp(brain, 0, size_mm=3)
    fixed = apply_warp(brain, true_warp)

    def compute_error(warp):
        return np.linalg.norm(warp.data - true_warp.data, axis=0)[fixed.data > 0.3].mean()

    assert compute_error(
        register_deformable(fixed, brain, DEFAULT_PARAMETERS.direct)
    ) < 0.35 * compute_error(true_warp.with_data(0 * true_warp.data))
    start = true_warp.with_data(0.6 * true_warp.data)
    assert compute_error(
        register_deformable(fixed, brain, DEFAULT_PARAMETERS.composed, start)
    ) < 0.6 * compute_error(start)


def test_deformable_registration_matches_greedy(brain):
    fixed, greedy = apply_warp(brain, make_random_warp(brain, 2, size_mm=3)), Greedy3D()
    images = {"f": fixed, "m": brain}
    greedy.execute(
        "-i f m -m NCC 2x2x2 -threads 1 -seed 1 -V 0 -float -n 60x30x5 -e 0.7 -wp 0 -o warp",
        **{name: make_itk_image(image.data, brain.grid.spacing) for name, image in images.items()},
        warp=None,
        out=io.StringIO(),
    )
    expected = get_itk_array(greedy["warp"]) * np.reshape([-1, -1, 1], (3, 1, 1, 1))  # from LPS
    actual = register_deformable(fixed, brain, FORMAT_1_PARAMETERS.to_mni).data
    distance, length = (
        np.linalg.norm(w, axis=0)[fixed.data > 0.3] for w in (actual - expected, expected)
    )
    assert distance.mean() < 0.1 * length.mean()


@pytest.mark.parametrize("seed", range(3))
def test_folds_are_removed_locally(brain, seed):
    warp = make_random_warp(brain, seed)
    folded, (i, j, k) = warp.data.copy(), np.random.default_rng(seed).integers(15, 35, 3)
    folded[seed, i : i + 3, j : j + 3, k : k + 3] += 15
    repaired_warp = remove_folds(warp.with_data(folded))
    assert (
        compute_jacobian(warp.with_data(folded)).min() < 0 < compute_jacobian(repaired_warp).min()
    )
    assert (repaired_warp.data != folded).mean() < 0.03


def test_similarity_matches_normalized_mutual_information(brain):
    from skimage.metrics import normalized_mutual_information

    scans = [brain, *(apply_warp(brain, make_random_warp(brain, 1, size)) for size in (1, 4))]
    actual = compute_similarity_matrix(scans)
    assert actual[0, 0] == 2 > actual[0, 1] > actual[0, 2] > 1
    inside = np.any([scan.data > 0.03 for scan in scans], axis=0)
    oracle = normalized_mutual_information(scans[0].data[inside], scans[2].data[inside], bins=32)
    assert actual[2, 0] == pytest.approx(oracle, abs=0.01)
