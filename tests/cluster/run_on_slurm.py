"""Run a small cohort locally and through the SLURM profile, and compare the predictions.

python -m tests.cluster.run_on_slurm
"""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from morphovote.cohort.simulated_scans import list_simulated_scans
from morphovote.config import SimulationConfig
from tests.cluster.slurm_fixture import start_slurm_cluster
from tests.helpers import PROJECT_DIRECTORY, parse_job_counts, run_snakemake

CONFIG = {
    "voxel_mm": 6,
    "tasks": {"ill": {"positive": ["AD", "pMCI"], "negative": ["CN", "sMCI"]}},
    "simulation": {"subjects_per_group": 3, "months": [0], "scan_voxel_mm": 5},
    "isml": {"atlas_scans": ["sim-CN-01"], "folds": 2, "inner_folds": 2},
    "reduction": {"methods": ["PCA", "PLS"]},
}
COMPARED = ["isml/predictions.tsv", "reduction/predictions.tsv"]
PROFILE = PROJECT_DIRECTORY / "config/profiles/slurm"
# This cluster keeps no accounts, and is quick to ask.
OPTIONS = [
    "--slurm-no-account", "--slurm-status-command", "squeue",
    "--slurm-init-seconds-before-status-checks", "1", "--seconds-between-status-checks", "1",
]  # fmt: skip


def list_planned_submissions(directory, config, *targets):
    """Return the name of each batch or lone job, from a dry run."""
    arguments = [*targets, "--profile", str(PROFILE), "--dry-run", "--quiet", "host"]
    output = run_snakemake(directory, config, *arguments)
    return re.findall(r"(?:\] Group job|^rule) (?!all:)(\w+)", output, re.MULTILINE)


def write_low_memory_profile(directory, **first_attempt):
    """Copy the profile, with other resources for the first attempt of a batch of scans."""
    profile = yaml.safe_load((PROFILE / "config.yaml").read_text())
    scans = profile["set-resources"]["preprocess_scan"]
    scans |= {key: f"{low} if attempt == 1 else {scans[key]}" for key, low in first_attempt.items()}
    directory.mkdir()
    (directory / "config.yaml").write_text(yaml.safe_dump(profile))
    return ["--profile", str(directory)]


def check_invalid_scan(directory, config, scans, environment):
    """An invalid scan is named, and the other scan of its batch is finished."""
    results, (invalid, valid) = directory / config["results"], scans
    (results / f"simulated/{invalid}_T1w.nii.gz").write_bytes(b"no image")
    (results / f"scans/{valid}/gm_mni.nii.gz").unlink()
    targets = [f"{results.name}/scans/{scan}/qc.jpg" for scan in scans]
    arguments = [*targets, "--profile", str(PROFILE), *OPTIONS]
    output = run_snakemake(directory, config, *arguments, succeeds=False, environment=environment)
    assert f'exclude: ["{invalid}"]' in output, output
    assert (results / f"scans/{valid}/qc.jpg").stat().st_size
    assert not list(results.glob(f"scans/{invalid}/*"))


def main(directory):
    local, remote = directory / "local", directory / "on slurm"
    config, targets = CONFIG | {"results": remote.name}, [f"{remote.name}/{n}" for n in COMPARED]
    # Two scans' imaging is left for the cluster, on which each job starts Snakemake twice.
    simulation = SimulationConfig(**CONFIG["simulation"])
    scans = [scan.name for scan in list_simulated_scans(remote, simulation)][:-2]
    run_snakemake(
        directory, config, *(f"on slurm/isml/density/{scan}/atlas01.nii.gz" for scan in scans)
    )
    shutil.copytree(remote, local)
    run_snakemake(directory, CONFIG | {"results": "local"}, *(f"local/{name}" for name in COMPARED))
    planned = list_planned_submissions(directory, config, *targets)
    with start_slurm_cluster(directory / "cluster") as environment:
        profile = write_low_memory_profile(directory / "profile", mem_mb=100)
        output = run_snakemake(
            directory, config, *targets, *profile, *OPTIONS, environment=environment
        )
        query = ["squeue", "--states=all", "--noheader", "--sort=i", "--format=%T %m %l %C"]
        jobs = subprocess.check_output(query, env=environment, text=True).splitlines()
        for name in COMPARED:
            assert (local / name).read_bytes() == (remote / name).read_bytes(), name
        rerun = run_snakemake(directory, config, *targets, "--dry-run")
        check_invalid_scan(directory, config, scans[:2], environment)
    failed, counts = [j for j in jobs if not j.startswith("COMPLETED")], parse_job_counts(output)
    assert [job.split()[1] for job in failed] == ["100M"], jobs
    assert jobs.count("COMPLETED 6000M 16:00 1") == 1, f"the batch is retried with more: {jobs}"
    assert len(jobs) - 1 == len(planned) < sum(counts.values()), (jobs, planned)
    assert counts["preprocess_scan"] == counts["register_to_atlases"] == 2
    assert "Nothing to be done" in rerun
    print(
        f"{len(jobs)} SLURM jobs, of which one ran out of memory and was retried, "
        "gave the local run's predictions, byte for byte."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
