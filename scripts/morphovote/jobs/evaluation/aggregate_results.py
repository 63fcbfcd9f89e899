"""Concatenate the jobs' predictions, and compute every metric and test from them."""

import pandas as pd

from morphovote.io.tsv import concatenate_tsv, read_tsv, write_tsv
from morphovote.metrics.hypothesis_tests import compare_methods, run_permutation_test
from morphovote.metrics.summary import (
    get_group_keys,
    select_reported_rows,
    summarize_predictions,
    summarize_study,
)
from morphovote.studies.isml.ensemble_size import summarize_ensemble_sizes
from morphovote.utils.random import make_rng


def collect_predictions(
    *,
    job_predictions: list[str],
    job_tuning: list[str],
    predictions: str,
    tuning: str,
    metrics: str,
) -> None:
    write_tsv(summarize_study(concatenate_tsv(job_predictions, predictions)), metrics)
    concatenate_tsv(job_tuning, tuning)


def collect_votes(
    *, job_votes: list[str], votes: str, metrics: str, counts: str, seed: int
) -> None:
    """Score each view alone, and the vote of each number of views."""
    table = concatenate_tsv(job_votes, votes)
    write_tsv(summarize_predictions(table, ["task", "method", "atlas"]), metrics)
    write_tsv(summarize_ensemble_sizes(table, make_rng(seed, "atlas subsets")), counts)


def write_comparisons(
    *,
    study_predictions: str,
    job_predictions: list[str],
    permuted_predictions: list[str],
    predictions: str,
    metrics: str,
    comparisons: str,
    permutations: list[str],
    lead_method: str,
) -> None:
    """Score the baselines, test every pair of methods, and test each against the permutations."""
    keys = get_group_keys(methods := select_reported_rows(read_tsv(study_predictions)))
    write_tsv(summarize_study(baselines := concatenate_tsv(job_predictions, predictions)), metrics)
    write_tsv(compare_methods(pd.concat([methods, baselines]), keys, lead_method), comparisons)
    for path in permutations:
        tables = [select_reported_rows(t) for t in map(read_tsv, permuted_predictions) if len(t)]
        write_tsv(run_permutation_test(methods, pd.concat(tables, ignore_index=True), keys), path)
