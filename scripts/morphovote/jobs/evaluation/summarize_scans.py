"""Read a time point's scans once, for all that the reducers and the baselines need of them."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from morphovote.cohort.feature_tables import read_tables
from morphovote.features.gram_matrix import compute_gram, compute_gram_out_of_core
from morphovote.features.wavelets import extract_haar_features
from morphovote.imaging.mni_maps import read_maps


def summarize_scans(
    *, data: list[str], summaries: str, subjects: list[str], options: Any, with_wavelets: bool
) -> None:
    """`options` are TableOptions or MapOptions."""
    wavelets, volumes = [], []

    def iterate_maps() -> Iterator[np.ndarray]:
        for gm in read_maps(data, options):
            volumes.append([gm.ml])
            if with_wavelets:
                wavelets.append(extract_haar_features(gm.data))
            yield gm.data

    if "tables" in options:
        tables, file_names = read_tables(options), [Path(path).name for path in options["tables"]]
        arrays = {
            "measures": np.hstack([table.values for table in tables]),
            "names": np.hstack([table.names for table in tables]),
            "tables": np.repeat(file_names, [len(table.names) for table in tables]),
        }
    else:
        with tempfile.TemporaryFile(dir=Path(summaries).parent) as scratch:
            arrays = {"voxels": compute_gram_out_of_core(iterate_maps(), scratch)}
        arrays["gm_ml"] = np.array(volumes)
    if wavelets:
        arrays["wavelets"] = np.array(wavelets)
        arrays["wavelet_gram"] = compute_gram(arrays["wavelets"])
    np.savez(summaries, allow_pickle=False, subjects=subjects, **arrays)
