"""Performance within sites, which a difference between sites cannot inflate."""

import numpy as np
import pandas as pd
from scipy import stats

from morphovote.stats import confidence_intervals as ci
from morphovote.targets import get_target

WITHIN_SITE_METRICS = {"auc": "auc_within_site", "r2": "r2_within_site"}
MAX_SITE_P = 0.05


def compute_site_p_value(rows: pd.DataFrame) -> float:
    """Return the p-value of the association between `site` and `truth`; NaN without two sites."""
    subjects = rows.drop_duplicates("subject")
    if "site" not in rows or subjects["site"].nunique() < 2 or subjects["truth"].nunique() < 2:
        return np.nan
    if get_target(rows).is_classification:
        counts = pd.crosstab(subjects["site"], subjects["truth"])
        return float(stats.chi2_contingency(counts).pvalue)
    return float(stats.kruskal(*(truth for _, truth in subjects.groupby("site")["truth"])).pvalue)


def add_site_metrics(
    metrics: pd.DataFrame, predictions: pd.DataFrame, keys: list[str]
) -> pd.DataFrame:
    """Return `metrics` with the within-site metric, its 95% interval and `site_p`, by `keys`."""
    if "site" not in predictions or (rows := predictions[predictions["site"] != ""]).empty:
        return metrics
    tables = []
    for _, task_rows in rows.groupby(rows.columns.intersection(["task", "timepoint"]).tolist()):
        summarize = _summarize_auc if get_target(task_rows).is_classification else _summarize_r2
        tables.append(summarize(task_rows, keys).assign(site_p=compute_site_p_value(task_rows)))
    return metrics.merge(pd.concat(tables).reset_index(), "left", keys)


def _summarize_auc(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return the AUC over same-site pairs. Vectorised over groups, since a sweep has thousands."""
    columns, rows = get_target(rows).score_columns, rows.reset_index(drop=True)
    repeats = rows.groupby([*keys, "repeat"], sort=False, dropna=False)
    repeat = repeats.ngroup().to_numpy()
    stratum = rows.groupby([repeat, "site"]).ngroup().to_numpy()
    groups = pd.factorize(rows["group"])[0] if "group" in rows else None
    overlap_factor = ci.compute_nadeau_bengio_correction(repeats["fold"].nunique().to_numpy())
    by_class, influence = [], np.zeros(len(rows))
    with np.errstate(divide="ignore", invalid="ignore"):  # no site may hold both classes
        for label, column in columns.items():
            is_positive = (rows["truth"] == label).to_numpy()
            class_masks = is_positive, ~is_positive
            positives, negatives = (np.bincount(stratum, m)[stratum] for m in class_masks)
            pairs = np.where(is_positive, negatives, positives)  # that each subject is in
            scores = rows[column]
            lower_count = (
                scores.groupby(stratum).rank() - scores.groupby([stratum, is_positive]).rank()
            )
            concordant = np.where(is_positive, lower_count, pairs - lower_count)
            total = np.bincount(repeat, pairs) / 2
            auc = np.bincount(repeat, concordant) / 2 / total
            influence += (concordant - auc[repeat] * pairs) / total[repeat]
            # Kish's effective size of each class, since subjects are weighted by pair count.
            sizes = (total**2 / np.bincount(repeat, pairs**2 * m) for m in class_masks)
            by_class.append([auc, *sizes])
        factors = overlap_factor
        if groups is not None:
            indices = pd.Series(repeat).groupby(repeat).indices.items()
            factors = np.array(
                [
                    ci.compute_variance_factor(overlap_factor[n], influence[i], groups[i])
                    for n, i in indices
                ]
            )
        auc, positives, negatives = np.mean(by_class, axis=0)
        terms = {"auc": auc, "positives": positives / factors, "negatives": negatives / factors}
        table = pd.DataFrame(terms, repeats.size().index)
        means = table.groupby(keys, sort=False, dropna=False).mean()
        low, high = ci.compute_auc_interval(*means.to_numpy().T)
    return _format_metric("auc", means["auc"], low, high)


def _summarize_r2(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return R² after subtracting each site's mean from both the targets and the predictions."""
    values = rows[["truth", "predicted"]]
    sites = rows.groupby([*keys, "repeat", "site"], dropna=False)
    rows = rows.assign(**(values - sites[["truth", "predicted"]].transform("mean")))

    def estimate_repeat(repeat: pd.DataFrame) -> pd.Series:
        r2 = get_target(repeat).estimate_metrics(repeat)["r2"]
        factor = ci.compute_repeat_factor(repeat, influence := r2.influence_values)
        return pd.Series({"r2": r2.value, "variance": factor * influence @ influence})

    repeats = rows.groupby([*keys, "repeat"], sort=False, dropna=False).apply(estimate_repeat)
    means = repeats.groupby(keys, sort=False, dropna=False).mean()
    low, high = ci.compute_log_interval(1 - means["r2"], means["variance"])
    return _format_metric("r2", means["r2"], 1 - high, 1 - low)


def _format_metric(
    metric: str, value: pd.Series, low: np.ndarray, high: np.ndarray
) -> pd.DataFrame:
    name = WITHIN_SITE_METRICS[metric]
    return pd.DataFrame({name: value, f"{name}_low": low, f"{name}_high": high})
