"""Figures of confidence intervals by method, and of accuracy against the number of views."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from morphovote.metrics.summary import get_group_keys
from morphovote.reporting.formatting import METRIC_NAMES, format_group_title, format_task_title
from morphovote.reporting.plotting import style
from morphovote.targets import get_target


def plot_intervals(methods: pd.DataFrame, baselines: pd.DataFrame) -> Figure:
    metrics = pd.concat([methods.assign(color=style.COLORS[0]), baselines.assign(color="0.5")])
    groups = metrics.groupby(get_group_keys(metrics), sort=False)
    figure, axes = style.make_subplots(groups.ngroups, 2, 0.2 + 0.04 * groups.size().max())
    for index, (axis, (key, rows)) in enumerate(zip(axes, groups, strict=True)):
        positions, colors, target = range(len(rows)), list(rows["color"]), get_target(rows)
        metric = target.primary_metrics[0]
        axis.hlines(positions, rows[f"{metric}_low"], rows[f"{metric}_high"], colors, linewidth=1)
        axis.scatter(rows[metric], positions, s=12, c=colors, clip_on=False)
        axis.set_yticks(positions, rows["method"], fontsize=7)
        axis.set_ylim(len(rows) - 0.4, -0.6)
        axis.set_title(style.format_panel_title(index, format_group_title(key)))
        axis.set(xlabel=f"{METRIC_NAMES[metric]} (95% CI)", xlim=(0, None))
        if chance_level := target.chance_levels.get(metric):
            axis.axvline(chance_level, color="0.8", linewidth=0.8, zorder=0)
            axis.set_xlim(min(chance_level - 0.1, metrics[f"{metric}_low"].min() - 0.02), 1)
    return figure


def plot_view_counts(counts: pd.DataFrame) -> Figure:
    tasks = counts.groupby("task", sort=False)
    figure, axes = style.make_subplots(tasks.ngroups, 2, 0.65, margin=0.5)
    for index, (axis, (task, rows)) in enumerate(zip(axes, tasks, strict=True)):
        for method, curve in rows.groupby("method", sort=False):
            line_style = style.get_line_style(method)
            axis.plot(curve["atlases"], curve["accuracy"], marker=".", label=method, **line_style)
        axis.set(xlabel="Views in the ensemble", ylabel="Accuracy")
        axis.set_title(style.format_panel_title(index, format_task_title(task)))
        axis.set_ylim(min(0.48, counts["accuracy"].min() - 0.02), 1.01)
        axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, columnspacing=1
    )
    return figure
