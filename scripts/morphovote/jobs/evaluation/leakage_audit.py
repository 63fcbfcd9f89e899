"""Run the audit's leaky protocols, on the true labels or on one permutation."""

from typing import Any

from morphovote.config import ReducerSettings, SelectorSettings
from morphovote.features.cache import StoredView, load_summary_views
from morphovote.features.loading import load_isml_view
from morphovote.io.tsv import read_tsv_files
from morphovote.model_selection.cross_validation import cross_validate
from morphovote.model_selection.split_table import JobContext, SplitTable
from morphovote.studies.isml.methods import SelectorSearchSpace
from morphovote.studies.leakage_audit.protocols import (
    LeakyReducerMethod,
    LeakySelectorMethod,
    make_leaked_view,
)
from morphovote.studies.reduction.methods import read_best_choices


def audit_view(
    *,
    data: list[str],
    atlas_gm: list[str],
    splits: str,
    features: str,
    tuning: list[str],
    predictions: str,
    context: JobContext,
    view_name: str,
    options: dict[str, Any],
    settings: SelectorSettings,
) -> None:
    split, source = SplitTable.read(splits, context), load_isml_view(data, atlas_gm, options)[0]
    truth = split.rows.drop_duplicates("subject")["truth"].to_numpy()
    views = {
        view_name: StoredView(features),
        "leaked": make_leaked_view(source, truth, split.list_folds([1])[0].adjuster),
    }
    choices = read_tsv_files(tuning).query("atlas == @view_name").set_index("fold")
    methods = {
        name: LeakySelectorMethod(
            SelectorSearchSpace.from_name(name, settings), view_name, params, truth
        )
        for name, params in choices.groupby("method", sort=False)["setting"]
    }
    cross_validate(methods, views, split).write_table("predictions", predictions)


def audit_reducers(
    *,
    summaries: str,
    splits: str,
    tuning: str,
    predictions: str,
    context: JobContext,
    settings: ReducerSettings,
) -> None:
    split, choices = SplitTable.read(splits, context), read_best_choices(tuning)
    truth = split.rows.drop_duplicates("subject")["truth"].to_numpy()
    methods = {
        name: LeakyReducerMethod(name, settings, choices.loc[name], truth)
        for name in choices.index.unique("method")
    }
    views = load_summary_views(summaries, split.subjects)
    cross_validate(methods, views, split).write_table("predictions", predictions)
