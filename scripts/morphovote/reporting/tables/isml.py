"""The ISML paper's tables, computed from this run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from morphovote.estimators.registry import CONCATENATED_SUFFIX
from morphovote.metrics.summary import summarize_predictions
from morphovote.reporting import formatting
from morphovote.reporting.formatting import THIS_RUN, format_number, format_task_title
from morphovote.reporting.tables.rendering import Table, make_columns
from morphovote.studies.isml import published_results as published

METRICS = {"accuracy": "ACC (%)", "sensitivity": "SEN (%)", "specificity": "SPE (%)"}


@dataclass(frozen=True)
class IsmlResults:
    predictions: pd.DataFrame
    tuning: pd.DataFrame
    class_names: dict[str, tuple[str, str]]  # by task: positive, negative
    paper_tasks: dict[str, str]  # the paper's name for each comparable task
    atlases_pinned: bool | None  # None for feature tables

    @cached_property
    def metrics(self) -> pd.DataFrame:
        keys = ["task", "method"]
        return summarize_predictions(self.predictions, keys).set_index(keys)

    def format_percentages(self, method: str, tasks: Sequence[str]) -> list[str]:
        values = (self.metrics.at[(task, method), metric] for task in tasks for metric in METRICS)
        return [format_number(value, scale=100) for value in values]


def make_method_table(results: IsmlResults) -> Table:
    """Return the paper's Table 1."""
    tasks, methods = list(results.class_names), results.predictions["method"].unique()
    rows = [[method, *results.format_percentages(method, tasks)] for method in methods]
    caption = f"Accuracy, sensitivity and specificity. {_describe_protocol(results)} "
    if any(method.endswith(CONCATENATED_SUFFIX) for method in methods):
        caption += "Methods ending in _con concatenate the views; the others use a majority vote. "
    caption += "Bold is each task's best balanced accuracy, the mean of SEN and SPE."
    if results.atlases_pinned is not None:
        origin = "prespecified" if results.atlases_pinned else "selected once, by image similarity"
        caption += f" The atlases were {origin}, and are never scored."
    caption += formatting.describe_clipping(results.tuning["clipped"])
    columns = [("", "Method"), *_make_metric_columns(tasks)]
    scores = results.metrics["balanced_accuracy"].round(9)
    bold_cells = {
        (row, 1 + index * len(METRICS) + offset)
        for index, task in enumerate(tasks)
        for row, method in enumerate(methods)
        if scores[task, method] == scores[task].max()
        for offset in range(len(METRICS))
    }
    return Table(caption, columns, [rows], bold_cells=bold_cells, appends_note=True)


def make_published_table(results: IsmlResults) -> Table:
    """Return the published Table 1 for the comparable tasks, in this run's order."""
    tasks = list(results.paper_tasks.values())
    rows = [[name, *_format_published(values, tasks)] for name, values in published.METHODS.items()]
    caption = f"Published by {published.CITATION}, on 459 ADNI subjects. No value is from this run."
    columns = [("", "Method (published)"), *_make_metric_columns(tasks)]
    return Table(caption, columns, [rows], is_published=True)


def make_comparison_table(results: IsmlResults) -> Table:
    """Return the paper's Table 2. No cell is bold, since the rows come from different cohorts."""
    task_names = {paper_task: task for task, paper_task in results.paper_tasks.items()}
    paper_tasks = [task for task in published.COMPARED_TASKS if task in task_names]
    tasks = [task_names[task] for task in paper_tasks] or list(results.class_names)
    sections = [[["ISML", THIS_RUN.lower(), *results.format_percentages("ISML", tasks)]]]
    caption = "ISML in this run. No published result has the same tasks and input type."
    if paper_tasks:
        rows = published.COMPARISON.items()
        sections.insert(0, [[n, "published", *_format_published(v, paper_tasks)] for n, v in rows])
        caption = (
            f"ISML in this run, below the published results on ADNI that {published.CITATION} "
            "list. The rows differ in subjects and protocol, so they do not rank the methods."
        )
    columns = make_columns("Method", "Source") + _make_metric_columns(paper_tasks or tasks)
    return Table(caption, columns, sections, text_column_count=2, appends_note=True)


def make_subclass_table(results: IsmlResults) -> Table:
    tuning = results.tuning[results.tuning["method"] == "ISML"]
    means = tuning.groupby("task")[["positive_subclasses", "negative_subclasses"]].mean()
    sources = [THIS_RUN, "Published"] if results.paper_tasks else [THIS_RUN]
    rows = []
    for task, names in results.class_names.items():
        published_means = published.SUBCLASSES.get(results.paper_tasks.get(task, ""), (None, None))
        counts = [format_number(count, digits=1) for count in (*means.loc[task], *published_means)]
        rows.append([format_task_title(task), " / ".join(names), *counts[: 2 * len(sources)]])
    caption = (
        "Number of sub-classes that ISML's inner cross-validation selected for the positive and "
        "the negative class, averaged over fits. Ties are resolved towards fewer sub-classes."
    )
    if results.paper_tasks:
        caption += f" The published means are those of {published.CITATION}, on ADNI."
    columns = make_columns("Task", "Classes")
    columns += [(source, name) for source in sources for name in ("positive", "negative")]
    return Table(caption, columns, [rows], text_column_count=2)


def _format_published(values: Sequence[float | None], tasks: Sequence[str]) -> list[str]:
    starts = (len(METRICS) * published.TASKS.index(task) for task in tasks)
    return [format_number(v) for start in starts for v in values[start : start + len(METRICS)]]


def _make_metric_columns(tasks: list[str]) -> list[tuple[str, str]]:
    return [(format_task_title(task), heading) for task in tasks for heading in METRICS.values()]


def _describe_protocol(results: IsmlResults) -> str:
    fold_count, repeat_count = results.predictions[["fold", "repeat"]].nunique()
    averaging = f", averaged over {repeat_count} repeats" if repeat_count > 1 else ""
    counts = results.predictions.groupby(["task", "truth"])["subject"].nunique()
    sizes = "; ".join(
        f"{counts[task, 1]} {positive} and {counts[task, 0]} {negative}"
        for task, (positive, negative) in results.class_names.items()
    )
    source = f"pooled over {fold_count} folds" if fold_count > 1 else "from one test set"
    return f"Predictions are {source}{averaging}. Subjects scored: {sizes}."
