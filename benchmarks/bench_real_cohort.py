"""Evaluate on MORPHOVOTE_DATA/cohort: sex, synthetic atrophy, the leakage audit and a model.

python -m benchmarks.bench_real_cohort DIRECTORY sex planted audit model
"""

import shutil

import numpy as np
import pandas as pd

from benchmarks.cli import run_parts
from benchmarks.resource_usage import time_snakemake
from benchmarks.synthetic_atrophy import CENTER_MM, write_scans
from morphovote.imaging.io import read_volume
from morphovote.io.tsv import read_tsv
from morphovote.metrics.summary import METRICS, select_reported_rows
from tests.helpers import find_real_files

ATROPHY_STRENGTH = 0.5


def read_cohort_sheet():
    (path,) = find_real_files("cohort/samples.tsv")
    sheet = pd.read_csv(path, sep="\t")
    return sheet.assign(image=[str(path.parent / image) for image in sheet["image"]])


def make_task(column, positive="M", negative="F"):
    return {"column": column, "positive": [positive], "negative": [negative]}


SEX_TASKS, ATROPHY_TASKS = {"M_vs_F": make_task("sex")}, {"loss": make_task("loss", "yes", "no")}


def run_target(directory, target, sheet, tasks, **settings):
    """Run `target`, print its resource usage, and return the results directory."""
    directory.mkdir(parents=True, exist_ok=True)
    sheet.to_csv(directory / "samples.tsv", sep="\t", index=False)
    config = {"samples": "samples.tsv", "input": "brain", "tasks": tasks, **settings}
    print(time_snakemake(directory, config, target))
    return directory / "results"


def print_metrics(results, studies=("isml", "reduction")):
    """Print the metrics of each study's methods and baselines, averaged over tasks."""
    for study in studies:
        files = [results / study / name for name in ("metrics.tsv", "baselines/metrics.tsv")]
        metrics = pd.concat(select_reported_rows(read_tsv(path)) for path in files)
        columns = [*METRICS, "auc_low", "auc_high"]
        print(metrics.groupby("method", sort=False)[columns].mean().round(3).to_string())


def classify_sex(directory):
    sheet = read_cohort_sheet()
    results = run_target(directory / "real", "all", sheet, SEX_TASKS, reduction={"repeats": 10})
    print_metrics(results)
    regions = read_tsv(results / "isml/regions/M_vs_F.tsv").iloc[:, 3:]
    print(regions.agg(["min", "median", "max"]).round(2).to_string())


def audit_leakage(directory):
    results = run_target(directory / "real", "audit", read_cohort_sheet(), SEX_TASKS)
    for _, rows in read_tsv(results / "audit/metrics.tsv").groupby("study"):
        for metric in ("balanced_accuracy", "auc"):
            table = rows.pivot_table(metric, "method", ["labels", "protocol"], sort=False)
            print(metric, table.round(2).to_string(), table.mean().round(3).to_string(), sep="\n")


def make_atrophy_sheet(directory):
    return write_scans(read_cohort_sheet(), directory / "planted/scans", ATROPHY_STRENGTH)


def detect_atrophy(directory):
    sheet, reduction = make_atrophy_sheet(directory), {"repeats": 5}
    results = run_target(directory / "planted", "all", sheet, ATROPHY_TASKS, reduction=reduction)
    print_metrics(results)
    for study in ("isml", "reduction"):
        print(read_tsv(results / study / "regions.tsv").query("rank <= 2").round(3).to_string())
    for path in sorted(results.glob("isml/maps/*.nii.gz")):
        frequency = read_volume(path)
        distance = np.linalg.norm(frequency.grid.get_points().T - CENTER_MM, axis=-1).T
        peak_distance = distance.flat[frequency.data.argmax()]
        is_frequent = frequency.data >= frequency.data.max() / 2
        print(
            f"{path.name}: the most selected voxel is {peak_distance:.0f} mm from the centre; "
            f"of the {is_frequent.sum()} selected at least half as often, "
            f"{np.mean(distance[is_frequent] <= 15):.0%} are within 15 mm, and "
            f"{np.mean(frequency.grid.get_points()[0][is_frequent] < 0):.0%} on the left"
        )


def validate_model(directory):
    """Train on two thirds of the cohort with synthetic atrophy, and score the other T1 files."""
    sheet = make_atrophy_sheet(directory)
    test_sheet = sheet.groupby("loss").sample(frac=1 / 3, random_state=0)
    results = run_target(
        directory / "trained", "train", sheet.drop(test_sheet.index), ATROPHY_TASKS
    )
    shutil.rmtree(directory / "scored/moved model", ignore_errors=True)
    shutil.copytree(results / "model", directory / "scored/moved model")
    results = run_target(directory / "scored", "predict", test_sheet, None, model="moved model")
    print(read_tsv(results / "predict/metrics.tsv").T.to_string())


if __name__ == "__main__":
    run_parts(
        __doc__, sex=classify_sex, planted=detect_atrophy, audit=audit_leakage, model=validate_model
    )
