"""The reduction study at one time point."""

from morphovote.config import ReducerSettings
from morphovote.features.cache import load_summary_views
from morphovote.model_selection.cross_validation import Results, cross_validate
from morphovote.model_selection.split_table import JobContext, SplitTable
from morphovote.studies.reduction.methods import ReducerMethod, estimate_dimensions, read_estimates

KEYS = ["task", "timepoint", "repeat"]


def write_dimensions(
    *, summaries: str, splits: str, dimensions: str, context: JobContext, repeat_count: int
) -> None:
    """Estimate the intrinsic dimension of the training maps, in every repeat or permutation."""
    results = Results()
    for repeat in range(1, repeat_count + 1):
        split = SplitTable.read(splits, context | {"repeat": repeat})
        view = load_summary_views(summaries, split.subjects)["map_coordinates"]
        for fold in split.list_folds():
            keys = split.context | {"fold": fold.number}
            results.add_table("dimensions", estimate_dimensions(view, fold), keys)
    results.write_table("dimensions", dimensions)


def cross_validate_reducers(
    *,
    summaries: str,
    splits: str,
    dimensions: str,
    context: JobContext,
    method_names: list[str],
    settings: ReducerSettings,
    **tables: str,
) -> None:
    split, estimates = (
        SplitTable.read(splits, context),
        read_estimates(dimensions, context["repeat"]),
    )
    methods = {name: ReducerMethod(name, settings, estimates) for name in method_names}
    views = load_summary_views(summaries, split.subjects)
    write_sweep_tables(cross_validate(methods, views, split), tables)


def write_sweep_tables(results: Results, paths: dict[str, str]) -> None:
    for name, path in paths.items():
        results.write_table(name, path, KEYS if name == "predictions" else [*KEYS, "fold"])
