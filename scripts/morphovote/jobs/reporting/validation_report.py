"""Write the external validation report of `predict`, which holds no identifiable data."""

import io
from pathlib import Path
from typing import Any

from morphovote.cohort.covariate_frames import make_covariate_frame
from morphovote.inference.distribution_shift import describe_large_shifts
from morphovote.io.tsv import read_tsv
from morphovote.metrics.calibration import summarize_calibration
from morphovote.reporting.formatting import format_group_title
from morphovote.reporting.html.image_embedding import embed_figure
from morphovote.reporting.html.templates import render_template
from morphovote.reporting.plotting.diagnostics import plot_diagnostics
from morphovote.reporting.plotting.style import use_style
from morphovote.reporting.tables import validation
from morphovote.reporting.tables.demographics import make_demographics_table
from morphovote.reporting.tables.primary import make_calibration_table

GROUP_KEYS = ["task", "timepoint"]


@use_style()
def write_validation_report(
    *,
    predictions: str,
    metrics: str,
    shift: str,
    page_path: str,
    cohorts: dict[str, Any],
    notices: list[str],
) -> None:
    """Older models store no training-cohort statistics, so they get no shift table."""
    class_names, covariates = cohorts["class_names"], cohorts["covariates"]
    frame, sections = read_tsv(predictions).assign(repeat=1, fold=1), dict[str, Any]()
    subjects = make_covariate_frame(covariates).dropna(axis=1, how="all")
    subjects["scan"] = covariates["scan"]
    if len(labeled := frame.dropna(subset="truth")):
        frames = {
            task: (class_names[task], rows[["scan", "truth"]].merge(subjects).drop(columns="scan"))
            for task, rows in labeled.groupby("task", sort=False)
        }
        tables = [validation.make_validation_table(read_tsv(metrics))]
        if len(calibration := summarize_calibration(labeled, [*GROUP_KEYS, "method"])):
            tables.append(make_calibration_table(calibration, class_names))
        figures = [
            _embed_plot(plot_diagnostics(rows, format_group_title(key), class_names[key[0]]))
            for key, rows in labeled.groupby(GROUP_KEYS, sort=False)
            if rows["truth"].nunique() > 1
        ]
        sections["Performance"] = {"tables": tables, "figures": figures}
        sections["Cohort"] = {"tables": [make_demographics_table(frames)], "figures": []}
    else:
        notices.append("No scan has a label, so performance cannot be estimated.")
    shifts = []
    if any(cohorts["trained"].values()):
        shifts.append(validation.make_covariate_shift_table(cohorts["trained"], cohorts["new"]))
    if len(measures := read_tsv(shift)):
        shifts.append(validation.make_measure_shift_table(measures))
    if shifts:
        sections["Shift"] = {"tables": shifts, "figures": []}
    flag_counts = frame.drop_duplicates("scan")["flags"].str.get_dummies(",").sum()
    page = render_template(
        "validation_report.html",
        method=frame["method"].iloc[0],
        scan_count=frame["scan"].nunique(),
        simulated="source" in frame,
        shift_warning=describe_large_shifts(shift),
        warnings=notices + [f"{n} scans have the flag {flag}." for flag, n in flag_counts.items()],
        sections=sections,
    )
    Path(page_path).write_text(page, encoding="utf-8")


def _embed_plot(figure: Any) -> dict[str, str | int]:
    figure.savefig(buffer := io.BytesIO(), format="png")
    return embed_figure(buffer)
