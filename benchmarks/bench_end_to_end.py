"""Time the default run on raw head scans, and count its cluster submissions.

python -m benchmarks.bench_end_to_end DIRECTORY lifespan submissions
"""

import nibabel as nib
import numpy as np
import pandas as pd

from benchmarks.cli import run_parts
from benchmarks.density_maps import PAPER_COHORT
from benchmarks.resource_usage import time_snakemake
from morphovote.io.tsv import read_tsv, write_tsv
from tests.cluster.run_on_slurm import list_planned_submissions
from tests.helpers import find_real_files


def run_lifespan(directory):
    """Run on healthy subjects, with age quartiles as diagnoses so that every task runs."""
    (sheet_path,) = find_real_files("lifespan/samples.tsv")
    subjects = read_tsv(sheet_path)
    subjects["image"] = [str(sheet_path.parent / name) for name in subjects["image"]]
    subjects["diagnosis"] = pd.qcut(subjects["age"], 4, ["CN", "sMCI", "pMCI", "AD"]).astype(str)
    (directory := directory / "lifespan").mkdir(parents=True, exist_ok=True)
    if not (directory / "sheet.tsv").exists():
        write_tsv(subjects, directory / "sheet.tsv")
    print(time_snakemake(directory, {"samples": "sheet.tsv"}))
    print(read_tsv(directory / "results/logs/costs.tsv").to_string(index=False))
    qc = read_tsv(directory / "results/scans/qc.tsv").merge(subjects)
    older = qc.loc[qc["age"] >= 60, ["template_fit", "mask_excess", "mask_deficit"]]
    print(f"The {len(older)} heads aged 60 or over:\n{older.agg(['min', 'max'])}")


def count_submissions(directory):
    """Count the submissions of a dry run on 459 scans, which need only valid headers."""
    (directory := directory / "submissions").mkdir(parents=True, exist_ok=True)
    groups = np.repeat(list(PAPER_COHORT), list(PAPER_COHORT.values()))
    rng = np.random.default_rng(0)
    for index in range(len(groups)):
        voxels = rng.integers(256, size=(16, 16, 16), dtype=np.uint8)
        nib.Nifti1Image(voxels, np.diag([12, 12, 12, 1])).to_filename(directory / f"{index}.nii")
    rows = [(f"s{index}", f"{index}.nii", group) for index, group in enumerate(groups)]
    write_tsv(
        pd.DataFrame(rows, columns=["subject", "image", "diagnosis"]), directory / "sheet.tsv"
    )
    job_names = list_planned_submissions(directory, {"samples": "sheet.tsv"})
    print(pd.Series(job_names).value_counts().to_string(), f"\n{len(job_names)} submissions")


if __name__ == "__main__":
    run_parts(__doc__, lifespan=run_lifespan, submissions=count_submissions)
