"""For one task: how often each method selected each voxel or measure."""

from pathlib import Path

import numpy as np
import pandas as pd

from morphovote.cohort.feature_tables import TableOptions, read_tables
from morphovote.estimators.registry import ISML_METHODS
from morphovote.imaging.io import DENSITY_STEP, read_volume, write_volume
from morphovote.imaging.registration.displacement_fields import apply_warp, invert_warp
from morphovote.imaging.template import make_mni_grid
from morphovote.io.tsv import write_tsv
from morphovote.jobs.files import get_atlas_paths, index_by_stem
from morphovote.jobs.interpretation.files import read_parcellation, write_strengths


def _load_supports(paths: list[str]) -> tuple[dict[str, np.ndarray], list[tuple[int, int]]]:
    """Return the selection masks, keyed by REPEAT/FOLD/VIEW/METHOD, and each (repeat, fold)."""
    masks = {key: mask for path in paths for key, mask in np.load(path).items()}
    return masks, sorted({(int(key.split("/")[0]), int(key.split("/")[1])) for key in masks})


def _summarize_region_sizes(voxel_regions: np.ndarray, basin_count: int) -> dict[str, float]:
    sizes = np.bincount(voxel_regions)
    quartiles = np.percentile(sizes, [25, 50, 75])
    summary: dict[str, float] = {"regions_found": basin_count, "regions_kept": len(sizes)}
    summary |= zip(("voxels_q1", "voxels_median", "voxels_q3"), quartiles, strict=True)
    return summary | {"voxels_max": sizes.max(), "single_voxel_share": np.mean(sizes == 1)}


def map_selection(
    *,
    features: list[str],
    supports: list[str],
    atlases: list[str],
    parcellation: list[str],
    maps: list[str],
    regions: str,
    ranking: str,
    context: dict[str, str],
    view_names: list[str],
) -> None:
    (masks, folds), views = _load_supports(supports), index_by_stem(features, 1)
    sizes, total = [], np.zeros(())
    for view_name in view_names:
        from_mni = invert_warp(read_volume(get_atlas_paths(atlases, view_name)["warp"]))
        counts = np.zeros((len(ISML_METHODS), *from_mni.grid.shape), np.float32)
        for repeat, fold in folds:
            with np.load(views[f"repeat{repeat}/{view_name}"]) as view:
                voxels, labels = view["columns"][view[f"{fold}/voxels"]], view[f"{fold}/regions"]
                row = {"atlas": view_name, "repeat": repeat, "fold": fold}
                sizes.append(row | _summarize_region_sizes(labels, int(view[f"{fold}/basins"])))
            for count, method in zip(counts, ISML_METHODS, strict=True):
                is_selected = masks[f"{repeat}/{fold}/{view_name}/{method}"][labels]
                count.flat[voxels[is_selected]] += 1
        total = total + apply_warp(from_mni.with_data(counts), from_mni).data
    grid, frequencies = make_mni_grid(float(from_mni.grid.spacing[0])), {}
    for frequency, method in zip(total / (len(view_names) * len(folds)), ISML_METHODS, strict=True):
        frequencies[method] = from_mni.with_data(frequency).resample_to(grid)
        path = index_by_stem(maps)[f"{context['task']}_{method}"]
        write_volume(frequencies[method], path, DENSITY_STEP, mni=True)
    write_tsv(pd.DataFrame(sizes), regions)
    strengths = read_parcellation(parcellation).compute_strengths(frequencies)
    write_strengths(strengths, context, ranking)


def count_measures(
    *,
    supports: list[str],
    data: list[str],
    frequencies: str,
    ranking: str,
    context: dict[str, str],
    view_names: list[str],
    options: TableOptions,
) -> None:
    (masks, folds), tables = _load_supports(supports), []
    files = options["tables"]
    for view_name, feature_table in zip(view_names, read_tables(options), strict=True):
        table = pd.DataFrame({"table": view_name, "measure": feature_table.names})
        for method in ISML_METHODS:
            selected = [masks[f"{repeat}/{fold}/{view_name}/{method}"] for repeat, fold in folds]
            table[method] = np.mean(selected, axis=0)
        tables.append(table)
    table = pd.concat(tables, ignore_index=True)
    write_tsv(table, frequencies)
    table["table"] = [Path(files[view_names.index(view_name)]).name for view_name in table["table"]]
    rows = {m: table[["table", "measure"]].assign(strength=table[m]) for m in ISML_METHODS}
    write_strengths(rows, context, ranking)
