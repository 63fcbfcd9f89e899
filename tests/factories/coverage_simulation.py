"""A simulation in which a method's true performance is known from a large independent sample."""

import numpy as np
import pandas as pd

from morphovote.estimators.feature_selection import PearsonSelector
from morphovote.estimators.svm import fit_linear_svm
from morphovote.metrics.hypothesis_tests import compare_methods
from morphovote.metrics.summary import METRICS, summarize_predictions
from morphovote.model_selection.fold_assignment import assign_group_folds
from morphovote.utils.random import assign_folds

FEATURE_COUNT, MARKER_COUNT, SELECTED_COUNT, POPULATION_SIZE = 100, 10, 15, 10_000


def fit_scorer(X, y):
    selected = PearsonSelector().rank_features(X, y)[:SELECTED_COUNT]
    weights, intercept = fit_linear_svm(X[:, selected], y, True)
    return lambda X_test: X_test[:, selected] @ weights + intercept


def sample_cohort(size, shift, rng, group_size=1, shared_fraction=0.0):
    """Sample groups of `group_size`, which have `shared_fraction` of their variance in common.

    A pair has one label, as siblings often do. Larger groups are sites, which hold both classes
    and differ in effect size.
    """
    index = np.arange(size)
    y, groups = (
        ((index // 2 if group_size == 2 else index) % 5 < 2).astype(int),
        index // group_size,
    )
    X, signal = rng.normal(size=(size, FEATURE_COUNT)), shift * y
    if shared_fraction:
        X = (1 - shared_fraction) ** 0.5 * X + shared_fraction**0.5 * rng.normal(size=X.shape)[
            groups
        ]
        signal = signal * rng.normal(1, shared_fraction * (group_size > 2), size)[groups]
    return X + np.outer(signal, np.arange(FEATURE_COUNT) < MARKER_COUNT), y


def simulate_coverage(
    size, shift, folds, cohorts, repeats=1, seed=0, group_size=1, shared_fraction=0.0
):
    """Return each metric's coverage, the paired test's false positives, and the mean true AUC.

    `folds` 1 holds half out. The two methods are one method on two equally good sets of features.
    The truth is that of the model fitted to the training half, or to the whole cohort, in new
    groups.
    """
    rng, rows, truths = np.random.default_rng(seed), [], []
    X_population, y_population = sample_cohort(
        POPULATION_SIZE, shift, rng, min(group_size, 5), shared_fraction
    )
    groups = np.arange(size) // group_size
    for cohort in range(cohorts):
        (X, y), (X_other, _) = (
            sample_cohort(size, shift, rng, group_size, shared_fraction) for _ in "ab"
        )
        for repeat in range(repeats):
            if group_size > 1:
                assigned = assign_group_folds(y, groups, max(folds, 2), rng)
            else:
                assigned = assign_folds(y, np.zeros(size, bool), max(folds, 2), rng)
            scores = np.empty((2, size))
            for fold in range(1, folds + 1):
                test = assigned == fold
                scores[:, test] = [
                    fit_scorer(view[~test], y[~test])(view[test]) for view in (X, X_other)
                ]
            test_indices = np.flatnonzero(assigned <= folds)
            columns = {
                "cohort": cohort,
                "repeat": repeat,
                "fold": assigned[test_indices],
                "subject": test_indices,
                "truth": y[test_indices],
            } | ({"group": groups[test_indices]} if group_size > 1 else {})
            rows += [
                pd.DataFrame(columns | {"method": m, "score": s[test_indices]})
                for m, s in zip("ab", scores, strict=True)
            ]
        is_train = assigned > 1 if folds == 1 else assigned > 0
        sample = pd.DataFrame({"cohort": cohort, "repeat": 0, "fold": 1, "truth": y_population})
        sample["score"] = fit_scorer(X[is_train], y[is_train])(X_population)
        truths.append(summarize_predictions(_add_predicted_labels(sample), ["cohort"]))
    table, truth = _add_predicted_labels(pd.concat(rows)), pd.concat(truths, ignore_index=True)
    estimates = summarize_predictions(table[table["method"] == "a"], ["cohort"])
    tests = compare_methods(table, ["cohort"], "a")
    return {
        "true AUC": truth["auc"].mean(),
        **{
            m: truth[m].between(estimates[f"{m}_low"], estimates[f"{m}_high"]).mean()
            for m in METRICS
        },
        **{
            f"false, {m}": (rows["p"] < 0.05).mean()
            for m, rows in tests.groupby("metric", sort=False)
        },
    }


def simulate_fixed_test(train_count, test_count, shift, cohorts, seed=0):
    """Return the predictions of two equally good methods on a fixed test set, in many cohorts."""
    rng, rows = np.random.default_rng(seed), []
    for cohort in range(cohorts):
        for method in "ab":
            X, y = sample_cohort(train_count + test_count, shift, rng)
            scores = fit_scorer(X[:train_count], y[:train_count])(X[train_count:])
            columns = {"cohort": cohort, "method": method, "repeat": 1, "fold": 1}
            columns |= {"subject": range(test_count), "train_count": train_count}
            rows.append(pd.DataFrame(columns | {"truth": y[train_count:], "score": scores}))
    return _add_predicted_labels(pd.concat(rows))


def compute_false_positive_rates(predictions, alpha=0.05):
    tests = compare_methods(predictions, ["cohort"], "a")
    return (tests["p"] < alpha).groupby(tests["metric"], sort=False).mean()


def simulate_two_sites(cohorts, size=120, site_std=0.6, seed=0):
    """Return the predictions of two methods whose advantage varies between sites around zero."""
    rng, index = np.random.default_rng(seed), np.arange(cohorts * 2 * size)
    truth, site = index % 2, index // (size // 2)
    scores = rng.normal(1, site_std, site.max() + 1)[site] * (truth - 0.5) + rng.normal(
        size=len(index)
    )
    columns = {"cohort": index // (2 * size), "method": np.where(index // size % 2, "b", "a")}
    columns |= {"repeat": 1, "fold": site % 2, "group": site % 2, "subject": index % size}
    return _add_predicted_labels(pd.DataFrame(columns | {"truth": truth, "score": scores}))


def _add_predicted_labels(table):
    return table.assign(predicted=(table["score"] > 0).astype(int))
