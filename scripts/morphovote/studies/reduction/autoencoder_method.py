"""The reduction study's two-tier autoencoder, on axial slices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from morphovote.config import ReducerSettings
from morphovote.estimators.autoencoder import Autoencoder, SliceAutoencoder
from morphovote.estimators.intrinsic_dimension import list_candidate_dimensions
from morphovote.features.folds import Features, Fold
from morphovote.model_selection.cross_validation import FoldData, FoldResult, Method
from morphovote.model_selection.search import Params
from morphovote.studies.reduction.methods import (
    Estimates,
    ReducerSearchSpace,
    compute_nested_decisions,
    make_log_grid,
)

LOG_GRID_SIZE = 14  # about 12 once rounding has merged the smallest

SliceReader = Callable[[int], np.ndarray]  # from a subject's index


@dataclass(frozen=True)
class AutoencoderMethod(Method):
    """The maps may not fit in memory, so it reads them itself, through `make_reader`."""

    make_reader: Callable[[Fold], SliceReader]
    settings: ReducerSettings
    estimates: Estimates
    uses_all_dimensions: bool
    seed: int

    def fit_fold(self, data: FoldData) -> FoldResult:
        fold, estimates = data.fold, self.estimates[data.fold.number]
        sizes = make_log_grid(maximum := len(fold.train) - 1, LOG_GRID_SIZE) | {*estimates.values()}
        sizes.update(list_candidate_dimensions(maximum) if self.uses_all_dimensions else ())
        features, curves = encode_slices(self.make_reader(fold), fold, sorted(sizes), self.seed)
        is_clipped = {
            "inner folds": len(fold.validation_masks) < self.settings.inner_folds,
            "the autoencoder's training": not curves["converged"].all(),
        }
        space = CodeSearchSpace(None, {}, self.settings, sorted(sizes))
        result = space.sweep_dimensions(features, fold, estimates, is_clipped)
        return replace(result, tables={**result.tables, "training": curves})


def encode_slices(
    read_slices: SliceReader, fold: Fold, dimensions: Sequence[int], seed: int
) -> tuple[Features, pd.DataFrame]:
    """Return each dimension's codes side by side, and the networks' training curves.

    The networks see no label, so their codes serve all inner folds.
    """
    curves = []

    def train_network(tier: int, network: Autoencoder, X: np.ndarray) -> Autoencoder:
        errors = network.fit(X).errors_
        curve = {"tier": tier, "units": network.n_components, "round": range(1, len(errors) + 1)}
        curves.append(pd.DataFrame(curve).assign(error=errors, converged=network.converged_))
        return network

    maps = np.empty((len(fold.train), *read_slices(fold.train[0]).shape), np.float32)
    for row, index in enumerate(fold.train):
        maps[row] = read_slices(index)
    tier1 = train_network(1, SliceAutoencoder(maps.shape[1], seed), maps)
    train = tier1.transform(maps)
    del maps
    test = np.vstack([tier1.transform(read_slices(index)[None]) for index in fold.test])
    networks = (train_network(2, Autoencoder(size, seed), train) for size in dimensions)
    codes = [(network.transform(train), network.transform(test)) for network in networks]
    return Features(np.hstack([c[0] for c in codes]), np.hstack([c[1] for c in codes])), pd.concat(
        curves
    )


class CodeSearchSpace(ReducerSearchSpace):
    """Each dimension has its own block of columns. Nothing else is tuned."""

    def score_dimensions(
        self,
        params: Params,
        X: np.ndarray,
        y: np.ndarray,
        X_test: np.ndarray,
        is_active: np.ndarray,
    ) -> tuple[np.ndarray, int]:
        blocks = (np.split(codes, np.cumsum(self.dimensions)[:-1], axis=1) for codes in (X, X_test))
        scores = [
            compute_nested_decisions(train, y, test, [train.shape[1]], self.settings.class_weights)
            for train, test in zip(*blocks, strict=True)
        ]
        return np.vstack(scores), max(self.dimensions)
