"""The compiled interpolation, filter and Jacobian, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy import ndimage

from morphovote.imaging._numba import ensure_float32, interpolate_trilinear
from morphovote.imaging.preprocessing import normalize_intensities
from morphovote.imaging.registration.displacement_fields import compute_jacobian
from morphovote.imaging.volume import FWHM_PER_SIGMA, Grid, Volume, transform_points

pytestmark = pytest.mark.parametrize("seed", range(6))


def make_random_volume(seed, min_size=1):
    """Return a generator and a non-contiguous random volume on an oblique grid."""
    rng, affine = np.random.default_rng(seed), np.eye(4)
    affine[:3] += rng.normal(0, 0.2, (3, 4))
    return rng, Volume(rng.random((*rng.integers(min_size, 12, 3), 3)).T, affine)


@pytest.mark.parametrize("extend", [False, True])
def test_interpolation_matches_scipy(seed, extend):
    rng, volume = make_random_volume(seed)
    points = transform_points(volume.affine, rng.uniform(-2, 12, (3, 50, 40)))
    grid = Grid((9, 8, 7), make_random_volume(seed + 1)[1].affine)
    for actual, positions in [
        (volume.sample_at(points, extend=extend), points),
        (volume.resample_to(grid, extend=extend).data, grid.get_points()),
    ]:
        indices, mode = (
            transform_points(np.linalg.inv(volume.affine), positions),
            ["constant", "nearest"][extend],
        )
        expected = [ndimage.map_coordinates(c, indices, order=1, mode=mode) for c in volume.data]
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_non_finite_and_distant_points_sample_zero(seed):
    volume = make_random_volume(seed)[1]
    assert not volume.sample_at(np.array([[np.nan, np.inf, -1e30]] * 3)).any()


def test_gradient_matches_finite_differences(seed):
    rng, volume = make_random_volume(seed, min_size=4)
    image, shifts = ensure_float32(volume.data[:1]), rng.uniform(0.1, 0.8, (3, 3, 3, 3))
    actual, coordinates = np.empty((4, 3, 3, 3), np.float32), np.indices((3, 3, 3)) + shifts
    interpolate_trilinear(
        image, np.hstack([np.eye(4), np.eye(4, 3)]), ensure_float32(shifts), False, actual
    )
    for derivative, step in zip(actual[1:], 0.1 * np.eye(3).reshape(3, 3, 1, 1, 1), strict=True):
        shifted = ndimage.map_coordinates(image[0], coordinates + step, order=1)
        np.testing.assert_allclose(derivative, (shifted - actual[0]) / 0.1, atol=1e-4)


def test_smoothing_matches_scipy(seed):
    rng, volume = make_random_volume(seed)
    fwhm = rng.uniform(0, 12, 3) * [1, 1, seed > 0]
    expected = ndimage.gaussian_filter(
        volume.data, [0, *fwhm / FWHM_PER_SIGMA / volume.grid.spacing]
    )
    np.testing.assert_allclose(volume.smooth_gaussian(fwhm).data, expected, atol=1e-5)


def test_jacobian_matches_numpy(seed):
    warp = Volume(make_random_volume(seed, min_size=2)[1].data, np.diag([1, 2, 3.0, 1]))
    gradients = np.array([np.gradient(axis, 1, 2, 3) for axis in warp.data]).T
    np.testing.assert_allclose(
        compute_jacobian(warp), np.linalg.det(gradients + np.eye(3)).T, atol=1e-5
    )


def test_normalization_changes_only_signed_ranges_and_overflows(seed, template):
    rng, head = (
        np.random.default_rng(seed),
        template.t1.resample_to(template.t1.grid.with_spacing(3)),
    )
    ringing = head.with_data(head.data + rng.normal(0, 0.02, head.data.shape).astype(np.float32))
    np.testing.assert_array_equal(normalize_intensities(ringing).data, ringing.data)
    np.testing.assert_allclose(
        normalize_intensities(head.with_data(head.data - 0.5)).data, head.data, atol=1e-6
    )
    overflowed = (head.data == 0) & (rng.random(head.data.shape) < 0.02)
    normalized = normalize_intensities(head.with_data(np.where(overflowed, 1e4, head.data))).data
    np.testing.assert_array_equal(normalized[~overflowed], head.data[~overflowed])
    assert normalized[overflowed].max() < 1
    assert normalized[overflowed].mean() < 0.02
