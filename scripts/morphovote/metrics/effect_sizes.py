"""The direction and size of the target's effect on each region or measure."""

from collections.abc import Sequence

import numpy as np

from morphovote.features.folds import Fold
from morphovote.features.scaling import compute_observed_means, impute_values, standardize_columns


def estimate_effects(
    values: np.ndarray, head_size: np.ndarray, folds: Sequence[Fold]
) -> np.ndarray:
    """Return each column's effect in standard deviations, as the mean over the training sets.

    It is the target's coefficient in a regression that also holds the confounds and `head_size`,
    shaped (subjects, 0 or 1): the last class minus the first, or the slope for one standard
    deviation of a continuous target.
    """
    effects = []
    for fold in folds:
        train, contrast = fold.train, fold.target.make_contrast(fold.labels)
        sizes = impute_values(head_size, compute_observed_means(head_size[train]))
        covariates = standardize_columns(np.hstack([fold.confounds, sizes]), train)[train]
        design = np.hstack([covariates, contrast - contrast.mean(axis=0)])
        scaled = standardize_columns(values, train)[train]
        effects.append(np.linalg.pinv(design, rtol=1e-9)[-1] @ scaled)
    return np.mean(effects, axis=0)
