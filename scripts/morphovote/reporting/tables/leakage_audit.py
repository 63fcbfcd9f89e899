"""The leakage audit's table."""

import pandas as pd

from morphovote.reporting.formatting import MISSING, format_number, format_task_title
from morphovote.reporting.tables.rendering import Table, make_columns
from morphovote.studies.leakage_audit.metrics import NO_LEAKAGE

PROTOCOL_NOTES = {
    "isml": "Regions from all: the regions were defined with every subject's label. Selection "
    "before the split: the feature selector was fitted on all subjects, with hyperparameters that "
    "were tuned without leakage. The SVM is never trained on a test subject.",
    "reduction": "Selection before the split: the reducer was fitted on all subjects, at the "
    "leakage-free dimension; the autoencoder is not refitted. Values are means over time points.",
}


def make_audit_table(metrics: pd.DataFrame, study: str, shuffle_count: int) -> Table:
    rows = metrics[metrics["study"] == study]
    names = ["balanced_accuracy", "balanced_accuracy_inflation"]
    means = rows.groupby(["task", "labels", "method", "protocol"])[names].mean()
    protocols = list(rows["protocol"].unique())

    def format_cell(*key: str) -> str:
        if key not in means.index:
            return MISSING
        value, inflation = means.loc[key]
        return format_number(value) + (f" ({inflation:+z.2f})" if key[-1] != NO_LEAKAGE else "")

    sections = [
        [
            [format_task_title(task), labels, method]
            + [format_cell(task, labels, method, protocol) for protocol in protocols]
            for method in group["method"].unique()
        ]
        for (task, labels), group in rows.groupby(["task", "labels"], sort=False)
    ]
    caption = (
        "Balanced accuracy under common forms of data leakage, with its inflation over the "
        "leakage-free estimate in brackets. Do not report these as results. "
        f"{PROTOCOL_NOTES[study]} True labels use the first repeat. Shuffled labels are the mean "
        f"of {shuffle_count} permutations, for which chance is 0.50."
    )
    columns = make_columns("Task", "Labels", "Method")
    columns += [("" if p == NO_LEAKAGE else "Shortcut", p) for p in protocols]
    return Table(caption, columns, sections, text_column_count=3)
