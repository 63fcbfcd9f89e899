"""Consensus clustering of the sub-classes that ISML finds in each fold and atlas."""

from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from morphovote.estimators.affinity_propagation import ExemplarSearch


def describe_subclasses(
    assignments: pd.DataFrame, covariates: pd.DataFrame, class_names: tuple[str, str]
) -> tuple[pd.DataFrame, pd.DataFrame, np.ndarray]:
    """Return each subject's sub-class, each sub-class's mean `covariates`, and subject weights.

    A sub-class's weights give its mean minus the mean of its class.
    """
    tables, rows, weights = [], [], []
    for label, name in zip((1, 0), class_names, strict=True):
        clusters, stability = compute_consensus(assignments[assignments["truth"] == label])
        tables.append(clusters.reset_index().assign(**{"class": name}))
        in_class = covariates.index.isin(clusters.index)
        for number, group in clusters.groupby("subclass"):
            in_subclass = covariates.index.isin(group.index)
            row = {"task": assignments["task"].iloc[0], "class": name, "subclass": number}
            row |= {"subjects": len(group), "agreement": group["agreement"].mean()} | stability
            rows.append(row | covariates[in_subclass].mean(numeric_only=True).to_dict())
            weights.append(in_subclass / in_subclass.sum() - in_class / in_class.sum())
    columns = ["subject", "class", "subclass", "agreement"]
    return pd.concat(tables)[columns], pd.DataFrame(rows), np.array(weights)


def compute_consensus(assignments: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, float]]:
    """Return each subject's `subclass`, from 1 for the largest, and `agreement`; and the stability.

    The cluster count is the rounded mean over the fits. `agreement` is a subject's mean
    co-association with its own sub-class minus that with the other sub-classes.
    """
    fit_keys = ["repeat", "atlas", "fold"]
    fits = assignments.pivot(index="subject", columns=fit_keys, values="subclass")
    counts = fits.nunique()
    split_fits = fits.loc[:, counts > 1]
    match_counts, pair_counts = np.zeros((2, len(fits), len(fits)))
    for labels in split_fits.to_numpy().T:
        match_counts += labels[:, None] == labels  # a held-out subject is NaN, which equals nothing
        pair_counts += np.outer(labels == labels, labels == labels)
    coassociation = match_counts / np.maximum(pair_counts, 1)
    labels = ExemplarSearch(coassociation).find_clusters(int(counts.mean() + 0.5)).labels
    rank = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    is_same = labels[:, None] == labels
    masks = is_same & ~np.eye(len(fits), dtype=bool), ~is_same
    within, between = (pd.DataFrame(coassociation).where(m).mean(axis=1).to_numpy() for m in masks)
    columns = {"subclass": rank[labels] + 1, "agreement": within - between}
    return pd.DataFrame(columns, fits.index), {
        "share_split": float((counts > 1).mean()),
        "ari_between_folds": _compute_mean_ari(split_fits, ["repeat", "atlas"]),
        "ari_between_atlases": _compute_mean_ari(split_fits, ["repeat", "fold"]),
    }


def _compute_mean_ari(fits: pd.DataFrame, keys: list[str]) -> float:
    """Average over pairs of fits with equal `keys`, on the subjects in both training sets."""
    scores = []
    for _, group in fits.T.groupby(keys):
        for pair in map(np.array, combinations(group.to_numpy(), 2)):
            if (is_shared := np.isfinite(pair).all(axis=0)).sum() > 1:
                scores.append(adjusted_rand_score(*pair[:, is_shared].astype(int)))
    return float(np.mean(scores)) if scores else np.nan
