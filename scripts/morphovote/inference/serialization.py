"""Writing a model's directory."""

import json
from collections.abc import Mapping

import numpy as np

from morphovote.features.scaling import impute_values
from morphovote.imaging.io import read_volume, write_volume
from morphovote.imaging.mni_maps import make_coarse_grid
from morphovote.imaging.template import make_mni_grid
from morphovote.imaging.volume import Volume
from morphovote.inference.manifest import LinearModel
from morphovote.inference.model_directory import MANIFEST_FILE, README_FILE, ModelDirectory

NOTICE = """\
A morphovote model, for research and not for diagnosis.

This directory holds data about people. atlases/, if present, holds the brain images of subjects.
model.json holds digests of the training subjects' IDs and data, against which anyone can test an ID
that they know. Share it only as the data agreement allows.
"""

Arrays = Mapping[str, np.ndarray]


def add_ranges(
    arrays: Arrays, values: np.ndarray, confounds: np.ndarray, margin: float = 1
) -> dict[str, np.ndarray]:
    """Add the training range of each input, and of the last score, which covers the `margin`."""
    values = impute_values(values, arrays["fill"])
    weights = arrays["weights"].astype(values.dtype)
    scores = values @ weights + confounds @ arrays["confound_weights"]
    scores = np.r_[(scores + arrays["intercept"]).reshape(len(values), -1)[:, -1], -margin, margin]
    samples = {"ranges": values, "confound_ranges": confounds, "score_range": scores}
    ranges = {key: np.transpose([v.min(axis=0), v.max(axis=0)]) for key, v in samples.items()}
    return {**arrays, **ranges}


def save_linear_model(
    model: ModelDirectory, task_index: int, view: str, arrays: Arrays
) -> LinearModel:
    """Return the view's entry of the manifest. An image view's weights go to their own file."""

    def index_by_name(names: np.ndarray, values: np.ndarray, numeric_only: bool = False) -> dict:
        # A category that was rare in training need not be rare in a new cohort: it has no range.
        pairs = zip(names.tolist(), values.tolist(), strict=True)
        return {name: value for name, value in pairs if not (numeric_only and "=" in name)}

    entry = LinearModel(
        intercept=arrays["intercept"].tolist(),
        confounds=index_by_name(arrays["confounds"], arrays["confound_weights"]),
        score_range=arrays["score_range"].tolist(),
        confound_ranges=index_by_name(arrays["confounds"], arrays["confound_ranges"], True),
    )
    if view in model.image_views:
        write_volume(_make_weight_map(model, view, arrays), model.get_weight_path(task_index, view))
        return entry
    is_used = arrays["weights"].reshape(len(arrays["columns"]), -1).any(axis=1)
    names, keys = arrays["columns"][is_used], ("weights", "ranges", "fill")
    fields = {key: index_by_name(names, arrays[key][is_used], key == "ranges") for key in keys}
    return LinearModel.model_validate(dict(entry) | fields)


def save_manifest(model: ModelDirectory) -> None:
    (model.path / README_FILE).write_text(NOTICE, encoding="utf-8")
    content = json.dumps(model.manifest.model_dump(exclude_none=True), indent=1)
    (model.path / MANIFEST_FILE).write_text(content, encoding="utf-8")


def _make_weight_map(model: ModelDirectory, view: str, arrays: Arrays) -> Volume:
    """Return a volume with a channel for each output, if there are several."""
    if view in model.atlas_views:
        grid = read_volume(model.path / f"atlases/{view}_gm.nii.gz").grid
    else:
        grid = (make_coarse_grid if view == "maps" else make_mni_grid)(model.settings.voxel_mm)
    flat = np.zeros((*arrays["weights"].shape[1:], np.prod(grid.shape)), np.float32)
    flat[..., arrays["columns"]] = arrays["weights"].T
    return Volume(flat.reshape(*flat.shape[:-1], *grid.shape), grid.affine)
