"""Affine registration, by local cross-correlation."""

import numpy as np
from scipy.optimize import minimize

from morphovote.imaging._numba import NO_DISPLACEMENTS
from morphovote.imaging.registration.similarity_metric import LocalCorrelation, make_pyramid
from morphovote.imaging.volume import OTHER_AXES, Volume

ITERATIONS, VARIANCE_FLOOR = (100, 60, 30), 2e-4
RADIUS_MM = 40  # a parameter is a shift in mm at this distance from the centre


def register_affine(
    fixed: Volume, moving: Volume, voxel_mm: float, rotation: np.ndarray | None = None
) -> np.ndarray:
    """Return the 4x4 matrix from positions in `fixed`, which has RAS axes, to those in `moving`.

    `rotation` is an initial estimate of its rotation.
    """
    coarse = fixed.grid.with_spacing(voxel_mm)
    grid = coarse.crop_to_box(np.full(3, -4), np.array(coarse.shape) + 4)
    initial = _match_moments(fixed, moving, rotation)
    moving = moving.apply_affine(np.linalg.inv(initial)).average_to_grid(grid)
    fixed = fixed.average_to_grid(grid)
    centering, params = np.diag([1 / RADIUS_MM] * 3 + [1]), np.zeros(12)
    centering[:3, 3] = -fixed.centre / RADIUS_MM
    pyramid = make_pyramid(fixed, moving, len(ITERATIONS), VARIANCE_FLOOR)
    for level, max_iter in zip(pyramid, ITERATIONS, strict=True):
        options = {"maxiter": max_iter, "ftol": 1e-6}
        args = level, centering
        params = minimize(_compute_cost, params, args, "L-BFGS-B", jac=True, options=options).x
    return initial @ _make_matrix(params, centering)


def _make_matrix(params: np.ndarray, centering: np.ndarray) -> np.ndarray:
    return np.eye(4) + np.eye(4, 3) @ params.reshape(3, 4) @ centering


def _compute_cost(
    params: np.ndarray, level: LocalCorrelation, centering: np.ndarray
) -> tuple[float, np.ndarray]:
    affine = level.grid.affine
    in_voxels = np.linalg.inv(affine) @ _make_matrix(params, centering) @ affine
    value, derivatives = level.compute_gradient(in_voxels, NO_DISPLACEMENTS)
    moments = np.empty((3, 4))  # the gradient along each axis, summed with weights i, j, k and 1
    for row, derivative in zip(moments, derivatives, strict=True):
        profiles = [derivative.sum(axis=others) for others in OTHER_AXES]
        row[:] = *(sums @ np.arange(len(sums)) for sums in profiles), profiles[0].sum()
    gradient = moments @ (centering @ affine).T / level.grid.spacing[:, None]
    return -value, -gradient.ravel()


def extract_rotation(matrix: np.ndarray) -> np.ndarray:
    """Return the 3x3 rotation nearest to the linear part of `matrix`."""
    u, _, vt = np.linalg.svd(matrix[:3, :3])
    return u @ vt


def compute_rotation_angle(first: np.ndarray, second: np.ndarray) -> float:
    """Return the angle in degrees between the rotations of two matrices."""
    cosine = (np.vdot(extract_rotation(first), extract_rotation(second)) - 1) / 2
    return float(np.degrees(np.arccos(np.clip(cosine, -1, 1))))


def _match_moments(fixed: Volume, moving: Volume, rotation: np.ndarray | None) -> np.ndarray:
    brains = [volume.with_data(volume.data > 0) for volume in (fixed, moving)]
    matrix = np.eye(4)
    scale = (brains[1].ml / brains[0].ml) ** (1 / 3)
    matrix[:3, :3] = scale * (np.eye(3) if rotation is None else rotation)
    matrix[:3, 3] = brains[1].centre - matrix[:3, :3] @ brains[0].centre
    return matrix
