"""Rank a study's regions or measures, and add the target's signed effect on each."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from morphovote.cohort.column_names import HEAD_SIZE
from morphovote.cohort.covariate_frames import Covariates, make_covariate_frame
from morphovote.features.cache import load_summary_views
from morphovote.io.tsv import read_tsv, read_tsv_files, write_tsv
from morphovote.jobs.files import index_by_stem
from morphovote.metrics.effect_sizes import estimate_effects
from morphovote.metrics.summary import get_group_keys
from morphovote.model_selection.split_table import SplitTable
from morphovote.reporting.export import save_tables
from morphovote.reporting.formatting import Captions
from morphovote.reporting.tables.feature_importance import make_importance_table
from morphovote.targets import make_target


def write_ranking(
    *,
    job_rankings: list[str],
    splits: list[str],
    summaries: list[str],
    volumes: list[str],
    qc: list[str],
    ranking: str,
    tables: list[str],
    covariates: dict[str, dict[str, tuple[dict[str, Any], Covariates]]],
    strength_definitions: dict[str, str],
    method: str,
    class_counts: list[int],
    captions: Captions,
) -> None:
    """`covariates` holds, by task and time point, the rows' keys and the subjects' head size."""
    effects, is_adjusted = [], False
    for task, timepoints in covariates.items():
        for timepoint, (keys, columns) in timepoints.items():
            split = SplitTable.read(index_by_stem(splits)[task], keys | {"repeat": 1})
            if volumes:
                table = read_tsv(volumes[0]).set_index("scan").loc[columns["scan"]]
                values, names = table.to_numpy(float), {"region": table.columns}
            else:
                archive = np.load(path := index_by_stem(summaries)[f"at-{timepoint}"])
                values = load_summary_views(path, split.subjects)["measures"].values
                names = {"table": archive["tables"], "measure": archive["names"]}
            frame = make_covariate_frame(columns, qc)
            head_size = frame.filter([HEAD_SIZE]).select_dtypes("number")
            is_adjusted |= not head_size.empty
            effect_sizes = estimate_effects(values, head_size.to_numpy(float), split.list_folds())
            effects.append(pd.DataFrame(keys | names | {"signed": effect_sizes}))
    rows = _rank_rows(read_tsv_files(job_rankings).merge(pd.concat(effects), "left"))
    write_tsv(rows, ranking)
    targets = list(map(make_target, class_counts))
    table = make_importance_table(rows, strength_definitions, method, targets, is_adjusted)
    save_tables({Path(ranking).stem: table}, tables, captions)


def _rank_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Order each method's rows by `strength`, then by the size of `signed`, and add `rank`."""
    keys = [*get_group_keys(rows), "method"]
    group = rows.groupby(keys, sort=False).ngroup()
    rows = rows.iloc[np.lexsort([-rows["signed"].abs(), -rows["strength"], group])]
    rows.insert(rows.columns.get_loc("strength") + 1, "signed", rows.pop("signed"))
    rows.insert(rows.columns.get_loc("method") + 1, "rank", rows.groupby(keys).cumcount() + 1)
    return rows
