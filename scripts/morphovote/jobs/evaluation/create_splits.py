"""Save one task's outer and inner folds. Every method, view and time point uses these."""

from typing import Any

import pandas as pd

from morphovote.cohort.covariate_frames import encode_covariates, make_covariate_frame
from morphovote.exceptions import InputError, prefix_error
from morphovote.features.folds import CONFOUND_PREFIX
from morphovote.io.tsv import read_tsv, write_tsv
from morphovote.model_selection.splitters import SPLITTERS
from morphovote.targets import get_target


def create_splits(*, atlases: list[str], qc: list[str], splits: str, plan: dict[str, Any]) -> None:
    """`plan` is from `Study.plan_splits`."""
    confounds = encode_covariates(make_covariate_frame(plan["confounds"], qc))
    scans = pd.DataFrame(plan["scans"]).join(confounds.add_prefix(CONFOUND_PREFIX))
    truth, is_grouped = scans["truth"], "group" in scans or "block" in scans
    scans["truth"] = get_target(scans).assign_strata(truth, is_grouped)
    atlas_subjects = [subject for path in atlases for subject in read_tsv(path)["subject"]]
    try:
        table = SPLITTERS[plan["splitter"]](**plan["options"]).split(scans, atlas_subjects)
    except InputError as error:
        raise prefix_error(f"task '{plan['task']}'", error) from error
    write_tsv(table.assign(truth=truth[table.index].array), splits)
