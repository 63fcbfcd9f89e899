"""Deformable registration by greedy ascent on local cross-correlation (Yushkevich et al. 2016).

The tests compare it with the authors' program, which takes six times as long.
"""

import numpy as np

from morphovote.imaging.parameters import RegistrationSchedule
from morphovote.imaging.registration.displacement_fields import (
    apply_warp,
    compose_warps,
    make_identity_warp,
    remove_folds,
)
from morphovote.imaging.registration.similarity_metric import LocalCorrelation, make_pyramid
from morphovote.imaging.volume import FWHM_PER_SIGMA, Grid, Volume

# The region of the hippocampal refinement, in MNI space.
BOX_MM = np.array([[-48, -54, -42], [48, 10, 18]])
AXIS_MM = np.array([[24, -10, -21], [26, -34, -4]], np.float32)  # right hippocampal head and tail
# Distances from the axis. Beyond them lie low-contrast nuclei, which this warp would distort.
INNER_RADIUS_MM, OUTER_RADIUS_MM = 12, 20
UPSAMPLING_FACTOR = 1.5  # relative to the warp's grid


def register_deformable(
    fixed: Volume, moving: Volume, schedule: RegistrationSchedule, start: Volume | None = None
) -> Volume:
    """Return the warp that resamples `moving` onto `fixed` (RAS axes); it may refine `start`."""
    moving = moving.resample_to(fixed.grid) if start is None else apply_warp(moving, start)
    warp, counts = make_identity_warp(fixed.grid), schedule.iterations
    pyramid = make_pyramid(fixed, moving, len(counts), schedule.variance_floor)
    for level, count in zip(pyramid, counts, strict=True):
        warp = warp.resample_to(level.grid, extend=True)
        for _ in range(count):
            warp = _update_warp(level, warp, schedule)
    return remove_folds(warp if start is None else compose_warps(warp, start))


def _update_warp(level: LocalCorrelation, warp: Volume, schedule: RegistrationSchedule) -> Volume:
    spacing, gradient = level.grid.spacing, level.compute_gradient(np.eye(4), warp.data)[1]
    step = warp.with_data(gradient).smooth_gaussian(schedule.step_sigma * FWHM_PER_SIGMA * spacing)
    max_norm = np.sqrt(np.einsum("c...,c...->...", step.data, step.data).max()) or 1
    step.data[:] *= (schedule.step * spacing / max_norm).astype(np.float32)[:, None, None, None]
    return compose_warps(step, warp).smooth_gaussian(schedule.warp_sigma * FWHM_PER_SIGMA * spacing)


def refine_hippocampi(
    warp: Volume, template: Volume, brain: Volume, schedule: RegistrationSchedule
) -> Volume:
    """Refine `warp`, which resamples `brain` onto `template`, around both hippocampi.

    The refinement is less regularised. Applied brain-wide, it would double the maps' noise.
    """
    if not schedule.iterations:
        return warp
    corner = np.eye(4)
    corner[:3, 3] = BOX_MM[0]
    grid_1mm = Grid(tuple((BOX_MM[1] - BOX_MM[0] + 1).tolist()), corner)
    box = grid_1mm.with_spacing(warp.grid.spacing / UPSAMPLING_FACTOR)
    moving = apply_warp(brain.apply_antialiasing(box.spacing), warp.resample_to(box))
    update = register_deformable(template.average_to_grid(box), moving, schedule)
    update = update.with_data(update.data * _compute_taper(box))
    return remove_folds(compose_warps(update.resample_to(warp.grid), warp))


def _compute_taper(grid: Grid) -> np.ndarray:
    x, y, z = grid.get_points()
    offsets, axis = np.stack([np.abs(x), y, z], axis=-1) - AXIS_MM[0], AXIS_MM[1] - AXIS_MM[0]
    projection = np.clip(offsets @ axis / (axis @ axis), 0, 1)
    distance = np.linalg.norm(offsets - projection[..., None] * axis, axis=-1)
    return np.clip((OUTER_RADIUS_MM - distance) / (OUTER_RADIUS_MM - INNER_RADIUS_MM), 0, 1)
