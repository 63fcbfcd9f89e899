"""For one task of the primary study: what correlates with each method's score."""

from typing import Any

import numpy as np
import pandas as pd

from morphovote.imaging.io import DENSITY_STEP, write_volume
from morphovote.imaging.mni_maps import make_coarse_grid
from morphovote.imaging.volume import Volume
from morphovote.jobs.files import index_by_stem
from morphovote.jobs.interpretation.files import read_parcellation, write_strengths


def correlate_scores(
    *,
    patterns: list[str],
    parcellation: list[str],
    maps: list[str],
    ranking: str,
    context: dict[str, Any],
    methods: dict[str, str],
    lead_method: str,
    tables: dict[str, str],
    voxel_mm: float,
) -> None:
    """Average over repeats. `methods` is keyed by job; `tables` maps views to file names."""
    files, correlations = index_by_stem(patterns, 1), dict[str, Any]()
    for job, method in methods.items():
        repeats = [np.load(p) for name, p in files.items() if name.endswith(f"/{job}_patterns")]
        if not repeats[0].files:
            continue
        views = {}
        for view in ["maps"] if parcellation else tables:
            signed = np.mean([arrays[f"{view}/signed"] for arrays in repeats], axis=0)
            views[view] = repeats[0][f"{view}/columns"], signed
        if parcellation:
            correlations[method] = _make_volume(*views["maps"], voxel_mm)
        else:
            correlations[method] = pd.concat(
                pd.DataFrame({"table": tables[view], "measure": names, "strength": abs(signed)})
                for view, (names, signed) in views.items()
            )
    for path in maps:
        write_volume(correlations[lead_method], path, DENSITY_STEP, mni=True)
    if parcellation:
        correlations = read_parcellation(parcellation).compute_strengths(correlations)
    write_strengths(correlations, context, ranking)


def _make_volume(voxels: np.ndarray, signed: np.ndarray, voxel_mm: float) -> Volume:
    data = np.zeros((grid := make_coarse_grid(voxel_mm)).shape, np.float32)
    data.flat[voxels] = signed
    return Volume(data, grid.affine)
