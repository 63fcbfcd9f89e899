"""Before a run's first job: move to replaced/ what it would overwrite, or has made invalid."""

import hashlib
import json
import shutil
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from morphovote.cohort.cohort import get_table_files
from morphovote.exceptions import InputError
from morphovote.inference.model_directory import MANIFEST_FILE, ModelDirectory
from morphovote.studies.base import Study
from morphovote.studies.registry import STUDY_TYPES
from morphovote.workflow.job_ledger import JobLedger

REPLACED, STAMPS = "replaced", ".records/stamps.json"
# They hold no result, and all that follows them would be computed again.
RETAINED = ("atlases", "atlases.tsv", "density")
# What these keys name counts by its content, or changes no number of a study.
FILE_KEYS = {"samples", "features", "cerebellum_mask", "parcellation"}
UNSTAMPED_KEYS = FILE_KEYS | {"results", "studies", "train", "audit"}


def archive_stale_outputs(ledger: JobLedger, studies: Collection[Study]) -> list[str]:
    """Return the notices for the user. A run of `predict` passes no `studies`."""
    results, due_jobs = ledger.paths.results, ledger.find_due_jobs()
    archive = results / REPLACED / _format_time(time.time())
    to_write = {path for job in due_jobs for path in job.outputs}
    up_to_date = {path for job in ledger.jobs for path in job.outputs} - to_write
    replaced = set(filter(Path.exists, to_write))

    def move_files(paths: Iterable[Path]) -> None:
        for path in paths:
            (target := archive / path.relative_to(results)).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.move(path, target)
            if path not in to_write:
                with suppress(OSError):
                    path.parent.rmdir()

    copies = _back_up_model(results) if results / "model" / MANIFEST_FILE in replaced else {}
    notices = [f"The earlier model is kept in {copy.parent}." for copy in [*copies.values()][:1]]
    notices += _back_up_edits(
        [p for p in up_to_date if p.exists() and not ledger.is_unmodified_output(p)], results
    )
    if foreign := [
        path
        for path in sorted(replaced - copies.keys())  # also of a model that cannot be opened
        if _get_area(path, results) == "model" or not ledger.is_unmodified_output(path)
    ]:
        move_files(foreign)
        notices.append(
            f"Moved to {archive}: {len(foreign)} files, such as {foreign[0]}, that this run would "
            "overwrite and that morphovote may not be able to make again."
        )
    stale = {path for path in replaced if _get_area(path, results) in ("predict", "audit")}
    stale.update(
        _find_outdated(results, studies, to_write | up_to_date, replaced) if studies else ()
    )
    if stale := {p for p in stale - up_to_date if p.is_file() and ledger.is_unmodified_output(p)}:
        move_files(stale)
        areas = ", ".join(sorted({_get_area(path, results) for path in stale}))
        notices.append(f"Moved to {archive}, since their inputs or settings changed: {areas}.")
    if results / "report.html" in replaced:  # a failed run must not leave its old version
        (results / "report.html").unlink(missing_ok=True)
    return notices


def _back_up_edits(paths: Iterable[Path], results: Path) -> Iterator[str]:
    """Copy edited outputs once. Their jobs are up to date, but --force would run them anyway."""
    for path in paths:
        copy = results / REPLACED / _format_time(path.stat().st_mtime) / path.relative_to(results)
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            yield f"{path} was edited. A copy is kept in {shutil.copy2(path, copy)}."


def _back_up_model(results: Path) -> dict[Path, Path]:
    """Copy it, so that the model stays in place until the new one is written."""
    try:
        model = ModelDirectory.read(results / "model")
    except InputError:
        return {}
    day = _format_time((model.path / MANIFEST_FILE).stat().st_mtime).partition("T")[0]
    digest = hashlib.sha256(b"".join(map(Path.read_bytes, model.required_paths))).hexdigest()
    directory = results / REPLACED / f"model-{day}-{digest[:8]}"
    copies = {p: directory / p.relative_to(model.path) for p in model.output_paths if p.exists()}
    for path, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)
    return copies


def _find_outdated(
    results: Path, studies: Iterable[Study], targeted: set[Path], replaced: set[Path]
) -> Iterator[Path]:
    """Yield all that a study has published, once its inputs, settings or numbers change.

    A run of no study, such as `train`, may lack the studies' config, so its settings say nothing
    about them. Only a change in the files that they were made from does.
    """
    stamps = {}
    with suppress(OSError, ValueError):
        stamps = {
            k: v for k, v in json.loads((results / STAMPS).read_text()).items() if "files" in v
        }
    runs_a_study = any(path.parent.name == "splits" for path in targeted)
    recomputed_areas = {
        _get_area(path, results)
        for path in replaced
        if path.parent.name not in ("tables", "figures") and path.suffix not in (".html", ".jpg")
    }
    for study in studies:
        previous, directory = stamps.get(study.name, {"files": {}}), results / study.name
        if runs_a_study:
            stamps[study.name] = _make_stamp(study)
            has_changed = stamps[study.name]["digest"] != previous.get("digest")
        else:
            files = {Path(path): digest for path, digest in previous["files"].items()}
            has_changed = any(path.is_file() and _hash_file(path) != files[path] for path in files)
        retained = {
            directory / name for name in [*RETAINED, *(f"splits/{t}.tsv" for t in study.tasks)]
        }
        is_outdated = has_changed or recomputed_areas & {study.name, "scans"}
        if is_outdated and (published := list(_walk_files(directory, retained))):
            yield from (*published, results / "report.html")
            for name in ("report", "audit") if study.is_replication else ("report",):
                yield from _walk_files(results / name, retained)
    (results / STAMPS).write_text(json.dumps(stamps))


def _make_stamp(study: Study) -> dict[str, Any]:
    """Return the digest of each file that `study` reads, and one of those with its settings."""
    tables = study.table_paths
    files = {str(p): _hash_file(p) for p in [*study.cohort.data_files, *get_table_files(tables)]}
    unrelated = (
        UNSTAMPED_KEYS | STUDY_TYPES.keys() - {study.name} | (set() if tables else {"ignore"})
    )
    settings = study.config.model_dump(exclude=unrelated)
    content = repr(
        [[*files.values()], [path.name for path in tables], settings, study.source_digests]
    )
    return {"files": files, "digest": hashlib.sha256(content.encode()).hexdigest()}


def _hash_file(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _format_time(timestamp: float) -> str:
    return time.strftime("%Y-%m-%dT%H-%M-%S", time.localtime(timestamp))


def _get_area(path: Path, results: Path) -> str:
    return path.relative_to(results).parts[0]


def _walk_files(directory: Path, excluded: set[Path]) -> Iterator[Path]:
    for path in directory.iterdir() if directory.is_dir() else []:
        if path not in excluded:
            yield from _walk_files(path, excluded) if path.is_dir() else [path]
