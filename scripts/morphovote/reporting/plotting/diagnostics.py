"""Diagnostic plots: ROC curves, confusion matrices, scatter plots and calibration curves."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from morphovote.metrics.calibration import bin_probabilities, split_by_class
from morphovote.metrics.summary import compute_mean_roc, summarize_predictions
from morphovote.reporting.plotting import style
from morphovote.targets import BINARY, get_target


def plot_diagnostics(rows: pd.DataFrame, title: str, class_names: Sequence[str]) -> Figure:
    """Plot `rows` according to the target type. `class_names` lists the highest label first."""
    names, target = list(reversed(class_names)), get_target(rows)
    figure, axes = style.make_subplots(1 + any(split_by_class(rows)), 2, 1)
    if target == BINARY:
        _draw_roc(axes[0], rows)
    elif target.is_classification:
        _draw_confusion_matrix(axes[0], rows, names)
    else:
        _draw_scatter(axes[0], rows)
    axes[0].set_title(style.format_panel_title(0, title))
    for axis in axes[1:]:
        _draw_calibration(axis, rows, names)
    return figure


def plot_roc(predictions: Mapping[str, pd.DataFrame]) -> Figure:
    """Plot one panel per title in `predictions`, with one curve per method."""
    figure, axes = style.make_subplots(len(predictions), 2, 1)
    for index, (axis, (title, rows)) in enumerate(zip(axes, predictions.items(), strict=True)):
        _draw_roc(axis, rows)
        axis.set_title(style.format_panel_title(index, title))
    return figure


def _draw_roc(axis: Axes, rows: pd.DataFrame) -> None:
    axis.plot([0, 1], [0, 1], color="0.85", linewidth=0.8)
    for method, auc in summarize_predictions(rows, ["method"])[["method", "auc"]].values:
        curve = compute_mean_roc(rows[rows["method"] == method])
        axis.plot(
            *curve, linewidth=1.3, label=f"{method} (AUC {auc:.2f})", **style.get_line_style(method)
        )
    axis.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect=1)
    axis.set(xlabel="False positive rate", ylabel="True positive rate")
    axis.legend(loc="lower right", fontsize=7, frameon=True, edgecolor="none")


def _draw_confusion_matrix(axis: Axes, rows: pd.DataFrame, names: list[str]) -> None:
    counts, labels = np.zeros((len(names), len(names))), range(len(names))
    np.add.at(
        counts, tuple(rows[["truth", "predicted"]].to_numpy(int).T), 1 / rows["repeat"].nunique()
    )
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axis.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
    for (true, predicted), count in np.ndenumerate(counts):
        color = "white" if fractions[true, predicted] > 0.6 else "black"
        axis.text(predicted, true, f"{round(count, 1):g}", ha="center", va="center", color=color)
    axis.set_xticks(labels, names, rotation=30 * (len("".join(names)) > 30))
    axis.set_yticks(labels, names)
    axis.set(xlabel="Predicted", ylabel="True")


def _draw_scatter(axis: Axes, rows: pd.DataFrame) -> None:
    means = rows.groupby("subject")[["truth", "predicted"]].mean()
    limits = [means.min().min(), means.max().max()]
    axis.plot(limits, limits, color="0.85", linewidth=0.8, zorder=0)
    axis.scatter(
        means["truth"], means["predicted"], s=8, color=style.COLORS[0], alpha=0.6, linewidths=0
    )
    axis.set(xlabel="True value", ylabel="Predicted value", aspect=1)


def _draw_calibration(axis: Axes, rows: pd.DataFrame, names: list[str]) -> None:
    axis.plot([0, 1], [0, 1], color="0.85", linewidth=0.8)
    for index, (label, is_positive, probabilities) in enumerate(split_by_class(rows)):
        predicted, observed, low, high = bin_probabilities(
            is_positive, probabilities, rows["repeat"].nunique()
        )
        color = style.COLORS[index % len(style.COLORS)]
        axis.vlines(predicted, low, high, color, linewidth=0.7, alpha=0.5)
        axis.plot(predicted, observed, marker=".", linewidth=1, color=color, label=names[label])
    axis.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect=1)
    axis.set_title(style.format_panel_title(1, "Calibration"))
    axis.set(xlabel="Predicted probability", ylabel="Observed proportion (95% CI)")
    axis.legend(loc="upper left", fontsize=7)
