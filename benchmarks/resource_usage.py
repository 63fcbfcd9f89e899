"""Measure the time and memory of one workflow run."""

import contextlib
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.helpers import make_snakemake_command


@dataclass(frozen=True)
class ResourceUsage:
    wall_s: float
    core_s: float
    largest_job_gb: float
    total_gb: float

    def __str__(self):
        return (
            f"{self.wall_s / 60:.1f} min, {self.core_s / 60:.1f} core-min; peak memory "
            f"{self.largest_job_gb:.2f} GB for one job, {self.total_gb:.2f} GB in total"
        )


def read_peak_rss(process):
    """Return bytes, on Linux. `ru_maxrss` would include the parent benchmark's peak."""
    match = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return 1024 * int(match[1]) if match else 0


def time_snakemake(directory, config, *arguments, **options):
    command = make_snakemake_command(directory, config, *arguments, **options)
    log_path, start = Path(directory, "snakemake.log"), time.perf_counter()
    peak_total = peak_single = 0
    with log_path.open("w") as file:
        process = psutil.Process(
            subprocess.Popen(command, cwd=directory, stdout=file, stderr=file).pid
        )
        while not (wait_result := os.wait4(process.pid, os.WNOHANG))[0]:
            with contextlib.suppress(psutil.Error, OSError):
                processes = [process, *process.children(recursive=True)]
                peak_total = max(peak_total, sum(child.memory_info().rss for child in processes))
                peak_single = max(peak_single, *map(read_peak_rss, processes))
            time.sleep(0.25)
    _, status, usage = wait_result
    if status:
        raise RuntimeError(f"the workflow failed; see {log_path}")
    seconds = usage.ru_utime + usage.ru_stime
    return ResourceUsage(time.perf_counter() - start, seconds, peak_single / 1e9, peak_total / 1e9)
