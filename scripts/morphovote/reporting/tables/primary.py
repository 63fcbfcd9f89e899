"""The primary study's tables of calibration and of view contributions."""

from collections.abc import Mapping, Sequence

import pandas as pd

from morphovote.estimators.registry import STACK
from morphovote.reporting.formatting import format_number, format_task_title
from morphovote.reporting.tables.rendering import Table, make_columns, make_sections

COLUMNS = {
    "prevalence": ("", "Prevalence"),
    "brier": ("", "Brier score"),
    "slope": ("Calibration", "slope"),
    "intercept": ("Calibration", "intercept"),
    "ppv": ("Predictive value", "positive"),
    "npv": ("Predictive value", "negative"),
}


def make_calibration_table(rows: pd.DataFrame, class_names: Mapping[str, Sequence[str]]) -> Table:
    def format_row(row: pd.Series) -> list[str]:
        cells = [format_number(row[name], 3 if name == "brier" else 2) for name in COLUMNS]
        return [row["method"], class_names[row["task"]][-1 - row["label"]], *cells]

    caption = (
        "One-vs-rest probabilities, calibrated on training subjects only. Perfect calibration has "
        "a slope of 1 and an intercept of 0; a dash marks complete separation of the classes. The "
        "predictive values apply only at this prevalence."
    )
    columns = make_columns("Task", "Method", "Class") + list(COLUMNS.values())
    return Table(caption, columns, make_sections(rows, format_row), text_column_count=3)


def make_contribution_table(tuning: pd.DataFrame) -> Table:
    stack = tuning[tuning["method"] == STACK]
    means = stack.filter(regex="^share:").groupby(stack["task"], sort=False).mean()
    rows = [[format_task_title(task), *map(format_number, row)] for task, row in means.iterrows()]
    caption = (
        "Each view's relative contribution to the variation of Stack's score, averaged over "
        "training sets. Correlated views split it, so it is not a view's incremental value."
    )
    columns = [("", "Task"), *(("View", name.removeprefix("share:")) for name in means)]
    return Table(caption, columns, [rows])
