"""End-to-end runs with `input: gm`, on maps in CAT12's orientation and without time points."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage

from morphovote import load_model
from morphovote.exceptions import InputError
from morphovote.imaging.io import read_input, read_volume, write_volume
from morphovote.imaging.mni_maps import read_map
from morphovote.imaging.template import make_mni_grid
from morphovote.io.tsv import read_tsv
from tests.helpers import run_snakemake

LESION_CENTER_MM = np.array([-40, -16, 4])
CONFIG = {
    "samples": "sheet.csv",
    "input": "gm",
    "voxel_mm": 4,
    "tasks": {"ill & <50%": {"column": "Group", "positive": ["ill"], "negative": ["well"]}},
    "isml": {"atlases": 2, "folds": 2},
    "reduction": {"repeats": 2, "methods": ["PLS", "DWT+MI"]},
    "audit": {"shuffles": 1},
}


def compute_lesion_distance(volume):
    return np.linalg.norm(volume.grid.get_points().T - LESION_CENTER_MM, axis=-1).T


@pytest.fixture
def run_directory(tmp_path, template):
    gm, rng, rows = template.gm.average_to_grid(make_mni_grid(4)), np.random.default_rng(0), []
    for index in range(18):
        noise = ndimage.gaussian_filter(rng.normal(size=gm.data.shape), 1)
        values = (
            gm.data
            * (1 + 0.3 * noise)
            * (1 - 0.5 * (index % 2) * (compute_lesion_distance(gm) < 13))
        )
        image = nib.Nifti1Image(values.astype(np.float32), gm.affine)
        image.as_reoriented([[0, -1], [1, 1], [2, 1]]).to_filename(tmp_path / f"mwp1{index}.nii")
        rows.append(f"{index:03d},mwp1{index}.nii,{'ill' if index % 2 else 'well'}\n")
    (tmp_path / "sheet.csv").write_text("subject,image,group\n" + "".join(rows))
    return tmp_path


def test_all_studies_localize_simulated_atrophy(run_directory):
    rng, names = np.random.default_rng(0), [f"{index:03d}" for index in range(18)]
    pd.DataFrame({"subject": names, "years": rng.normal(14, 3, 18)}).to_csv(
        run_directory / "clinic.csv", index=False
    )
    config = CONFIG | {"features": ["clinic.csv"], "train": {"method": "Stack"}}
    run_snakemake(run_directory, config | {"primary": {"folds": 3}}, "all", "audit", "train")
    results = run_directory / "results"
    primary = read_tsv(results / "primary/metrics.tsv").set_index("method")["auc"]
    assert primary["Stack"] > 0.9 > primary["Tables alone"]
    assert "AUC by each view: images +" in (results / "report.html").read_text()
    maps = [str(run_directory / f"mwp1{index}.nii") for index in range(18)]
    predictions = load_model(results / "model").predict(
        [maps, pd.read_csv(run_directory / "clinic.csv")]
    )
    assert predictions["predicted_class"].tolist() == ["well", "ill"] * 9
    # The scores are centred on the training set if the saved weights are the fitted ones.
    for view in ("maps", "regions"):
        assert abs(predictions[view].mean()) < 0.01 * predictions[view].std()
    assert read_tsv(results / "isml/metrics.tsv")["auc"].min() > 0.9
    frequency = read_volume(results / "isml/maps/ill & <50%_PC.nii.gz")
    assert compute_lesion_distance(frequency).flat[frequency.data.argmax()] < 15

    metrics = read_tsv(results / "reduction/metrics.tsv")
    cv_metrics = metrics[metrics["estimator"] == "CV"]
    assert cv_metrics[["method", "timepoint"]].to_numpy().tolist() == [
        ["PLS", "baseline"],
        ["DWT+MI", "baseline"],
    ]
    assert cv_metrics["auc"].min() > 0.85
    splits = read_tsv(results / "reduction/splits/ill & <50%.tsv")
    assert splits.groupby("subject")["set"].nunique().max() == 2  # the repeats differ
    assert read_tsv(results / "scans/qc.tsv")["scan"].iloc[7] == "007"
    pattern = read_volume(results / "reduction/maps/ill & <50%/PLS_at-baseline.nii.gz")
    assert compute_lesion_distance(pattern).flat[pattern.data.argmin()] < 15

    for study, method in [("primary", "Stack"), ("isml", "PC"), ("reduction", "PLS")]:
        top_region = (
            read_tsv(results / study / "regions.tsv").set_index("method").loc[method].iloc[0]
        )
        assert top_region["region"] in ("ctx-lh-insula", "ctx-lh-transversetemporal")
        assert top_region["signed"] < 0
        assert np.linalg.norm(top_region[["x", "y", "z"]].astype(float) - LESION_CENTER_MM) < 15
    baselines = read_tsv(results / "isml/baselines/metrics.tsv").set_index("method")
    assert baselines.at["Hippocampus", "auc"] < 0.8  # the atrophy is not hippocampal

    audit = read_tsv(results / "audit/metrics.tsv").query("labels == 'shuffled labels'")
    auc = audit.groupby(["study", "protocol"])["auc"].mean()
    assert (
        auc["isml", "both"] > 0.99 > auc["isml", "regions from all"] > auc["isml", "honest"] + 0.2
    )
    assert "shuffled labels" not in (results / "report.html").read_text()


def test_all_truncated_maps_are_reported_before_evaluation(run_directory):
    for index in (3, 4):
        path = run_directory / f"mwp1{index}.nii"
        path.write_bytes(path.read_bytes()[:100_000])
    assert 'exclude: ["003", "004"]' in run_snakemake(
        run_directory, CONFIG, "reduction", succeeds=False
    )
    assert not list(run_directory.glob("results/**/*predictions.tsv"))


def test_map_on_different_grid_is_rejected(run_directory, template):
    write_volume(template.gm.average_to_grid(make_mni_grid(3)), run_directory / "mwp14.nii")
    output = run_snakemake(run_directory, CONFIG, succeeds=False)
    assert "line 6" in output
    assert "while most maps have 46x55x46 voxels" in output


def test_real_maps_preserve_volume_and_t1_is_rejected(real):
    for path in real("gm_maps/*.nii.gz"):
        assert read_map(path, 1.5).ml == pytest.approx(read_input(path).ml, rel=0.01)
    with pytest.raises(InputError, match="not a grey-matter density map"):
        read_map(real("cohort/*.nii.gz")[0], 1.5)


def test_white_matter_map_and_duplicate_subject_fail_qc(run_directory, template):
    write_volume(template.wm.average_to_grid(make_mni_grid(4)), run_directory / "mwp13.nii")
    gm = read_input(run_directory / "mwp14.nii")
    noise = np.random.default_rng(1).normal(1, 0.01, gm.data.shape)
    write_volume(
        gm.with_data((1.02 * noise * gm.data).astype(np.float32)), run_directory / "mwp18.nii"
    )
    output = run_snakemake(run_directory, CONFIG, "reduction", succeeds=False)
    assert "scan 003: poor_fit" in output
    assert "scan 004: same_person: it resembles 008" in output
    assert 'exclude: ["003", "008"]' in output
    assert 'accept: ["003", "004", "008"]' in output
    assert not list(run_directory.glob("results/**/*predictions.tsv"))
    assert "same_person (as 008)" in (run_directory / "results/scans/qc.html").read_text()
    config = CONFIG | {"exclude": ["003"], "accept": ["004", "008"]}
    output = run_snakemake(run_directory, config, "results/isml/splits/ill & <50%.tsv")
    assert "same_person (2): 004, 008" in output
    assert not {"004", "008"} & set(read_tsv(run_directory / "results/isml/atlases.tsv")["scan"])
