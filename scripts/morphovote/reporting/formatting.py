"""Formatting of titles and numbers, shared by all tables and figures."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TypedDict

import pandas as pd

MISSING = "–"  # noqa: RUF001
THIS_RUN = "This run"
METRIC_NAMES = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "auc_within_site": "AUC within sites",
    "mae": "Mean absolute error",
    "rmse": "Root mean square error",
    "r2": "R²",
    "r2_within_site": "R² within sites",
}


class Captions(TypedDict):
    simulated: bool
    note: str  # describes the protocol; appended to the caption if `Table.appends_note`
    titles: dict[str, str]  # replacement names for the papers' tasks where the cohort lacks a class


def format_task_title(task: str) -> str:
    return task.replace("_vs_", " vs. ")


def format_group_title(key: Sequence[str]) -> str:
    """Format a (task,) or (task, timepoint) group key."""
    return ", ".join([format_task_title(key[0]), *filter(None, key[1:])])


def replace_task_titles(text: str, captions: Captions) -> str:
    for task, title in captions["titles"].items():
        text = text.replace(format_task_title(task), format_task_title(title))
    return text


def describe_clipping(cells: Iterable[str]) -> str:
    """Return a sentence that lists the parameters in a `clipped` column, or "" if it has none."""
    names = sorted({name for cell in set(cells) for name in cell.split(", ") if name})
    return f" Clipped to what the cohort supports: {', '.join(names)}." if names else ""


def format_number(value: float | None, digits: int = 2, scale: float = 1) -> str:
    return MISSING if value is None or pd.isna(value) else f"{value * scale:z.{digits}f}"


def format_p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else format_number(p, 3 if p < 0.1 else 2)


def format_metric(row: Mapping[str, float], metric: str) -> str:
    values = (row[metric + suffix] for suffix in ("", "_low", "_high"))
    return MISSING if math.isnan(row[metric]) else _format_interval(metric, "", *values)


def format_difference(test: Mapping[str, float], metric: str) -> str:
    return _format_interval(metric, "+", test["difference"], test["low"], test["high"])


def _format_interval(metric: str, sign: str, value: float, low: float, high: float) -> str:
    # MAE and RMSE have the target's unit, so small values need more decimals.
    magnitude = max(abs(low), abs(high)) if metric in ("mae", "rmse") else 1
    digits = max(2, 2 - math.floor(math.log10(magnitude))) if 0 < magnitude < 1 else 2
    spec = f"{sign}z.{digits}f"
    return f"{value:{spec}} ({low:{spec}} to {high:{spec}})"
