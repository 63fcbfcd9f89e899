"""End-to-end runs with `input: table`, confounds, and special characters in the task name."""

import json
import re
import shutil
import subprocess

import pandas as pd
import pytest

from morphovote.estimators.registry import ISML_METHODS
from morphovote.inference.manifest import MODEL_FORMAT
from morphovote.io.tsv import read_tsv
from tests.factories import feature_tables
from tests.helpers import PROJECT_DIRECTORY, parse_job_counts, run_snakemake
from tests.reporting.browser import check_report, get_page_text, open_page

TASK = "=a_b <i class=x> & 5%"
CONFIG = feature_tables.CONFIG | {
    "tasks": {TASK: {"positive": ["AD"], "negative": ["CN"]}},
    "confounds": ["age", "site"],
    "permutations": 2,
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    directory = feature_tables.write_tables(tmp_path_factory.mktemp("tables"))
    run_snakemake(directory, CONFIG, "report", "train")
    return directory / "results"


def test_both_studies_run_and_report_image_only_methods(results):
    metrics = read_tsv(results / "isml/metrics.tsv")
    assert metrics["method"].tolist() == ISML_METHODS
    assert metrics["auc"].mean() > 0.7  # adjusting for age removes part of the class effect
    reduction_predictions = read_tsv(results / "reduction/predictions.tsv")
    assert set(reduction_predictions["method"]) == {"PCA", "PLS"}
    assert reduction_predictions["dimension"].max() == 23
    assert {"007", "NA"} < set(read_tsv(results / "isml/predictions.tsv")["subject"])
    assert "need images, and are left out" in (results / "reduction/tables/ranking.md").read_text()
    frequencies = read_tsv(results / f"isml/selected/{TASK}.tsv").groupby("measure")["PC"].mean()
    assert frequencies[["m0", "m1", "m2"]].min() == 1
    for study, method in [("isml", "ISML"), ("reduction", "PLS")]:
        ranked = read_tsv(results / study / "measures.tsv").set_index("method").loc[method][:6]
        assert set(ranked["measure"]) == {"m0", "m1", "m2"}
        assert set(ranked["table"]) == {"left.csv", "right.csv"}
        assert (ranked["signed"] < 0).all()


def test_permutations_are_refitted_and_score_at_chance(results):
    for study in ("isml", "reduction"):
        permutation_tests = read_tsv(results / study / "permutations.tsv")
        assert permutation_tests["p"].tolist() == pytest.approx([1 / 3] * len(permutation_tests))
        assert 0.3 < permutation_tests["shuffled_mean"].mean() < 0.7


def test_predictions_are_invariant_to_row_order(results, tmp_path):
    for name in ["sheet.csv", *CONFIG["features"]]:
        table = pd.read_csv(results.parent / name, dtype=str, keep_default_na=False)
        table.sample(frac=1, random_state=0).to_csv(tmp_path / name, index=False, sep=";")
    run_snakemake(tmp_path, CONFIG, "results/isml/predictions.tsv")
    assert (tmp_path / "results/isml/predictions.tsv").read_text() == (
        results / "isml/predictions.tsv"
    ).read_text()


def test_swapping_two_config_values_triggers_rerun(results):
    swapped = CONFIG | {"isml": CONFIG["isml"] | {"folds": 3, "inner_folds": 2}}
    assert "split_subjects" in parse_job_counts(run_snakemake(results.parent, swapped, "--dry-run"))


def test_names_are_escaped_in_html_and_tsv(results):
    for path in results.glob("*/tables/*.tsv"):
        cells = [cell for line in path.read_text().splitlines() for cell in line.split("\t")]
        assert not [cell for cell in cells if cell.startswith("=")], path
    with open_page(results / "report.html") as page:
        check_report(page, results)
        confound_notice = (
            f"In {TASK}, the groups differ in age and site, whose linear effect was removed"
        )
        assert confound_notice in page.find_element("id", "answer").text
        assert re.search(r"the top features are m[012], m[012] and m[012]\.", get_page_text(page))
        assert "<b>a" in page.find_element("id", "cohort").text
        assert not re.findall(r"(?i)atlas|voxel|published|brain|grey.matter", get_page_text(page))
        assert not page.find_elements("css selector", "i")
        assert "effects of age and site were fitted" in page.find_element("tag name", "main").text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_tables_compile(results, tmp_path):
    tables = [path.read_text() + r"\clearpage" for path in results.glob("*/tables/*.tex")]
    assert len(tables) > 15
    preamble = r"\documentclass{article}\usepackage{booktabs,adjustbox}\begin{document}"
    (tmp_path / "all.tex").write_text("\n".join([preamble, *tables, r"\end{document}"]))
    process = subprocess.run(
        ["pdflatex", "-halt-on-error", "all.tex"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        input="",
        check=False,
    )
    assert process.returncode == 0, process.stdout[-2000:]


def test_model_scores_new_cohort_with_and_without_labels(results, tmp_path):
    feature_tables.write_tables(tmp_path, seed=1, prefix="new")
    config = feature_tables.CONFIG | {"model": str(results / "model")}
    run_snakemake(tmp_path, config, "predict")
    labeled_predictions = read_tsv(tmp_path / "results/predict/predictions.tsv")
    assert read_tsv(tmp_path / "results/predict/metrics.tsv")["auc"].item() > 0.85
    pd.read_csv(tmp_path / "sheet.csv").drop(columns="diagnosis")[:1].to_csv(tmp_path / "sheet.csv")
    run_snakemake(tmp_path, config, "predict")
    assert (
        read_tsv(tmp_path / "results/predict/predictions.tsv")["score"].item()
        == labeled_predictions["score"][0]
    )
    assert read_tsv(tmp_path / "results/predict/metrics.tsv").empty


def test_model_rejects_rescaled_input_and_training_subjects_and_flags_outliers(results, tmp_path):
    feature_tables.write_tables(tmp_path, seed=1, prefix="new")
    config = feature_tables.CONFIG | {"model": str(results / "model")}
    table = pd.read_csv(tmp_path / "left.csv", index_col=0)
    target = "results/predict/predictions.tsv"
    (1000 * table).to_csv(tmp_path / "left.csv")
    output = run_snakemake(tmp_path, config, target, succeeds=False)
    assert "left.csv: the column 'm0' is about" in output
    table.mul(1 + 99 * (table.index == "new3"), axis=0).to_csv(tmp_path / "left.csv")
    assert "out_of_range (1): new3" in run_snakemake(tmp_path, config, target)
    feature_tables.write_tables(tmp_path)
    assert "was trained on '007'" in run_snakemake(tmp_path, config, target, succeeds=False)


def test_format_1_model_reproduces_scores_and_newer_format_is_rejected(tmp_path):
    model = shutil.copytree(PROJECT_DIRECTORY / "tests/workflow/model_format_1", tmp_path / "model")
    (tmp_path / "sheet.csv").write_text("subject,age,site\nb,70,north\nc,60,elsewhere\n")
    (tmp_path / "t.csv").write_text("subject,unused,thickness\nb,9,2\nc,9,3\n")
    config = {"samples": "sheet.csv", "input": "table", "features": ["t.csv"], "model": "model"}
    assert "1 scans are from sites that the model never saw" in run_snakemake(
        tmp_path, config, "predict"
    )
    predictions = read_tsv(tmp_path / "results/predict/predictions.tsv")
    assert predictions[["score", "predicted_class"]].to_numpy().tolist() == [
        [1.75, "AD"],
        [-1, "CN"],
    ]
    assert predictions["flags"].tolist() == ["", "new_site"]
    for rows, message in [
        ("2000\nc,3000", "the score of table01"),
        ("0.002\nc,0.003", "too small"),
    ]:
        (tmp_path / "t.csv").write_text(f"subject,thickness\nb,{rows}\n")
        assert message in run_snakemake(tmp_path, config, "predict", succeeds=False)
        assert not (tmp_path / "results/predict/predictions.tsv").exists()
    manifest = json.loads((model / "model.json").read_text())
    # The current format requires `settings.recipe`, which this manifest lacks.
    (model / "model.json").write_text(json.dumps(manifest | {"format": MODEL_FORMAT}))
    assert "is damaged" in run_snakemake(tmp_path, config, "predict", succeeds=False)
    (model / "model.json").write_text(json.dumps(manifest | {"format": MODEL_FORMAT + 1}))
    assert "Update morphovote" in run_snakemake(tmp_path, config, "predict", succeeds=False)


def test_model_applies_training_missing_value_codes(tmp_path):
    for name, seed in (("training", 0), ("new", 1)):
        path = feature_tables.write_tables(tmp_path / name, seed=seed, prefix=name) / "left.csv"
        table = pd.read_csv(path)
        table.loc[:2, "m0"] = -4  # within the column's range, so validation cannot detect it
        table.to_csv(path, index=False)
    config = feature_tables.CONFIG | {"missing_values": {"m0": [-4]}}
    run_snakemake(tmp_path / "training", config, "train")
    config = feature_tables.CONFIG | {"model": str(tmp_path / "training/results/model")}
    run_snakemake(tmp_path / "new", config, "predict")
    predictions = read_tsv(tmp_path / "new/results/predict/predictions.tsv")
    is_imputed = predictions["flags"].str.contains("filled_in", na=False)
    assert set(predictions.loc[is_imputed, "subject"]) == {"new0", "new1", "new2"}
