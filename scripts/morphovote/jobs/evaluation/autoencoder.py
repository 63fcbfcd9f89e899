"""Run the two-tier autoencoder on one repeat of one time point."""

import numpy as np

from morphovote.config import ReducerSettings
from morphovote.estimators.registry import AUTOENCODER
from morphovote.features.confounds import LinearAdjuster
from morphovote.features.folds import Fold
from morphovote.imaging.mni_maps import (
    MapOptions,
    align_weights_to_maps,
    compute_weighted_sums,
    read_map,
)
from morphovote.jobs.evaluation.reduction import write_sweep_tables
from morphovote.model_selection.cross_validation import cross_validate
from morphovote.model_selection.split_table import JobContext, SplitTable
from morphovote.studies.reduction.autoencoder_method import AutoencoderMethod, SliceReader
from morphovote.studies.reduction.methods import read_estimates
from morphovote.utils.random import make_rng


def cross_validate_autoencoder(
    *,
    maps: list[str],
    splits: str,
    dimensions: str,
    context: JobContext,
    options: MapOptions,
    settings: ReducerSettings,
    uses_all_dimensions: bool,
    seed: int,
    **tables: str,
) -> None:
    split, paths = (
        SplitTable.read(splits, context),
        dict(zip(options["subjects"], maps, strict=True)),
    )

    def make_reader(fold: Fold) -> SliceReader:
        """The confounds' slopes are sums over the maps, so no two maps are in memory at once."""
        confounds, inverse = LinearAdjuster(fold.confounds).compute_design(fold.train)
        if confounds.size:
            weights = align_weights_to_maps(
                inverse, [split.subjects[i] for i in fold.train], options
            )
            slopes = compute_weighted_sums(weights, maps, options).data

        def read_slices(index: int) -> np.ndarray:
            gm = read_map(
                paths[split.subjects[index]], options["voxel_mm"], options["fwhm_mm"]
            ).data
            if confounds.size:
                gm = gm - np.tensordot(confounds[index].astype(np.float32), slopes, 1)
            return gm.T

        return read_slices

    estimates = read_estimates(dimensions, context["repeat"])
    seed = int(make_rng(seed, "autoencoder", context["repeat"]).integers(2**31))
    method = AutoencoderMethod(make_reader, settings, estimates, uses_all_dimensions, seed)
    write_sweep_tables(cross_validate({AUTOENCODER: method}, {}, split), tables)
