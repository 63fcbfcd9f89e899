import numpy as np
import pandas as pd
import pytest
from scipy import stats

from morphovote.metrics.hypothesis_tests import adjust_holm, compare_methods, run_permutation_test
from morphovote.metrics.summary import METRICS, summarize_predictions
from morphovote.model_selection.fold_assignment import assign_split_roles, permute_labels
from morphovote.stats.confidence_intervals import compute_auc_interval, compute_wilson_interval
from morphovote.utils.random import assign_folds
from tests.factories.coverage_simulation import (
    compute_false_positive_rates,
    simulate_coverage,
    simulate_fixed_test,
    simulate_two_sites,
)


@pytest.mark.parametrize(("success_count", "count"), [(0, 20), (81, 263), (29, 29)])
def test_wilson_interval_matches_scipy(success_count, count):
    expected = stats.binomtest(success_count, count).proportion_ci(method="wilson")
    np.testing.assert_allclose(
        compute_wilson_interval(success_count / count, count), expected, atol=1e-6
    )


def test_auc_interval_matches_mann_whitney_at_chance_and_has_width_at_one():
    low, high = compute_auc_interval(np.array([0.5, 1]), np.array([400, 10]), np.array([400, 10]))
    assert high[0] - low[0] == pytest.approx(2 * 1.96 * np.sqrt(801 / (12 * 400**2)), rel=0.01)
    assert 0.7 < low[1] < 0.9 < high[1] == 1


@pytest.mark.parametrize("folds", [1, 10])
def test_interval_coverage_and_paired_test_false_positive_rate(folds):
    actual = simulate_coverage(62, 0.5, folds, cohorts=150)
    assert 0.92 < np.mean([actual[metric] for metric in METRICS]) < 0.99
    assert actual["false, balanced_accuracy"] < 0.09


def test_paired_auc_test_controls_false_positives_with_weak_signal():
    # The rate is 9% with only the Nadeau-Bengio correction.
    actual = simulate_coverage(62, 0.35, 10, cohorts=400, seed=4)
    assert 0.01 < actual["false, auc"] <= 0.065


def simulate_two_methods(seed, folds=1):
    rng, truth = np.random.default_rng(seed), (np.arange(90) % 3 == 0).astype(int)
    rows = {
        "task": "t",
        "repeat": 1,
        "fold": np.arange(90) % folds,
        "subject": range(90),
        "truth": truth,
    }
    scores = {
        name: (gain * (truth - 0.5) + rng.normal(size=90)).round(1)
        for name, gain in [("poor", 0), ("good", 4)]
    }
    return pd.concat(
        pd.DataFrame(rows | {"method": m, "score": s, "predicted": 1 * (s > 0)})
        for m, s in scores.items()
    )


@pytest.mark.parametrize("seed", range(3))
def test_paired_test_uses_metric_difference_and_delong_variance(seed):
    table = simulate_two_methods(seed, folds=5)
    actual = compare_methods(table, ["task"], "good").set_index("metric")
    metrics = summarize_predictions(table, ["method"]).set_index("method")
    for name, row in actual.iterrows():
        assert row["difference"] == pytest.approx(
            metrics.at["good", name] - metrics.at["poor", name]
        )
        assert row["p"] < 0.01
    concordance = []
    for _, rows in table.groupby("method"):
        positive, negative = (rows["score"][rows["truth"] == t].to_numpy() for t in (1, 0))
        concordance.append((np.sign(np.subtract.outer(positive, negative)) + 1) / 2)
    variance = sum(
        stats.sem((concordance[0] - concordance[1]).mean(axis=axis)) ** 2 for axis in (0, 1)
    )
    auc = metrics["auc"].mean()
    variance *= 1 + 4 * auc * (1 - auc) * 5 / 30
    half_width = actual.at["auc", "high"] - actual.at["auc", "difference"]
    assert half_width == pytest.approx(stats.t.ppf(0.975, 88) * np.sqrt(2.25 * variance))


def test_adjust_holm_matches_worked_example():
    np.testing.assert_allclose(
        adjust_holm(np.array([0.01, 0.04, 0.03, 0.005])), [0.03, 0.06, 0.06, 0.02]
    )


def test_permutation_p_value_counts_observed_labels_and_ties():
    observed = simulate_two_methods(0).query("method == 'good'")
    worse = simulate_two_methods(0).query("method == 'poor'").assign(method="good")
    shuffles = pd.concat(
        [rows.assign(repeat=n) for n, rows in enumerate([worse, observed, worse, worse])]
    )
    assert run_permutation_test(observed, shuffles, ["task"])["p"].tolist() == [0.4, 0.4]


@pytest.mark.parametrize("seed", range(3))
def test_permutation_keeps_folds_stratified_and_atlases_unscored(seed):
    rng, truth, is_atlas = np.random.default_rng(seed), np.arange(40) % 2, np.arange(40) < 4
    subjects = pd.DataFrame(
        {"subject": [f"s{n}" for n in range(40)], "truth": truth, "confound:age": range(40)}
    )
    outer = assign_folds(truth, is_atlas, 3, rng)
    rows = pd.concat(
        assign_split_roles(subjects, outer == n, is_atlas, 3, rng).assign(fold=n) for n in (1, 2, 3)
    )
    permuted = permute_labels(rows, rng)
    roles = ["fold", "truth", "set", "inner_fold"]
    assert permuted.groupby(roles).size().equals(rows.groupby(roles).size())
    assert permuted[["subject", "confound:age"]].equals(rows[["subject", "confound:age"]])
    assert (permuted.groupby("subject")["truth"].nunique() == 1).all()
    assert 0.2 < (permuted["truth"] == rows["truth"]).mean() < 0.8
    assert sorted(permuted["subject"][permuted["set"] == "test"]) == sorted(
        subjects["subject"][~is_atlas]
    )


@pytest.mark.parametrize(("folds", "group_size", "shared_fraction"), [(1, 2, 0.8), (4, 30, 0.2)])
def test_interval_coverage_with_families_and_sites(folds, group_size, shared_fraction):
    actual = simulate_coverage(
        120, 0.6, folds, 120, group_size=group_size, shared_fraction=shared_fraction
    )
    assert min(actual[metric] for metric in METRICS) >= 0.9


@pytest.mark.parametrize(("train_count", "test_count"), [(60, 1200), (30, 300)])
def test_paired_test_controls_false_positives_with_large_test_set(train_count, test_count):
    predictions = simulate_fixed_test(train_count, test_count, 0.6, 80)
    assert compute_false_positive_rates(predictions).max() <= 0.1
    assert compute_false_positive_rates(predictions.drop(columns="train_count")).min() > 0.1


def test_p_value_of_two_sites_has_the_tail_of_one_degree_of_freedom():
    """Where the sites' differences dominate, the test is a t-test on those two numbers."""
    predictions = simulate_two_sites(1, size=40_000, site_std=0)
    gains = predictions["group"].map({0: 3, 1: 2.3}) * (predictions["method"] == "a")
    predictions["score"] += gains * (predictions["truth"] - 0.5)
    predictions["predicted"] = (predictions["score"] > 0).astype(int)
    correct = predictions["predicted"] == predictions["truth"]
    by_site = correct.groupby([predictions["method"], predictions["group"]]).mean()
    expected = stats.ttest_1samp(by_site["a"] - by_site["b"], 0).pvalue
    actual = (
        compare_methods(predictions, ["cohort"], "a")
        .set_index("metric")
        .at["balanced_accuracy", "p"]
    )
    assert expected < 0.05
    assert actual == pytest.approx(expected, rel=0.05)
