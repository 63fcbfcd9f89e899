"""Run both replication studies on OASIS-1's cortical thicknesses, in MORPHOVOTE_DATA/tables.

python -m benchmarks.bench_oasis_tables DIRECTORY studies
"""

from benchmarks.bench_real_cohort import print_metrics
from benchmarks.cli import run_parts
from benchmarks.resource_usage import time_snakemake
from tests.helpers import find_real_files


def run_studies(directory):
    config = {
        "samples": str(*find_real_files("tables/oasis1_samples.*")),
        "input": "table",
        "features": [str(*find_real_files("tables/oasis1_thickness.*"))],
        "isml": {"repeats": 10},
        "reduction": {"repeats": 10},
    }
    print(time_snakemake(directory, config))
    print_metrics(directory / "results")


if __name__ == "__main__":
    run_parts(__doc__, studies=run_studies)
