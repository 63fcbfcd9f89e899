"""Compare Stack with ISML and the tuned baselines, and time the primary study.

python -m benchmarks.bench_primary DIRECTORY tables brains heads paper_size ten_times
"""

import resource
import time

import numpy as np
import pandas as pd

from benchmarks import bench_real_cohort
from benchmarks.cli import run_parts
from benchmarks.density_maps import PAPER_COHORT, write_cohort
from benchmarks.resource_usage import time_snakemake
from morphovote.features.folds import Fold
from morphovote.features.loading import load_primary_views
from morphovote.features.views import UnscaledView
from morphovote.io.tsv import read_tsv
from morphovote.metrics.summary import summarize_predictions
from morphovote.model_selection.cross_validation import FoldData, cross_validate
from morphovote.model_selection.fold_assignment import assign_folds, assign_split_roles
from morphovote.model_selection.split_table import SplitTable
from morphovote.studies.primary.methods import StackMethod
from tests.helpers import find_real_files

PRINTED_COLUMNS = ["task", "method", "balanced_accuracy", "auc", "auc_low", "auc_high", "mae", "r2"]
AGE_TASKS = {"age": {"column": "age", "kind": "number"}}


def run_studies(directory, sheet, studies, **config):
    directory.mkdir(parents=True, exist_ok=True)
    sheet.to_csv(directory / "samples.tsv", sep="\t", index=False)
    targets = [f"results/{study}/comparisons.tsv" for study in studies]
    print(directory.name, time_snakemake(directory, {"samples": "samples.tsv"} | config, *targets))
    for study in studies:
        files = (directory / "results" / study / f"{n}metrics.tsv" for n in ("", "baselines/"))
        rows = pd.concat(map(read_tsv, files)).filter(PRINTED_COLUMNS)
        print(
            rows[~rows["method"].str.match("PC|COMP|LASSO|.*_con")].round(3).to_string(index=False)
        )
    return directory / "results"


def read_real_table(name):
    return pd.read_csv(*find_real_files(f"tables/{name}"), sep=None, engine="python")


def evaluate_tables(directory):
    """Evaluate on feature tables, where the primary and ISML studies have the same splits."""
    oasis = {"input": "table", "features": [str(*find_real_files("tables/oasis1_thickness.csv"))]}
    repeats = {study: {"repeats": 10} for study in ("primary", "isml")}
    run_studies(
        directory / "oasis1",
        read_real_table("oasis1_samples.tsv"),
        ["primary", "isml"],
        **oasis,
        **repeats,
    )
    ixi = {
        "input": "table",
        "features": [str(*find_real_files("tables/ixi_thickness.csv"))],
        "tasks": AGE_TASKS,
    }
    for splits in (None, {"leave_out": "site"}):
        run_studies(
            directory / "ixi", read_real_table("ixi_samples.tsv"), ["primary"], **ixi, splits=splits
        )

    (directory := directory / "oasis2").mkdir(parents=True, exist_ok=True)
    demographics = read_real_table("oasis_longitudinal_demographic.csv").query("Visit == 1")
    volumes = read_real_table("oasis2_hippocampus.csv").query("Visit == 1").drop(columns="Visit")
    demographics = demographics[demographics["Subject ID"].isin(volumes["ID"])]
    volumes.rename(columns={"ID": "subject"}).to_csv(directory / "volumes.csv", index=False)
    demographics[["Subject ID", "Age", "M/F", "EDUC", "SES"]].to_csv(
        directory / "person.csv", index=False
    )
    groups = {name: [name] for name in ("Nondemented", "Converted", "Demented")}
    config = {
        "input": "table",
        "features": ["person.csv", "volumes.csv"],
        "primary": {"repeats": 10},
    }
    tasks = {
        "three": {"column": "Group", "classes": groups},
        "MMSE": {"column": "MMSE", "kind": "number"},
    }
    results = run_studies(directory, demographics, ["primary"], **config, tasks=tasks)
    comparisons = read_tsv(results / "primary/comparisons.tsv")
    print(comparisons.query("method == 'Stack' and other == 'person alone'").round(3).to_string())


def evaluate_stack_on_isml_splits(results):
    """Cross-validate Stack on the ISML study's folds, without the atlas subjects in training."""
    maps, volumes = [results / "work/primary/maps.npz"], [results / "scans/regions.tsv"]
    for path in results.glob("isml/splits/*.tsv"):
        split = SplitTable.read(path, {"task": path.stem, "repeat": 1})
        is_atlas = (split.rows["set"] == "train") & (split.rows["inner_fold"] == 0)
        rows = split.rows.assign(set=split.rows["set"].mask(is_atlas, "unused"))
        views = load_primary_views(maps, volumes, split.subjects, {"tables": []}, [])
        methods = {"Stack, ISML's splits": StackMethod(list(views), stores_patterns=False)}
        output = cross_validate(methods, views, SplitTable(split.context, rows))
        predictions = pd.concat(output.tables["predictions"])
        predictions["predicted"] = (predictions["score"] > 0).astype(int)  # without calibration
        print(
            summarize_predictions(predictions, ["task", "method"]).filter(PRINTED_COLUMNS).round(3)
        )


def evaluate_brains(directory):
    """Evaluate on the cohort with synthetic atrophy, which is balanced between the sexes."""
    sheet = bench_real_cohort.make_atrophy_sheet(directory)
    for tasks, confounds in [
        (bench_real_cohort.ATROPHY_TASKS, []),
        (bench_real_cohort.SEX_TASKS, []),
        (bench_real_cohort.SEX_TASKS, ["head_size"]),
    ]:
        config = {"input": "brain", "tasks": tasks, "confounds": confounds}
        results = run_studies(directory / "planted", sheet, ["primary", "isml"], **config)
        evaluate_stack_on_isml_splits(results)
        for path in results.glob("isml/splits/*.tsv"):
            path.unlink()


def evaluate_heads(directory):
    (path,) = find_real_files("lifespan/samples.tsv")
    sheet = pd.read_csv(path, sep="\t")
    sheet["image"] = [str(path.parent / image) for image in sheet["image"]]
    run_studies(directory / "lifespan", sheet, ["primary"], tasks=AGE_TASKS)
    sheet = sheet[sheet["age"] >= 36].assign(older=lambda s: np.where(s["age"] > 58, "yes", "no"))
    tasks = {"older": bench_real_cohort.make_task("older", "yes", "no")}
    evaluate_stack_on_isml_splits(
        run_studies(
            directory / "lifespan", sheet, ["primary", "isml"], tasks=tasks, isml={"atlases": 5}
        )
    )


def time_paper_cohort(directory):
    if not (directory := directory / "paper").exists():
        write_cohort(directory, PAPER_COHORT, 1, 1.5)
    config = {"samples": "samples.tsv", "input": "gm", "results": "primary only"}
    print(time_snakemake(directory, config, "primary"))
    print((directory / "primary only/logs/costs.tsv").read_text())


def time_largest_fold(_, voxel_count=65_000):
    """Time one fold on noise, for a task with 2,340 of the 4,590 subjects that the job loads."""
    rng, truth = np.random.default_rng(0), np.arange(2340) % 2
    view = UnscaledView(
        rng.standard_normal((4590, voxel_count), np.float32)[: len(truth)].copy(),
        np.arange(voxel_count),
        0.5,
    )
    is_atlas = np.zeros(len(truth), bool)
    is_test = assign_folds(truth, is_atlas, 10, rng) == 1
    rows = assign_split_roles(pd.DataFrame({"truth": truth, "fold": 1}), is_test, is_atlas, 5, rng)
    data, start = FoldData(Fold.from_rows(rows), {"maps": view}), time.process_time()
    StackMethod(["maps"], stores_patterns=False).fit_fold(data)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{time.process_time() - start:.0f} core-s, {peak:.1f} GB")


if __name__ == "__main__":
    run_parts(
        __doc__,
        tables=evaluate_tables,
        brains=evaluate_brains,
        heads=evaluate_heads,
        paper_size=time_paper_cohort,
        ten_times=time_largest_fold,
    )
