"""Named regions in MNI space, and regional summaries of maps."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from morphovote.imaging.volume import Grid, Volume, transform_points


@dataclass(frozen=True)
class Parcellation:
    labels: Volume  # 0 for background, else the 1-based index into `names`
    names: list[str]

    @classmethod
    def from_labels(cls, labels: Volume, names: Mapping[int, str]) -> Parcellation:
        """Keep the regions that are in both `labels` and `names`, in the order of `names`."""
        present, indices = np.unique(labels.data, return_inverse=True)
        ids = [label_id for label_id in names if label_id and label_id in present]
        order = np.array([ids.index(n) + 1 if n in ids else 0 for n in present], np.int32)
        return cls(labels.with_data(order[indices]), [names[label_id] for label_id in ids])

    def compute_strengths(self, maps: Mapping[str, Volume]) -> dict[str, dict[str, Any]]:
        """Return each region's mean magnitude and peak position, for each of `maps` on one grid."""
        grid, tables = next(iter(maps.values())).grid, {}
        weights = self.compute_region_weights(grid)
        sizes = np.maximum(weights.sum(axis=1), 1e-9)
        for name, volume in maps.items():
            magnitude = np.abs(volume.data.ravel())
            peaks = np.unravel_index((weights * magnitude).tocsr().argmax(axis=1), grid.shape)
            tables[name] = {
                "region": self.names,
                "strength": weights @ magnitude / sizes,
                **dict(zip("xyz", transform_points(grid.affine, np.array(peaks)), strict=True)),
            }
        return tables

    def compute_region_weights(self, grid: Grid) -> sparse.csr_array:
        """Return the fraction of each voxel in each region, shape (regions, voxels)."""
        count, entries = int(np.ceil(grid.spacing.max() - 1e-6)), []
        for offset in product((np.arange(count) + 0.5) / count - 0.5, repeat=3):
            affine = grid.affine.copy()
            affine[:3, 3] += affine[:3, :3] @ offset
            labels = self.labels.resample_to(Grid(grid.shape, affine), order=0).data.ravel()
            entries.append((labels[inside := np.flatnonzero(labels)] - 1, inside))
        indices, shape = np.hstack(entries).astype(int), (len(self.names), np.prod(grid.shape))
        return sparse.csr_array((np.full(indices.shape[1], count**-3.0), tuple(indices)), shape)
