"""What the workflow does besides its rules: lock the results, start jobs fast, and sum up."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass

from filelock import BaseFileLock, FileLock, Timeout

from morphovote.inference.distribution_shift import describe_large_shifts
from morphovote.workflow.context import RunContext
from morphovote.workflow.fork_server import start_fork_server
from morphovote.workflow.job_ledger import Job, JobLedger
from morphovote.workflow.job_record import JobRecord
from morphovote.workflow.run_summary import describe_failures, describe_flags, write_cost_table
from morphovote.workflow.stale_outputs import archive_stale_outputs

# It stops glibc from returning each freed array to the system, which costs a fifth of an imaging
# job's time. Jobs inherit it, and other C libraries ignore it.
TUNABLES = "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=4000000000:glibc.malloc.hugetlb=1"


@dataclass
class RunHooks:
    run: RunContext
    ledger: JobLedger
    log_warning: Callable[[str], object]
    uses_conda: bool
    _lock: BaseFileLock | None = None
    _start_time_ns: int = 0

    def prepare_jobs(self) -> None:
        """Call it once in each process that runs jobs: the main one, or a cluster's batch."""
        os.environ.setdefault("GLIBC_TUNABLES", TUNABLES)
        if sys.platform == "linux" and not self.uses_conda:  # where forking is safe
            start_fork_server(self.ledger.spec_directory)

    def handle_start(self, is_touch: bool) -> None:
        paths = self.run.paths
        paths.records.mkdir(parents=True, exist_ok=True)
        try:  # the system releases it when the process ends, so a killed run leaves none
            (lock := FileLock(paths.lock, blocking=False)).acquire()
        except Timeout:
            sys.exit(f"Another run is using {paths.results}. Wait for it to end.")
        self._lock = lock
        if is_touch:
            for job in self.ledger.jobs:
                self.ledger.mark_up_to_date(job)
            return
        studies = [] if self.run.model else list(self.run.studies.values())
        for notice in archive_stale_outputs(self.ledger, studies):
            self.log_warning(notice)
        upstream = self.ledger.list_upstream_jobs(
            j for j in self.ledger.jobs if j.rule == "write_report"
        )
        names = [f"{job.record_path.relative_to(paths.records)}\n" for job in upstream]
        paths.report_jobs.write_text("".join(names), encoding="utf-8")
        self._start_time_ns = paths.report_jobs.stat().st_mtime_ns  # by the file system's clock
        self.prepare_jobs()

    def handle_success(self) -> None:
        if self._find_failures():  # which a cluster's jobs deferred
            self.handle_error()
            sys.exit(1)
        paths, rules = self.run.paths, {job.rule for job in self.ledger.jobs}
        print(write_cost_table(self.ledger.jobs, paths.logs / "costs.tsv"))
        if "score_scans" in rules:
            notices = (
                describe_large_shifts(paths.shift),
                describe_flags(paths.predictions, paths.predictions),
            )
            print(*filter(None, notices), sep="\n")
        elif "collect_qc" in rules:
            print(describe_flags(paths.qc, paths.qc_report))
        print(f"The results are in {paths.results}.")

    def handle_error(self) -> None:
        failures = self._find_failures()
        for path in (path for job in failures for path in job.outputs):
            path.unlink(missing_ok=True)  # the placeholders of deferred errors
        if failures:
            print(describe_failures(failures, self.run.cohort), file=sys.stderr)

    def _find_failures(self) -> dict[Job, JobRecord]:
        """Return the jobs that started in this run and did not succeed."""
        return {
            job: record
            for job in self.ledger.jobs
            if (record := job.read_record())
            and not record.digest
            and job.record_path.stat().st_mtime_ns >= self._start_time_ns
        }
