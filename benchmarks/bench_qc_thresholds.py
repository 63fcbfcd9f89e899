"""Measure the margin of the data in MORPHOVOTE_DATA to each QC threshold, and time the checks.

python -m benchmarks.bench_qc_thresholds DIRECTORY scans tables cost
"""

import time

import numpy as np
import pandas as pd

from benchmarks.cli import run_parts
from benchmarks.resource_usage import time_snakemake
from morphovote.io.tsv import read_tsv
from morphovote.qc.duplicate_detection import compare_feature_rows, compare_maps
from morphovote.qc.label_leakage import score_column
from tests.helpers import find_real_files
from tests.workflow.helpers import load_validated_cohort

DATASETS = {
    "cohort": ("cohort/*_T1w.*", "brain"),
    "labelled": ("labelled/*_T1w.*", "brain"),
    "lifespan": ("lifespan/*_T1w.*", "head"),
    "gm_maps": ("gm_maps/*.nii.gz", "gm"),
}
QC_COLUMNS = ["template_fit", "mask_excess", "mask_deficit", "distinctness"]


def measure_scans(directory):
    for name, (pattern, input_type) in DATASETS.items():
        (directory / name).mkdir(parents=True, exist_ok=True)
        rows = [f"{path.name.split('_')[0]},{path}\n" for path in find_real_files(pattern)]
        (directory / name / "s.csv").write_text("subject,image\n" + "".join(rows))
        usage = time_snakemake(
            directory / name, {"samples": "s.csv", "input": input_type}, "preprocess"
        )
        qc = read_tsv(directory / name / "results/scans/qc.tsv")
        print(name, usage, qc["flags"].value_counts().to_dict())
        print(qc.filter(QC_COLUMNS).agg(["min", "max"]).to_string())


def measure_tables(directory):
    for name in ("oasis1", "ixi"):
        sheet = pd.read_csv(*find_real_files(f"tables/{name}_samples.tsv"), sep="\t", index_col=0)
        table = pd.read_csv(*find_real_files(f"tables/{name}_thickness.csv"), index_col=0)
        values = table.loc[sheet.index].to_numpy()
        labels = sheet["diagnosis"] == "AD" if "diagnosis" in sheet else sheet["age"] > 50
        best_score = max(score_column(column, labels.to_numpy(int))[0] for column in values.T)
        distances = compare_feature_rows(values, list(sheet.index))
        min_ratio, threshold = distances.ratio.min(), distances.limit
        print(f"{name}: best column {best_score:.2f}; pair {min_ratio:.2f}, {threshold:.2f}")


def time_checks(directory):
    """Time the reading and validation of a 62-feature table, and the comparison of loaded maps."""
    directory.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)
    for size in (200, 2000):
        index = pd.Index([f"s{n}" for n in range(size)], name="subject")
        pd.DataFrame(rng.normal(size=(size, 62)).round(4), index).to_csv(directory / "t.csv")
        pd.DataFrame({"diagnosis": ["AD", "CN"] * (size // 2)}, index).to_csv(
            directory / "sheet.csv"
        )
        samples, start = rng.random((size, 20_000), np.float32), time.process_time()
        load_validated_cohort(directory, features=["t.csv"])
        middle = time.process_time()
        compare_maps(samples, list(index))
        print(f"{size}: table {middle - start:.2f}, maps {time.process_time() - middle:.2f} core-s")


if __name__ == "__main__":
    run_parts(__doc__, scans=measure_scans, tables=measure_tables, cost=time_checks)
