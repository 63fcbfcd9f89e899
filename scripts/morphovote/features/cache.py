"""The arrays that one job of a study stores for the next."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from morphovote.features.folds import Features, Fold
from morphovote.features.views import CoordinateView, GramView, TableView, View, WaveletView

SUMMARY_VIEWS = {
    "measures": TableView,
    "gm_ml": TableView,
    "voxels": GramView,
    "wavelet_gram": GramView,
    "wavelets": WaveletView,
}


@dataclass(frozen=True)
class StoredView(View):
    """A view whose features `pack_features` stored for every fold."""

    path: str

    def extract_features(self, fold: Fold) -> Features:
        with np.load(self.path) as arrays:
            inner = tuple(arrays[key] for key in arrays if key.startswith(f"{fold.number}/inner"))
            return Features(arrays[f"{fold.number}/train"], arrays[f"{fold.number}/test"], inner)


def pack_features(features: Features, fold: Fold) -> dict[str, np.ndarray]:
    arrays = {"train": features.train, "test": features.test}
    arrays |= {f"inner{index}": X for index, X in enumerate(features.inner)}
    if features.transform and (regions := features.transform.regions):
        voxels = np.flatnonzero(regions.regions_ >= 0).astype(np.int32)
        arrays |= {"voxels": voxels, "regions": regions.regions_[voxels]}
        arrays["basins"] = np.array(regions.n_basins_)
    return {f"{fold.number}/{name}": array for name, array in arrays.items()}


def load_summary_views(path: str, subjects: list[str]) -> dict[str, Any]:
    """Return the views of one time point: SUMMARY_VIEWS, and those that the reducers name."""
    with np.load(path) as arrays:
        order = pd.Index(arrays["subjects"]).get_indexer(subjects)
        views: dict[str, Any] = {
            name: cls(arrays[name][np.ix_(order, order) if cls is GramView else order])
            for name, cls in SUMMARY_VIEWS.items()
            if name in arrays
        }
    views["map_coordinates"] = CoordinateView(views.get("voxels") or views["measures"])
    if "wavelet_gram" in views:
        views["wavelet_coordinates"] = CoordinateView(views["wavelet_gram"])
    return views
