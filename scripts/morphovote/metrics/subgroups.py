"""The metrics within each site, sex and age band."""

import pandas as pd

from morphovote.metrics.summary import get_group_keys, summarize_predictions

BAND_YEARS = 10
# A metric of fewer subjects is too noisy, and could disclose one subject's result.
MIN_SUBGROUP_SIZE = 5


def summarize_subgroups(predictions: pd.DataFrame, demographics: pd.DataFrame) -> pd.DataFrame:
    """Return the metrics by subgroup. `demographics` has a row for each `task` and `subject`."""
    levels = demographics.filter(["task", "subject", "site", "sex", "age"])
    if "age" in levels:
        starts = levels.pop("age") // BAND_YEARS * BAND_YEARS
        levels["age"] = starts.map(lambda s: f"{s:.0f} to {s + BAND_YEARS - 1:.0f}", "ignore")
    levels = levels.melt(["task", "subject"], var_name="by", value_name="level").dropna()
    keys = [*get_group_keys(predictions), "method", "by", "level"]
    rows = predictions.merge(levels.astype(str), on=["task", "subject"])
    rows = rows.sort_values(["by", "level"], key=_pad_numbers, kind="stable")
    sizes = rows.groupby(keys)["subject"].nunique().rename("subjects").reset_index()
    metrics = summarize_predictions(rows.merge(sizes[sizes["subjects"] >= MIN_SUBGROUP_SIZE]), keys)
    return metrics.drop(columns="subjects", errors="ignore").merge(sizes)


def _pad_numbers(names: pd.Series) -> pd.Series:
    return names.str.replace(r"\d+", lambda number: number[0].zfill(9), regex=True)
