"""Simulate the coverage of the 95% intervals and the paired test's false-positive rate.

python -m benchmarks.bench_interval_coverage [COHORTS]
"""

import sys

import pandas as pd

from tests.factories.coverage_simulation import simulate_coverage

DESIGNS = {
    "hold-out": (1, 1),
    "10-fold": (10, 1),
    "10-fold, 5 repeats": (10, 5),
    "20-fold": (20, 1),
}
# Fold count, group size, and within-group correlation.
GROUPED_DESIGNS = {
    "pairs, hold-out": (1, 2, 0.8),
    "pairs, 10-fold": (10, 2, 0.8),
    "3 sites left out": (3, 60, 0.2),
    "9 sites left out": (9, 20, 0.2),
}
SHIFTS = {"weak": 0.35, "strong": 0.9}

if __name__ == "__main__":
    cohort_count = int(sys.argv[1]) if sys.argv[1:] else 1000
    cases = [
        (design, size, signal) for design in DESIGNS for size in (62, 230) for signal in SHIFTS
    ]
    results = {
        (design, size, signal): simulate_coverage(
            size, SHIFTS[signal], folds, cohort_count, repeats, seed
        )
        for seed, (design, size, signal) in enumerate(cases)
        for folds, repeats in [DESIGNS[design]]
        if size == 62 or design in ("hold-out", "10-fold")
    }
    results |= {
        (design, 180, signal): simulate_coverage(
            180, shift, folds, cohort_count, 1, 0, group_size, within_group_correlation
        )
        for design, (folds, group_size, within_group_correlation) in GROUPED_DESIGNS.items()
        for signal, shift in SHIFTS.items()
    }
    print(pd.DataFrame(results).T.round(3).to_string())
