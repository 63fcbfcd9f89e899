"""Operations on displacement fields.

A warp is a Volume of displacements in millimetres, shape (3, x, y, z), on a grid with RAS axes. It
maps the position p to p + warp(p), where the moving image is sampled.
"""

import numpy as np

from morphovote.imaging._numba import compute_determinants, ensure_float32
from morphovote.imaging.volume import Grid, Volume, get_bounding_box

INVERSION_STEPS = 20
MIN_JACOBIAN = 0.02
UNFOLDING_STEPS, UNFOLDING_FWHM_VOXELS, UNFOLDING_GAIN = 30, 2.5, 30


def make_identity_warp(grid: Grid) -> Volume:
    return Volume(np.zeros((3, *grid.shape), np.float32), grid.affine)


def get_warped_points(warp: Volume) -> np.ndarray:
    return warp.grid.get_points() + warp.data


def apply_warp(image: Volume, warp: Volume) -> Volume:
    """Resample `image` through `warp`, onto the warp's grid."""
    return image.resample_displaced(warp)


def compose_warps(first: Volume, second: Volume) -> Volume:
    """Return the warp that applies `first`, then `second`."""
    composed = second.resample_displaced(first, extend=True)
    composed.data[:] += first.data
    return composed


def invert_warp(warp: Volume) -> Volume:
    """Invert by fixed-point iteration, damped so that it also converges where `warp` expands."""
    # A warp is smooth, so every other voxel is enough.
    coarse = warp.grid.with_spacing(2 * warp.grid.spacing)
    inverse = Volume(-warp.data[:, ::2, ::2, ::2], coarse.affine)
    for _ in range(INVERSION_STEPS):
        inverse = inverse.with_data(inverse.data - 0.5 * compose_warps(inverse, warp).data)
    return inverse.resample_to(warp.grid, extend=True)


def compute_jacobian(warp: Volume) -> np.ndarray:
    """Return the Jacobian determinant at each voxel."""
    shifts = ensure_float32(warp.data)
    return compute_determinants(shifts, warp.grid.spacing.astype(np.float32))


def remove_folds(warp: Volume) -> Volume:
    """Smooth `warp` locally where its Jacobian determinant is below MIN_JACOBIAN."""
    if not (folded := compute_jacobian(warp) < MIN_JACOBIAN).any():
        return warp
    data, fwhm = warp.data.copy(), UNFOLDING_FWHM_VOXELS * warp.grid.spacing
    patch = warp.with_data(data[:, *get_bounding_box(folded, UNFOLDING_STEPS // 2)])
    for _ in range(UNFOLDING_STEPS):
        if not (folded := compute_jacobian(patch) < MIN_JACOBIAN).any():
            break
        weight = np.minimum(UNFOLDING_GAIN * patch.with_data(folded).smooth_gaussian(fwhm).data, 1)
        patch.data[:] += weight * (patch.smooth_gaussian(fwhm).data - patch.data)
    return warp.with_data(data)


def warp_density(tissue: Volume, warp: Volume) -> Volume:
    """Warp `tissue` and modulate it by the Jacobian determinant, preserving volume (RAVENS)."""
    warped = apply_warp(tissue.apply_antialiasing(float(warp.grid.spacing.min())), warp)
    return warp.with_data(warped.data * np.maximum(compute_jacobian(warp), 0))


def align_density(tissue: Volume, to_scan: np.ndarray) -> Volume:
    """Apply the inverse of `to_scan` to `tissue`, modulated by the affine's determinant."""
    scale = np.float32(abs(np.linalg.det(to_scan)))
    return tissue.with_data(tissue.data * scale).apply_affine(np.linalg.inv(to_scan))
