"""False positives of the paired test with a fixed test set, and with two sites left out in turn.

python -m benchmarks.bench_paired_tests [COHORTS]
"""

import sys

from tests.factories.coverage_simulation import (
    compute_false_positive_rates,
    simulate_fixed_test,
    simulate_two_sites,
)

SIZES = [(60, 60), (60, 180), (60, 600), (60, 1200), (200, 2300)]
SHIFTS = {"weak": 0.35, "medium": 0.6, "strong": 0.9}

if __name__ == "__main__":
    cohort_count = int(sys.argv[1]) if sys.argv[1:] else 400
    for train_count, test_count in SIZES:
        for signal, shift in SHIFTS.items():
            rows = simulate_fixed_test(train_count, test_count, shift, cohort_count, seed=1)
            rates = compute_false_positive_rates(rows).round(3).to_dict()
            print(f"{train_count} training, {test_count} test, {signal} signal: {rates}")
    rows = simulate_two_sites(5 * cohort_count)
    for alpha in (0.05, 0.01, 0.005):
        print(f"two sites, alpha {alpha}: {compute_false_positive_rates(rows, alpha).to_dict()}")
