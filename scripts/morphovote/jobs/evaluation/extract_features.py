"""Extract one view's features in every outer and inner fold of one task and repeat."""

from typing import Any

import numpy as np

from morphovote.features.cache import pack_features
from morphovote.features.gram_matrix import compute_gram
from morphovote.features.loading import load_isml_view
from morphovote.model_selection.split_table import JobContext, SplitTable


def extract_view_features(
    *,
    data: list[str],
    atlas_gm: list[str],
    splits: str,
    features: str,
    context: JobContext,
    options: dict[str, Any],
) -> None:
    view, columns = load_isml_view(data, atlas_gm, options)
    arrays = {"columns": columns}
    if atlas_gm and context["repeat"] == 1:
        arrays["gram"] = compute_gram(view.values)  # for a baseline, while the maps are in memory
    for fold in SplitTable.read(splits, context).list_folds():
        arrays |= pack_features(view.extract_features(fold), fold)
    np.savez(features, allow_pickle=False, **arrays)
