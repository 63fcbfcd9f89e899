"""Measure how the DAG and each stage scale to ten times the subjects.

python -m benchmarks.bench_scaling DIRECTORY dag stages atlas_choice
"""

import re
import time

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.bench_isml import run_from_stored_maps
from benchmarks.cli import run_parts
from benchmarks.density_maps import PAPER_COHORT, DensityMaps
from benchmarks.resource_usage import time_snakemake
from morphovote.estimators.exemplar_selection import select_exemplars
from morphovote.imaging.atlases import compute_similarity_matrix

SETTINGS = {
    "isml": {"folds": 2, "inner_folds": 2},
    "reduction": {
        "inner_folds": 2,
        "methods": ["PCA", "PLS", "Isomap", "DWT+MI", "Autoencoder"],
        "neighbours": [10],
    },
}


def time_stages(directory):
    """Time AD vs. CN at 6 mm, with one atlas and two folds."""
    costs = {}
    for scale in (1, 10):
        sizes = {group: scale * PAPER_COHORT[group] for group in ("AD", "CN")}
        table = run_from_stored_maps(
            directory / f"stages{scale}", sizes, 1, 6, "results/reduction/metrics.tsv", **SETTINGS
        )
        costs[sum(sizes.values())] = table[["core_minutes", "largest_job_mb"]]
    print(pd.concat(costs, axis=1).to_string())


def time_atlas_selection(directory):
    source = DensityMaps(6)
    for size in (225, 2250):
        scans = [next(source.simulate_subject(index, "CN", 1)) for index in range(size)]
        start = time.process_time()
        similarity = compute_similarity_matrix(scans)
        middle = time.process_time()
        select_exemplars(similarity, 10)
        print(
            f"{size} scans: {middle - start:.1f} core-s to compare, "
            f"{time.process_time() - middle:.1f} to choose 10"
        )


def time_dag(directory):
    """Time dry runs of the default target on raw head scans, of which only headers are read."""
    for scale in (1, 10):
        (run_directory := directory / f"dag{scale}").mkdir(parents=True, exist_ok=True)
        rows = [(f"{g}{n}", g) for g, size in PAPER_COHORT.items() for n in range(scale * size)]
        for index, (subject, _) in enumerate(rows):
            head = nib.Nifti1Image(np.full((16, 16, 16), index, np.int16), np.diag([12, 12, 12, 1]))
            head.to_filename(run_directory / f"{subject}.nii.gz")
        lines = [f"{subject},{subject}.nii.gz,{group}\n" for subject, group in rows]
        (run_directory / "samples.csv").write_text("subject,image,diagnosis\n" + "".join(lines))
        # The reduction study's one task would exceed MAX_TASK_SIZE.
        config = {"samples": "samples.csv", "studies": ["primary", "isml"]}
        usage = time_snakemake(run_directory, config, "--dry-run")
        job_count = re.search(r"total +(\d+)", (run_directory / "snakemake.log").read_text())[1]
        print(
            f"{len(rows)} scans: {job_count} jobs in {usage.core_s:.1f} core-s, "
            f"{usage.largest_job_gb:.2f} GB"
        )


if __name__ == "__main__":
    run_parts(__doc__, dag=time_dag, stages=time_stages, atlas_choice=time_atlas_selection)
