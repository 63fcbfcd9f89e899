"""The registration objective: local cross-correlation on a multi-resolution pyramid."""

from collections.abc import Iterator

import numpy as np

from morphovote.imaging import _numba
from morphovote.imaging.volume import FWHM_PER_SIGMA, Grid, Volume

WINDOW = np.ones(3, np.float32)  # from its centre: 5 voxels a side
WINDOW_VOXELS = np.float32(125)


class LocalCorrelation:
    """The sum over windows of the signed, squared correlation of two images on one RAS grid."""

    def __init__(self, fixed: Volume, moving: Volume, variance_floor: float) -> None:
        self.grid, self._floor = fixed.grid, np.float32(variance_floor)
        self._fixed = _numba.ensure_float32(fixed.data)
        self._moving = _numba.ensure_float32(moving.data[None])
        self._fixed_sums = _sum_windows(np.stack([self._fixed, self._fixed**2]))

    def compute_gradient(self, matrix: np.ndarray, shifts: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the metric and its gradient per voxel of displacement along each axis.

        The moving image is sampled through the 4x4 voxel `matrix`, plus `shifts` in mm.
        """
        f, sampled = self._fixed, np.empty((4, *self.grid.shape), np.float32)
        to_voxels = np.hstack([matrix, np.eye(4, 3) / self.grid.spacing])
        _numba.interpolate_trilinear(self._moving, to_voxels, shifts, False, sampled)
        m, gradient = sampled[0], sampled[1:]
        sums = _sum_windows(np.stack([m, m * m, f * m]))
        terms = _compute_terms(self._fixed_sums, sums, self._floor)
        a, b, c = _sum_windows(terms[1:])
        gradient *= a * f - b * m - c
        return float(terms[0].sum(dtype=float)), gradient


def make_pyramid(
    fixed: Volume, moving: Volume, count: int, floor: float
) -> Iterator[LocalCorrelation]:
    """Yield `count` levels, coarsest first, doubling the resolution each time."""
    for factor in (2**level for level in reversed(range(count))):
        yield LocalCorrelation(_shrink_image(fixed, factor), _shrink_image(moving, factor), floor)


def _shrink_image(image: Volume, factor: int) -> Volume:
    """Downsample `image` by `factor`, keeping its field of view."""
    if factor == 1:
        return image
    shape = -(-np.array(image.grid.shape) // factor)
    scale = np.diag([*(image.grid.shape / shape), 1])
    scale[:3, 3] = (scale.diagonal()[:3] - 1) / 2
    blurred = image.smooth_gaussian(factor / 2 * FWHM_PER_SIGMA * image.grid.spacing)
    return blurred.resample_to(Grid(tuple(shape.tolist()), image.affine @ scale))


def _sum_windows(channels: np.ndarray) -> np.ndarray:
    _numba.convolve_separable(channels, WINDOW, WINDOW, WINDOW, sums := np.empty_like(channels))
    return sums


@_numba.compile_kernel(f"({_numba.IMAGE}, {_numba.IMAGE}, float32)")
def _compute_terms(fixed_sums: np.ndarray, sums: np.ndarray, floor: np.float32) -> np.ndarray:
    """Return each window's signed, squared correlation and the coefficients a, b and c.

    Its derivative with respect to a voxel's m is a f - b m - c. `fixed_sums` holds the window sums
    of f and ff, and `sums` those of m, mm and fm.
    """
    fixed, moving = fixed_sums.reshape(2, -1), sums.reshape(3, -1)
    terms = np.empty((4, moving.shape[1]), np.float32)
    for n in range(moving.shape[1]):
        mean_f, mean_m = fixed[0, n] / WINDOW_VOXELS, moving[0, n] / WINDOW_VOXELS
        variance_f = max(fixed[1, n] - mean_f * fixed[0, n], _numba.ZERO) + floor
        variance_m = max(moving[1, n] - mean_m * moving[0, n], _numba.ZERO) + floor
        covariance = moving[2, n] - mean_f * moving[0, n]
        a = abs(covariance) / (variance_f * variance_m)
        b = a * covariance / variance_m
        terms[0, n], terms[1, n], terms[2, n] = a * covariance, a + a, b + b
        terms[3, n] = terms[1, n] * mean_f - terms[2, n] * mean_m
    return terms.reshape(4, *sums.shape[1:])
