"""The dimensionality-reduction paper's tables, computed from this run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from morphovote.metrics.summary import COUNTS, select_reported_rows, summarize_study
from morphovote.reporting import formatting
from morphovote.reporting.formatting import MISSING, THIS_RUN, format_number, format_task_title
from morphovote.reporting.tables.rendering import Table, make_columns
from morphovote.studies.reduction import published_results as published

CV_NOTE = "The CV dimension is the one selected by inner cross-validation."
BIAS_NOTE = "is selected on the test set and therefore optimistically biased."


@dataclass(frozen=True)
class ReductionResults:
    predictions: pd.DataFrame
    dimensions: pd.DataFrame
    tuning: pd.DataFrame
    paper_tasks: Collection[str] = ()  # the tasks that are comparable with the paper's

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return summarize_study(self.predictions)

    @cached_property
    def repeat_count(self) -> int:
        return int(self.predictions["repeat"].nunique())

    def extend_caption(self, text: str) -> str:
        if self.repeat_count > 1:
            text += f" This run's values are means over {self.repeat_count} splits."
        clipped = [*self.tuning["clipped"], *self.dimensions["clipped"]]
        return text + formatting.describe_clipping(clipped)


def make_dimension_table(results: ReductionResults) -> Table:
    caption = "Intrinsic dimension of the training data, capped at the sample size minus one."
    rows = zip(published.ESTIMATORS, published.DIMENSIONS, strict=True)
    cells = {name: list(map(str, row)) for name, row in rows}
    values = results.dimensions.groupby(["task", "estimator", "timepoint"], sort=False)["dimension"]
    return _pivot_timepoints(results, values.mean(), int(results.repeat_count > 1), cells, caption)


def make_accuracy_table(results: ReductionResults, method: str) -> Table:
    caption = f"Test accuracy of {method} at each estimator's dimension. {CV_NOTE}"
    percentages = dict(zip(published.ESTIMATORS, published.ACCURACY.get(method, []), strict=False))
    rows = results.metrics.query("estimator != 'fixed' and method == @method")
    values = rows.groupby(["task", "estimator", "timepoint"], sort=False)["accuracy"].mean()
    table = _pivot_timepoints(results, values, 2, _format_fractions(percentages), caption)
    return replace(table, appends_note=True)


def make_maxima_table(results: ReductionResults) -> Table:
    caption = f"Maximum accuracy over all dimensions, which {BIAS_NOTE}"
    rows = results.metrics.query("estimator == 'fixed'")
    values = rows.groupby(["task", "method", "timepoint"], sort=False)["accuracy"].max()
    return _pivot_timepoints(results, values, 2, _format_fractions(published.MAXIMA), caption)


def _format_fractions(percentages: Mapping[str, Sequence[int | None]]) -> dict[str, list[str]]:
    return {name: [format_number(v, scale=0.01) for v in row] for name, row in percentages.items()}


def _pivot_timepoints(
    results: ReductionResults,
    values: pd.Series,
    digits: int,
    published_cells: Mapping[str, list[str]],
    caption: str,
) -> Table:
    """Tabulate `values`, which is indexed by task, row name and time point.

    `published_cells` share one column unless this run's time points are the paper's.
    """
    timepoints, level = list(results.dimensions["timepoint"].unique()), values.index.names[1]
    is_matched, published_columns = set(timepoints) <= set(published.TIMEPOINTS), list[str]()
    if published_cells and results.paper_tasks:
        published_columns = timepoints if is_matched else ["its own four time points"]
        caption += f" {published.NOTE}" + ("." if is_matched else f" at {published.SCHEDULE}.")

    def get_published_cells(task: str, name: str) -> list[str]:
        if not published_columns or task not in results.paper_tasks or name not in published_cells:
            return [MISSING] * len(published_columns)
        if is_matched:
            return [published_cells[name][published.TIMEPOINTS.index(t)] for t in timepoints]
        return [", ".join(published_cells[name])]

    sections = [
        [
            [format_task_title(task), name]
            + [format_number(values[task, name, t], digits) for t in timepoints]
            + get_published_cells(task, name)
            for name in task_values.index.unique(level)
        ]
        for task, task_values in values.groupby("task", sort=False)
    ]
    columns = make_columns("Task", level.capitalize()) + make_columns(*timepoints, group=THIS_RUN)
    columns += make_columns(*published_columns, group="Published")
    return Table(results.extend_caption(caption), columns, sections, text_column_count=2)


def make_confusion_table(results: ReductionResults) -> Table:
    """Tabulate the counts at the CV dimension. metrics.tsv has those at the other dimensions."""
    rows, digits = select_reported_rows(results.metrics), int(results.repeat_count > 1)
    counts = rows.set_index(["task", "method", "timepoint"])[COUNTS]
    timepoints = results.dimensions["timepoint"].unique()
    sections = [
        [
            [format_task_title(task), method]
            + [format_number(n, digits) for t in timepoints for n in counts.loc[task, method, t]]
            for method in methods.unique()
        ]
        for task, methods in rows.groupby("task", sort=False)["method"]
    ]
    columns = make_columns("Task", "Method")
    columns += [(f"{THIS_RUN}, {t}", name) for t in timepoints for name in ("TP", "FN", "FP", "TN")]
    caption = f"Confusion matrices on the test set, at the CV dimension. {CV_NOTE}"
    return Table(results.extend_caption(caption), columns, sections, text_column_count=2)


def make_ranking_table(results: ReductionResults) -> Table:
    sections, published_columns = [], [("Published", "estimators")] if results.paper_tasks else []
    for task, task_rows in results.metrics.groupby("task", sort=False):
        means = {m: _compute_means(rows) for m, rows in task_rows.groupby("method", sort=False)}
        scores = pd.Series({method: round(values[0], 9) for method, values in means.items()})
        ranks = scores.rank(method="min", ascending=False).sort_values(kind="stable")
        sections.append(
            [
                [format_task_title(task), method, format_number(rank, 0)]
                + [format_number(value, 3) for value in means[method]]
                + [_format_published_mean(results, task, method) for _ in published_columns]
                for method, rank in ranks.items()
            ]
        )
    names = ["rank", "CV, balanced", "CV", "CV, AUC", "estimators", "best (optimistic)"]
    columns = make_columns("Task", "Method") + make_columns(*names, group=THIS_RUN)
    averaging = ", averaged over time points" if results.metrics["timepoint"].nunique() > 1 else ""
    caption = (
        f"Methods ranked by balanced accuracy at the CV dimension{averaging}. {CV_NOTE} Values are "
        "accuracies unless labelled otherwise. Estimators is the mean at the four estimated "
        f"dimensions. Best is the maximum over all dimensions, which {BIAS_NOTE}"
    )
    caption = results.extend_caption(caption + (f" {published.NOTE}." if published_columns else ""))
    return Table(caption, columns + published_columns, sections, 2, appends_note=True)


def _compute_means(rows: pd.DataFrame) -> list[float]:
    cv_rows, sweep_rows = (rows[rows["estimator"] == name] for name in ("CV", "fixed"))
    return [
        *(cv_rows[metric].mean() for metric in ("balanced_accuracy", "accuracy", "auc")),
        rows.loc[~rows["estimator"].isin(["CV", "fixed"]), "accuracy"].mean(),
        sweep_rows.groupby("timepoint")["accuracy"].max().mean(),
    ]


def _format_published_mean(results: ReductionResults, task: str, method: str) -> str:
    if task not in results.paper_tasks or method not in published.ACCURACY:
        return MISSING
    return format_number(float(np.mean(published.ACCURACY[method])), 3, scale=0.01)
