"""Time the reduction study on simulated maps: 200 subjects x 4 time points x 2,122,945 voxels.

python -m benchmarks.bench_reduction DIRECTORY reducers scikit_learn autoencoder
"""

import time

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, KernelPCA
from sklearn.manifold import Isomap, LocallyLinearEmbedding
from threadpoolctl import threadpool_limits

from benchmarks.cli import run_parts
from benchmarks.resource_usage import time_snakemake
from morphovote.cohort.simulated_scans import list_simulated_scans
from morphovote.config import SimulationConfig
from morphovote.datasets import simulation
from morphovote.estimators.registry import AUTOENCODER, REDUCERS
from morphovote.imaging.io import DENSITY_STEP, write_volume
from morphovote.imaging.mni_maps import read_map
from morphovote.imaging.template import build_template, make_mni_grid
from morphovote.io.tsv import read_tsv
from morphovote.utils.random import make_rng

MONTHS, INNER_FOLD_COUNT, DIMENSION_COUNT = [0, 6, 12, 24], 10, 99


def write_cohort(directory):
    """Write the template's grey matter, modulated by subject noise, scan noise and atrophy."""
    scans = list(
        list_simulated_scans(directory, SimulationConfig(subjects_per_group=50, months=MONTHS))
    )
    gm = build_template().gm.average_to_grid(make_mni_grid(1.5))
    patterns = [
        simulation.make_atrophy_pattern(gm.grid.get_points(), w)
        for w in simulation.SUBTYPES.values()
    ]
    (directory / "simulated").mkdir(parents=True)
    for scan in scans:
        if scan.timepoint == "m0":
            rng = make_rng(0, scan.subject)
            subject_noise = sum(
                0.1 * simulation.make_smooth_noise(gm.grid, mm, rng) for mm in (6, 15, 60)
            )
            severity = rng.normal(
                simulation.SEVERITY[scan.columns["diagnosis"]], simulation.SEVERITY_SD
            )
            anatomy = gm.data * np.exp(subject_noise - 0.5 * severity * patterns[rng.integers(3)])
        values = anatomy * np.exp(0.08 * simulation.make_smooth_noise(gm.grid, 6, rng))
        write_volume(gm.with_data(values), scan.image, DENSITY_STEP)
    rows = [
        {"subject": s.subject, "timepoint": s.timepoint, "image": s.image} | s.columns
        for s in scans
    ]
    pd.DataFrame(rows).to_csv(directory / "samples.tsv", sep="\t", index=False)


def run_study(directory, methods):
    if not (directory / "samples.tsv").exists():
        write_cohort(directory)
    config = {"samples": "samples.tsv", "input": "gm", "reduction": {"methods": methods}}
    print(time_snakemake(directory, config, "reduction"))


def time_reducers(directory):
    run_study(directory, list(REDUCERS))


def time_autoencoder(directory):
    run_study(directory, [AUTOENCODER])
    (path,) = directory.glob("results/reduction/training/*.tsv")
    networks = read_tsv(path).groupby(["tier", "timepoint", "units"])
    summary = networks.agg(
        rounds=("round", "max"),
        error=("error", "last"),
        last_gain=("error", lambda errors: errors.iloc[-2] - errors.iloc[-1]),
        converged=("converged", "all"),
    )
    print(summary.groupby("tier").agg(["min", "max"]).round(4).to_string())


def time_sklearn(directory):
    """Time one inner fold of each method on the voxels, and extrapolate to the study."""
    sheet = (
        read_tsv(directory / "samples.tsv").query("timepoint == 'm0'").sample(100, random_state=0)
    )
    X = np.array([read_map(path, 1.5).data.ravel() for path in sheet["image"]])
    y = sheet["diagnosis"].isin(["AD", "pMCI"]).to_numpy()
    grid_sizes_and_models = {
        "PCA": (1, KernelPCA(89, kernel="linear")),
        "SVD-PCA": (1, PCA(89, svd_solver="full")),
        "PKPCA": (10, KernelPCA(89, kernel="poly", degree=3)),
        "GKPCA": (1, KernelPCA(89, kernel="rbf")),
        "PLS": (1, PLSRegression(10, scale=False)),
        "Isomap": (25, Isomap(n_neighbors=18, n_components=20)),
        "LLE": (25, LocallyLinearEmbedding(n_neighbors=18, n_components=88)),
    }
    total = 0
    for method, (grid_size, model) in grid_sizes_and_models.items():
        with threadpool_limits(1):
            start = time.process_time()
            model.fit(X[:90], y[:90]).transform(X[90:])
            seconds = time.process_time() - start
        fit_count = len(MONTHS) * (INNER_FOLD_COUNT * grid_size + 1)
        total += fit_count * seconds
        print(f"{method}: {seconds:.1f} core-s a fit, {fit_count} fits")
    print(
        f"Extrapolated, without the wavelet methods and the SVMs: {total / 60:,.0f} core-min "
        f"with one fit for all dimensions, {DIMENSION_COUNT * total / 60:,.0f} with one for each"
    )


if __name__ == "__main__":
    run_parts(
        __doc__, reducers=time_reducers, scikit_learn=time_sklearn, autoencoder=time_autoencoder
    )
