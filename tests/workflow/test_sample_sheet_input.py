"""End-to-end runs on valid and invalid sample sheets."""

import gzip
import resource

import nibabel as nib
import numpy as np
import pytest

from morphovote.datasets.simulation import simulate_subject
from morphovote.imaging.io import read_volume, write_volume
from morphovote.io.tsv import read_tsv
from tests.helpers import parse_job_counts, read_result_files, run_snakemake

CONFIG = {"samples": "données/sheet.csv", "input": "brain", "voxel_mm": 4}


@pytest.fixture
def data_directory(tmp_path, template):
    directory = tmp_path / "données"
    directory.mkdir()
    for seed, name in enumerate(["a [1].nii.gz", "b's.nii.gz", "c.nii.gz"]):
        (scan,) = simulate_subject(template, "CN", [0], 4.0, np.random.default_rng(seed))
        write_volume(scan, directory / name)
    return directory


def test_all_validation_errors_are_reported_before_any_job(tmp_path, data_directory):
    (data_directory / "copy.nii.gz").write_bytes(
        gzip.compress(gzip.decompress((data_directory / "c.nii.gz").read_bytes()))
    )
    (data_directory / "sheet.csv").write_text(
        "subject,image,diagnosis\na,gone.nii,CN\nb,c.nii.gz,MIC\nc,copy.nii.gz,AD\nd,sheet.csv,AD\n"
    )
    output = run_snakemake(tmp_path, CONFIG, succeeds=False)
    for message in (
        "does not exist",
        "'MIC' is unknown",
        "same image as on line 3",
        "not a readable",
        "subjects in AD, and needs 10",
    ):
        assert message in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_too_few_subjects_fail_before_any_job(tmp_path, data_directory):
    (data_directory / "sheet.csv").write_text(
        "subject,image,diagnosis\na,b's.nii.gz,CN\nb,c.nii.gz,AD\n"
    )
    output = run_snakemake(tmp_path, CONFIG, "isml", succeeds=False)
    assert "has 1 subjects in AD, and needs 10" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results").exists()


def test_special_characters_user_mask_and_external_atlas(tmp_path, data_directory):
    scan = read_volume(data_directory / "b's.nii.gz")
    corrected_mask = (scan.data > 0) & (scan.grid.get_points()[2] < 55)
    write_volume(scan.with_data(corrected_mask), data_directory / "mask.nii.gz")
    (data_directory / "sheet.csv").write_text(
        "subject;image;mask\n007;a [1].nii.gz;\n=a $b & c;b's.nii.gz;mask.nii.gz\n"
    )
    config = CONFIG | {
        "isml": {"atlas_scans": ["données/c.nii.gz", "007"], "registration": "direct"}
    }
    run_snakemake(tmp_path, config, "preprocess", "results/isml/density/007/atlas01.nii.gz")

    results = tmp_path / "results"
    assert read_tsv(results / "scans/qc.tsv")["scan"].tolist() == [
        "007",
        "=a $b & c",
        "outside-atlas-01",
    ]
    assert read_tsv(results / "isml/atlases.tsv")["scan"].tolist() == ["outside-atlas-01", "007"]
    assert np.array_equal(read_volume(results / "scans/=a $b & c/mask.nii.gz").data, corrected_mask)


def test_outputs_are_independent_of_core_count_and_leave_no_temporary_files(
    tmp_path, data_directory, monkeypatch
):
    (data_directory / "sheet.csv").write_text("subject,image\na,b's.nii.gz\nb,c.nii.gz\n")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    outputs = []
    for cores in (1, 2):
        config = CONFIG | {"results": f"on{cores}", "isml": {"atlases": 1}}
        targets = ["preprocess", f"on{cores}/isml/density/b/atlas01.nii.gz"]
        run_snakemake(tmp_path, config, *targets, cores=cores)
        results = tmp_path / f"on{cores}"
        outputs.append(read_result_files(results))
    assert len(outputs[0]) > 20
    assert outputs[0] == outputs[1]
    assert not [path for path in (tmp_path / "scratch").rglob("*") if path.is_file()]


def test_failed_scans_do_not_block_others_and_share_one_exclude_hint(tmp_path, data_directory):
    (data_directory / "cut.nii.gz").write_bytes((data_directory / "c.nii.gz").read_bytes()[:30000])
    scan = read_volume(data_directory / "c.nii.gz")
    write_volume(scan.with_data(0 * scan.data), data_directory / "empty.nii.gz")
    (data_directory / "sheet.csv").write_text(
        "subject,image\na,cut.nii.gz\nb,b's.nii.gz\nc,empty.nii.gz\nd,gone\n"
    )
    output = run_snakemake(
        tmp_path, CONFIG | {"exclude": ["d"]}, "preprocess", succeeds=False, cores=1
    )
    assert "truncated" in output
    assert 'exclude: ["d", "a", "c"]' in output
    assert "Traceback" not in output
    output = run_snakemake(tmp_path, CONFIG | {"exclude": ["d", "a", "c"]}, "preprocess")
    expected_rules = {"collect_qc", "measure_regions", "write_qc_page", "preprocess"}
    assert parse_job_counts(output).keys() == expected_rules
    assert read_tsv(tmp_path / "results/scans/qc.tsv")["scan"].tolist() == ["b"]


def test_oversized_image_and_sheet_are_rejected_under_memory_limit(tmp_path, data_directory):
    header = nib.Nifti1Image(np.zeros((1, 1, 1), np.float32), np.diag([0.1, 0.1, 0.1, 1])).header
    header.set_data_shape((3000, 3000, 3000))
    header["vox_offset"] = 352
    (data_directory / "huge.nii").write_bytes(header.binaryblock + bytes(4))
    for rows, message in [
        ("a,huge.nii\n", "above the limit of 262,144,000"),
        ("a,b\n" * 10**7, "limit of 50,000 rows"),
    ]:
        (data_directory / "sheet.csv").write_text("subject,image\n" + rows)
        limits = {resource.RLIMIT_DATA: 1_000_000_000, resource.RLIMIT_CPU: 30}
        assert message in run_snakemake(tmp_path, CONFIG, succeeds=False, limits=limits)
