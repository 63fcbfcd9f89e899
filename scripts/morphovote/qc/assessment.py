"""Build the QC table of a set of scans, and raise an error for those that fail."""

import json
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from morphovote.exceptions import InputError, ScanError, raise_validation_errors
from morphovote.imaging.checksums import compute_digests
from morphovote.imaging.io import read_input
from morphovote.imaging.mni_maps import MapSampler, validate_density
from morphovote.imaging.template import read_template
from morphovote.qc.duplicate_detection import compare_maps, find_first_rows
from morphovote.qc.flags import FAILURES, SAME_PERSON, compute_flags

DIGESTS = ["sha256", "voxel_digest"]


def assess_scans(
    scans: Sequence[tuple[str, str]], maps: list[str], measures: list[str], template: list[str]
) -> pd.DataFrame:
    """Return one QC row for each (scan, subject). `measures` is empty for a user's own maps."""
    table = pd.DataFrame(scans, columns=["scan", "subject"])
    sampler = MapSampler(read_template(template))
    records = [json.loads(Path(path).read_text()) for path in measures]
    samples, errors = np.empty((len(maps), len(sampler.expected)), np.float32), {}
    for row, (scan, path) in enumerate(zip(table["scan"], maps, strict=True)):
        try:
            volume = read_input(path)
            digests = {} if measures else compute_digests(path, volume)
            gm = volume if measures else validate_density(volume, path)
        except InputError as error:
            errors[scan] = error
            continue
        samples[row] = sampler.sample_map(gm)
        if not measures:
            template_fit = sampler.compute_template_fit(samples[row])
            records.append({"gm_ml": gm.ml, "template_fit": template_fit} | digests)
    if errors:
        raise ScanError(errors)
    table = table.join(pd.DataFrame(records).round(4))
    first_scans = table.groupby("voxel_digest")["scan"].transform("first")
    if copies := {
        scan: f"it is the same image as {other}, so it could be both trained on and scored."
        for scan, other in zip(table["scan"], first_scans, strict=True)
        if scan != other
    }:
        raise ScanError(copies)
    neighbors = compare_maps(samples, list(table["subject"]))
    table["distinctness"] = neighbors.ratio.round(4)
    is_duplicate = neighbors.ratio < neighbors.limit
    table["same_as"] = np.where(is_duplicate, table["scan"].iloc[neighbors.nearest_index], "")
    return table.assign(flags=compute_flags(table))


def raise_qc_failures(
    qc: pd.DataFrame, accepted: Collection[str], ignored_flags: Collection[str]
) -> None:
    """Raise on the FAILURES flags not in `ignored_flags`, of the scans not in `accepted`."""
    indices = {scan: index for index, scan in enumerate(qc["scan"])}
    pairs = [(index, indices[other]) for index, other in enumerate(qc["same_as"]) if other]
    first_rows, errors = find_first_rows(pairs), []
    for scan in qc[~qc["scan"].isin(accepted)].itertuples():
        for flag in scan.flags.split(","):
            if flag in FAILURES and flag not in ignored_flags:
                exclude, index = [scan.scan], indices[scan.scan]
                if flag == SAME_PERSON:  # exclude all visits, since some may be undetected
                    exclude = [] if first_rows[index] == index else [scan.subject]
                message = f"scan {scan.scan}: {flag}: {FAILURES[flag].format(same_as=scan.same_as)}"
                errors.append(InputError(message, exclude=exclude, accept=[scan.scan]))
    heading = "Scans failed the quality check (look at them in scans/qc.html)"
    raise_validation_errors(heading, errors)
