"""The primary study: its view of the maps, and one method in all folds of one task and repeat."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from morphovote.config import EstimatorConfig
from morphovote.estimators.loading import load_estimator
from morphovote.features.loading import load_primary_views
from morphovote.imaging.io import read_volume
from morphovote.imaging.mni_maps import MapOptions, downsample_map, make_coarse_grid, read_maps
from morphovote.io.tsv import read_tsv
from morphovote.model_selection.cross_validation import Method, cross_validate
from morphovote.model_selection.search import SearchSpace
from morphovote.model_selection.split_table import JobContext, SplitTable
from morphovote.studies.primary.methods import EstimatorMethod, StackMethod
from morphovote.targets import get_target

MIN_TEMPLATE_GM = 0.1  # in the template, so that the mask owes nothing to any subject


def sample_maps(
    *, maps: list[str], template_gm: str, qc: str, sampled_maps: str, options: MapOptions
) -> None:
    """Divide preprocessed maps by the brain mask's volume. A user's maps come without one."""
    template = read_volume(template_gm).average_to_grid(make_coarse_grid(options["voxel_mm"]))
    mask = template.data > MIN_TEMPLATE_GM
    sizes = read_tsv(qc).set_index("scan").reindex(options["scans"], columns=["brain_ml"])
    values = np.empty((len(maps), mask.sum()), np.float32)
    for index, gm in enumerate(read_maps(maps, options)):
        values[index] = downsample_map(gm).data[mask]
    values /= sizes.fillna(1).to_numpy(np.float32)
    np.savez(sampled_maps, scans=options["scans"], values=values, voxels=np.flatnonzero(mask))


def cross_validate_primary(
    *,
    splits: str,
    sampled_maps: list[str],
    volumes: list[str],
    tables: list[str],
    predictions: str,
    tuning: str,
    patterns: str,
    context: JobContext,
    options: dict[str, Any],
    variants: dict[str, list[str]],
    estimator: tuple[EstimatorConfig, list[str], str] | None,
    seed: int,
) -> None:
    """Run Stack, or a user's `estimator` if it suits the task, on each variant's views.

    `estimator` holds its config, its modules' directories and a digest of their source.
    """
    split, views = (
        SplitTable.read(splits, context),
        load_primary_views(sampled_maps, volumes, **options),
    )
    methods: dict[str, Method] = {}
    for name, view_names in variants.items():
        if not estimator:
            methods[name] = StackMethod(view_names, stores_patterns=not methods)
            continue
        model = load_estimator(config := estimator[0], estimator[1], seed)
        if is_classifier(model) == get_target(split.rows).is_classification:
            methods[name] = EstimatorMethod(view_names, True, SearchSpace(model, config.grid))
    results, arrays = cross_validate(methods, views, split), dict[str, Any]()
    results.write_table("predictions", predictions)
    results.write_table("tuning", tuning)
    for name in views if methods else ():
        folds = [pattern for key, pattern in results.arrays.items() if key[1] == name]
        arrays |= {f"{name}/columns": views[name].columns, f"{name}/signed": np.mean(folds, axis=0)}
    np.savez(patterns, allow_pickle=False, **arrays)
