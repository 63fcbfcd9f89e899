"""COMPARE's adaptive regions (after Fan et al. 2007), as a scikit-learn transformer."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage
from sklearn.base import BaseEstimator, TransformerMixin

from morphovote.features import _adaptive_regions_numba as kernels
from morphovote.imaging.neighborhoods import CUBE, make_neighbor_table

GROWTH_TOLERANCE = 0.95


class VoxelGraph:
    """A mask with its neighbour tables, built once and shared by every fit."""

    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask[ndimage.find_objects(mask.astype(np.uint8))[0]]
        self.neighbors = make_neighbor_table(self.mask, CUBE)
        self._coverage: dict[float, np.ndarray] = {}

    def compute_gradient_magnitude(self, values: np.ndarray, sigma: float) -> np.ndarray:
        """Return the gradient magnitude of `values` after Gaussian smoothing by `sigma` voxels.

        The smoothing averages over the mask alone, so that the mask's edge makes no gradient.
        """
        if sigma not in self._coverage:
            self._coverage[sigma] = self._smooth_values(np.ones_like(values), sigma).clip(min=1e-12)
        gradients = np.gradient(self._smooth_values(values, sigma) / self._coverage[sigma])
        return np.sqrt(sum(np.square(gradient[self.mask]) for gradient in gradients))

    def _smooth_values(self, values: np.ndarray, sigma: float) -> np.ndarray:
        image = np.zeros(self.mask.shape, np.float32)
        image[self.mask] = values
        return ndimage.gaussian_filter(image, sigma, mode="constant", truncate=3)


class PreparedMaps:
    """A cohort's maps, shape (subjects, voxels of the mask), with sums that all fits share.

    Maps in Fortran order are used without a copy.
    """

    def __init__(self, X: np.ndarray, lattice: VoxelGraph) -> None:
        if (shape := np.shape(X))[1:] != (count := len(lattice.neighbors),):
            raise ValueError(f"X must have one column for each of {count} voxels; got {shape}.")
        self.by_voxel = np.ascontiguousarray(np.transpose(X), np.float32)
        self._lattice = lattice

    @cached_property
    def sums(self) -> np.ndarray:
        return kernels.sum_neighborhoods(self.by_voxel, self._lattice.neighbors)


class AdaptiveRegions(TransformerMixin, BaseEstimator):
    """Transform maps, shaped (subjects, voxels of the mask), into the means of the best regions.

    After fitting, `regions_` gives each voxel's region (0 is the best; -1 is none), `sizes_` the
    regions' voxel counts, and `n_basins_` the number of candidate regions.
    """

    def __init__(
        self, lattice: VoxelGraph, sigma_voxels: float = 1.7, n_regions: int = 1500
    ) -> None:
        self.lattice = lattice
        self.sigma_voxels = sigma_voxels
        self.n_regions = n_regions

    def prepare_maps(self, X: np.ndarray) -> PreparedMaps:
        return PreparedMaps(X, self.lattice)

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        return self.fit_subjects(self.prepare_maps(X), np.arange(len(X)), y)

    def fit_subjects(self, maps: PreparedMaps, subjects: np.ndarray, y: np.ndarray) -> Self:
        """Fit to the rows `subjects` of `maps`. `y` holds only their labels."""
        classes, codes = np.unique(y, return_inverse=True)
        if len(classes) != 2 or len(codes) != len(subjects):
            raise ValueError(f"y must be {len(subjects)} binary labels; got {len(y)} of {classes}.")
        labels, X, neighbors = codes.astype(float), maps.by_voxel, self.lattice.neighbors
        subjects = subjects.astype(np.uint32)  # so that Numba skips negative-index handling
        score = kernels.compute_robust_correlation(X, subjects, labels)
        score *= kernels.compute_spatial_consistency(X, maps.sums, subjects, neighbors)
        gradient = self.lattice.compute_gradient_magnitude(score, self.sigma_voxels)
        basins = kernels.find_watershed_basins(gradient, neighbors)
        in_region, correlations = kernels.grow_regions(
            X, subjects, labels, np.abs(score), basins, neighbors, GROWTH_TOLERANCE
        )
        minima = np.flatnonzero(basins == np.arange(len(basins)))
        selected = minima[np.argsort(-correlations[minima], kind="stable")[: self.n_regions]]
        rank = np.full(len(basins), -1, np.int32)
        rank[selected] = np.arange(len(selected))
        self.regions_ = np.where(in_region, rank[basins], np.int32(-1))
        self.sizes_ = np.bincount(self.regions_ + 1)[1:]
        self.n_basins_ = len(minima)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        values = self.prepare_maps(X).by_voxel
        return kernels.compute_region_means(values, self.regions_, self.sizes_)
