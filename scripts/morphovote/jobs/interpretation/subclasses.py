"""For one task: the members of ISML's sub-classes, their stability and their grey matter."""

import pandas as pd

from morphovote.cohort.covariate_frames import Covariates, make_covariate_frame
from morphovote.imaging.io import DENSITY_STEP, write_volume
from morphovote.imaging.mni_maps import MapOptions, compute_weighted_sums
from morphovote.io.tsv import read_tsv, write_tsv
from morphovote.studies.isml.consensus_clustering import describe_subclasses


def write_subclasses(
    *,
    assignments: list[str],
    maps: list[str],
    qc: list[str],
    membership: str,
    groups: str,
    differences: list[str],
    class_names: tuple[str, str],
    covariates: Covariates,
    options: MapOptions,
) -> None:
    frame = make_covariate_frame(covariates).set_index(pd.Index(options["subjects"]))
    for path in qc:
        frame["gm_ml"] = read_tsv(path).set_index("scan")["gm_ml"][options["scans"]].to_numpy()
    fits = pd.concat(map(read_tsv, assignments))
    assigned, rows, weights = describe_subclasses(fits, frame, class_names)
    write_tsv(assigned, membership)
    write_tsv(rows, groups)
    for path in differences:
        write_volume(compute_weighted_sums(weights, maps, options), path, DENSITY_STEP, mni=True)
