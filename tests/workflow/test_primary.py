"""End-to-end runs of the primary study: every target type, custom estimators, saved models."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from morphovote import load_model
from morphovote.exceptions import InputError
from morphovote.io.tsv import read_tsv
from morphovote.studies.primary.estimator_source import find_estimator_source
from tests.helpers import parse_job_counts, run_snakemake
from tests.reporting.browser import open_page
from tests.workflow.helpers import load_validated_cohort

ESTIMATOR_SOURCE = """
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

def reduced(size):
    return make_pipeline(PCA(size), LogisticRegression())
"""
CONFIG = {
    "samples": "sheet.csv",
    "input": "table",
    "features": ["volumes.csv", "clinic.csv"],
    "tasks": {
        "two": {"positive": ["AD"], "negative": ["CN"]},
        "three": {"classes": {"well": ["CN"], "<mild>": ["MCI"], "ill": ["AD"]}},
        "score": {"column": "score", "kind": "number"},
    },
    "studies": ["primary", "reduction"],
    "confounds": ["age"],
    "permutations": 1,
    "train": {"method": "Stack"},
    "reduction": {"inner_folds": 2, "methods": ["PCA"]},
    "primary": {
        "folds": 3,
        "inner_folds": 3,
        "methods": {
            "Mine": {
                "estimator": "mine.reduced",
                "params": {"size": 3},
                "grid": {"logisticregression__alpha": [100, 1]},
            },
            "=Trees": {
                "estimator": "sklearn.ensemble.ExtraTreesRegressor",
                "params": {"n_estimators": 10},
                "views": ["volumes"],
            },
        },
    },
}
PREDICT_CONFIG = {"samples": "sheet.csv", "features": CONFIG["features"]}


def write_cohort(directory, seed=0, subject_count=120):
    """Write volumes that predict the stage, and clinical noise with text and missing values."""
    rng, stage = np.random.default_rng(seed), np.arange(subject_count) % 3
    index = pd.Index([f"p{seed}-{n}" for n in range(subject_count)], name="subject")
    severity = stage + rng.normal(0, 0.3, subject_count)
    sheet = {"diagnosis": np.array(["CN", "MCI", "AD"])[stage], "score": 29 - 4 * severity}
    sheet["age"] = rng.normal(70, 5, subject_count)
    if seed == 0:  # the training cohort has one missing confound
        sheet["age"][7] = np.nan
    pd.DataFrame(sheet, index).round(1).to_csv(directory / "sheet.csv")
    volumes = 50 + rng.normal(size=(subject_count, 12)) - np.outer(severity, np.arange(12) < 4)
    pd.DataFrame(volumes, index).add_prefix("v").round(3).to_csv(directory / "volumes.csv")
    clinic = {
        "hand": rng.choice(["Left", "right", "RIGHT"], subject_count),
        "years": rng.normal(14, 3, subject_count),
    }
    clinic = pd.DataFrame(clinic, index).mask(rng.random((subject_count, 2)) < 0.1)
    clinic.assign(Sex=rng.choice(["F", "M"], subject_count)).to_csv(directory / "clinic.csv")
    (directory / "mine.py").write_text(ESTIMATOR_SOURCE)
    return directory


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = write_cohort(tmp_path_factory.mktemp("primary"))
    run_snakemake(directory, CONFIG, "report", "train")
    assert not (directory / "__pycache__").exists()
    return directory / "results"


def test_metrics_match_target_type_and_methods_match_tasks(results):
    metrics = read_tsv(results / "primary/metrics.tsv").set_index(["task", "method"])
    assert set(metrics.index.get_level_values("task")[metrics.index.isin(["Mine"], 1)]) == {
        "two",
        "three",
    }
    assert metrics.xs("=Trees", level="method").index.tolist() == ["score"]
    assert metrics.at[("two", "Stack"), "auc"] > 0.95
    assert metrics.at[("three", "Stack"), "balanced_accuracy_low"] > 1 / 3
    assert (
        metrics.at[("score", "Stack"), "r2"]
        > 0.6
        > 0.05
        > metrics.at[("score", "clinic alone"), "r2"]
    )
    assert not [p for p in results.rglob("*.tsv") if re.search("(?m)(^|\t)=", p.read_text())]
    predictions = read_tsv(results / "primary/predictions.tsv").query("method == 'Stack'")
    sheet = pd.read_csv(results.parent / "sheet.csv", index_col=0)
    regression_rows = predictions[predictions["task"] == "score"].set_index("subject")
    assert regression_rows["truth"].to_dict() == sheet["score"].to_dict()
    probabilities = predictions[predictions["task"] == "three"].filter(like="probability_")
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-6)
    comparisons = read_tsv(results / "primary/comparisons.tsv").set_index(
        ["task", "metric", "other"]
    )
    assert (
        comparisons.query("method == 'Stack'").loc["score", "mae", "clinic alone"]["high"].max() < 0
    )
    permutation_tests = read_tsv(results / "primary/permutations.tsv").query("method == 'Stack'")
    assert permutation_tests["reached"].tolist() == [0] * 6
    ranked = read_tsv(results / "primary/measures.tsv").query(
        "task == 'three' and method == 'Stack'"
    )
    assert set(ranked["measure"][:4]) == {"v0", "v1", "v2", "v3"}
    assert {"hand=left", "hand=right", "years"} < set(ranked["measure"])


def test_report_opens_with_primary_study_and_lists_skipped_tasks(results):
    with open_page(results / "report.html") as page:
        summary = page.find_element("id", "answer").text
        assert "Primary study: Stack" in summary
        assert "score Mean absolute error" in summary
        assert "need two classes: three, score" in summary
        assert "missing values are filled in" in summary
        gains = re.search(r"AUC by each view: volumes (\S+) .*?; clinic (\S+) ", summary)
        assert float(gains[1]) > 0.3 > 0.03 > abs(float(gains[2]))
        assert "lack the confound age get its training mean: 1." in summary
        assert "<mild>" in page.find_element("tag name", "main").text
    assert set(read_tsv(results / "reduction/metrics.tsv")["task"]) == {"two"}


def test_saved_stack_scores_new_cohort_and_writes_report(results, tmp_path):
    config = PREDICT_CONFIG | {"model": str(results / "model")}
    run_snakemake(write_cohort(tmp_path, seed=1), config, "predict")
    metrics = read_tsv(tmp_path / "results/predict/metrics.tsv").set_index("task")
    assert metrics.at["two", "auc"] > 0.95
    assert metrics.at["three", "balanced_accuracy"] > 0.6
    assert metrics.at["score", "r2"] > 0.6
    predictions = read_tsv(tmp_path / "results/predict/predictions.tsv")
    assert predictions[predictions["task"] == "two"]["probability"].mean() == pytest.approx(
        0.5, abs=0.1
    )
    tables = [
        pd.read_csv(tmp_path / name, index_col=0) for name in (*CONFIG["features"], "sheet.csv")
    ]
    api_predictions = load_model(results / "model").predict(tables[:2], tables[2])
    np.testing.assert_allclose(api_predictions["score"], predictions["score"], atol=1e-5)
    missing_mask = tables[1].isna().any(axis=1).tolist()
    assert (predictions["flags"] == "filled_in").tolist() == 3 * missing_mask
    clinic_tables = [tables[1].assign(hand=hand) for hand in ("neither", None)]
    unseen, missing = (
        load_model(results / "model").predict([tables[0], t], tables[2]) for t in clinic_tables
    )
    pd.testing.assert_frame_equal(unseen, missing)
    page = (tmp_path / "results/predict/report.html").read_text()
    assert all(phrase in page for phrase in ("Brier score", "Shift", "diagnosis &lt;mild&gt;"))
    assert "p1-" not in page
    assert "unlike the training cohort" not in page
    assert json.loads((results / "model/model.json").read_text())["method"] == "Stack"
    binary_rows = predictions[predictions["task"] == "two"]
    assert (
        binary_rows["predicted"] == (binary_rows["probability"] > binary_rows["threshold"])
    ).all()


def test_model_omits_subject_ids_and_detects_renamed_training_rows(results, tmp_path):
    assert "p0-" not in (results / "model/model.json").read_text()
    write_cohort(tmp_path, seed=1)
    for name in ["sheet.csv", *CONFIG["features"]]:
        new, old = (pd.read_csv(d / name, index_col=0) for d in (tmp_path, results.parent))
        pd.concat([new, old[:2].add_prefix("x", axis=0)]).iloc[:, ::-1].to_csv(tmp_path / name)
    config = PREDICT_CONFIG | {"model": str(results / "model")}
    assert 'exclude: ["xp0-0", "xp0-1"]' in run_snakemake(
        tmp_path, config, "predict", succeeds=False
    )


def test_validation_report_opens_with_large_distribution_shift(results, tmp_path):
    volumes = pd.read_csv(write_cohort(tmp_path, seed=1) / "volumes.csv", index_col=0)
    volumes.assign(v7=volumes["v7"] - 1.8).to_csv(tmp_path / "volumes.csv")
    config = PREDICT_CONFIG | {"model": str(results / "model")}
    assert "unlike the training cohort: 1 of" in run_snakemake(tmp_path, config, "predict")
    shift = read_tsv(tmp_path / "results/predict/shift.tsv").iloc[0]
    training_values = pd.read_csv(results.parent / "volumes.csv")["v7"]
    expected = (volumes["v7"].mean() - 1.8 - training_values.mean()) / training_values.std(ddof=0)
    assert (shift["measure"], shift["shift"]) == ("v7", pytest.approx(expected))
    with open_page(tmp_path / "results/predict/report.html") as page:
        assert f"(v7 {expected:+.1f})" in page.find_element("css selector", "main p").text


def test_editing_custom_estimator_reruns_only_its_jobs(results):
    (results.parent / "mine.py").write_text(ESTIMATOR_SOURCE + "# edited")
    assert (
        parse_job_counts(run_snakemake(results.parent, CONFIG, "--dry-run"))["fit_primary"] == 3 * 2
    )


@pytest.mark.parametrize("edited_path", ["lab/models.py", "lab/parts.py", "helpers.py", "deep.py"])
def test_editing_imported_local_module_changes_estimator_digest(tmp_path, edited_path):
    sources = {
        "lab/__init__.py": "",
        "lab/models.py": "from . import parts\nimport numpy",
        "lab/parts.py": "def build():\n    import helpers",
        "helpers.py": "from deep import SIZE",
        "deep.py": "SIZE = 3",
        "unrelated.py": "",
    }
    (tmp_path / "lab").mkdir()
    for name, text in sources.items():
        (tmp_path / name).write_text(text)
    before = find_estimator_source("lab.models.build", [tmp_path])
    (tmp_path / "unrelated.py").write_text("x = 1")
    assert find_estimator_source("lab.models.build", [tmp_path]) == before
    (tmp_path / edited_path).write_text(sources[edited_path] + "\nx = 1")
    assert find_estimator_source("lab.models.build", [tmp_path]).digest != before.digest


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"estimator": "sklearn.svm.SVX"}, "has no attribute 'SVX'"),
        ({"estimator": "nowhere.Thing"}, "No module named 'nowhere'"),
        ({"estimator": "sklearn.svm.SVC", "params": {"c": 1}}, "unexpected keyword argument 'c'"),
        ({"estimator": "sklearn.svm.SVC", "grid": {"C": [1, -1]}}, "'C' parameter"),
        ({"estimator": "sklearn.svm.SVC", "views": ["maps"]}, "none of the views volumes, clinic"),
        ({"estimator": "sklearn.svm.SVR"}, "a regressor cannot do the task"),
        ({"estimator": "sklearn.decomposition.PCA"}, "no classifier or regressor"),
    ],
)
def test_invalid_estimator_fails_before_any_job(tmp_path, entry, message):
    with pytest.raises(InputError, match=message):
        load_validated_cohort(
            write_cohort(tmp_path), features=CONFIG["features"], primary={"methods": {"M": entry}}
        )
