"""Write the study report."""

import hashlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd
import yaml

from morphovote.config import Config
from morphovote.io.tsv import read_tsv
from morphovote.metrics.summary import select_reported_rows
from morphovote.reporting.formatting import replace_task_titles
from morphovote.reporting.html.study_report import ReportFiles, render_study_report
from morphovote.reporting.tables.feature_importance import list_top_features
from morphovote.reporting.text import summary
from morphovote.reporting.text.baselines import describe_baselines
from morphovote.reporting.text.methods import describe_methods
from morphovote.reporting.text.tripod_checklist import make_checklist_table
from morphovote.studies.summary import StudySummary
from morphovote.workflow.job_record import JobRecord


def write_study_report(
    *,
    result_files: list[str],
    user_files: list[str],
    qc: list[str],
    page_path: str,
    record_list: str,
    maps: dict[str, list[str]],
    config: Config,
    cohort: str,
    notices: list[str],
    has_dicom: bool,
    studies: dict[str, StudySummary],
) -> None:
    """Render the tables and figures in `result_files`. `maps` lists NIfTI images by figure."""
    directory = Path(page_path).parent

    def read_results(name: str) -> dict[str, pd.DataFrame]:
        return {study: read_tsv(directory / study / f"{name}.tsv") for study in studies}

    metrics, baselines, tests = map(read_results, ("metrics", "baselines/metrics", "comparisons"))
    demographics = read_results("tables/demographics")
    measures = {summary.parse_measure_name(c) for t in demographics.values() for c in t["Measure"]}
    warnings, summaries = [], {}
    for name, study in studies.items():
        warnings += summary.list_confound_warnings(
            demographics[name], config.confounds, bool(config.splits)
        )
        rows = select_reported_rows(metrics[name])
        summaries[name] = [
            replace(task, title=replace_task_titles(task.title, study.captions))
            for task in summary.summarize_tasks(rows, baselines[name], tests[name], study.ablations)
        ]
    for mask in (read_tsv(path)["flags"] != "" for path in qc):
        if mask.any():
            warnings.append(f"Flagged: {mask.sum()} of {len(mask)} scans. See scans/qc.html.")
    baseline_text = describe_baselines(pd.concat(baselines.values()), "head size" in measures)
    ranking = directory / next(iter(studies)) / f"tables/{'regions' if qc else 'measures'}.tsv"
    text = render_study_report(
        ReportFiles(directory, list(map(Path, result_files)), maps),
        studies,
        has_images=bool(qc),
        simulated=config.samples is None,
        summaries=summaries,
        warnings=list(dict.fromkeys(warnings + notices)),
        cohort=cohort,
        top_features=list_top_features(read_tsv(ranking)) if str(ranking) in result_files else {},
        paragraphs=describe_methods(
            config, studies, baseline_text, has_dicom, any("site_p" in m for m in metrics.values())
        ),
        checklist=make_checklist_table(measures).to_html(),
        versions=_list_versions(Path(record_list)),
        settings=yaml.safe_dump(
            config.dump_anonymous(), sort_keys=False, allow_unicode=True, default_flow_style=None
        ),
        checksums=[
            (Path(f).name, hashlib.sha256(Path(f).read_bytes()).hexdigest()) for f in user_files
        ],
    )
    Path(page_path).write_text(text, encoding="utf-8")


def _list_versions(record_list: Path) -> list[str]:
    """Return the package versions that the jobs ran with, which may not be installed now."""
    names = record_list.read_text(encoding="utf-8").splitlines() if record_list.exists() else [""]
    records, versions = [JobRecord.read(record_list.parent / n) for n in names], defaultdict(set)
    for record in filter(None, records):
        for name, version in record.versions.items():
            versions[name].add(version)
    texts = [f"{name} {' and '.join(sorted(values))}" for name, values in versions.items()]
    return texts if all(records) else [*texts, "unknown versions in the jobs without a record"]
