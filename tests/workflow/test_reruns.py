"""What a later run redoes: after a new subject, a new sheet, a move, a kill or a full disk."""

import fcntl
import os
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest

from morphovote.datasets.simulation import simulate_subject
from morphovote.imaging.io import write_volume
from tests.helpers import make_snakemake_command, parse_job_counts, read_result_files, run_snakemake

CONFIG = {
    "samples": "sheet.csv",
    "input": "brain",
    "voxel_mm": 6,
    "isml": {"atlas_scans": ["atlas.nii.gz"], "folds": 2, "inner_folds": 2},
}
TARGET = "results/isml/metrics.tsv"


def write_sheet(directory, numbers):
    rows = [f"s{n},{n}.nii.gz,{('AD', 'CN')[n % 2]}\n" for n in numbers]
    (directory / "sheet.csv").write_text("subject,image,diagnosis\n" + "".join(rows))


@pytest.fixture(scope="module")
def data(tmp_path_factory, template):
    directory = tmp_path_factory.mktemp("data")
    for n in range(12):
        (scan,) = simulate_subject(
            template, ("AD", "CN")[n % 2], [0], 5.0, np.random.default_rng(n)
        )
        write_volume(scan, directory / ("atlas.nii.gz" if n == 11 else f"{n}.nii.gz"))
    write_sheet(directory, range(10))
    return directory


@pytest.fixture(scope="module")
def completed(data, tmp_path_factory):
    directory = shutil.copytree(data, tmp_path_factory.mktemp("done") / "study")
    run_snakemake(directory, CONFIG, TARGET)
    return directory


def count_planned_jobs(completed, destination):
    """Return the jobs for a copy of the results, run from a new working directory."""
    shutil.copytree(completed / "results", destination / "results", dirs_exist_ok=True)
    config = CONFIG | {"samples": os.path.relpath(completed / "sheet.csv", destination)}
    config["isml"] = CONFIG["isml"] | {"atlas_scans": [str(completed / "atlas.nii.gz")]}
    return parse_job_counts(run_snakemake(destination, config, TARGET, "--dry-run"))


def test_moved_results_are_up_to_date_until_a_subject_or_a_file_changes(completed, tmp_path):
    assert count_planned_jobs(completed, tmp_path) == {}
    write_sheet(completed, range(11))
    jobs = count_planned_jobs(completed, tmp_path)
    assert (jobs["preprocess_scan"], jobs["register_to_atlases"]) == (1, 1)
    assert "choose_atlases" not in jobs

    write_sheet(completed, range(10))
    (completed / "sheet.csv").write_text(
        (completed / "sheet.csv").read_text().replace("4.nii", "10.nii")
    )
    shutil.copyfile(completed / "4.nii.gz", completed / "3.nii.gz")
    os.utime(completed / "3.nii.gz", (1e9, 1e9))  # as unzip would leave it: older than the results
    assert count_planned_jobs(completed, tmp_path)["preprocess_scan"] == 2
    for path in (completed / "results").rglob("*"):  # as if unzipped in another time zone
        os.utime(path, (mtime := path.stat().st_mtime + 3600, mtime))
    assert count_planned_jobs(completed, tmp_path / "postdated")["preprocess_scan"] == 2
    shutil.rmtree(completed / "results/.records")
    assert count_planned_jobs(completed, tmp_path / "without records")["preprocess_scan"] == 11


def kill_during_job(directory, log, truncated_outputs):
    """Kill the run while that job runs, and leave one of its outputs truncated."""
    with subprocess.Popen(
        make_snakemake_command(directory, CONFIG, TARGET, cores=1),
        cwd=directory,
        start_new_session=True,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        while not (directory / "results/logs" / log).exists():
            assert process.poll() is None
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)
    for name in truncated_outputs:
        (directory / "results" / name).write_bytes(b"\x1f\x8b")


def test_three_kills_and_a_full_disk_lead_to_the_same_files(data, completed, tmp_path):
    directory = shutil.copytree(data, tmp_path / "study")
    kill_during_job(directory, "preprocess_scan/s4.log", ["scans/s4/gm_mni.nii.gz"])
    output = run_snakemake(
        directory, CONFIG, TARGET, succeeds=False, limits={resource.RLIMIT_FSIZE: 60_000}
    )
    assert "File too large" in output
    assert "exclude:" not in output  # the scans are not at fault
    kill_during_job(directory, "register_to_atlases/s6.log", ["isml/density/s6/atlas01.nii.gz"])
    outputs = [f"fold1_{part}.tsv" for part in ("predictions", "votes", "tuning", "subclasses")]
    kill_during_job(
        directory,
        "classify_folds/AD_vs_CN/repeat1-fold1.log",
        [
            f"work/isml/tasks/AD_vs_CN/at-first/repeat1/{name}"
            for name in [*outputs, "fold1_supports.npz"]
        ],
    )
    assert "preprocess_scan" not in parse_job_counts(
        output := run_snakemake(directory, CONFIG, TARGET)
    )
    assert read_result_files(directory / "results") == read_result_files(completed / "results")
    assert "register_to_atlases" in output.partition("core_minutes")[2]


def test_two_cohorts_run_side_by_side_but_one_directory_takes_one_run(data, tmp_path):
    directory = shutil.copytree(data, tmp_path / "study")
    (directory / "results/.records").mkdir(parents=True)
    with (directory / "results/.records/lock").open("w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        assert "Another run is using" in run_snakemake(directory, CONFIG, TARGET, succeeds=False)
        run_snakemake(directory, CONFIG | {"results": "other"}, "other/work/template/t1.nii.gz")
    assert [path.name for path in (directory / "results").iterdir()] == [".records"]
