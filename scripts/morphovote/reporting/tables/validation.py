"""Tables of a saved model's performance and distribution shift on a new cohort."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from morphovote.reporting.formatting import METRIC_NAMES, format_number, format_task_title
from morphovote.reporting.tables.performance import make_metric_table
from morphovote.reporting.tables.rendering import Table, make_columns

MAX_SHIFT_ROWS = 10

type Moments = Mapping[str, Mapping[str, Sequence[float]]]  # (mean, std) by task and covariate


def make_validation_table(metrics: pd.DataFrame) -> Table:
    caption = "Performance on the labelled scans, with 95% confidence intervals."
    table = make_metric_table(caption, metrics, METRIC_NAMES, {})
    return replace(table, sections=[table.rows])


def make_covariate_shift_table(training: Moments, new: Moments) -> Table:
    def format_cells(*cohorts: Sequence[float]) -> list[str]:
        (training_mean, training_std), (new_mean, new_std) = cohorts
        pooled_std = ((training_std**2 + new_std**2) / 2) ** 0.5
        cells = [f"{format_number(mean)} ({format_number(std)})" for mean, std in cohorts]
        shift = (new_mean - training_mean) / pooled_std if pooled_std else None
        return [*cells, format_number(shift)]

    sections = [
        [
            [format_task_title(task), name.replace("_", " "), *format_cells(pair, new[task][name])]
            for name, pair in moments.items()
            if name in new[task]
        ]
        for task, moments in training.items()
    ]
    caption = (
        "Mean (standard deviation) in the training cohort and here; for a category, its "
        "proportion. Shift is the standardised mean difference. A large one means that the model "
        "is applied to a different population, which degrades calibration first."
    )
    return Table(caption, make_columns("Task", "Measure", "Training", "Here", "Shift"), sections, 2)


def make_measure_shift_table(shifts: pd.DataFrame) -> Table:
    """Tabulate the first rows of predict/shift.tsv, which is sorted by magnitude."""
    rows = [
        [row.measure, f"{row.training_mean:z.4g}", f"{row.mean:z.4g}", format_number(row.shift)]
        for row in shifts.head(MAX_SHIFT_ROWS).itertuples()
    ]
    caption = (
        "The measures or regional volumes whose means differ most from the training cohort's. The "
        "shift is in standard deviations; predict/shift.tsv lists all."
    )
    return Table(caption, make_columns("Measure", "Training", "Here", "Shift"), [rows])
