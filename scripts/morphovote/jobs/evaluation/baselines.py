"""Run one task's baselines on the study's own splits."""

from typing import Any

import numpy as np
import pandas as pd

from morphovote.cohort.column_names import HEAD_SIZE
from morphovote.cohort.covariate_frames import Covariates, encode_covariates, make_covariate_frame
from morphovote.features.cache import load_summary_views
from morphovote.features.views import GramView, MeanKernelView, TableView
from morphovote.io.tsv import read_tsv
from morphovote.jobs.files import index_by_stem
from morphovote.metrics.within_site import MAX_SITE_P, compute_site_p_value
from morphovote.model_selection.cross_validation import Results, cross_validate
from morphovote.model_selection.split_table import JobContext, SplitTable
from morphovote.studies.baselines import BaselineMethod
from morphovote.targets import get_target

SUMMARY_BASELINES = {"gm_ml": "GM volume", "voxels": "Voxel {}", "measures": "All-measures {}"}


def cross_validate_baselines(
    *,
    splits: str,
    summaries: list[str],
    features: list[str],
    hippocampi: list[str],
    qc: list[str],
    predictions: str,
    timepoints: dict[str, tuple[JobContext, Covariates]],
    repeat_count: int,
) -> None:
    """`timepoints` holds each one's context, and its subjects' age, sex and head size."""
    atlas_grams = [
        GramView(arrays["gram"]) for arrays in map(np.load, features) if "gram" in arrays
    ]
    results = Results()
    for timepoint, (context, covariates) in timepoints.items():
        frame, fixed_sources = make_covariate_frame(covariates, qc), {}
        if len((demographics := frame.drop(columns=HEAD_SIZE, errors="ignore")).columns):
            fixed_sources["+".join(demographics).capitalize()] = [
                _make_unadjusted_view(demographics)
            ]
        for path in hippocampi:
            volumes = read_tsv(path).set_index("scan").loc[covariates["scan"]]
            values = np.hstack([volumes, encode_covariates(frame.filter([HEAD_SIZE]))])
            fixed_sources["Hippocampus"] = [TableView(values.astype(float))]
        for repeat in range(1, repeat_count + 1):
            split = SplitTable.read(splits, context | {"repeat": repeat})
            summary = load_summary_views(
                index_by_stem(summaries)[f"at-{timepoint}"], split.subjects
            )
            estimator = get_target(split.rows).baseline
            sources: dict[str, Any] = fixed_sources | {"Site": _make_site_views(split.rows)}
            for key, name in SUMMARY_BASELINES.items():
                sources[name.format(estimator)] = [summary[key]] if key in summary else []
            sources[f"Mean-kernel {estimator}"] = atlas_grams
            views = {name: MeanKernelView(source) for name, source in sources.items() if source}
            cross_validate(
                {name: BaselineMethod(name) for name in views}, views, split, (), results
            )
    results.write_table("predictions", predictions)


def _make_unadjusted_view(covariates: pd.DataFrame) -> TableView:
    return TableView(encode_covariates(covariates).to_numpy(float), is_adjusted=False)


def _make_site_views(rows: pd.DataFrame) -> list[TableView]:
    """Return the site as a view, if it predicts the target and a test site also trains."""
    if not compute_site_p_value(rows) < MAX_SITE_P:
        return []
    train, test = (rows.loc[rows["set"] == name, ["fold", "site"]] for name in ("train", "test"))
    is_shared = not test.merge(train.drop_duplicates()).empty
    return [_make_unadjusted_view(rows.drop_duplicates("subject")[["site"]])] if is_shared else []
