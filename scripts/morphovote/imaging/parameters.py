"""Preprocessing and registration parameters. A saved model records those of its training maps."""

from typing import Annotated

from pydantic import BaseModel, Field

Bounded = Annotated[float, Field(ge=0, le=512)]
Count = Annotated[int, Field(ge=0, le=512)]
Iterations = Annotated[list[Count], Field(max_length=4)]


class RegistrationSchedule(BaseModel, frozen=True):
    """Parameters of one deformable registration. Lengths are in voxels of each level."""

    iterations: Iterations  # per level, coarsest first; the resolution doubles at each level
    step: Bounded
    step_sigma: Bounded  # smoothing of each update, which sets how local a change can be
    warp_sigma: Bounded  # smoothing of the total warp after each update, which regularises it
    variance_floor: Bounded  # a window with less contrast than this has little weight


class PreprocessingParameters(BaseModel, frozen=True):
    """The field names are keys of model.json."""

    stripping_voxels: Count  # along each side of the skull stripper's box
    n4_iterations: Iterations
    n4_spline_order: Count
    wall_mm: Bounded  # this close to the ventricles, only the deep nuclei are grey matter
    to_mni: RegistrationSchedule
    hippocampus: RegistrationSchedule  # refines `to_mni`, on a finer grid
    direct: RegistrationSchedule  # to an atlas
    composed: RegistrationSchedule  # refines the warp to an atlas composed via MNI


def _make_schedule(*values: object) -> RegistrationSchedule:
    names = RegistrationSchedule.model_fields
    return RegistrationSchedule.model_validate(dict(zip(names, values, strict=True)))


DEFAULT_PARAMETERS = PreprocessingParameters(
    stripping_voxels=192,
    n4_iterations=[15, 15, 10],
    n4_spline_order=2,
    wall_mm=6,
    to_mni=_make_schedule([60, 30, 5], 0.7, 1.732, 0.707, 2e-4),
    hippocampus=_make_schedule([30, 40, 30], 0.7, 2, 0.3, 1e-3),
    direct=_make_schedule([60, 30, 5], 0.7, 1.732, 0.707, 2e-4),
    composed=_make_schedule([10, 3], 1.4, 1.4, 0.5, 1e-2),
)
# Format 1 models do not record their parameters.
FORMAT_1_PARAMETERS = PreprocessingParameters(
    stripping_voxels=256,
    n4_iterations=[20, 20, 20],
    n4_spline_order=3,
    wall_mm=0,
    to_mni=_make_schedule([60, 30, 5], 0.7, 1.732, 0.707, 2e-4),
    hippocampus=_make_schedule([], 0.7, 2, 0.3, 2e-4),
    direct=_make_schedule([60, 30, 5], 0.7, 1.732, 0.707, 2e-4),
    composed=_make_schedule([10, 2], 0.7, 1.5, 0.5, 2e-4),
)
