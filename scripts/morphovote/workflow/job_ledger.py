"""Which jobs a run needs, and which of them are outdated, from records in the results directory.

Snakemake keeps its own records in the working directory, and trusts a file that has none. So it
would reuse old files in a results directory that was moved, or is run from elsewhere. Here each
rule has one more input function, which returns a fresh file if the job's record does not match.
"""

import hashlib
import os
import pickle
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

from morphovote.io.filesystem import walk_directories
from morphovote.workflow.fork_server import PACKAGE_PARENT
from morphovote.workflow.job_execution import JobSpec
from morphovote.workflow.job_record import JobRecord, compute_fingerprint
from morphovote.workflow.paths import INTERMEDIATE_DIRECTORIES, Paths
from morphovote.workflow.source_hash import compute_source_hash

TRIGGER = "trigger"  # the name of that input

Wildcards = Any  # Snakemake's, with an attribute for each


@dataclass(frozen=True, eq=False)
class Job:
    rule: str
    inputs: list[str]
    outputs: list[Path]
    log: Path
    record_path: Path
    digest: str
    is_outdated: bool

    def read_record(self) -> JobRecord | None:
        return JobRecord.read(self.record_path)


@dataclass
class JobLedger:
    paths: Paths
    rules: Any  # Snakemake's object of that name
    command: list[str]  # which starts scripts/run_job.py
    is_main_process: bool

    def __post_init__(self) -> None:
        self._jobs: dict[tuple[Callable[..., str], frozenset[Any]], Job] = {}
        self._calls: dict[Callable[..., str], tuple[str, dict[str, Any]]] = {}
        self._prefix = str(self.paths.results / "x").removesuffix("x")  # empty for "."
        self._generated = tuple(f"{self._prefix}{name}/" for name in INTERMEDIATE_DIRECTORIES)

    def call(self, function: str, /, **arguments: Any) -> Callable[..., str]:
        """Return a rule's `command`, which calls a function of `morphovote.jobs`.

        It gets the rule's named inputs and outputs, and `arguments`: values, or functions of the
        wildcards.
        """

        def get_command(wildcards: Wildcards, input: Any, output: Any, threads: int) -> str:
            job = self._jobs[get_command, frozenset(wildcards.items())]
            files = {name: _copy_paths(paths) for name, paths in [*input.items(), *output.items()]}
            del files[TRIGGER]
            keywords = files | _evaluate_arguments(arguments, wildcards)
            path = self._write_spec(job, function, keywords, "scan" in wildcards.keys())  # noqa: SIM118
            return shlex.join([*self.command, str(path), str(threads), PACKAGE_PARENT])

        self._calls[get_command] = function, arguments
        return get_command

    def find_triggers(self, rule_name: str, wildcards: Wildcards) -> list[str]:
        """Register the job. Return a file that is newer than its outputs, if it is outdated."""
        rule = getattr(self.rules, rule_name)
        if (key := (rule.params.command, frozenset(wildcards.items()))) not in self._jobs:
            self._jobs[key] = job = self._make_job(rule_name, rule, wildcards)
            if job.is_outdated and self.is_main_process:
                self._backdate_outputs(job)
        return [self._trigger.name] if self._jobs[key].is_outdated and self.is_main_process else []

    def _backdate_outputs(self, job: Job) -> None:
        """Outputs from an archive of another time zone can postdate the trigger."""
        mtime = Path(self._trigger.name).stat().st_mtime
        for path in job.outputs:
            if path.exists() and path.stat().st_mtime >= mtime:
                os.utime(path, (mtime - 2, mtime - 2))

    def _make_job(self, rule_name: str, rule: Any, wildcards: Wildcards) -> Job:
        (function, arguments), inputs = self._calls[rule.params.command], list[str]()
        values = dict(wildcards.items())
        for item in rule.input[1:]:  # the first is the trigger
            paths = item(wildcards) if callable(item) else str(item).format(**values)
            inputs += map(str, [paths] if isinstance(paths, str | Path) else paths)
        log, *outputs = (Path(str(path).format(**values)) for path in [*rule.log, *rule.output])
        source_hash = compute_source_hash(function.rpartition(".")[0])
        files = [*map(self._describe_input, inputs), *map(self.get_relative_path, outputs)]
        content = ascii([function, source_hash, _evaluate_arguments(arguments, wildcards), files])
        digest = hashlib.sha256(content.encode()).hexdigest()
        record_path = self.paths.records / log.relative_to(self.paths.logs).with_suffix(".json")
        is_outdated = not (record := JobRecord.read(record_path)) or record.digest != digest
        return Job(rule_name, inputs, outputs, log, record_path, digest, is_outdated)

    @property
    def jobs(self) -> list[Job]:
        """All that the run's targets need, whether outdated or not."""
        return list(self._jobs.values())

    @cached_property
    def spec_directory(self) -> Path:
        self._directory = TemporaryDirectory(prefix="morphovote-")
        return Path(self._directory.name)

    @cached_property
    def _trigger(self) -> Any:
        """In the working directory, since a cluster's jobs wait until they see every input."""
        Path(".snakemake").mkdir(exist_ok=True)
        return NamedTemporaryFile(prefix="outdated-", dir=".snakemake")

    @cached_property
    def _producers(self) -> dict[str, Job]:
        return {str(path): job for job in self.jobs for path in job.outputs}

    def _list_parents(self, job: Job) -> list[Job]:
        return list(dict.fromkeys(filter(None, map(self._producers.get, job.inputs))))

    def get_relative_path(self, path: Path | str) -> str:
        return str(path).removeprefix(self._prefix)

    def list_upstream_jobs(self, jobs: Iterable[Job]) -> list[Job]:
        pending, upstream = list(jobs), dict[Job, None]()
        while pending:
            unseen = [job for job in self._list_parents(pending.pop()) if job not in upstream]
            pending += unseen
            upstream.update(dict.fromkeys(unseen))
        return list(upstream)

    def find_due_jobs(self) -> set[Job]:
        """Return those that are certain to run. Others run if an output of theirs is missing."""

        @cache
        def get_mtime(path: Path | str) -> int:
            return Path(path).stat().st_mtime_ns if Path(path).exists() else 0

        @cache
        def is_due(job: Job) -> bool:
            oldest = min(filter(None, map(get_mtime, job.outputs)), default=sys.maxsize)
            return (
                job.is_outdated
                or any(map(is_due, self._list_parents(job)))
                or any(get_mtime(p) > oldest for p in job.inputs)
            )

        return set(filter(is_due, self.jobs))

    @cached_property
    def _fingerprints(self) -> dict[str, str]:
        """Of every file that any job wrote. Of two records of one file, the later counts."""
        paths = sorted(self.paths.records.rglob("*.json"), key=lambda path: path.stat().st_mtime_ns)
        return {k: v for r in map(JobRecord.read, paths) if r for k, v in r.outputs.items()}

    def is_unmodified_output(self, path: Path) -> bool:
        """Return whether a job wrote the file, or was writing it, and nobody has edited it."""
        fingerprint = self._fingerprints.get(self.get_relative_path(path))
        return fingerprint is not None and fingerprint in ("", compute_fingerprint(path))

    def mark_up_to_date(self, job: Job) -> None:
        outputs = {
            self.get_relative_path(p): compute_fingerprint(p) for p in job.outputs if p.exists()
        }
        record = replace(job.read_record() or JobRecord({}), outputs=outputs, digest=job.digest)
        record.write(job.record_path)

    def _describe_input(self, path: str) -> str:
        """A user's file counts by its size and time, since an older file may replace it."""
        if path.startswith(self._generated) or not Path(path).exists():
            return self.get_relative_path(path)
        return repr([path, *((stat.st_size, stat.st_mtime_ns) for stat in _stat_files(path))])

    def _write_spec(
        self, job: Job, function: str, keywords: Mapping[str, Any], has_scan: bool
    ) -> Path:
        module, _, name = f"morphovote.jobs.{function}".rpartition(".")
        preloaded = [module, *["deepbet.bet"] * (keywords.get("input_type") == "head")]
        if function.startswith("reporting."):
            preloaded += ["matplotlib.backends.backend_pdf", "fontTools.subset"]
        spec = JobSpec(
            module,
            name,
            pickle.dumps(keywords),
            job.digest,
            self.paths.results,
            list(map(self.get_relative_path, job.outputs)),
            job.log,
            job.record_path,
            preloaded,
            defers_errors=has_scan and not self.is_main_process,
            generated_inputs=[path for path in job.inputs if path.startswith(self._generated)],
            snakemake_version=_get_version("snakemake"),
        )
        (path := self.spec_directory / job.digest).write_bytes(pickle.dumps(spec))
        return path


_get_version = cache(version)


def _evaluate_arguments(arguments: Mapping[str, Any], wildcards: Wildcards) -> dict[str, Any]:
    return {key: value(wildcards) if callable(value) else value for key, value in arguments.items()}


def _copy_paths(paths: Any) -> str | list[str]:
    """Return plain strings in place of Snakemake's subclasses."""
    return list(map(str, paths)) if isinstance(paths, list) else str(paths)


def _stat_files(path: str) -> Iterator[os.stat_result]:
    """Yield the status of a directory's files; or of a file, and of an Analyze header's voxels."""
    groups = [(Path(), [path, path.replace(".hdr", ".img")])]
    for directory, names in walk_directories(Path(path)) if Path(path).is_dir() else groups:
        for name in names:
            with suppress(OSError):
                yield os.stat(os.path.join(directory, name))  # noqa: PTH116, PTH118
