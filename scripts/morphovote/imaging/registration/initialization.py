"""Brain extraction and affine alignment to the template, with retries for tilted heads."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from morphovote.exceptions import InputError
from morphovote.imaging.bias_correction import correct_bias
from morphovote.imaging.parameters import PreprocessingParameters
from morphovote.imaging.registration.affine import (
    compute_rotation_angle,
    extract_rotation,
    register_affine,
)
from morphovote.imaging.template import Template, make_brain_grid
from morphovote.imaging.volume import Volume

# Above this tilt, skull stripping includes the neck and the Dice with the template drops.
MAX_TILT_DEGREES, MIN_DICE = 30, 0.92
INITIAL_PITCH_DEGREES = (45, -45)
MIN_DICE_GAIN = 0.01

FindMask = Callable[[np.ndarray | None], np.ndarray]  # takes the head's rotation, if known


@dataclass(frozen=True, eq=False)
class InitialAlignment:
    brain: Volume  # cropped and bias-corrected
    mask: np.ndarray
    to_scan: np.ndarray  # from MNI positions
    dice: float  # with the template's brain


def initialize_alignment(
    scan: Volume,
    find_mask: FindMask,
    template: Template,
    voxel_mm: float,
    parameters: PreprocessingParameters,
) -> InitialAlignment:
    """Align `scan` as acquired; if the Dice is low or the tilt large, retry with it upright."""
    errors: list[InputError] = []

    def try_alignment(rotation: np.ndarray | None) -> list[InitialAlignment]:
        try:
            inside = find_mask(rotation)
        except InputError as error:
            errors.append(error)
            return []
        mask = scan.with_data(inside).crop_to_mask(inside, margin=4)
        brain = correct_bias(scan.crop_to_mask(inside, margin=4), mask.data, parameters)
        to_scan = register_affine(template.t1, brain, voxel_mm + 1.5, rotation)
        return [InitialAlignment(brain, mask.data, to_scan, _compute_dice(mask, to_scan, template))]

    default = try_alignment(None)
    is_good_fit = default and default[0].dice >= MIN_DICE
    if is_good_fit and compute_rotation_angle(default[0].to_scan, scan.affine) <= MAX_TILT_DEGREES:
        return default[0]
    candidates = list(default)
    for degrees in () if is_good_fit else INITIAL_PITCH_DEGREES:
        candidates += try_alignment(extract_rotation(scan.affine) @ _make_pitch_matrix(degrees))
    if not candidates:
        raise errors[0]
    best = max(candidates, key=lambda candidate: candidate.dice)
    if default and best.dice < default[0].dice + MIN_DICE_GAIN:
        best = default[0]
    if default == [best] and compute_rotation_angle(best.to_scan, scan.affine) <= MAX_TILT_DEGREES:
        return best
    return (try_alignment(extract_rotation(best.to_scan)) or [best])[0]


def _compute_dice(mask: Volume, to_scan: np.ndarray, template: Template) -> float:
    grid, aligned = make_brain_grid(3), mask.apply_affine(np.linalg.inv(to_scan))
    resampled, brain = aligned.resample_to(grid), template.t1.resample_to(grid).data > 0.1
    intersection_ml = resampled.with_data(resampled.data * brain).ml
    return 2 * intersection_ml / (aligned.ml + resampled.with_data(brain).ml)


def _make_pitch_matrix(degrees: float) -> np.ndarray:
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]])
