"""Regional volumes, from the built-in parcellation and from a custom one."""

import numpy as np
import pytest

from morphovote.cohort.region_names import read_region_names
from morphovote.exceptions import InputError
from morphovote.imaging.io import read_input, write_volume
from morphovote.imaging.parcellation import Parcellation
from morphovote.imaging.template import make_mni_grid
from morphovote.imaging.volume import Volume
from morphovote.io.tsv import read_tsv
from morphovote.jobs.imaging.regional_volumes import build_parcellation
from tests.helpers import parse_job_counts, run_snakemake

CUSTOM_PATHS = {"image": "sides.nii.gz", "names": "sides.csv"}


@pytest.fixture
def directory(tmp_path, template, monkeypatch):
    """Labels 7 on the left and 3 on the right, stored from right to left."""
    monkeypatch.chdir(tmp_path)
    brain = template.t1.resample_to(make_mni_grid(2))
    sides = np.where(brain.grid.get_points()[0] < 0, 7, 3).astype(np.int16) * (brain.data > 0)
    write_volume(Volume(sides[::-1], np.diag([-1, 1, 1, 1]) @ brain.affine), CUSTOM_PATHS["image"])
    write_volume(brain, "brain.nii")
    (tmp_path / CUSTOM_PATHS["names"]).write_text("ID;Name\n0;none\n7;=left\n3;007\n9;absent\n")
    return tmp_path


def test_custom_parcellation_replaces_regions_but_not_baseline_hippocampi(directory, template):
    gm = template.gm.average_to_grid(make_mni_grid(3))
    left = gm.grid.get_points()[0] < 0
    write_volume(gm := gm.with_data(gm.data * np.where(left, 0.5, 1)), "gm.nii")
    (directory / "s.csv").write_text("subject,image\na,gm.nii\n")
    config, target = {"samples": "s.csv", "input": "gm", "voxel_mm": 3}, "results/scans/regions.tsv"
    run_snakemake(directory, config, target)
    builtin = read_tsv(target).set_index("scan").loc["a"]
    assert 0.95 < builtin.sum() / gm.ml < 1  # the labels as they come hold 70%
    assert builtin["Left-Hippocampus"] / builtin["Right-Hippocampus"] == pytest.approx(
        0.5, abs=0.05
    )
    output = run_snakemake(directory, config | {"parcellation": CUSTOM_PATHS}, target)
    assert parse_job_counts(output).keys() == {"build_parcellation", "measure_regions"}
    custom = read_tsv(target).set_index("scan").loc["a"]
    assert list(custom.index) == ["007", "'=left"]
    assert custom.sum() == pytest.approx(gm.ml, rel=0.04)
    assert custom["'=left"] / custom["007"] == pytest.approx(0.5, abs=0.02)
    hippocampi = read_tsv("results/work/hippocampi.tsv").set_index("scan").loc["a"]
    assert hippocampi.to_dict() == builtin.filter(like="Hippocampus").to_dict()


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda labels: labels.smooth_gaussian(4), "must contain integer labels"),
        (lambda labels: labels.with_data(labels.data * 2), "no name for 2 labels"),
        (lambda labels: labels.apply_affine(np.eye(4) + 60 * np.eye(4, k=3)), "in MNI space"),
    ],
)
def test_invalid_parcellation_image_is_rejected(directory, transform, message):
    write_volume(transform(read_input(CUSTOM_PATHS["image"])), CUSTOM_PATHS["image"])
    with pytest.raises(InputError, match=message):
        build_parcellation(
            user_files=[], brain="brain.nii", parcellation=[], user_paths=CUSTOM_PATHS
        )


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1,a\n1,b", "has a name already"), ("1,a\n2,a", "empty or taken"), ("x,a", "no label's")],
)
def test_ambiguous_region_names_are_rejected(tmp_path, rows, message):
    (tmp_path / "n.csv").write_text(f"index,name\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_region_names(tmp_path / "n.csv")


@pytest.mark.parametrize("voxel_mm", [1, 1.5, 2, 4])
def test_region_volume_and_peak_are_independent_of_grid(voxel_mm):
    fine, grid = make_mni_grid(1), make_mni_grid(voxel_mm)
    box = np.all(np.abs(fine.get_points().T - (-30.5, 10.5, 20.5)) < 12, axis=-1).T
    parcellation = Parcellation.from_labels(Volume(5 * box, fine.affine), {5: "box"})
    assert parcellation.compute_region_weights(grid).sum() * grid.voxel_ml == pytest.approx(
        24**3 / 1000, rel=0.01
    )
    peak_map = Volume(
        np.exp(-np.linalg.norm(grid.get_points().T - (-30, 6, 24), axis=-1).T), grid.affine
    )
    summary = parcellation.compute_strengths({"m": peak_map.with_data(-peak_map.data)})["m"]
    assert [summary[axis].item() for axis in "xyz"] == [-30, 6, 24]
    assert summary["strength"] > 0
