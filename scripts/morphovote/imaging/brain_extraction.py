"""Brain masks: from deepbet, from a skull-stripped scan, or from a user's file."""

from functools import cache
from typing import Any

import numpy as np
from scipy import ndimage

from morphovote.exceptions import InputError
from morphovote.imaging._numba import ensure_float32
from morphovote.imaging.volume import Grid, Volume

BRAIN_ML_RANGE = (300, 2400)
UPRIGHT_SIDE_MM = 256


def strip_skull(head: Volume, side_voxels: int, rotation: np.ndarray | None = None) -> np.ndarray:
    """Return the brain mask of a head with RAS axes, undoing its `rotation` first if given."""
    upright = head if rotation is None else head.resample_to(_rotate_grid(head.grid, rotation))
    model, shape = _load_deepbet(), (side_voxels,) * 3
    try:
        probabilities = model.run_model(ensure_float32(upright.data), shape=shape)
        predicted = upright.with_data(model.postprocess(probabilities > 0.5))
    except (AssertionError, ValueError) as error:  # how deepbet reports an empty result
        raise InputError("no brain was found in it. Check that it is a T1 scan.") from error
    mask = (predicted.resample_to(head.grid).data > 0.5) & get_foreground_mask(head)
    return _validate_mask(head.with_data(mask), "the brain mask", "Check that it is a T1 head.")


@cache
def _load_deepbet() -> Any:
    from deepbet.bet import BrainExtraction  # loads torch, which stripped scans do not need

    return BrainExtraction(no_gpu=True)


def _rotate_grid(grid: Grid, rotation: np.ndarray) -> Grid:
    """Return a cubic grid with the centre of `grid` and axes rotated by `rotation`."""
    voxel_mm = max(float(grid.spacing.min()), 1.0)
    size, affine = round(UPRIGHT_SIDE_MM / voxel_mm), np.eye(4)
    affine[:3, :3] = rotation * voxel_mm
    center = grid.affine @ [*(np.array(grid.shape) - 1) / 2, 1]
    affine[:3, 3] = center[:3] - affine[:3, :3].sum(axis=1) * (size - 1) / 2
    return Grid((size,) * 3, affine)


def get_stripped_mask(brain: Volume) -> np.ndarray:
    remedy = "If it is a whole head, set `input: head`. A stripped brain must be zero outside."
    return _validate_mask(brain.with_data(get_foreground_mask(brain)), "its non-zero part", remedy)


def resample_user_mask(scan: Volume, mask: Volume) -> np.ndarray:
    resampled = mask.with_data(mask.data > 0).resample_to(scan.grid).data > 0.5
    return _validate_mask(scan.with_data(resampled), "its mask", "Use a mask aligned with it.")


def get_foreground_mask(scan: Volume) -> np.ndarray:
    """Return the positive voxels with holes filled, since CSF can be exactly zero."""
    components, _ = ndimage.label(np.pad(scan.data <= 0, 1, constant_values=True))
    return (components != components[0, 0, 0])[1:-1, 1:-1, 1:-1]


def _validate_mask(mask: Volume, name: str, remedy: str) -> np.ndarray:
    low, high = BRAIN_ML_RANGE
    if not low <= mask.ml <= high:
        raise InputError(f"{name} measures {mask.ml:.0f} ml; expected {low} to {high}. {remedy}")
    return mask.data
