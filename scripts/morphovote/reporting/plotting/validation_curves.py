"""Figures of accuracy over dimensions, and of the autoencoder's training."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from morphovote.reporting.plotting.style import format_panel_title, get_line_style, make_subplots


def plot_dimension_sweep(
    metrics: pd.DataFrame, cv_predictions: pd.DataFrame, title: str, log_features: bool
) -> Figure:
    """Plot one task's `metrics` by time point, marking the dimensions of `cv_predictions`."""
    timepoints = metrics[metrics["estimator"] == "fixed"].groupby("timepoint", sort=False)
    cv_dimensions = cv_predictions.groupby(["timepoint", "method"])["dimension"].unique()
    figure, axes = make_subplots(timepoints.ngroups, 1, 0.34, margin=0.7)
    for index, (axis, (timepoint, rows)) in enumerate(zip(axes, timepoints, strict=True)):
        methods = rows.sort_values("dimension").groupby("method")
        for order, method in enumerate(names := rows["method"].unique()):
            curve = methods.get_group(method)[["dimension", "accuracy"]].to_numpy(float).T
            axis.plot(*curve, label=method, linewidth=1, **(line := get_line_style(method)))
            # Marker sizes differ, so that coinciding markers remain visible.
            marker: Any = {"ms": 4 + 9 * order / len(names), "mfc": "none", "mew": 0.9, "zorder": 4}
            x = cv_dimensions[timepoint, method].astype(float)
            axis.plot(x, np.interp(x, *curve), "o", color=line["color"], clip_on=False, **marker)
        axis.set(title=format_panel_title(index, f"{title}, {timepoint}"), ylabel="Test accuracy")
        axis.set_ylim(min(0.45, metrics["accuracy"].min() - 0.02), 1.01)
        if log_features:
            axis.set(xscale="log", xlabel="Wavelet features")
            axis.xaxis.set_major_formatter("{x:,.0f}")
        else:
            axis.set(xlabel="Dimensions")
            axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    note = "A curve's maximum is optimistic. Circles: the dimension selected in training."
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, title=note
    )
    return figure


def plot_training_curves(curves: pd.DataFrame, title: str) -> Figure:
    """Plot every network's reconstruction error, with one panel per tier."""
    figure, axes = make_subplots(2, 2, 0.8)
    for index, (axis, (tier, rows)) in enumerate(zip(axes, curves.groupby("tier"), strict=True)):
        for _, curve in rows.groupby(["timepoint", "repeat", "fold", "units"]):
            axis.plot(curve["round"], curve["error"], linewidth=0.7, color="0.2")
        axis.set(title=format_panel_title(index, f"{title}, tier {tier}"), ylim=(0, None))
        axis.set(xlabel="Training round", ylabel="Reconstruction error / variance")
        axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
