"""Select the atlases among the candidates without QC flags, and save each under its view name."""

import json
import os
from pathlib import Path

import numpy as np

from morphovote.estimators.exemplar_selection import select_exemplars
from morphovote.exceptions import InputError
from morphovote.imaging.atlases import AlignedScan, compute_similarity_matrix, make_atlas
from morphovote.imaging.io import read_volume
from morphovote.io.tsv import read_tsv, write_tsv
from morphovote.jobs.files import get_atlas_paths, index_by_stem
from morphovote.qc.assessment import assess_scans, raise_qc_failures
from morphovote.qc.flags import is_flagged


def select_atlases(
    *,
    aligned: list[str],
    maps: list[str],
    measures: list[str],
    template: list[str],
    table: str,
    quality: str,
    listing: str,
    candidates: list[tuple[str, str]],
    accepted: list[str],
    view_names: list[str],
    are_pinned: bool,
) -> None:
    """Write the table of atlases; it is empty on failure, so that the QC page is still written.

    It does not use the cohort's QC table, or every new subject would rerun all registrations.
    """
    write_tsv(qc := assess_scans(candidates, maps, measures, template), quality)
    rows = qc[["scan", "subject"]].assign(cluster_size=None, chosen_by="pinned")
    files = index_by_stem(aligned, 1)
    if not are_pinned:
        eligible = rows[~is_flagged(qc["flags"]) & ~qc["scan"].isin(accepted)]
        scans, rows = (read_volume(files[f"{scan}/t1"]) for scan in eligible["scan"]), rows[:0]
        count = len(view_names)
        if len(eligible) and (result := select_exemplars(compute_similarity_matrix(scans), count)):
            method = "affinity propagation" if result.is_exact else "affinity propagation, mended"
            rows = eligible.iloc[result.exemplars]
            rows = rows.assign(cluster_size=np.bincount(result.labels), chosen_by=method)
    rows.insert(0, "atlas", view_names[: len(rows)])
    write_tsv(rows, table)
    directory = Path(listing).parent
    Path(listing).write_text(json.dumps([os.path.relpath(path, directory) for path in aligned]))


def write_atlases(
    *, listing: str, table: str, quality: str, atlases: list[str], accepted: list[str]
) -> None:
    """Write the selected atlases. Candidates that fail QC stop the run before any registration."""
    aligned = [str(Path(listing).parent / name) for name in json.loads(Path(listing).read_text())]
    qc, rows, files = read_tsv(quality), read_tsv(table), index_by_stem(aligned, 1)
    raise_qc_failures(qc, accepted, [])
    if rows.empty:
        raise InputError(
            f"the unflagged scans among the {len(qc)} atlas candidates form too few clusters of "
            "two or more. Lower `isml.atlases`, or name some in `isml.atlas_scans`."
        )
    for view_name, scan in zip(rows["atlas"], rows["scan"], strict=True):
        paths = index_by_stem(path for name, path in files.items() if name.startswith(f"{scan}/"))
        source = AlignedScan.read(**paths)
        make_atlas(source).write(**get_atlas_paths(atlases, view_name))
