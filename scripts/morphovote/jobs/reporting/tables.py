"""Write the studies' tables, and their figures of performance."""

from collections import defaultdict
from pathlib import Path
from string import digits
from typing import Any

import pandas as pd

from morphovote.cohort.column_names import HEAD_SIZE
from morphovote.cohort.covariate_frames import Covariates, make_covariate_frame
from morphovote.estimators.registry import SELECTORS
from morphovote.io.tsv import concatenate_tsv, read_tsv, read_tsv_files, write_tsv
from morphovote.jobs.files import index_by_stem
from morphovote.metrics.calibration import summarize_calibration
from morphovote.metrics.subgroups import summarize_subgroups
from morphovote.metrics.summary import select_reported_rows
from morphovote.reporting.export import save_figures, save_tables
from morphovote.reporting.formatting import Captions, format_task_title
from morphovote.reporting.plotting import validation_curves
from morphovote.reporting.plotting.diagnostics import plot_diagnostics, plot_roc
from morphovote.reporting.plotting.performance import plot_intervals, plot_view_counts
from morphovote.reporting.plotting.style import use_style
from morphovote.reporting.tables import isml, participant_flow, performance, primary, reduction
from morphovote.reporting.tables.demographics import make_demographics_table
from morphovote.reporting.tables.leakage_audit import make_audit_table
from morphovote.reporting.text.baselines import describe_baselines
from morphovote.studies.leakage_audit.metrics import combine_protocols, compute_inflation
from morphovote.studies.summary import StudySummary


@use_style()
def write_primary_tables(
    *,
    predictions: str,
    tuning: str,
    probabilities: str,
    tables: list[str],
    figures: list[str],
    lead_method: str,
    class_names: dict[str, tuple[str, ...]],
    captions: Captions,
) -> None:
    frame = read_tsv(predictions)
    write_tsv(calibration := summarize_calibration(frame, ["task", "method"]), probabilities)
    outputs = {"views": primary.make_contribution_table(read_tsv(tuning))}
    outputs["probabilities"] = primary.make_calibration_table(calibration, class_names)
    save_tables(outputs, tables, captions)
    plots = {
        f"{task}_fit": plot_diagnostics(rows, format_task_title(task), class_names[task])
        for task, rows in frame[frame["method"] == lead_method].groupby("task")
    }
    save_figures(plots, figures, captions)


@use_style()
def write_isml_tables(
    *,
    predictions: str,
    tuning: str,
    counts: str,
    view_metrics: str,
    groups: list[str],
    tables: list[str],
    figures: list[str],
    duplicate_methods: list[str],
    lead_method: str,
    captions: Captions,
    **study: Any,
) -> None:
    frame = _read_without_methods(duplicate_methods, predictions)
    results = isml.IsmlResults(frame, read_tsv(tuning), **study)
    outputs = {
        "table1": isml.make_method_table(results),
        "table1_published": isml.make_published_table(results),
        "table2": isml.make_comparison_table(results),
        "subclasses": isml.make_subclass_table(results),
        "views": performance.make_single_view_table(read_tsv(view_metrics), lead_method),
        "stability": performance.make_stability_table(pd.concat(map(read_tsv, groups))),
    }
    save_tables(outputs, tables, captions)
    ensembles = frame[frame["method"].isin(SELECTORS)].groupby("task", sort=False)
    roc = plot_roc({format_task_title(task): rows for task, rows in ensembles})
    save_figures({"roc": roc, "views": plot_view_counts(read_tsv(counts))}, figures, captions)


@use_style()
def write_reduction_tables(
    *,
    predictions: str,
    estimates: list[str],
    tuning: str,
    curves: list[str],
    dimensions: str,
    training: list[str],
    tables: list[str],
    figures: list[str],
    sweeps: dict[str, list[str]],
    paper_tasks: list[str],
    captions: Captions,
) -> None:
    """`sweeps` lists the methods in each accuracy figure."""
    frame, plots = read_tsv(predictions), {}
    results = reduction.ReductionResults(
        frame, concatenate_tsv(estimates, dimensions), read_tsv(tuning), paper_tasks
    )
    outputs = {
        f"accuracy_{m}": reduction.make_accuracy_table(results, m) for m in frame["method"].unique()
    }
    outputs["dimensions"] = reduction.make_dimension_table(results)
    outputs["confusion"] = reduction.make_confusion_table(results)
    outputs["maxima"] = reduction.make_maxima_table(results)
    outputs["ranking"] = reduction.make_ranking_table(results)
    for task, metrics in results.metrics.groupby("task"):
        title = format_task_title(task)
        cv_rows = select_reported_rows(frame[frame["task"] == task])
        by_timepoint = cv_rows.groupby("timepoint", sort=False)
        plots[f"{task}_roc"] = plot_roc({f"{title}, {name}": rows for name, rows in by_timepoint})
        for name, methods in sweeps.items():
            rows = metrics[metrics["method"].isin(methods)]
            figure = validation_curves.plot_dimension_sweep(
                rows, cv_rows, title, name == "features"
            )
            plots[f"{task}_{name}"] = figure
    for task, path in index_by_stem(training).items():
        rows = pd.concat(map(read_tsv, curves))
        write_tsv(rows := rows[rows["task"] == task], path)
        title = format_task_title(task)
        plots[f"{task}_training"] = validation_curves.plot_training_curves(rows, title)
    save_tables(outputs, tables, captions)
    save_figures(plots, figures, captions)


@use_style()
def write_performance_tables(
    *,
    predictions: str,
    metrics: str,
    baselines: str,
    comparisons: str,
    permutations: list[str],
    qc: list[str],
    subgroups: str,
    tables: list[str],
    figures: list[str],
    lead_method: str,
    duplicate_methods: list[str],
    mask_as_head_size: bool,
    demographics_by_task: dict[str, tuple[tuple[str, ...], list[float], Covariates]],
    captions: Captions,
) -> None:
    """`demographics_by_task` holds the class names, the subjects' labels and their covariates."""
    frames = {
        task: (names, make_covariate_frame(covariates, qc).assign(truth=labels))
        for task, (names, labels, covariates) in demographics_by_task.items()
    }
    subjects = pd.concat(frame.assign(task=task) for task, (_, frame) in frames.items())
    subgroup_metrics = summarize_subgroups(select_reported_rows(read_tsv(predictions)), subjects)
    write_tsv(subgroup_metrics, subgroups)
    method_rows = select_reported_rows(_read_without_methods(duplicate_methods, metrics))
    baseline_rows = read_tsv(baselines)
    note = describe_baselines(baseline_rows, HEAD_SIZE in subjects)
    tests = _read_without_methods(duplicate_methods, comparisons)
    outputs = {
        "performance": performance.make_performance_table(method_rows, baseline_rows, note),
        "comparisons": performance.make_comparison_table(tests),
        "demographics": make_demographics_table(frames, mask_as_head_size),
        "subgroups": performance.make_subgroup_table(subgroup_metrics, lead_method),
    }
    for path in permutations:
        tests = _read_without_methods(duplicate_methods, path)
        outputs["permutations"] = performance.make_permutation_table(tests)
    save_tables(outputs, tables, captions)
    save_figures({"performance": plot_intervals(method_rows, baseline_rows)}, figures, captions)


def _read_without_methods(methods: list[str], path: str) -> pd.DataFrame:
    rows = read_tsv(path)
    return rows[~rows.filter(["method", "other"]).isin(methods).any(axis=1)]


def write_audit(
    *,
    study_predictions: list[str],
    leaked_predictions: list[str],
    predictions: str,
    metrics: str,
    tables: list[str],
    shuffle_count: int,
    captions: Captions,
) -> None:
    """The inputs are in STUDY/tasks/TASK/TIMEPOINT/, under repeatN or shuffleN."""
    groups = defaultdict(list)
    for role, paths in (("honest", study_predictions), ("leaked", leaked_predictions)):
        for path in map(Path, paths):
            groups[path.parts[-6], path.parent.name.rstrip(digits), role].append(str(path))
    rows = combine_protocols({key: read_tsv_files(paths) for key, paths in groups.items()})
    write_tsv(rows, predictions)
    write_tsv(inflation := compute_inflation(rows), metrics)
    studies = set(inflation["study"])
    outputs = {s: make_audit_table(inflation, s, shuffle_count) for s in studies}
    save_tables(outputs, tables, captions)


def write_cohort_tables(
    *,
    predictions: list[str],
    tables: list[str],
    steps: list[tuple[str, int, int, bool]],
    subject_count: int,
    columns: dict[str, list[tuple[str, str, str, int]]],
    unit: str,
    studies: dict[str, StudySummary],
    captions: Captions,
) -> None:
    paths = index_by_stem(predictions, 1)
    frame = {name: read_tsv(paths[f"{name}/predictions"]) for name in studies}
    outputs = {"flow": participant_flow.make_flow_table(steps, unit)}
    outputs["tasks"] = participant_flow.make_task_table(subject_count, studies, frame)
    outputs["columns"] = participant_flow.make_column_table(columns)
    save_tables(outputs, tables, captions)
