"""What is printed when a run ends."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from morphovote.cohort.cohort import Cohort
from morphovote.exceptions import format_config_hints, merge_additions
from morphovote.io.tsv import read_tsv
from morphovote.workflow.job_ledger import Job
from morphovote.workflow.job_record import UPSTREAM_ERROR, JobRecord

MAX_LISTED_SCANS = 20


def write_cost_table(jobs: Iterable[Job], path: Path) -> str:
    """Save each stage's time and memory, and return the table as text."""
    rows = [
        (j.rule, r.core_s / 60, r.wall_s / 60, r.peak_mb) for j in jobs if (r := j.read_record())
    ]
    costs = pd.DataFrame(rows, columns=["stage", "core", "wall", "peak"])
    stages = pd.concat([costs, costs.assign(stage="all")]).groupby("stage", sort=False)
    table = stages.agg(
        jobs=("core", "size"),
        core_minutes=("core", "sum"),
        longest_job_minutes=("wall", "max"),
        largest_job_mb=("peak", lambda peaks: round(peaks.max())),
    ).sort_values("core_minutes", kind="stable")
    table.to_csv(path, sep="\t", float_format="%.2f")
    return table.to_string(float_format="%.2f", index_names=False)


def describe_flags(table_path: Path, report_path: Path) -> str:
    """Return the scans under each flag of a table."""
    rows = read_tsv(table_path)[["scan", "flags"]]
    rows = rows.assign(flags=rows["flags"].str.split(",")).explode("flags").query("flags != ''")
    lines = [
        f"  {flag} ({len(scans)}): {', '.join(scans[:MAX_LISTED_SCANS])}"
        + " and more" * (len(scans) > MAX_LISTED_SCANS)
        for flag, scans in rows.groupby("flags", sort=False)["scan"].unique().items()
    ]
    return "\n".join([f"Flagged; see {report_path}:", *lines]) if lines else "No scan is flagged."


def describe_failures(failures: Mapping[Job, JobRecord], cohort: Cohort) -> str:
    """Return why each job failed, and the lines of the config that would let the run continue."""
    lines, records = [], sorted(failures.items(), key=lambda item: item[0].log)
    for job, record in records:
        if record.additions:
            lines += record.error.splitlines()
        elif record.error != UPSTREAM_ERROR:
            lines.append(
                f"{job.log}: {record.error or 'the job was killed. Is memory, time or disk short?'}"
            )
    additions = merge_additions(record.additions for _, record in records)
    names = {name for scan in cohort.scans for name in (scan.name, scan.subject)}
    additions["exclude"] = sorted(
        names.intersection(additions.get("exclude", ()))
    )  # no outside atlas
    remedy = "Fix that and run the same command again; finished work is kept."
    hints = format_config_hints(additions, cohort.config.check_overrides)
    return "\n".join(["The run stopped:", *dict.fromkeys(lines), remedy, *hints])
