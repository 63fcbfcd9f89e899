"""Covariates as numeric data frames."""

from collections.abc import Mapping, Sequence

import pandas as pd

from morphovote.io.tsv import read_tsv


def encode_covariates(frame: pd.DataFrame) -> pd.DataFrame:
    """One-hot encode the categorical columns, with names such as sex=F.

    A missing category is NaN in all of its columns, since all zeros would reveal the missingness.
    """
    encoded = [
        pd.get_dummies(frame[[name]], prefix_sep="=", dtype=float).where(values.notna(), axis=0)
        for name, values in frame.items()
    ]
    return pd.concat(encoded, axis=1) if encoded else frame


Covariates = Mapping[str, Sequence[float | str | None]]  # by column; "scan" holds the scans' names


def make_covariate_frame(covariates: Covariates, qc: Sequence[str] = ()) -> pd.DataFrame:
    """Build the frame. If `head_size` is all missing, use `brain_ml` from the `qc` table."""
    frame = pd.DataFrame(covariates)
    if qc and "head_size" in frame and frame["head_size"].isna().all():
        frame["head_size"] = frame["scan"].map(read_tsv(qc[0]).set_index("scan")["brain_ml"])
    return frame.drop(columns="scan")
