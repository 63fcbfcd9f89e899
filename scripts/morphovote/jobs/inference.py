"""Apply a trained model to new scans or tables."""

from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morphovote.cohort.covariate_frames import Covariates, make_covariate_frame
from morphovote.cohort.feature_tables import TableOptions, read_tables
from morphovote.cohort.tasks import Task
from morphovote.exceptions import ScanError
from morphovote.inference.distribution_shift import measure_shift
from morphovote.inference.model_directory import MANIFEST_FILE
from morphovote.inference.predictor import load_model
from morphovote.io.tsv import read_tsv, write_tsv
from morphovote.jobs.files import index_by_stem
from morphovote.metrics.summary import summarize_predictions
from morphovote.metrics.within_site import add_site_metrics
from morphovote.reporting.formatting import Captions


def score_scans(
    *,
    model_files: list[str],
    data: list[str],
    maps: list[str],
    qc: list[str],
    checksums: list[str],
    volumes: list[str],
    predictions: str,
    metrics: str,
    shift: str,
    options: TableOptions,
    sites: list[str | None],
    confounds: Covariates,
    labels: dict[str, list[float | None]],
    accepted_columns: list[str],
    captions: Captions,
) -> None:
    """Score the feature tables in `data`, and `maps`, which are in MNI or each atlas's space."""
    (manifest_path,) = (Path(path) for path in model_files if path.endswith(MANIFEST_FILE))
    model = load_model(manifest_path.parent)
    manifest, tables = model.directory.manifest, options["tables"]
    scans = pd.DataFrame([m[:2] for m in options["scan_keys"]], columns=["subject", "timepoint"])
    if len(set(sites)) > 1:
        scans["site"] = [site or "unknown" for site in sites]
    scans.insert(0, "scan", confounds["scan"])
    for digests in (read_tsv(path).merge(scans["scan"]) for path in checksums):
        overlap = digests["scan"][digests["voxel_digest"].isin(manifest.trained_on.voxel_digests)]
        if len(overlap):
            cause = "the model was trained on this image, under another name."
            raise ScanError(dict.fromkeys(overlap, cause))
    parsed = read_tables(options, model.directory.table_columns)
    views: list[Any] = [pd.DataFrame(table.values, scans.index, table.names) for table in parsed]
    map_paths, covariates = index_by_stem(maps, 1), make_covariate_frame(confounds, qc)
    atlas_views = model.directory.atlas_views
    images = [[map_paths[f"{scan}/{view}"] for scan in scans["scan"]] for view in atlas_views]
    for measures in (read_tsv(path).set_index("scan") for path in qc):
        covariates["brain_ml"] = measures.reindex(scans["scan"], columns=["brain_ml"]).to_numpy()
    inputs = (images or [maps] if maps else []) + views
    scores = model.predict(inputs, covariates, accepted_columns, tables)
    table = scans.loc[scores.index].assign(truth=np.array([*chain(*labels.values())], float))
    if model.directory.is_stack:
        counts = {name: len(Task.from_config(t).classes) for name, t in manifest.tasks.items()}
        table["classes"] = scores["task"].map(counts).to_numpy()
    table.insert(0, "method", manifest.method)
    table = pd.concat([scores.pop("task"), table, scores], axis=1).reset_index(drop=True)
    for flags in (read_tsv(path).set_index("scan")["flags"] for path in qc):
        table["flags"] = (table["flags"] + "," + table["scan"].map(flags)).str.strip(",")
    source_column = {"source": "simulated"} if captions["simulated"] or manifest.simulated else {}
    write_tsv(table.assign(**source_column), predictions)
    labeled = table.dropna(subset="truth").assign(repeat=1, fold=1)
    keys = ["task", "method", "timepoint"]
    summary = add_site_metrics(summarize_predictions(labeled, keys), labeled, keys)
    write_tsv(summary.assign(**source_column), metrics)
    frames = dict(zip(model.directory.table_views, views, strict=True))
    for path in volumes:
        frames["regions"] = read_tsv(path).set_index("scan")
    write_tsv(measure_shift(model.directory, frames).assign(**source_column), shift)
