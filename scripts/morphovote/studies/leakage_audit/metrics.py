"""The audit's predictions and metrics: each leaky protocol against the leakage-free one."""

from collections.abc import Mapping

import pandas as pd

from morphovote.estimators.majority_vote import combine_votes
from morphovote.estimators.registry import SELECTORS
from morphovote.metrics.summary import (
    filter_common_dimensions,
    select_reported_rows,
    summarize_predictions,
)
from morphovote.targets import BINARY

NO_LEAKAGE, BEST_DIMENSION = "honest", "best dimension on the test set"
REGIONS, SELECTION, BOTH = "regions from all", "selection before the split", "both"
LABELS = {"repeat": "true labels", "shuffle": "shuffled labels"}
KEYS = ["study", "task", "timepoint", "method", "labels"]


def _combine_isml_protocols(unleaked: pd.DataFrame, votes: pd.DataFrame) -> pd.DataFrame:
    """Combine `votes`, which holds each atlas's scores under each leaky protocol."""
    columns = ["task", "method", "protocol", "repeat", "fold", "subject", "group", "truth"]
    keys = list(votes.filter(columns))
    wide = votes.pivot(index=keys, columns="atlas", values="score")
    score, predicted = combine_votes(wide.to_numpy().T)
    combined = wide.index.to_frame(index=False).assign(score=score, predicted=predicted)
    combined = combined.sort_values("protocol", key=lambda names: names == BOTH, kind="stable")
    ensembles = unleaked[unleaked["method"].isin(SELECTORS)]
    return pd.concat([ensembles.assign(protocol=NO_LEAKAGE), combined]).assign(timepoint="")


def _combine_reduction_protocols(unleaked: pd.DataFrame, leaked: pd.DataFrame) -> pd.DataFrame:
    keys = ["task", "timepoint", "method", "draw"]
    swept = unleaked[unleaked["estimator"] == "fixed"].assign(draw=lambda rows: rows["repeat"])
    metrics = summarize_predictions(filter_common_dimensions(swept, keys), [*keys, "dimension"])
    best = metrics.loc[metrics.groupby(keys)["balanced_accuracy"].idxmax(), [*keys, "dimension"]]
    reported = select_reported_rows(unleaked).assign(protocol=NO_LEAKAGE)
    tuned_on_test = swept.merge(best).assign(protocol=BEST_DIMENSION)
    return pd.concat([reported, leaked, tuned_on_test]).drop(columns=["estimator", "draw"])


def combine_protocols(tables: Mapping[tuple[str, ...], pd.DataFrame]) -> pd.DataFrame:
    """Join `tables`, keyed by study, `repeat` or `shuffle`, and `honest` or `leaked`."""
    protocols = {"isml": _combine_isml_protocols, "reduction": _combine_reduction_protocols}
    combined = []
    for (study, resampling, source), unleaked in tables.items():
        if source == "honest":
            leaked = tables.get((study, resampling, "leaked"), pd.DataFrame())
            rows = protocols[study](unleaked, leaked)
            combined.append(rows.assign(study=study, labels=LABELS[resampling]))
    table = pd.concat(combined, ignore_index=True)
    return table[list(dict.fromkeys([*KEYS, "protocol", *table]))]


def compute_inflation(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return the metrics, and each protocol's excess over the leakage-free protocol."""
    metrics = summarize_predictions(predictions, [*KEYS, "protocol"])
    unleaked = metrics[KEYS].merge(metrics[metrics["protocol"] == NO_LEAKAGE], how="left")
    gains = {f"{name}_inflation": metrics[name] - unleaked[name] for name in BINARY.primary_metrics}
    return metrics.assign(**gains)
