"""Metrics within sites, and the task summary that reports them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from morphovote.metrics.hypothesis_tests import compare_methods
from morphovote.metrics.summary import summarize_study
from morphovote.reporting.text.summary import summarize_tasks


def simulate_predictions(seed, signal=0.0, site_count=2, size=200, agreement=0.9):
    """Return scores that encode the site, which mostly agrees with the label."""
    rng, truth = np.random.default_rng(seed), np.arange(size) % 2
    site_label = np.where(rng.random(size) < agreement, truth, 1 - truth)
    site = site_label + 2 * rng.integers(site_count // 2, size=size)
    score = 3 * (site_label - 0.5) + signal * (truth - 0.5) + rng.normal(size=size)
    columns = {"task": f"t{seed}", "method": "M", "repeat": 1, "fold": 1, "subject": range(size)}
    columns |= {"site": site.astype(str), "truth": truth, "score": score.round(1)}
    return pd.DataFrame(columns | {"predicted": (score > 0).astype(int)})


@pytest.mark.parametrize("class_count", [2, 3])
def test_auc_within_sites_is_the_pair_weighted_mean_of_the_sites_aucs(class_count):
    rows = simulate_predictions(0, 1, 4).assign(classes=class_count)
    rows["truth"] = np.random.default_rng(0).integers(class_count, size=len(rows))
    rows = rows.assign(score_0=-rows["score"], score_1=rows["score"], score_2=rows["score"] ** 2)
    expected = []
    for label in range(class_count == 2, class_count):
        sites = [(g["truth"] == label, g[f"score_{label}"]) for _, g in rows.groupby("site")]
        weights = [is_positive.sum() * (~is_positive).sum() for is_positive, _ in sites]
        expected.append(np.average([roc_auc_score(*site) for site in sites], weights=weights))
    assert summarize_study(rows)["auc_within_site"].item() == pytest.approx(np.mean(expected))


def test_r2_within_sites_ignores_the_sites_means():
    rows = simulate_predictions(0).assign(classes=0)
    noise = np.random.default_rng(1).normal(size=len(rows))
    rows["truth"] = rows["predicted"] = 10 * rows["site"].astype(int) + noise
    rows["predicted"] += rows["score"]
    centered = [rows[c] - rows.groupby("site")[c].transform("mean") for c in ("truth", "predicted")]
    metrics = summarize_study(rows).iloc[0]
    assert metrics["r2"] > 0.8
    assert metrics["r2_within_site"] == pytest.approx(r2_score(*centered))
    assert (
        metrics["r2_within_site_low"] < metrics["r2_within_site"] < metrics["r2_within_site_high"]
    )


@pytest.mark.parametrize("site_count", [2, 20])
def test_interval_within_sites_covers_chance_where_the_pooled_auc_is_inflated(site_count):
    rows = pd.concat(simulate_predictions(seed, 0, site_count) for seed in range(200))
    metrics = summarize_study(rows)
    assert metrics["auc_low"].min() > 0.7
    covers = (metrics["auc_within_site_low"] < 0.5) & (metrics["auc_within_site_high"] > 0.5)
    assert 0.91 < covers.mean() < 0.995


@pytest.mark.parametrize(
    ("agreement", "signal", "first_metric", "verdict"),
    [
        (0.9, 0, "AUC within sites", "Not clearly above chance within sites"),
        (0.9, 2, "AUC within sites", "Above chance within sites"),
        (1, 2, "AUC within sites", "does not vary within any site"),
        (0.5, 4, "Balanced accuracy", "Above chance."),
    ],
)
def test_summary_lists_within_site_metric_first_if_site_predicts_target(
    agreement, signal, first_metric, verdict
):
    rows = simulate_predictions(0, signal, agreement=agreement)
    baseline = simulate_predictions(0, agreement=agreement).assign(method="Site")
    tests = compare_methods(pd.concat([rows, baseline]), ["task"], "M")
    (summary,) = summarize_tasks(summarize_study(rows), summarize_study(baseline), tests)
    assert next(iter(summary.figures)) == first_metric
    assert verdict in summary.verdict
