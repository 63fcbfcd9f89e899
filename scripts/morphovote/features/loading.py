"""Views from the files of the imaging jobs and from users' tables."""

from typing import Any, cast

import numpy as np
import pandas as pd

from morphovote.cohort.feature_tables import TableOptions, read_tables
from morphovote.features.adaptive_regions import AdaptiveRegions, VoxelGraph
from morphovote.features.views import RegionView, TableView, UnscaledView
from morphovote.imaging.io import read_volume
from morphovote.imaging.volume import FWHM_PER_SIGMA
from morphovote.io.tsv import read_tsv

# Without a floor, voxels with almost no grey matter would be scaled up to the others' size.
VOXEL_SCALE_FLOOR = 0.5
# Regions lie where the atlas itself has grey matter, so the mask owes nothing to a test subject.
MASK_FWHM_MM, MIN_MASK_DENSITY = 4.0, 0.15


def load_primary_views(
    sampled_maps: list[str],
    volumes: list[str],
    scans: list[str],
    tables: TableOptions,
    table_names: list[str],
) -> dict[str, UnscaledView]:
    """`sampled_maps` and `volumes` hold one file each, or none without images."""
    views = {}
    for arrays in map(np.load, sampled_maps):
        values = arrays["values"][pd.Index(arrays["scans"]).get_indexer(scans)]
        views["maps"] = UnscaledView(values, arrays["voxels"], VOXEL_SCALE_FLOOR)
    for frame in (read_tsv(path).set_index("scan").loc[scans] for path in volumes):
        views["regions"] = UnscaledView(frame.to_numpy(float), np.array(frame.columns, str))
    for name, table in zip(table_names, read_tables(tables), strict=True):
        views[name] = UnscaledView(np.array(table.values), np.array(table.names))
    return views


def load_isml_view(
    paths: list[str], atlas_gm: list[str], options: dict[str, Any]
) -> tuple[TableView, np.ndarray]:
    """Return the view, and its columns: the measures' names, or flat voxel indices.

    `options` are the TableOptions of one table; with an atlas, `features` and `region_fwhm_mm`.
    """
    if not atlas_gm:
        (table,) = read_tables(cast(TableOptions, options))
        return TableView(np.array(table.values)), np.array(table.names)
    atlas = read_volume(atlas_gm[0]).smooth_gaussian(MASK_FWHM_MM)
    mask = atlas.data > MIN_MASK_DENSITY
    values = np.empty((len(paths), mask.sum()), np.float32, order="F")
    for index, path in enumerate(paths):
        values[index] = read_volume(path).data[mask]
    sigma = options["region_fwhm_mm"] / FWHM_PER_SIGMA / float(atlas.grid.spacing[0])
    regions = AdaptiveRegions(VoxelGraph(mask), sigma, options["features"])
    return RegionView(values, regions), np.flatnonzero(mask).astype(np.int32)
