"""The majority vote's performance by ensemble size, from each atlas's decision values."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd

from morphovote.estimators.majority_vote import combine_votes
from morphovote.metrics.summary import METRICS, summarize_predictions

MAX_SUBSETS = 45


def summarize_ensemble_sizes(votes: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return the mean metrics over subsets of the atlases, by task, method and subset size."""
    records = []
    for (task, method), rows in votes.groupby(["task", "method"], sort=False):
        index = ["repeat", "fold", "subject", "truth"]
        wide = rows.pivot(index=index, columns="atlas", values="score")
        decisions, subjects = wide.to_numpy().T, wide.index.to_frame(index=False)
        for count in range(1, len(decisions) + 1):
            subsets = _sample_subsets(len(decisions), count, rng)
            score, predicted = np.hstack([combine_votes(decisions[subset]) for subset in subsets])
            table = pd.DataFrame({"subset": range(len(subsets))}).merge(subjects, how="cross")
            table = table.assign(score=score, predicted=predicted)
            metrics = summarize_predictions(table, ["subset"])[METRICS]
            keys = {"task": task, "method": method, "atlases": count, "subsets": len(subsets)}
            records.append(keys | metrics.mean().to_dict())
    return pd.DataFrame(records)


def _sample_subsets(atlas_count: int, count: int, rng: np.random.Generator) -> list[list[int]]:
    if comb(atlas_count, count) <= max(MAX_SUBSETS, atlas_count):
        return [list(subset) for subset in combinations(range(atlas_count), count)]
    return [rng.choice(atlas_count, count, replace=False).tolist() for _ in range(MAX_SUBSETS)]
