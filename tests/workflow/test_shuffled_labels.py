"""With random labels, no combination of difficult columns lifts a method above chance."""

import numpy as np
import pandas as pd
import pytest

from morphovote.exceptions import InputError
from morphovote.io.tsv import read_tsv
from morphovote.jobs.evaluation.create_splits import create_splits
from morphovote.jobs.evaluation.primary import cross_validate_primary
from morphovote.metrics.summary import summarize_study
from morphovote.studies.primary.study import PrimaryStudy
from tests.workflow.helpers import load_validated_cohort

SUBJECT_COUNT = 200
FOREST = {"estimator": "sklearn.ensemble.RandomForestClassifier", "params": {"n_estimators": 20}}
CONFIG = {
    "features": ["t.csv"],
    "studies": ["primary"],
    "primary": {"folds": 3, "inner_folds": 2, "methods": {"Forest": FOREST}},
}


def sample_labels_and_sites(rng):
    labels = rng.permutation(np.arange(SUBJECT_COUNT) % 2)
    return labels, np.where(rng.random(SUBJECT_COUNT) < 0.9, labels, 1 - labels)


def run_primary(directory, labels, site, columns, **config):
    """Return the primary study's metrics by method, from its jobs without Snakemake."""
    index = pd.Index([f"s{n}" for n in range(SUBJECT_COUNT)], name="subject")
    sheet = {"diagnosis": np.where(labels, "AD", "CN"), "site": site, "age": 60 + 9 * site}
    pd.DataFrame(sheet, index).to_csv(directory / "sheet.csv")
    pd.DataFrame(columns, index).to_csv(directory / "t.csv")
    study = PrimaryStudy(load_validated_cohort(directory, **CONFIG, **config))
    splits, predictions = directory / "splits.tsv", []
    create_splits(atlases=[], qc=[], splits=splits, plan=study.plan_splits("AD_vs_CN"))
    for method in study.methods:
        cross_validate_primary(
            splits=splits,
            sampled_maps=[],
            volumes=[],
            tables=[],
            predictions=directory / "p.tsv",
            tuning=directory / "u.tsv",
            patterns=directory / "q.npz",
            context={"task": "AD_vs_CN", "repeat": 1},
            options=study.get_view_options("AD_vs_CN"),
            variants=study.list_variants(method),
            estimator=None if method == "Stack" else study.get_estimator(method),
            seed=0,
        )
        predictions.append(read_tsv(directory / "p.tsv"))
    return summarize_study(pd.concat(predictions)).set_index("method")


def sample_column(rng, labels, site):
    """Return a column of noise, of a site effect, or of leaked labels."""
    source = [np.zeros(SUBJECT_COUNT, int), site, labels][rng.choice(3, p=[0.45, 0.45, 0.1])]
    column_type = rng.choice(["text", "discrete", "continuous", "missing"])
    if column_type == "text":
        is_linked = rng.random(SUBJECT_COUNT) < (1 if source is labels else 0.5)
        return np.where(
            source * is_linked,
            rng.choice([*"abc"], SUBJECT_COUNT),
            rng.choice([*"de"], SUBJECT_COUNT),
        )
    if column_type == "discrete":
        return rng.integers(5, size=SUBJECT_COUNT) + source * (5 if source is labels else 1)
    if column_type == "continuous":
        return rng.normal(size=SUBJECT_COUNT) + source * (12 if source is labels else 1)
    rate = 0.05 + source * (rng.uniform(0.1, 0.9) if source is labels else 0.3)
    return np.where(rng.random(SUBJECT_COUNT) < rate, np.nan, rng.normal(size=SUBJECT_COUNT))


def test_within_site_auc_is_at_chance_unless_leakage_is_detected(tmp_path):
    metrics, leak_error_count = [], 0
    for seed in range(24):
        rng = np.random.default_rng(seed)
        labels, site = sample_labels_and_sites(rng)
        columns = {f"c{n}": sample_column(rng, labels, site) for n in range(rng.integers(2, 8))}
        try:
            metrics.append(
                run_primary(tmp_path, labels, site, columns, confounds=["site"] * (seed % 2))
            )
        except InputError as error:
            leak_error_count += "all but gives the label" in str(error)
    assert leak_error_count + len(metrics) == 24
    assert min(leak_error_count, len(metrics)) >= 4
    by_method = pd.concat(metrics).groupby("method")
    assert by_method["auc_within_site_low"].max().max() < 0.5
    np.testing.assert_allclose(by_method["auc_within_site"].mean(), 0.5, atol=0.06)


@pytest.mark.parametrize("confound", ["site", "age"])
@pytest.mark.parametrize("column_type", ["discrete", "zero-inflated", "missing"])
def test_confound_regression_does_not_leak_into_tied_columns(tmp_path, column_type, confound):
    rng = np.random.default_rng(0)
    labels, site = sample_labels_and_sites(rng)
    values = {
        "discrete": rng.integers(1, 6, (SUBJECT_COUNT, 4)),
        "zero-inflated": rng.normal(size=(SUBJECT_COUNT, 4)).clip(0),
        "missing": np.where(
            rng.random((SUBJECT_COUNT, 4)) < 0.4, np.nan, rng.normal(size=(SUBJECT_COUNT, 4))
        ),
    }[column_type]
    columns = {f"c{index}": column for index, column in enumerate(values.T)}
    assert run_primary(tmp_path, labels, site, columns, confounds=[confound])["auc"].max() < 0.62


def test_forest_cannot_learn_from_moderate_differences_in_missingness(tmp_path):
    rng = np.random.default_rng(0)
    labels, site = sample_labels_and_sites(rng)
    is_missing = rng.random((6, SUBJECT_COUNT)) < 0.25 * labels
    columns = {
        f"c{n}": np.where(m, np.nan, rng.normal(size=SUBJECT_COUNT))
        for n, m in enumerate(is_missing)
    }
    assert run_primary(tmp_path, labels, site, columns)["auc"].max() < 0.62
