"""Demographics by task and class, with tests of group differences."""

from collections.abc import Mapping, Sequence
from math import nan

import pandas as pd
from pandas.api.types import is_numeric_dtype
from scipy import stats

from morphovote.reporting import formatting
from morphovote.reporting.formatting import MISSING, format_number, format_p_value
from morphovote.reporting.tables.rendering import Sections, Table, make_columns

DIFFERS = "differs"
MAX_CATEGORIES = 3


def make_demographics_table(
    cohorts: Mapping[str, tuple[Sequence[str], pd.DataFrame]], mask_as_head_size: bool = False
) -> Table:
    """Tabulate, by task, the class names (highest label first) and a frame of `truth` and
    covariates. A regression task has no class names: its covariates are tested against `truth`."""
    class_counts = {len(names) for names, _ in cohorts.values()}
    width = max(*class_counts, 1)
    sections: Sections = []
    for task, (class_names, frame) in cohorts.items():
        labels, truth = reversed(range(len(class_names))), frame["truth"]
        masks = [truth == label for label in labels] or [truth.notna()]
        sizes = [f"{m.sum()} {n}" for m, n in zip(masks, class_names or ["in all"], strict=True)]
        rows = [("subjects", sizes, nan)]
        if not class_names:
            rows.append(("the number", _compare_means([truth])[0], nan))
        for name, values in frame.drop(columns=["truth", "subject"], errors="ignore").items():
            if values.isna().all():
                continue
            if is_numeric_dtype(values) and values.nunique() <= 2 < values.count():
                values = values.map("{:g}".format, "ignore").astype("str")
            compare = _compare_means if is_numeric_dtype(values) else _compare_counts
            cells, p = compare([values[mask].dropna() for mask in masks])
            suffix = f" ({values.isna().sum()} missing)" if values.isna().any() else ""
            p = p if class_names else _test_association(truth[values.notna()], values.dropna())
            rows.append((str(name).replace("_", " ") + suffix, cells, p))
        sections.append([])
        for title, cells, p in rows:
            cells += [MISSING] * (width - len(cells))
            cells += [format_p_value(p), DIFFERS if p < 0.05 else ""]
            sections[-1].append([formatting.format_task_title(task), title, *cells])
    caption = (
        "Mean (standard deviation), or counts. A row differs if p < 0.05, by Welch's t-test or "
        "Fisher's exact test; by ANOVA or the chi-squared test for more than two levels; or by "
        "Pearson's correlation for two continuous variables."
    )
    caption += " Head size is the brain mask's volume in ml." if mask_as_head_size else ""
    groups = [f"Group {index + 1}" for index in range(width)]
    groups = ["Positive", "Negative"] if class_counts == {2} else groups
    table = Table(caption, make_columns("Task", "Measure", *groups, "p", "Groups"), sections, 2)
    table.bold_cells.update(
        (i, j) for i, row in enumerate(table.rows) if row[-1] for j in (1, width + 2, width + 3)
    )
    return table


def _compare_means(groups: list[pd.Series]) -> tuple[list[str], float]:
    digits = 2 if any(0 < group.std() < 1 for group in groups) else 1
    cells = [
        f"{format_number(g.mean(), digits)} ({format_number(g.std(), digits)})" for g in groups
    ]
    if min(map(len, [groups, *groups])) < 2 or pd.concat(groups).nunique() < 2:
        return cells, nan
    test = stats.f_oneway(*groups) if groups[2:] else stats.ttest_ind(*groups, equal_var=False)
    return cells, test.pvalue


def _test_association(truth: pd.Series, values: pd.Series) -> float:
    if not is_numeric_dtype(values):
        return _compare_means([group for _, group in truth.groupby(values) if len(group) > 1])[1]
    return stats.pearsonr(truth, values).pvalue if values.nunique() > 2 else nan


def _compare_counts(groups: list[pd.Series]) -> tuple[list[str], float]:
    counts = pd.DataFrame([group.value_counts() for group in groups]).sort_index(axis=1)
    counts = counts.fillna(0).astype(int)
    cells = [
        ", ".join(f"{count}{' with' * name[0].isdigit()} {name}" for name, count in row.items())
        if len(row) <= MAX_CATEGORIES
        else f"{(row > 0).sum()} different"
        for _, row in counts.iterrows()
    ]
    if min(counts.shape) < 2 or not counts.sum(axis=1).all():
        return cells, nan
    test = stats.fisher_exact if counts.shape == (2, 2) else stats.chi2_contingency
    return cells, test(counts).pvalue
