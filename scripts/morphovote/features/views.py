"""The kinds of view: how a fold's features come from its training subjects, less the confounds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from morphovote.features.confounds import CovariateAdjuster
from morphovote.features.folds import Features, Fold, KernelFeatures
from morphovote.features.gram_matrix import compute_span_coordinates
from morphovote.features.scaling import Scaler, break_ties, impute_from_donors, standardize_columns

if TYPE_CHECKING:
    from morphovote.features.adaptive_regions import AdaptiveRegions


class View(ABC):
    @abstractmethod
    def extract_features(self, fold: Fold) -> Features:
        """Return the fold's features. Whatever is fitted must see only `fold.train`."""


@dataclass(frozen=True)
class FeatureTransform:
    scaler: Scaler
    regions: AdaptiveRegions | None = None

    def export_model(
        self, weights: np.ndarray, intercept: np.ndarray | float
    ) -> dict[str, np.ndarray]:
        """Rewrite a linear model of the features as one of the view's values and the confounds."""
        raw_weights = weights = (weights.T / self.scaler.stds).T
        if self.regions:  # the region of a voxel outside all regions is -1
            raw_weights = np.append(weights / self.regions.sizes_, 0)[self.regions.regions_]
        confound_weights, offset = self.scaler.adjuster.export_weights(weights)
        return {
            "weights": raw_weights,
            "confound_weights": confound_weights,
            "intercept": intercept + offset - self.scaler.means @ weights,
            "fill": self.scaler.fill_values,
        }


@dataclass(frozen=True)
class TableView(View):
    """Measures, shaped (subjects, columns). They differ in unit, so they are z-scored."""

    values: np.ndarray
    is_adjusted: bool = True  # False for a baseline on age and sex, which may be confounds

    def fit_transform(
        self, train: np.ndarray, labels: np.ndarray, adjuster: CovariateAdjuster
    ) -> tuple[np.ndarray, FeatureTransform]:
        """Fit to the rows `train`, and return the features of all subjects."""
        scaler = Scaler.fit(self.values, train, adjuster)
        return scaler.transform(self.values).astype(np.float32), FeatureTransform(scaler)

    def extract_features(self, fold: Fold) -> Features:
        """Refit in each inner fold: regions that had seen it would make every setting perfect."""
        X, transform = self.fit_transform(fold.train, fold.labels, fold.adjuster)
        inner = tuple(
            self.fit_transform(fold.train[~mask], fold.labels[~mask], fold.adjuster)[0][fold.train]
            for mask in fold.validation_masks
        )
        return Features(X[fold.train], X[fold.test], inner, transform)

    def compute_kernel(self, fold: Fold) -> np.ndarray:
        imputed = impute_from_donors(self.values, fold.train)
        X = standardize_columns(imputed, fold.train, fold.adjuster if self.is_adjusted else None)
        return X @ X.T


class NonlinearTableView(TableView):
    """Measures for any estimator: imputation and adjustment leave no trace to learn from."""

    def fit_transform(
        self, train: np.ndarray, labels: np.ndarray, adjuster: CovariateAdjuster
    ) -> tuple[np.ndarray, FeatureTransform]:
        values = impute_from_donors(self.values, train)
        values = break_ties(values, train) if adjuster.covariates.size else values
        return TableView(values).fit_transform(train, labels, adjuster)


class RegionView(TableView):
    """The voxels of an atlas's density maps. The features are the means of learned regions."""

    def __init__(self, values: np.ndarray, regions: AdaptiveRegions) -> None:
        super().__init__(values)
        self._regions, self._maps = regions, regions.prepare_maps(values)

    def fit_transform(
        self, train: np.ndarray, labels: np.ndarray, adjuster: CovariateAdjuster
    ) -> tuple[np.ndarray, FeatureTransform]:
        maps, regions = self._maps, copy(self._regions)
        if adjuster.covariates.size:
            maps = regions.prepare_maps(adjuster.fit_transform(self.values, train))
        means = regions.fit_subjects(maps, train, labels).transform(self.values)
        X, transform = TableView(means).fit_transform(train, labels, adjuster)
        return X, replace(transform, regions=regions)


@dataclass(frozen=True)
class UnscaledView(View):
    """Imputed, adjusted and centred columns for Stack, which scales them itself."""

    values: np.ndarray
    columns: np.ndarray  # the measures' names, or flat voxel indices
    scale_floor: float = 0  # see StackClassifier.fit_views

    def extract_features(self, fold: Fold) -> Features:
        scaler = Scaler.fit(self.values, fold.train, fold.adjuster)
        scaler = replace(scaler, stds=np.where(np.isinf(scaler.stds), np.inf, 1))
        X = scaler.transform(self.values).astype(self.values.dtype)
        return Features(X[fold.train], X[fold.test], transform=FeatureTransform(scaler))


@dataclass(frozen=True)
class GramView:
    """Voxels or wavelets, known by their inner products alone."""

    values: np.ndarray

    def compute_kernel(self, fold: Fold) -> np.ndarray:
        return fold.adjuster.adjust_gram(self.values, fold.train)


@dataclass(frozen=True)
class CoordinateView(View):
    """Coordinates in the span of the training rows, for methods that are invariant to rotation."""

    source: TableView | GramView

    def extract_features(self, fold: Fold) -> Features:
        points = compute_span_coordinates(self.source.compute_kernel(fold), fold.train)
        return Features(points[fold.train], points[fold.test])

    def get_max_dimension(self, fold: Fold) -> int:
        return min(len(fold.train) - 1, self.source.values.shape[1])


@dataclass(frozen=True)
class WaveletView(View):
    """Features of one unit, which are not scaled."""

    values: np.ndarray

    def extract_features(self, fold: Fold) -> Features:
        X = fold.adjuster.fit_transform(self.values, fold.train)
        return Features(X[fold.train], X[fold.test])


@dataclass(frozen=True)
class MeanKernelView(View):
    """The mean of kernels, each centred and scaled to a mean square of 1 in the training set."""

    sources: Sequence[TableView | GramView]

    def extract_features(self, fold: Fold) -> Features:
        total, train = np.zeros(()), fold.train
        for source in self.sources:
            kernel = source.compute_kernel(fold)[:, train]
            kernel -= kernel[train].mean(axis=0)
            kernel -= kernel.mean(axis=1, keepdims=True)
            total = total + kernel / (kernel[train].diagonal().mean() or 1)
        total /= len(self.sources)
        return KernelFeatures(total[train], total[fold.test])
