"""Assertions on one end-to-end run of a small simulated cohort."""

import hashlib
import json
import re
import shutil

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from morphovote.datasets.simulation import make_atrophy_pattern, simulate_subject
from morphovote.estimators.registry import ISML_METHODS, REDUCTION_METHODS
from morphovote.imaging.io import read_volume, write_volume
from morphovote.io.tsv import read_tsv, write_tsv
from morphovote.metrics.summary import METRICS
from morphovote.reporting.html.image_embedding import sort_by_severity
from tests.helpers import PROJECT_DIRECTORY, parse_job_counts, run_snakemake
from tests.reporting.browser import check_report, get_page_text, open_page

CONFIG = {
    "results": "my results",
    "voxel_mm": 4,
    "simulation": {"subjects_per_group": 6, "months": [0, 24], "scan_voxel_mm": 3},
    "isml": {"atlases": 2, "folds": 3, "inner_folds": 3},
}
REDUCTION_TASK = "AD+pMCI_vs_CN+sMCI"
TASKS = ["AD_vs_CN", "pMCI_vs_sMCI", "pMCI_vs_CN", "sMCI_vs_CN"]


@pytest.fixture(scope="module")
def run_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("run")
    run_snakemake(directory, CONFIG, cores=2)
    return directory


@pytest.fixture(scope="module")
def results(run_directory):
    return run_directory / CONFIG["results"]


def list_planned_rules(run_directory, config, **options):
    return set(parse_job_counts(run_snakemake(run_directory, config, "--dry-run", **options)))


def test_second_run_has_no_jobs(run_directory):
    assert "Nothing to be done" in run_snakemake(run_directory, CONFIG)


def test_each_scan_has_maps_and_qc_row(results):
    qc = read_tsv(results / "scans/qc.tsv")
    assert len(qc) == 48
    assert (qc["template_fit"] > 0.8).all()
    for scan, gm_ml in zip(qc["scan"], qc["gm_ml"], strict=True):
        source = nib.load(results / f"simulated/{scan}_T1w.nii.gz")
        for name in ("mask", "tissues"):
            image = nib.load(results / f"scans/{scan}/{name}.nii.gz")
            assert image.shape == source.shape
            assert np.array_equal(image.affine, source.affine)
        assert read_volume(results / f"scans/{scan}/gm_mni.nii.gz").ml == pytest.approx(
            gm_ml, rel=0.02
        )


def test_regional_volumes_sum_to_gm_volume_and_show_hippocampal_atrophy(results):
    regions = read_tsv(results / "scans/regions.tsv").set_index("scan")
    qc = read_tsv(results / "scans/qc.tsv").set_index("scan")
    assert (regions.sum(axis=1) / qc["gm_ml"]).between(0.9, 1.01).all()
    relative_volume = (
        (regions["Left-Hippocampus"] / qc["brain_ml"]).groupby(qc.index.str[4:6]).mean()
    )
    assert relative_volume["AD"] < 0.9 * relative_volume["CN"]
    assert "ctx-lh-entorhinal" in regions
    maps = [
        "scans/sim-AD-01_m0/gm_mni",
        "isml/maps/*_PC",
        "isml/subclasses/*",
        "reduction/maps/*/*",
    ]
    for header in (nib.load(next(results.glob(f"{name}.nii.gz"))).header for name in maps):
        assert header["sform_code"] == header["qform_code"] == 4


def test_each_non_atlas_subject_is_scored_once(results):
    predictions = read_tsv(results / "isml/predictions.tsv")
    atlases = set(read_tsv(results / "isml/atlases.tsv")["subject"])
    assert len(atlases) == 2
    assert all(name.split("-")[1] in ("AD", "CN") for name in atlases)
    groups = predictions.groupby(["task", "method"])
    assert set(groups.groups) == {(task, method) for task in TASKS for method in ISML_METHODS}
    for (task, _), rows in groups:
        positive, negative = task.split("_vs_")
        expected = {f"sim-{g}-{n:02d}" for g in (positive, negative) for n in range(1, 7)} - atlases
        assert sorted(rows["subject"]) == sorted(expected)
        assert (rows["truth"] == rows["subject"].str.contains(f"-{positive}-")).all()


def test_simulated_atrophy_is_detected_and_outputs_are_labeled_simulated(results):
    """The AUC of ten subjects is too noisy, so compare the maps at the simulated atrophy."""
    names = [f"sim-{group}-{n:02d}_m24" for group in ("AD", "CN") for n in range(1, 7)]
    maps = [read_volume(results / f"scans/{name}/gm_mni.nii.gz") for name in names]
    patient_mean, control_mean = (
        np.array([gm.data / gm.ml for gm in maps]).reshape(2, 6, *maps[0].data.shape).mean(1)
    )
    atrophy = make_atrophy_pattern(maps[0].grid.get_points(), [1, 1, 1, 1])
    ratios = [
        patient_mean[mask].sum() / control_mean[mask].sum()
        for mask in (atrophy > 0.7, atrophy < 0.05)
    ]
    assert ratios[0] < 0.9 * ratios[1]
    metrics = read_tsv(results / "isml/metrics.tsv").set_index(["task", "method"])
    for key, rows in read_tsv(results / "isml/predictions.tsv").groupby(["task", "method"]):
        assert metrics.at[key, "auc"] == pytest.approx(roc_auc_score(rows["truth"], rows["score"]))
    table = read_tsv(results / "isml/tables/table1.tsv").set_index("Method (simulated data)")
    expected = 100 * metrics.at[("AD_vs_CN", "PC"), "sensitivity"]
    assert table.at["PC", "AD vs. CN SEN (%)"] == pytest.approx(expected, abs=0.006)
    for path in results.glob("*/tables/*.*"):
        expected_label = "published" if "published" in path.name else "simulated"
        assert expected_label in path.read_text().lower(), path.name
    names = ["roc", "atlases", "views", "performance"]
    names += [f"{task}_{figure}" for task in TASKS for figure in ("selection", "subclasses")]
    assert {path.name for path in results.glob("isml/figures/*")} == {
        f"{name}.{suffix}" for name in names for suffix in ("png", "pdf")
    }
    assert 0 < read_volume(results / "isml/maps/AD_vs_CN_ISML.nii.gz").data.max() <= 1


def test_isml_fit_is_independent_of_test_labels_and_maps(run_directory, results, tmp_path):
    shutil.copytree(run_directory, tmp_path / "copy")
    results_copy = tmp_path / "copy" / results.name
    splits = read_tsv(results_copy / "isml/splits/AD_vs_CN.tsv")
    test_mask = (splits["fold"] == 1) & (splits["set"] == "test")
    splits.loc[test_mask, "truth"] = 1 - splits["truth"]
    write_tsv(splits, results_copy / "isml/splits/AD_vs_CN.tsv")
    for subject in splits["subject"][test_mask]:
        for path in results_copy.glob(f"isml/density/{subject}_m0/*"):
            density = read_volume(path)
            write_volume(density.with_data(3 * density.data[:, ::-1]), path)
    repeat_directory = "work/isml/tasks/AD_vs_CN/at-first/repeat1"
    run_snakemake(
        results_copy.parent, CONFIG, f"{results.name}/{repeat_directory}/fold1_tuning.tsv"
    )

    def compare_arrays(file):
        before, after = (
            np.load(root / repeat_directory / file) for root in (results, results_copy)
        )
        return {name: np.array_equal(before[name], after[name]) for name in before}

    for is_equal in map(compare_arrays, ["atlas01.npz", "atlas02.npz"]):
        changed_keys = [key for key in is_equal if key.startswith("1/") and not is_equal[key]]
        assert changed_keys == ["1/test"]
        assert not is_equal["2/regions"]  # fold 2 trains on the modified subjects
    is_equal = compare_arrays("fold1_supports.npz")
    assert {is_equal[key] for key in is_equal if key.startswith("1/1/")} == {True}
    paths = [root / repeat_directory / "fold1_tuning.tsv" for root in (results, results_copy)]
    pd.testing.assert_frame_equal(*(read_tsv(path).query("fold == 1") for path in paths))


def test_reduction_study_uses_one_split_for_all_timepoints_and_methods(results):
    predictions = read_tsv(results / "reduction/predictions.tsv")
    splits = read_tsv(results / f"reduction/splits/{REDUCTION_TASK}.tsv")
    assert (splits.groupby("subject")[["set", "inner_fold"]].nunique() == 1).all().all()
    test_set = set(splits["subject"][splits["set"] == "test"])
    assert sorted(name.split("-")[1] for name in test_set) == sorted(
        ["AD", "CN", "pMCI", "sMCI"] * 3
    )
    groups = predictions.groupby(["timepoint", "method", "estimator"])["subject"].agg(set)
    assert len(groups) == 2 * len(REDUCTION_METHODS) * 6
    assert all(subjects == test_set for subjects in groups)
    assert set(predictions["dimension"][predictions["method"] == "Isomap"]) == set(range(1, 12))
    assert read_tsv(results / f"reduction/training/{REDUCTION_TASK}.tsv")["converged"].all()
    assert len(list(results.glob("reduction/tables/*.tex"))) == len(REDUCTION_METHODS) + 9
    assert len(list(results.glob("reduction/figures/*.png"))) == 6


def test_reduction_tuning_is_independent_of_test_set(run_directory, results, tmp_path):
    shutil.copytree(run_directory, tmp_path / "copy")
    results_copy = tmp_path / "copy" / results.name
    splits = read_tsv(results_copy / f"reduction/splits/{REDUCTION_TASK}.tsv")
    test_mask = splits["set"] == "test"
    splits.loc[test_mask, "truth"] = 1 - splits["truth"]
    write_tsv(splits, results_copy / f"reduction/splits/{REDUCTION_TASK}.tsv")
    unchanged, *others = splits["subject"][test_mask].unique()
    for subject in others:
        gm = read_volume(path := results_copy / f"scans/{subject}_m0/gm_mni.nii.gz")
        write_volume(gm.with_data(0.7 * gm.data[:, ::-1]), path)
    targets = [f"{results.name}/reduction/{name}.tsv" for name in ("predictions", "dimensions")]
    run_snakemake(results_copy.parent, CONFIG, *targets)

    def read_table_pair(name):
        return [read_tsv(root / f"reduction/{name}.tsv") for root in (results, results_copy)]

    for name in ("dimensions", "tuning"):
        pd.testing.assert_frame_equal(*read_table_pair(name), check_exact=True)
    before, after = read_table_pair("predictions")
    is_equal = before["score"] == after["score"]
    assert is_equal[before["subject"] == unchanged].all()
    assert is_equal[before["subject"].isin(others) & (before["timepoint"] == "m0")].mean() < 0.1


def test_classifier_setting_reruns_no_imaging_rule(run_directory):
    config = CONFIG | {"isml": CONFIG["isml"] | {"max_subclasses": 2}}
    assert list_planned_rules(run_directory, config) == {
        "classify_folds", "collect_predictions", "count_views", "map_selection",
        "describe_subclasses", "compare_methods", "publish_isml", "publish_review",
        "plot_selection", "publish_ranking", "publish_flow", "write_report",
    }  # fmt: skip


def test_registration_setting_reruns_no_upstream_rule(run_directory):
    rules = list_planned_rules(
        run_directory, CONFIG | {"isml": CONFIG["isml"] | {"registration": "direct"}}
    )
    assert {"register_to_atlases", "learn_view"} <= rules
    assert not {"preprocess_scan", "choose_atlases", "sweep_reducers"} & rules


def test_source_edit_reruns_only_dependent_rules(run_directory, tmp_path):
    for name in ("rules", "scripts", "config", "envs", "profiles"):
        # shutil.copy gives the files new modification times.
        shutil.copytree(PROJECT_DIRECTORY / name, tmp_path / name, copy_function=shutil.copy)
    shutil.copy(PROJECT_DIRECTORY / "Snakefile", tmp_path)
    with (tmp_path / "scripts/morphovote/reporting/plotting/brain_maps.py").open("a") as file:
        file.write("AXIAL_MM = 0\n")
    with (tmp_path / "scripts/morphovote/imaging/bias_correction.py").open("a") as file:
        file.write("# only a comment\n")
    # Source is hashed by job module, and these four rules share jobs/reporting/figures.py.
    figure_rules = {"plot_atlases", "plot_selection", "plot_patterns", "plot_correlations"}
    expected_rules = figure_rules | {"write_qc_page", "write_report"}
    assert list_planned_rules(run_directory, CONFIG, project=tmp_path) == expected_rules
    with (tmp_path / "scripts/morphovote/imaging/bias_correction.py").open("a") as file:
        file.write("CHANGED = True\n")
    assert "preprocess_scan" in list_planned_rules(run_directory, CONFIG, project=tmp_path)


def test_baselines_use_study_splits_and_metrics_have_intervals(results):
    common_methods = {"Age+sex", "Hippocampus", "GM volume", "Voxel SVM"}
    expected = {"primary": set(), "isml": {"Mean-kernel SVM"}, "reduction": set()}
    for study, extra_methods in expected.items():
        study_predictions, baseline_predictions = (
            read_tsv(results / study / f"{n}predictions.tsv") for n in ("", "baselines/")
        )
        assert set(baseline_predictions["method"]) == common_methods | extra_methods
        keys = ["task", "repeat", "fold", "subject", "truth"]
        test_set = set(study_predictions[keys].itertuples(index=False))
        for _, rows in baseline_predictions.groupby("method"):
            assert set(rows[keys].itertuples(index=False)) == test_set
        metrics = read_tsv(results / study / "metrics.tsv")
        for name in METRICS:
            low, high = metrics[f"{name}_low"] - 1e-6, metrics[f"{name}_high"] + 1e-6
            assert metrics[name].round(6).between(low, high).all()
    counts = read_tsv(results / "isml/views/counts.tsv").set_index(["task", "method", "atlases"])
    metrics = read_tsv(results / "isml/metrics.tsv").set_index(["task", "method"])
    assert counts.at[("pMCI_vs_CN", "ISML", 2), "auc"] == pytest.approx(
        metrics.at[("pMCI_vs_CN", "ISML"), "auc"]
    )


def test_report_opens_with_summary_and_contains_all_tables_and_figures(results):
    with open_page(results / "report.html") as page:
        check_report(page, results)
        summary = page.find_element("id", "answer")
        metrics = read_tsv(results / "isml/metrics.tsv").set_index(["task", "method"])
        assert "Simulated data" in summary.text
        accuracy = metrics.at[("AD_vs_CN", "ISML"), "balanced_accuracy"]
        assert f"ISML study: ISML\nAD vs. CN Balanced accuracy {accuracy:.2f} (" in summary.text
        widths = page.execute_script("return [...document.images].map(i => i.naturalWidth)")
        assert len(widths) == len(list(results.glob("*/figures/*.png"))) - 1  # all but atlases.png
        assert min(widths) > 200
        tables = page.find_elements("css selector", ".item table")
        assert len(tables) == len(list(results.glob("*/tables/*.tex")))
        text = page.find_element("tag name", "main").text
        assert len(text.split()) < 3000
        for phrase in ("with 2 views. The cerebellum", "3-fold cross-validation", "Table 1. The"):
            assert phrase in text
        assert text.count("area under the receiver") == 1
        page_text = get_page_text(page)
        cited = set(re.findall(r"[A-Z][\wö]+(?: et al\.| and [A-Z]\w+)? \d{4}[ab]?\b", page_text))
        assert {phrase for phrase in cited if f"{phrase}. " not in page_text} <= {"ICBM 2009"}

        table = page.find_element("css selector", "#isml table")
        assert page.execute_script(
            "const s = arguments[0].parentElement; return s.scrollWidth <= s.clientWidth", table
        )
        copied = page.execute_script(
            "getSelection().selectAllChildren(arguments[0]); return getSelection().toString()",
            table,
        )
        tasks, metric_names = (line.split("\t") for line in copied.strip("\n").split("\n")[:2])
        assert len(tasks) == len(metric_names) == 13
        assert tasks[1::3] == [task.replace("_vs_", " vs. ") for task in TASKS]
    assert "sim-" not in (results / "report.html").read_text()


def test_qc_page_contains_all_scans_atlases_and_checksums(results):
    with open_page(results / "scans/qc.html") as page:
        widths = page.execute_script(
            "return [...document.querySelectorAll('img[src]')].map(i => i.naturalWidth)"
        )
        assert len(widths) == 48 + 1
        assert min(widths) > 200
        worst_scan = sort_by_severity(read_tsv(results / "scans/qc.tsv"))["scan"].iloc[0]
        assert page.find_element("css selector", ".gallery b").text == worst_scan
        atlases = read_tsv(results / "isml/atlases.tsv")
        assert atlases["cluster_size"].min() > 1
        assert atlases["scan"][0] in page.find_element("css selector", "main > table").text
    digest = hashlib.sha256(
        (results / "simulated/sim-AD-01_m0_T1w.nii.gz").read_bytes()
    ).hexdigest()
    assert digest in (results / "scans/qc.html").read_text()


def test_snakemake_report_contains_figures(run_directory):
    run_snakemake(run_directory, CONFIG, "--report", "own.html")
    assert "AD_vs_CN_selection.png" in (run_directory / "own.html").read_text()


def test_moved_model_scores_new_scans_and_rejects_training_scans(
    run_directory, results, template, tmp_path
):
    run_snakemake(run_directory, CONFIG, "train")
    shutil.move(results / "model", tmp_path / "my model")
    assert "brain images" in (tmp_path / "my model/README.txt").read_text()
    assert {path.suffix for path in tmp_path.rglob("[!.]*.*")} == {".json", ".txt", ".gz"}
    rows = []
    for seed, group in enumerate(["AD", "CN"] * 3):
        (scan,) = simulate_subject(template, group, [0], 3.0, np.random.default_rng(seed))
        write_volume(scan, tmp_path / f"{seed}.nii.gz")
        rows.append(f"new{seed},{seed}.nii.gz,{group}")
    training_image = nib.load(results / "simulated/sim-AD-01_m24_T1w.nii.gz")
    training_image.as_reoriented([[0, -1], [1, 1], [2, 1]]).to_filename(tmp_path / "disguised.nii")
    rows += [
        "disguised,disguised.nii,AD",
        f"SIM-CN-02,{results}/simulated/sim-CN-02_m0_T1w.nii.gz,",
    ]
    (tmp_path / "new.csv").write_text("\n".join(["subject,image,diagnosis", *rows]))
    config = {"samples": "new.csv", "input": "brain", "model": "my model"}
    assert "was trained on 'SIM-CN-02'" in run_snakemake(
        tmp_path, config, "predict", succeeds=False
    )
    output = run_snakemake(tmp_path, config | {"exclude": ["SIM-CN-02"]}, "predict", succeeds=False)
    assert "trained on this image, under another name" in output
    assert 'exclude: ["SIM-CN-02", "disguised"]' in output
    run_snakemake(tmp_path, config | {"exclude": ["SIM-CN-02", "disguised"]}, "predict")

    predictions = read_tsv(tmp_path / "results/predict/predictions.tsv")
    assert len(predictions) == 6 * len(TASKS)
    assert (predictions["votes"] == (predictions[["atlas01", "atlas02"]] > 0).sum(axis=1)).all()
    predictions = predictions[predictions["task"] == "AD_vs_CN"]
    metrics = read_tsv(tmp_path / "results/predict/metrics.tsv").set_index("task")
    assert metrics.at["AD_vs_CN", "auc"] == pytest.approx(
        roc_auc_score([1, 0] * 3, predictions["score"])
    )

    # Without the training digests, a training scan must get the score of its stored density map.
    manifest = json.loads((tmp_path / "my model/model.json").read_text())
    manifest["trained_on"] |= {"subject_digests": [], "voxel_digests": []}
    (tmp_path / "my model/model.json").write_text(json.dumps(manifest))
    (tmp_path / "new.csv").write_text("\n".join(["subject,image,diagnosis", rows[-1]]))
    run_snakemake(tmp_path, config, "predict")
    (score,) = read_tsv(tmp_path / "results/predict/predictions.tsv")["atlas02"][:1]
    weights = read_volume(tmp_path / "my model/weights/task01_atlas02.nii.gz").data
    density = read_volume(results / "isml/density/sim-CN-02_m0/atlas02.nii.gz").data
    intercept = manifest["tasks"]["AD_vs_CN"]["members"][1]["intercept"]
    assert score == pytest.approx(np.sum(weights * density, dtype=float) + intercept, abs=1e-4)
    assert score < 0
