"""Build the parcellation, and measure each scan's regional grey-matter volumes."""

from pathlib import Path

import numpy as np
import pandas as pd

from morphovote.cohort.region_names import read_region_names
from morphovote.exceptions import InputError
from morphovote.imaging.desikan_killiany import HIPPOCAMPI, dilate_cortical_labels, read_labels
from morphovote.imaging.io import read_input, read_volume
from morphovote.imaging.mni_maps import MapOptions, read_maps
from morphovote.imaging.parcellation import Parcellation
from morphovote.imaging.template import MNI_BOX, make_brain_grid, make_mni_grid
from morphovote.imaging.volume import Volume
from morphovote.io.tsv import write_tsv
from morphovote.jobs.interpretation.files import read_parcellation, write_parcellation

MIN_FRACTION_IN_BRAIN = 0.75


def build_parcellation(
    *, user_files: list[str], brain: str, parcellation: list[str], user_paths: dict[str, str]
) -> None:
    """Write the parcellation in `user_paths`, or the built-in one. `user_files` are DAG inputs."""
    if user_paths:
        labels = read_input(user_paths["image"])
        names = read_region_names(Path(user_paths["names"]))
        _check_labels(labels.with_data(labels.data.round(2)), names, read_volume(brain), user_paths)
        labels = labels.with_data(labels.data.round()).resample_to(MNI_BOX, order=0)
    else:
        labels, names = read_labels()
        labels = dilate_cortical_labels(labels.resample_to(make_brain_grid(1), order=0))
    write_parcellation(Parcellation.from_labels(labels, names), parcellation)


def _check_labels(
    labels: Volume, names: dict[int, str], brain: Volume, user_paths: dict[str, str]
) -> None:
    image, present = user_paths["image"], np.unique(labels.data[labels.data != 0])
    if not len(present) or (present % 1).any():
        raise InputError(
            f"{image} must contain integer labels, one per region and 0 for background. "
            "If it was resampled, repeat that with nearest-neighbour interpolation."
        )
    if unnamed := [f"{label_id:.0f}" for label_id in present if label_id not in names]:
        raise InputError(
            f"{user_paths['names']} has no name for {len(unnamed)} labels of {image}, such as "
            f"{', '.join(unnamed[:5])}. Add their rows, or set them to 0 in the image."
        )
    inside = brain.sample_at(labels.grid.get_points()[:, labels.data != 0]) > 0
    if inside.mean() < MIN_FRACTION_IN_BRAIN:
        raise InputError(
            f"{1 - inside.mean():.0%} of {image} lies outside the template's brain. "
            "Use a parcellation in MNI space."
        )


def measure_regions(
    *, maps: list[str], parcellation: list[str], regions: str, hippocampi: str, options: MapOptions
) -> None:
    """Write regional volumes. `hippocampi` always uses the built-in labels, for the baseline."""
    labels, names = read_labels()
    outputs = {
        regions: read_parcellation(parcellation),
        hippocampi: Parcellation.from_labels(labels, {n: names[n] for n in HIPPOCAMPI}),
    }
    grid = make_mni_grid(options["voxel_mm"])
    weights = [atlas.compute_region_weights(grid) * grid.voxel_ml for atlas in outputs.values()]
    rows = [[matrix @ gm.data.ravel() for matrix in weights] for gm in read_maps(maps, options)]
    for (path, atlas), volumes in zip(outputs.items(), zip(*rows, strict=True), strict=True):
        table = pd.DataFrame(volumes, pd.Index(options["scans"], name="scan"), atlas.names)
        write_tsv(table.round(4).reset_index(), path)
