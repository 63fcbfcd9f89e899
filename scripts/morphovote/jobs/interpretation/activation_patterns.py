"""For one task and time point: the activation pattern of each linear method (Haufe et al. 2014)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from morphovote.config import ReducerSettings
from morphovote.estimators.registry import REDUCERS
from morphovote.features.cache import load_summary_views
from morphovote.features.folds import Fold
from morphovote.features.scaling import standardize_columns
from morphovote.imaging.io import write_volume
from morphovote.imaging.mni_maps import MapOptions, align_weights_to_maps, compute_weighted_sums
from morphovote.jobs.files import index_by_stem
from morphovote.jobs.interpretation.files import read_parcellation, write_strengths
from morphovote.model_selection.split_table import JobContext, SplitTable
from morphovote.studies.reduction.methods import ReducerSearchSpace, read_best_choices

PATTERN_STEP = 1e-5
RANKING_FWHM_MM = 6.0  # or a region's strength would be mostly its voxels' noise


def map_patterns(
    *,
    maps: list[str],
    parcellation: list[str],
    patterns: list[str],
    ranking: str,
    options: MapOptions,
    **study: Any,
) -> None:
    """Write the change in grey matter for one standard deviation of the score."""
    context, names = study["context"], study["method_names"]
    weights = np.zeros((len(names), len(maps)))
    for subjects, fold, _, subject_weights in _iterate_weights(**study):
        adjustment = fold.adjuster.fit_transform(np.eye(len(subjects)), fold.train)
        adjusted = subject_weights @ adjustment[fold.train]
        weights += align_weights_to_maps(adjusted, subjects, options)
    sums, smoothed = compute_weighted_sums(weights, maps, options), {}
    for pattern, name in zip(map(sums.with_data, sums.data), names, strict=True):
        path = index_by_stem(patterns)[f"{name}_at-{context['timepoint']}"]
        write_volume(pattern, path, PATTERN_STEP, mni=True)
        smoothed[name] = pattern.smooth_gaussian(RANKING_FWHM_MM)
    write_strengths(read_parcellation(parcellation).compute_strengths(smoothed), context, ranking)


def correlate_measures(*, ranking: str, **study: Any) -> None:
    """Write each measure's correlation with the score."""
    correlations = sum(
        weights
        @ standardize_columns(views["measures"].values, fold.train, fold.adjuster)[fold.train]
        for _, fold, views, weights in _iterate_weights(**study)
    )
    with np.load(study["summaries"]) as arrays:
        keys = {"table": arrays["tables"], "measure": arrays["names"]}
    rows = [keys | {"strength": values} for values in np.abs(correlations)]
    write_strengths(dict(zip(study["method_names"], rows, strict=True)), study["context"], ranking)


def compute_pattern_weights(
    space: ReducerSearchSpace, choice: pd.Series, X: np.ndarray, fold: Fold
) -> np.ndarray:
    """Return the training subjects' weights that give a feature's covariance with the z-score."""
    in_sample = replace(fold, train=np.arange(len(X)), test=np.arange(len(X)))
    scores = space.score_choice(choice, X, fold.labels, in_sample)
    return (scores - scores.mean()) / (len(scores) * scores.std() or np.inf)


def _iterate_weights(
    summaries: str,
    splits: str,
    tuning: list[str],
    context: JobContext,
    method_names: list[str],
    settings: ReducerSettings,
) -> Iterator[tuple[list[str], Fold, dict[str, Any], np.ndarray]]:
    """Yield each fold's weights, shaped (methods, training subjects). Their sum is a mean."""
    for repeat in range(1, len(tuning) + 1):
        split = SplitTable.read(splits, context | {"repeat": repeat})
        views, folds = load_summary_views(summaries, split.subjects), split.list_folds()
        choices = read_best_choices(index_by_stem(tuning, 1)[f"repeat{repeat}/reducers_tuning"])
        for fold in folds:
            weights = []
            for name in method_names:
                X = views[REDUCERS[name][1]].extract_features(fold).train
                space = ReducerSearchSpace.from_name(name, settings, fold)
                choice = choices.loc[name, fold.number]
                weights.append(compute_pattern_weights(space, choice, X, fold))
            yield split.subjects, fold, views, np.array(weights) / (len(tuning) * len(folds))
