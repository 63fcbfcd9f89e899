"""Run all of the ISML study's methods in some of the outer folds."""

import numpy as np

from morphovote.config import SelectorSettings
from morphovote.features.cache import StoredView
from morphovote.jobs.files import index_by_stem
from morphovote.model_selection.cross_validation import cross_validate
from morphovote.model_selection.split_table import JobContext, SplitTable
from morphovote.studies.isml.methods import make_isml_methods


def cross_validate_isml(
    *,
    features: list[str],
    splits: str,
    supports: str,
    context: JobContext,
    fold_numbers: list[int],
    settings: SelectorSettings,
    **tables: str,
) -> None:
    views = {name: StoredView(path) for name, path in index_by_stem(features).items()}
    methods = make_isml_methods(list(views), settings)
    results = cross_validate(methods, views, SplitTable.read(splits, context), fold_numbers)
    for name, path in tables.items():
        results.write_table(name, path)
    arrays = {"/".join(map(str, (context["repeat"], *k))): a for k, a in results.arrays.items()}
    np.savez_compressed(supports, allow_pickle=False, **arrays)
