"""Running one job: a function of `morphovote.jobs`, with its log and its record."""

import importlib
import os
import pickle
import platform
import resource
import sys
import time
import traceback
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from morphovote import __version__
from morphovote.exceptions import InputError
from morphovote.workflow.job_record import UPSTREAM_ERROR, JobRecord, compute_fingerprint

# By the name under which each is imported.
LIBRARIES = {
    "numpy": "numpy", "scipy": "scipy", "pandas": "pandas", "sklearn": "scikit-learn",
    "numba": "numba", "nibabel": "nibabel", "nilearn": "nilearn", "skimage": "scikit-image",
    "SimpleITK": "SimpleITK", "dcm2niix": "dcm2niix", "deepbet": "deepbet", "torch": "torch",
    "pywt": "PyWavelets", "matplotlib": "matplotlib",
}  # fmt: skip


@dataclass(frozen=True)
class JobSpec:
    module: str
    function: str
    keywords: bytes  # pickled, so that no library loads before the thread limits are set
    digest: str
    results: Path
    outputs: list[str]  # relative to `results`
    log: Path
    record: Path
    preloaded_modules: list[str]
    # On a cluster, one failed job would fail its whole batch. So a job of one scan leaves empty
    # outputs for an invalid scan and succeeds, and the jobs that read those fail in its place.
    defers_errors: bool
    generated_inputs: list[str]
    snakemake_version: str

    @classmethod
    def read(cls, path: Path | str) -> JobSpec:
        return pickle.loads(Path(path).read_bytes())

    def run(self) -> int:
        """Return the exit status."""
        start, paths = time.perf_counter(), {name: self.results / name for name in self.outputs}
        JobRecord(dict.fromkeys(paths, "")).write(self.record)
        error = self._call_function()
        is_invalid_input = isinstance(error, InputError)
        message = f"{type(error).__name__}: " * (not is_invalid_input) + str(error) if error else ""
        versions = {"morphovote": __version__, "Python": platform.python_version()}
        versions["snakemake"] = self.snakemake_version
        versions |= {name: version(name) for key, name in LIBRARIES.items() if key in sys.modules}
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, or else KiB
        JobRecord(
            {name: "" if error else compute_fingerprint(path) for name, path in paths.items()},
            digest="" if error else self.digest,
            error=message,
            additions=error.additions if isinstance(error, InputError) else {},
            wall_s=time.perf_counter() - start,
            core_s=sum(os.times()[:4]),
            peak_mb=peak * (1 if sys.platform == "darwin" else 1024) / 1e6,
            versions=versions,
        ).write(self.record)
        if error:
            print(f"Error: {message}", file=sys.stderr, flush=True)
        if is_invalid_input and self.defers_errors:
            for path in paths.values():
                path.write_bytes(b"")
            return 0
        return int(error is not None)

    def _call_function(self) -> Exception | None:
        with (
            self.log.open("w", encoding="utf-8", buffering=1) as log,
            redirect_stdout(log),
            redirect_stderr(log),
        ):
            try:
                if not all(Path(path).stat().st_size for path in self.generated_inputs):
                    raise InputError(UPSTREAM_ERROR)
                keywords: dict[str, Any] = pickle.loads(self.keywords)
                getattr(importlib.import_module(self.module), self.function)(**keywords)
            except Exception as error:
                traceback.print_exc()
                return error
        return None


def get_thread_limits(count: int) -> dict[str, str]:
    """Return the environment variables, which libraries read as they load."""
    names = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "ITK_GLOBAL_DEFAULT_NUMBER_OF")
    return {f"{name}_THREADS": str(count) for name in names}
