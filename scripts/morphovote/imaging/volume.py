"""In-memory images, voxel grids and resampling."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from morphovote.imaging import _numba

FWHM_PER_SIGMA = float(np.sqrt(8 * np.log(2)))
OTHER_AXES = ((1, 2), (0, 2), (0, 1))


@dataclass(frozen=True, eq=False)
class Grid:
    """A voxel lattice; `affine` takes voxel indices to RAS millimetres."""

    shape: tuple[int, ...]
    affine: np.ndarray

    @property
    def spacing(self) -> np.ndarray:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    @property
    def voxel_ml(self) -> float:
        return float(abs(np.linalg.det(self.affine[:3, :3])) / 1000)

    def get_points(self) -> np.ndarray:
        """Return the position of every voxel, shape (3, *shape)."""
        return transform_points(self.affine, np.indices(self.shape, dtype=np.float32))

    def with_spacing(self, spacing: np.ndarray | float) -> Grid:
        """Return a grid with the same box and origin, at another resolution."""
        step = spacing / self.spacing
        shape = np.floor((np.array(self.shape) - 1) / step + 1e-6).astype(int) + 1
        return Grid(tuple(shape.tolist()), self.affine @ np.diag([*step, 1.0]))

    def crop_to_box(self, start: np.ndarray, stop: np.ndarray) -> Grid:
        """Return the subgrid from index `start` to `stop`, which may lie outside this grid."""
        shift = np.eye(4)
        shift[:3, 3] = start
        return Grid(tuple(int(size) for size in stop - start), self.affine @ shift)


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxel values with their position. Leading axes, if any, are channels."""

    data: np.ndarray
    affine: np.ndarray

    @property
    def grid(self) -> Grid:
        return Grid(self.data.shape[-3:], self.affine)

    @property
    def ml(self) -> float:
        """The volume of a mask or a density map."""
        return float(self.data.sum(dtype=np.float64) * self.grid.voxel_ml)

    @property
    def centre(self) -> np.ndarray:
        """The position of the centre of mass."""
        profiles = [self.data.sum(axis=others) for others in OTHER_AXES]
        indices = [np.average(np.arange(len(sums)), weights=sums) for sums in profiles]
        return (self.affine @ [*indices, 1])[:3]

    def with_data(self, data: np.ndarray) -> Volume:
        return Volume(data, self.affine)

    def apply_affine(self, matrix: np.ndarray) -> Volume:
        """Apply `matrix` to the voxel positions, without resampling."""
        return Volume(self.data, matrix @ self.affine)

    def smooth_gaussian(self, fwhm_mm: np.ndarray | float) -> Volume:
        sigma = fwhm_mm / FWHM_PER_SIGMA / self.grid.spacing
        channels, (wx, wy, wz) = self._get_channels(), map(_make_gaussian_kernel, sigma)
        _numba.convolve_separable(channels, wx, wy, wz, data := np.empty_like(channels))
        return self.with_data(data.reshape(self.data.shape))

    def crop_to_mask(self, mask: np.ndarray, margin: int) -> Volume:
        """Crop to the bounding box of `mask`, padded by up to `margin` voxels."""
        box = get_bounding_box(mask, margin)
        start, stop = np.transpose([(side.start, side.stop) for side in box])
        return Volume(self.data[box], self.grid.crop_to_box(start, stop).affine)

    def sample_at(self, points: np.ndarray, order: int = 1, extend: bool = False) -> np.ndarray:
        """Interpolate at `points` of shape (3, ...); `order=0` is nearest neighbour.

        Values outside the image are zero, or with `extend` those at the edge.
        """
        if order == 0:
            indices = transform_points(np.linalg.inv(self.affine), points)
            return ndimage.map_coordinates(self.data, indices, np.float32, order=0)
        shifts = points.reshape(3, *(points.shape[1:] if points.ndim == 4 else (1, 1, -1)))
        data = self._sample_grid(Grid(shifts.shape[1:], np.diag([0, 0, 0, 1])), shifts, extend)
        return data.reshape(*self.data.shape[:-3], *points.shape[1:])

    def resample_displaced(self, shifts: Volume, extend: bool = False) -> Volume:
        """Resample onto the grid of `shifts`, displacing each voxel by its value in mm."""
        return shifts.with_data(self._sample_grid(shifts.grid, shifts.data, extend))

    def apply_antialiasing(self, spacing: np.ndarray | float) -> Volume:
        """Smooth just enough for sampling at `spacing` without aliasing."""
        excess = np.sqrt(np.maximum(np.square(spacing) - self.grid.spacing**2, 0))
        return self.smooth_gaussian(excess) if excess.max() > 0.1 else self

    def resample_to(self, grid: Grid, order: int = 1, extend: bool = False) -> Volume:
        """Resample to `grid`; `order=0` preserves labels."""
        voxel_map = np.linalg.inv(self.affine) @ grid.affine
        if self.grid.shape == grid.shape and np.allclose(voxel_map, np.eye(4), atol=1e-4):
            return Volume(self.data, grid.affine)
        if order == 1:
            return Volume(self._sample_grid(grid, _numba.NO_DISPLACEMENTS, extend), grid.affine)
        voxel_map = _round_voxel_map(voxel_map)
        data = ndimage.affine_transform(self.data, voxel_map, output_shape=grid.shape, order=order)
        return Volume(data, grid.affine)

    def average_to_grid(self, grid: Grid) -> Volume:
        """Resample to an isotropic `grid`, with antialiasing."""
        return self.apply_antialiasing(float(grid.spacing.min())).resample_to(grid)

    def _get_channels(self) -> np.ndarray:
        return _numba.ensure_float32(self.data.reshape(-1, *self.grid.shape))

    def _sample_grid(self, grid: Grid, shifts: np.ndarray, extend: bool) -> np.ndarray:
        to_voxels, channels = np.linalg.inv(self.affine), self._get_channels()
        matrix = np.hstack([_round_voxel_map(to_voxels @ grid.affine), to_voxels[:, :3]])
        data = np.empty((len(channels), *grid.shape), np.float32)
        _numba.interpolate_trilinear(channels, matrix, _numba.ensure_float32(shifts), extend, data)
        return data.reshape(*self.data.shape[:-3], *grid.shape)


def get_bounding_box(mask: np.ndarray, margin: int) -> tuple[slice, ...]:
    spans = (np.flatnonzero(mask.any(axis=others)) for others in OTHER_AXES)
    return tuple(
        slice(max(span[0] - margin, 0), min(span[-1] + 1 + margin, size))
        for span, size in zip(spans, mask.shape, strict=True)
    )


def _round_voxel_map(voxel_map: np.ndarray) -> np.ndarray:
    """Round a near-integer matrix; rounding error would move edge voxels out of bounds."""
    rounded = np.round(voxel_map)
    return rounded if np.allclose(voxel_map, rounded, atol=1e-4) else voxel_map


def _make_gaussian_kernel(sigma: float) -> np.ndarray:
    """Return half a Gaussian kernel, from its centre to four standard deviations."""
    weights = np.exp(-0.5 * (np.arange(int(4 * sigma + 0.5) + 1) / (sigma or 1)) ** 2)
    return (weights / (2 * weights.sum() - 1)).astype(np.float32)


def transform_points(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Apply a 4x4 matrix to points of shape (3, ...)."""
    matrix32 = matrix.astype(np.float32)
    return (matrix32[:3, :3] @ points.reshape(3, -1) + matrix32[:3, 3:]).reshape(points.shape)


def make_itk_image(data: np.ndarray, spacing: np.ndarray) -> sitk.Image:
    """Return an ITK image at RAS position index * `spacing`, so ITK never validates a header."""
    image = sitk.GetImageFromArray(np.ascontiguousarray(data.T))
    image.SetSpacing(spacing.tolist())
    image.SetDirection((-1, 0, 0, 0, -1, 0, 0, 0, 1))
    return image


def get_itk_array(image: sitk.Image) -> np.ndarray:
    """Return the voxels of an ITK image, with vector components first."""
    return np.ascontiguousarray(sitk.GetArrayViewFromImage(image).T)
