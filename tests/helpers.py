"""Utilities for tests and benchmarks: locate the real data, and run the workflow."""

import os
import re
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import yaml

PROJECT_DIRECTORY = Path(__file__).parents[1]


def find_real_files(pattern):
    """Return the files in MORPHOVOTE_DATA that match `pattern`, or [] if it is unset."""
    directory = os.environ.get("MORPHOVOTE_DATA")
    return sorted(Path(directory).resolve().glob(pattern)) if directory else []


def make_snakemake_command(directory, config, *arguments, cores=2, project=PROJECT_DIRECTORY):
    Path(directory).mkdir(parents=True, exist_ok=True)
    Path(directory, "study.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(project / "Snakefile")]
    return [*command, *arguments, "--cores", str(cores), "--configfile", "study.yaml"]


def run_snakemake(
    directory, config, *arguments, succeeds=True, limits=None, environment=None, **options
):
    """Run the workflow in `directory`, and return its stdout and stderr. `limits` are rlimits.

    `cores` defaults to 1: each worker reloads the libraries, and pytest uses the other cores.
    """

    def set_rlimits():
        for resource_id, limit in (limits or {}).items():
            resource.setrlimit(resource_id, (limit, limit))

    command = make_snakemake_command(directory, config, *arguments, **{"cores": 1} | options)
    process = subprocess.run(
        command,
        cwd=directory,
        capture_output=True,
        text=True,
        check=False,
        preexec_fn=set_rlimits,
        env=environment,
    )
    output = process.stdout + process.stderr
    assert (process.returncode == 0) == succeeds, output[-4000:]
    return output


def parse_job_counts(output):
    """Return each rule's job count from Snakemake's first "Job stats" table."""
    table = output.partition("Job stats:")[2].partition("\ntotal")[0]
    rows = re.findall(r"^(\w+) +(\d+)$", table, re.M)
    return {rule: int(count) for rule, count in rows if rule != "all"}


def read_result_files(results):
    """Return each file's bytes, except for logs and job records, which contain timings."""
    files = {path.relative_to(results): path for path in results.rglob("*") if path.is_file()}
    return {
        name: path.read_bytes()
        for name, path in files.items()
        if name.parts[0] not in ("logs", ".records")
    }


def compute_dice(first, second):
    return 2 * np.sum(first & second) / (first.sum() + second.sum())
