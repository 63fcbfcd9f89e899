"""Fit each view of each task in a fold without test subjects, and write the model's directory."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morphovote.cohort.feature_tables import TableOptions, read_tables
from morphovote.config import SelectorSettings
from morphovote.features.folds import CONFOUND_PREFIX
from morphovote.features.loading import load_isml_view, load_primary_views
from morphovote.imaging.template import make_mni_grid
from morphovote.inference.distribution_shift import summarize_columns
from morphovote.inference.manifest import Manifest, SavedTask, TrainingDigests
from morphovote.inference.model_directory import CEREBELLUM_FILE, MANIFEST_FILE, ModelDirectory
from morphovote.inference.serialization import add_ranges, save_linear_model, save_manifest
from morphovote.inference.training_overlap import digest_name, digest_rows, group_rows
from morphovote.io.tsv import read_tsv
from morphovote.jobs.files import index_by_stem
from morphovote.jobs.interpretation.files import read_parcellation
from morphovote.model_selection.cross_validation import FoldData, Method, cross_validate
from morphovote.model_selection.split_table import SplitTable
from morphovote.studies.isml.methods import EnsembleMethod, SelectorSearchSpace, get_linear_weights
from morphovote.studies.primary.methods import StackMethod


def fit_view(
    *,
    data: list[str],
    atlas_gm: list[str],
    splits: str,
    linear_model: str,
    method: str,
    options: dict[str, Any],
    settings: SelectorSettings,
) -> None:
    view, columns = load_isml_view(data, atlas_gm, options)
    ensemble = EnsembleMethod(SelectorSearchSpace.from_name(method, settings), ["view"])
    fold_data, vote, arrays = _fit_method(ensemble, {"view": view}, splits)
    arrays |= _export_view(fold_data, "view", *get_linear_weights(vote.estimators_[0]))
    np.savez(linear_model, allow_pickle=False, columns=columns, **arrays)


def fit_stack(
    *,
    splits: str,
    sampled_maps: list[str],
    volumes: list[str],
    tables: list[str],
    parcellation: list[str],
    linear_models: list[str],
    options: dict[str, Any],
    view_names: list[str],
    voxel_mm: float,
) -> None:
    """Spread the regions' weights over their voxels, so that the model needs no parcellation."""
    views = load_primary_views(sampled_maps, volumes, **options)
    data, stack, common_arrays = _fit_method(StackMethod(list(views), False), views, splits)
    solution, decode = stack.solution_, data.fold.target.decode_outputs
    fields = {"offset": decode(solution.offset).tolist(), "calibration": stack.calibration_}
    common_arrays["task_fields"] = np.array(json.dumps(fields, default=vars))
    margin = 1 if data.fold.target.is_classification else data.fold.labels.std()
    for index, (saved_name, name) in enumerate(zip(view_names, views, strict=True)):
        weights, intercept = decode(solution.weights[index]), decode(solution.intercepts[index])
        arrays = common_arrays | _export_view(data, name, weights, intercept, margin)
        arrays["columns"] = views[name].columns
        if saved_name == "regions":
            regions = read_parcellation(parcellation).compute_region_weights(
                grid := make_mni_grid(voxel_mm)
            )
            arrays["weights"] = regions.T @ arrays["weights"] * grid.voxel_ml
            arrays["columns"] = np.arange(regions.shape[1])
        np.savez(index_by_stem(linear_models)[saved_name], allow_pickle=False, **arrays)


def _fit_method(
    method: Method, views: dict[str, Any], splits: str
) -> tuple[FoldData, Any, dict[str, np.ndarray]]:
    """Return the fold's data, the fitted estimator, and the confounds' names."""
    split = SplitTable.read(splits, {"repeat": 1})
    data, result = cross_validate({"": method}, views, split).final_fit
    names = [n.removeprefix(CONFOUND_PREFIX) for n in split.rows if n.startswith(CONFOUND_PREFIX)]
    return data, result.model, {"confounds": np.array(names, str)}


def _export_view(
    data: FoldData, name: str, weights: np.ndarray, intercept: Any, margin: float = 1
) -> dict[str, np.ndarray]:
    transform = data.get_features(name).transform
    assert transform
    arrays = transform.export_model(weights, intercept)
    return add_ranges(arrays, data.views[name].values, data.fold.confounds, margin)


def save_model(
    *,
    linear_models: list[str],
    atlases: list[str],
    checksums: list[str],
    atlas_table: list[str],
    cerebellum: list[str],
    tables: list[str],
    volumes: list[str],
    model_files: list[str],
    manifest: Manifest,
    scans: list[tuple[str, str]],
    options: TableOptions,
) -> None:
    """`scans` holds each training scan's name and subject, and `options` reads `tables`."""
    (path,) = (Path(file).parent for file in model_files if Path(file).name == MANIFEST_FILE)
    for source in atlases:
        shutil.copyfile(source, path / "atlases" / Path(source).name)
    for source in cerebellum:
        shutil.copyfile(source, path / CEREBELLUM_FILE)
    model, paths = ModelDirectory(path, manifest), index_by_stem(linear_models, 1)
    for index, (name, task) in enumerate(manifest.tasks.items()):
        arrays = {view: np.load(paths[f"{name}/{view}"]) for view in model.views}
        members = [save_linear_model(model, index, *item) for item in arrays.items()]
        fields = json.loads(str(arrays[model.views[0]].get("task_fields", "{}")))
        manifest.tasks[name] = SavedTask(
            **task.model_dump(exclude_none=True) | fields | {"members": members}
        )

    features = dict(zip(model.table_views, read_tables(options, model.table_columns), strict=True))
    subjects = {subject for _, subject in scans}.union(
        *(read_tsv(p)["subject"] for p in atlas_table)
    )
    images = (row for path in checksums for row in read_tsv(path).itertuples())
    rows = group_rows({view: table.values for view, table in features.items()})
    manifest.trained_on = TrainingDigests(
        subject_digests=sorted(map(digest_name, subjects)),
        voxel_digests=sorted(row.voxel_digest for row in images if row.subject in subjects),
        tables={key: digest_rows(values) for key, values in rows.items()},
    )
    frames = {view: pd.DataFrame(t.values, columns=t.names) for view, t in features.items()}
    for table in map(read_tsv, volumes):
        frames["regions"] = table.set_index("scan").loc[[name for name, _ in scans]]
    manifest.training_summary = {view: summarize_columns(frame) for view, frame in frames.items()}
    save_manifest(model)
