"""Small synthetic cohorts for the cross-validation tests."""

import numpy as np
import pandas as pd
from scipy import ndimage

from morphovote.config import ReducerSettings, SelectorSettings
from morphovote.features.folds import Fold
from morphovote.model_selection.fold_assignment import assign_split_roles

MASK = np.ones((14, 14, 14), bool)
COMMON_SETTINGS = {"class_weights": True, "inner_folds": 4}
SELECTOR_SETTINGS = SelectorSettings(
    feature_counts=[2, 5, 20],
    penalty_exponents=[0, -1, -2, -4],
    max_subclasses=3,
    compare_prefilter=20,
    **COMMON_SETTINGS,
)
REDUCER_SETTINGS = ReducerSettings(degrees=[1, 2, 5], neighbours=[4, 8], **COMMON_SETTINGS)


def make_fold(labels, is_test):
    subjects, is_atlas = pd.DataFrame({"truth": labels, "fold": 1}), np.zeros(len(labels), bool)
    rows = assign_split_roles(subjects, is_test, is_atlas, 4, np.random.default_rng(0))
    return Fold.from_rows(rows)


def get_scores(result):
    """Return a FoldResult's test scores, shaped (variants, subjects, ...)."""
    return result.predictions["predictions"].scores


def make_noise_maps(seed, subject_count):
    noise = np.random.default_rng(seed).normal(size=(subject_count, *MASK.shape))
    return ndimage.gaussian_filter(noise, (0, 1, 1, 1))[:, MASK].astype(np.float32)
