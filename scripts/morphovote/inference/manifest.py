"""The content of model.json, and its migrations. The field names are the file's keys."""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from morphovote.config import TaskConfig
from morphovote.imaging.parameters import FORMAT_1_PARAMETERS, PreprocessingParameters
from morphovote.inference.training_overlap import RowDigests, digest_name
from morphovote.stats.calibration import Calibration

MODEL_FORMAT, RELEASED_FORMATS = 4, (1, 3, 4)

Weight = float | list[float]  # a list has one for each of three or more classes
Range = tuple[float, float]


class LinearModel(BaseModel):
    """One view's model of one task. An image view's weights are in a NIfTI file."""

    intercept: Weight
    confounds: dict[str, Weight]
    # Format 1 holds no ranges. An SVM's margins lie at -1 and 1, and few scores go far past them.
    score_range: Range = (-4, 4)
    confound_ranges: dict[str, Range] = {}
    weights: dict[str, Weight] = {}
    ranges: dict[str, Range] = {}
    fill: dict[str, float] = {}


class SavedTask(TaskConfig):
    cohort: dict[str, list[float]] = Field({})  # the training means and standard deviations
    offset: Weight = 0  # of Stack's scores
    calibration: Calibration | None = None
    members: list[LinearModel] = Field([])  # one for each view


class ModelSettings(BaseModel):
    input: Literal["head", "brain", "gm", "table"]
    voxel_mm: float
    confounds: list[str]
    seed: int = 0
    registration: str
    smoothing_fwhm_mm: float
    recipe: PreprocessingParameters
    own_cerebellum: bool
    mask_as_head_size: bool
    missing_values: dict[str, list[int | float | str]] = {}


class TrainingDigests(BaseModel):
    subject_digests: list[str]
    voxel_digests: list[str]
    tables: dict[str, RowDigests] = {}


class Manifest(BaseModel):
    format: int
    morphovote: str = ""
    method: str
    simulated: bool
    settings: ModelSettings
    views: Annotated[int, Field(ge=1, le=101)]
    tasks: dict[str, SavedTask]
    trained_on: TrainingDigests
    training_summary: dict[str, dict[str, list[float]]] | None = None  # by view and column


def migrate_manifest(content: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the JSON of any released format to the current one, in place."""
    if content["format"] < 3:
        content["settings"]["recipe"] = FORMAT_1_PARAMETERS
    if content["format"] < 4:
        trained_on = content["trained_on"]
        trained_on["subject_digests"] = list(map(digest_name, trained_on["subjects"]))
        # The class changed at a score of 0. The probabilities there are the equivalent thresholds.
        for calibration in filter(None, (t.get("calibration") for t in content["tasks"].values())):
            odds = list(map(math.exp, calibration["offsets"]))
            calibration["priors"] = [value / sum(odds) for value in odds]
    return content
