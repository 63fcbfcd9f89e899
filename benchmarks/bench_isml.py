"""Time the ISML study on simulated density maps of 459 subjects in 10 atlases.

python -m benchmarks.bench_isml DIRECTORY study scikit_learn
"""

import time
import warnings

import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.cli import run_parts
from benchmarks.density_maps import PAPER_COHORT, write_cohort
from benchmarks.resource_usage import time_snakemake
from benchmarks.sklearn_reference import fit_reference_pipeline
from morphovote.config import Config, SelectorSettings
from morphovote.features.cache import StoredView
from morphovote.io.tsv import read_tsv
from morphovote.model_selection.search import tune_and_fit
from morphovote.model_selection.split_table import SplitTable
from morphovote.studies.isml.methods import SelectorSearchSpace

DOWNSTREAM_RULES = [
    "split_subjects", "learn_view", "classify_folds", "collect_predictions", "count_views",
    "summarise_scans", "fit_baselines", "compare_methods", "describe_subclasses", "publish_isml",
    "build_template", "build_parcellation", "measure_regions",
]  # fmt: skip
TARGETS = ["results/isml/tables/table1.tsv", "results/isml/comparisons.tsv"]


def run_from_stored_maps(directory, sizes, atlas_count, voxel_mm, *targets, **settings):
    if not (directory / "samples.tsv").exists():
        write_cohort(directory, sizes, atlas_count, voxel_mm)
    config = {"samples": "samples.tsv", "input": "gm", "voxel_mm": voxel_mm} | settings
    config["isml"] = config.get("isml", {}) | {"atlases": atlas_count}
    rules = [*DOWNSTREAM_RULES, "estimate_dimensions", "sweep_reducers", "train_autoencoder"]
    print(time_snakemake(directory, config, *TARGETS, *targets, "--allowed-rules", *rules))
    return read_tsv(directory / "results/logs/costs.tsv").set_index("stage")


def run_study(directory):
    print(run_from_stored_maps(directory, PAPER_COHORT, 10, 1.5).to_string())
    metrics = read_tsv(directory / "results/isml/metrics.tsv")
    print(metrics.pivot(index="method", columns="task", values="auc").round(3).to_string())


def fit_pipeline(tool, method, space, features, fold):
    if tool == "morphovote":
        return tune_and_fit(space, features, fold).models[0]
    return fit_reference_pipeline(
        method, features, fold, space.clip_grid(features.train.shape[1], fold)
    )


def summarize_folds(rows):
    summary = {
        "core-s a fold": rows.groupby("fold")["seconds"].first().mean(),
        "subjects": len(rows),
        "balanced accuracy": balanced_accuracy_score(rows["truth"], rows["score"] > 0),
        "AUC": roc_auc_score(rows["truth"], rows["score"]),
    }
    return pd.Series(summary)


def compare_with_sklearn(directory, task="pMCI_vs_CN", isml_fold_count=3):
    """Fit one atlas of the output of `study`: in all folds, but ISML only in the first few."""
    config, rows = Config(samples="unused"), []
    settings = SelectorSettings.from_sections(config, config.isml)
    split = SplitTable.read(
        directory / f"results/isml/splits/{task}.tsv", {"task": task, "repeat": 1}
    )
    view = StoredView(directory / f"results/work/isml/tasks/{task}/at-first/repeat1/atlas01.npz")
    warnings.simplefilter("ignore", ConvergenceWarning)
    for fold in split.list_folds():
        features, test_rows = view.extract_features(fold), split.get_test_rows(fold)
        for method in ["PC", "COMPARE", "LASSO", "ISML"][: 3 + (fold.number <= isml_fold_count)]:
            space = SelectorSearchSpace.from_name(method, settings)
            for tool in ("morphovote", "scikit-learn"):
                with threadpool_limits(1):
                    start = time.process_time()
                    pipeline = fit_pipeline(tool, method, space, features, fold)
                    scores = pipeline.decision_function(features.test)
                    seconds = time.process_time() - start
                keys = {"method": method, "tool": tool, "fold": fold.number}
                rows.append(test_rows.assign(**keys, score=scores, seconds=seconds))
    table = pd.concat(rows).groupby(["method", "tool"], sort=False).apply(summarize_folds)
    total = table["core-s a fold"].groupby("tool").sum()
    print(table.round(3).to_string())
    print(f"morphovote is {total['scikit-learn'] / total['morphovote']:.1f} times as fast")


if __name__ == "__main__":
    run_parts(__doc__, study=run_study, scikit_learn=compare_with_sklearn)
