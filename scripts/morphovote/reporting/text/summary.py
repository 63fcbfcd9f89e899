"""The report's summary: each task's result in a few sentences."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import pandas as pd

from morphovote.estimators.registry import STACK
from morphovote.metrics.summary import get_group_keys
from morphovote.metrics.within_site import MAX_SITE_P, WITHIN_SITE_METRICS
from morphovote.reporting import formatting
from morphovote.reporting.formatting import METRIC_NAMES, format_metric, format_p_value
from morphovote.reporting.tables.demographics import DIFFERS
from morphovote.targets import get_target
from morphovote.utils.text import join_names

ACQUISITION_VARIABLES = ("site", "field strength", "vendor", "model")
NUISANCE_VARIABLES = ("age", "sex", "head size", "education", *ACQUISITION_VARIABLES)


@dataclass(frozen=True)
class TaskSummary:
    title: str
    method: str
    figures: dict[str, str]  # formatted estimates, by metric name
    verdict: str
    is_above_chance: bool


def summarize_tasks(
    methods: pd.DataFrame,
    baselines: pd.DataFrame,
    comparisons: pd.DataFrame,
    ablations: Mapping[str, str] | None = None,
) -> list[TaskSummary]:
    """Compare the prespecified method with chance and with the best baseline.

    `ablations` maps each data source to the variant of Stack that omits it.
    """
    keys, primary_tests = get_group_keys(methods), comparisons.dropna(subset="p_holm_lead")
    method, summaries = primary_tests["method"].iloc[0], []
    for key, rows in methods[methods["method"] == method].groupby(keys, sort=False):
        row, target = rows.iloc[0], get_target(rows)
        ranking_metric, unitless_metric = metrics = target.primary_metrics
        tests = primary_tests.groupby(keys).get_group(key).set_index(["metric", "other"])
        sign = 1 if target.greater_is_better else -1
        candidates = baselines.groupby(keys).get_group(key)
        best = candidates.loc[(sign * candidates[ranking_metric]).idxmax()]
        difference, p = tests.loc[ranking_metric, best["method"]][["difference", "p_holm_lead"]]
        chance_metric, chance_level = next(iter(target.chance_levels.items()))
        is_is_above_chance, caveat, scope = row[f"{chance_metric}_low"] > chance_level, "", ""
        if row.get("site_p", 1) < MAX_SITE_P:
            metrics, scope = [WITHIN_SITE_METRICS[unitless_metric], ranking_metric], " within sites"
            is_is_above_chance = row[f"{metrics[0]}_low"] > target.chance_levels[unitless_metric]
            pooled = f"the pooled {METRIC_NAMES[unitless_metric]} of {row[unitless_metric]:z.2f}"
            caveat = f"Site predicts the target, which can inflate {pooled}. "
            if pd.isna(row[metrics[0]]):
                caveat = f"The target does not vary within any site: {pooled} may reflect site. "
        direction = "Better than" if sign * difference > 0 else "Worse than"
        verdict = (
            f"{caveat}{'Above' if is_is_above_chance else 'Not clearly above'} chance{scope}. "
            f"{direction if p < 0.05 else 'No clear difference from'} the best "
            f"baseline, {best['method']} ({METRIC_NAMES[ranking_metric].lower()} "
            f"{format_metric(best, ranking_metric).split()[0]}; adjusted p {format_p_value(p)})."
        )
        if ablations:
            task_rows, pairs = (t.groupby(keys).get_group(key) for t in (methods, comparisons))
            verdict += " " + _describe_added_value(task_rows, pairs, unitless_metric, ablations)
        estimates = {METRIC_NAMES[metric]: format_metric(row, metric) for metric in metrics}
        title = formatting.format_group_title(key)
        summaries.append(TaskSummary(title, method, estimates, verdict, bool(is_is_above_chance)))
    return summaries


def _describe_added_value(
    metrics: pd.DataFrame, comparisons: pd.DataFrame, metric: str, ablations: Mapping[str, str]
) -> str:
    tests = comparisons[(comparisons["method"] == STACK) & (comparisons["metric"] == metric)]
    values, gains = metrics.set_index("method")[metric], tests.set_index("other")
    listing = "; ".join(
        f"{source} {formatting.format_difference(gains.loc[variant], metric)}, "
        f"from {values[variant]:z.2f} without it"
        for source, variant in ablations.items()
    )
    return f"Added to {STACK}'s {METRIC_NAMES[metric]} by each view: {listing}."


def list_confound_warnings(
    demographics: pd.DataFrame, confounds: Collection[str], has_splits: bool = False
) -> list[str]:
    """Report group differences in nuisance variables, and whether they were regressed out.

    Under `splits` a test site may be absent from training, so `confounds` cannot remove its effect.
    """
    confounds = {name.replace("_", " ") for name in confounds}
    rows = demographics[demographics["Groups"] == DIFFERS]
    tasks, warnings = defaultdict(list), []
    for task, cells in rows.groupby(rows.columns[0], sort=False)["Measure"]:
        names = [
            n for n in map(parse_measure_name, cells) if n in {*confounds, *NUISANCE_VARIABLES}
        ]
        for is_removed in (True, False):
            if matches := [name for name in names if (name in confounds) == is_removed]:
                tasks[join_names(matches), is_removed].append(task)
    for (variables, is_removed), task_names in tasks.items():
        ending = "which may confound the predictions."
        if is_removed:
            ending = "whose linear effect was removed within each training set."
        elif not (has_splits and any(name in variables for name in ACQUISITION_VARIABLES)):
            ending += " The setting confounds can remove that."
        warnings.append(f"In {join_names(task_names)}, the groups differ in {variables}, {ending}")
    return warnings


def parse_measure_name(cell: str) -> str:
    return re.sub(r" \(\d+ missing\)$", "", cell)
