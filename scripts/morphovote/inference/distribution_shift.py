"""How far a new cohort's measures and regional volumes lie from the training cohort's."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from morphovote.inference.model_directory import ModelDirectory

# A large shift exceeds both: in standard deviations, and in standard errors of the new mean.
MAX_SHIFT_STD, MAX_SHIFT_Z = 1, 4
MAX_LISTED_SHIFTS = 3
COLUMNS = ["view", "measure", "training_mean", "training_sd", "mean", "sd", "shift", "large"]


def summarize_columns(table: pd.DataFrame) -> dict[str, list[float]]:
    """Return the mean and standard deviation of each column that varies."""
    stds = table.std(ddof=0)
    return {name: [table[name].mean(), stds[name]] for name in table if stds[name] > 0}


def measure_shift(model: ModelDirectory, tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Return each column's standardised mean difference, largest first. `tables` is by view."""
    rows = []
    for view, table in tables.items():
        for name, (training_mean, training_std) in _get_summary(model, view).items():
            if name in table and (count := table[name].count()):
                mean, std = table[name].mean(), table[name].std()
                scale = std if np.isnan(training_std) else training_std
                shift = (mean - training_mean) / (scale or np.nan)
                is_large = abs(shift) > max(MAX_SHIFT_STD, MAX_SHIFT_Z / count**0.5)
                rows.append([view, name, training_mean, training_std, mean, std, shift, is_large])
    shifts = pd.DataFrame(rows, columns=COLUMNS)
    return shifts.sort_values("shift", key=abs, ascending=False, kind="stable")


def _get_summary(model: ModelDirectory, view: str) -> Mapping[str, Sequence[float]]:
    """Format 3 holds only the measures' means, so the new cohort's deviation is the unit."""
    if (summary := model.manifest.training_summary) is not None:
        return summary.get(view, {})
    models = model.get_linear_models(view) if view in model.table_views else []
    return {name: [mean, np.nan] for m in models for name, mean in m.fill.items()}


def describe_large_shifts(path: Path | str) -> str:
    """Return a warning from predict/shift.tsv, or an empty string if no shift is large."""
    with Path(path).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    if not (large := [row for row in rows if row["large"] == "True"]):
        return ""
    listed = large[:MAX_LISTED_SHIFTS]
    examples = ", ".join(f"{row['measure']} {float(row['shift']):+.1f}" for row in listed)
    return (
        f"This cohort is unlike the training cohort: {len(large)} of {len(rows)} measures or "
        f"regions differ in their mean by over 1 standard deviation ({examples}). Another scanner, "
        "software or population can cause that, and the predictions may then be far off. See "
        "predict/shift.tsv."
    )
