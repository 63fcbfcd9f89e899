"""Tables that neither paper has: confidence intervals, baselines, tests and sub-class stability."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import pandas as pd

from morphovote.metrics.subgroups import MIN_SUBGROUP_SIZE
from morphovote.metrics.summary import get_group_keys
from morphovote.reporting import formatting
from morphovote.reporting.formatting import METRIC_NAMES, MISSING, format_number, format_p_value
from morphovote.reporting.tables.rendering import Sections, Table, make_columns, make_sections
from morphovote.targets import BINARY, PRIMARY_METRICS

STABILITY_COLUMNS = {  # group heading, column heading, decimals
    "subclass": ("", "Sub-class", 0),
    "subjects": ("", "Subjects", 0),
    "age": ("Mean", "age", 1),
    "gm_ml": ("Mean", "GM (ml)", 0),
    "agreement": ("", "Agreement", 2),
    "share_split": ("", "Fits split", 2),
    "ari_between_folds": ("ARI between", "folds", 2),
    "ari_between_atlases": ("ARI between", "views", 2),
}


def make_metric_table(
    caption: str,
    rows: pd.DataFrame,
    metrics: Iterable[str],
    labels: dict[str, str],
    appends_note: bool = False,
) -> Table:
    """Tabulate the `metrics` present in `rows`, after the `labels` (headings by column name)."""
    metrics = [metric for metric in metrics if metric in rows]

    def format_row(row: pd.Series) -> list[str]:
        return [str(row[n]) for n in labels] + [formatting.format_metric(row, m) for m in metrics]

    columns = make_columns("Task", *labels.values(), *(METRIC_NAMES[m] for m in metrics))
    sections = make_sections(rows, format_row)
    return Table(caption, columns, sections, 2 if labels else 1, appends_note=appends_note)


def make_performance_table(methods: pd.DataFrame, baselines: pd.DataFrame, note: str) -> Table:
    rows = pd.concat([methods, baselines.assign(method="baseline: " + baselines["method"])])
    if "timepoint" in get_group_keys(methods):
        note = f"Methods are evaluated at the dimension selected in training. {note}"
    caption = f"All methods and baselines, with 95% confidence intervals. {note}"
    return make_metric_table(caption, rows, METRIC_NAMES, {"method": "Method"}, appends_note=True)


def make_subgroup_table(metrics: pd.DataFrame, method: str) -> Table:
    rows = metrics[metrics["method"] == method]
    rows = rows.assign(subgroup=[f"{row['by']} {row['level']}" for _, row in rows.iterrows()])
    caption = (
        f"{method} within each site, sex and age band that has at least {MIN_SUBGROUP_SIZE} scored "
        "subjects, with 95% confidence intervals. A dash marks a subgroup that lacks a class."
    )
    names = ["sensitivity", "specificity", *PRIMARY_METRICS]
    return make_metric_table(caption, rows, names, {"subgroup": "Subgroup", "subjects": "Scored"})


def make_single_view_table(metrics: pd.DataFrame, method: str) -> Table:
    caption = f"{method} on each single view, without voting, with 95% confidence intervals."
    rows = metrics[metrics["method"] == method]
    return make_metric_table(caption, rows, BINARY.primary_metrics, {"atlas": "View"})


def _pivot_tests(
    tests: pd.DataFrame,
    by: str,
    format_test: Callable[[pd.Series], list[str]],
    headings: Sequence[str],
) -> tuple[Sections, list[tuple[str, str]]]:
    """Return one row per value of the column `by`, and one group of `headings` per metric."""
    metrics = [metric for metric in PRIMARY_METRICS if metric in set(tests["metric"])]
    sections: Sections = []
    for key, group_rows in tests.groupby(get_group_keys(tests), sort=False):
        sections.append([])
        for name, rows in group_rows.groupby(by, sort=False):
            cells = {row["metric"]: format_test(row) for _, row in rows.iterrows()}
            chunks = (cells.get(metric, [MISSING] * len(headings)) for metric in metrics)
            sections[-1].append([formatting.format_group_title(key), name, *chain(*chunks)])
    return sections, [(METRIC_NAMES[metric], name) for metric in metrics for name in headings]


def make_comparison_table(comparisons: pd.DataFrame) -> Table:
    def format_test(row: pd.Series) -> list[str]:
        difference = formatting.format_difference(row, row["metric"])
        return [difference, format_p_value(row["p_holm_lead"])]

    tests = comparisons.dropna(subset="p_holm_lead")
    sections, columns = _pivot_tests(tests, "other", format_test, ("difference", "p"))
    method = tests["method"].iloc[0]
    caption = (
        f"{method} minus each comparator, paired by subject, with 95% confidence intervals. "
        "Variances use the Nadeau-Bengio correction. The p-values, but not the intervals, are "
        f"Holm-adjusted within each block and metric. {method} was prespecified."
    )
    return Table(caption, make_columns("Task", f"{method} against") + columns, sections, 2)


def make_permutation_table(tests: pd.DataFrame) -> Table:
    def format_test(row: pd.Series) -> list[str]:
        return [*map(format_number, row[["observed", "shuffled_mean"]]), format_p_value(row["p"])]

    sections, columns = _pivot_tests(tests, "method", format_test, ("observed", "shuffled", "p"))
    caption = (
        f"The first repeat against {tests['shuffles'].max()} label permutations, for each of which "
        "the whole pipeline was refitted. The p-values are one-sided and unadjusted."
    )
    return Table(caption, make_columns("Task", "Method") + columns, sections, text_column_count=2)


def make_stability_table(subclasses: pd.DataFrame) -> Table:
    specs = {name: spec for name, spec in STABILITY_COLUMNS.items() if name in subclasses}
    sections = make_sections(
        subclasses,
        lambda row: [row["class"], *(format_number(row[n], spec[2]) for n, spec in specs.items())],
    )
    caption = (
        "Consensus of ISML's sub-classes over its fits. Agreement is how much more often a subject "
        "was clustered with its own sub-class than with the others. Fits split is the fraction of "
        "fits that split the class, and the adjusted Rand index (ARI) compares those: 1 is the "
        "same clustering, 0 is chance. Folds overlap, so a high ARI is no evidence of subtypes."
    )
    columns = make_columns("Task", "Class") + [spec[:2] for spec in specs.values()]
    return Table(caption, columns, sections, text_column_count=2)
