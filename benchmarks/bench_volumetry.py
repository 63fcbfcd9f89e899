"""Evaluate the maps on hippocampal volume, synthetic shrinkage, age and rescan noise.

python -m benchmarks.bench_volumetry DIRECTORY hippocampus lifespan

The preprocessing parameters were tuned on TUNING_SCANS, and on no scan of the lifespan cohort.
"""

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from benchmarks.cli import run_parts
from benchmarks.resource_usage import time_snakemake
from morphovote.imaging.desikan_killiany import HIPPOCAMPI, compute_ventricle_distance, read_labels
from morphovote.imaging.io import read_input, read_volume, write_volume
from morphovote.imaging.template import make_mni_grid
from morphovote.io.tsv import read_tsv
from tests.factories.hippocampal_atrophy import read_manual_hippocampi, shrink_label
from tests.helpers import find_real_files

RESCANS = ["1003", "1023"]
TUNING_SCANS = ["1000", "1002", "1009", "1119", "1128"]
SHRINKAGE_FRACTIONS = [0.05, 0.1, 0.15, 0.2]
FWHM_MM, GRID = 6, make_mni_grid(1.5)


def preprocess_images(directory, images, input_type):
    """Return each scan's grey-matter map, and the QC table."""
    directory.mkdir(parents=True, exist_ok=True)
    rows = "".join(f"{name},{path}\n" for name, path in images.items())
    (directory / "samples.csv").write_text(f"subject,image\n{rows}")
    config = {"samples": "samples.csv", "input": input_type}
    print(time_snakemake(directory, config, "results/scans/qc.tsv"))
    maps = {name: read_volume(directory / f"results/scans/{name}/gm_mni.nii.gz") for name in images}
    return maps, read_tsv(directory / "results/scans/qc.tsv").set_index("scan")


def measure_label_volumes(numbers, maps):
    labels = read_labels()[0]
    weights = labels.with_data(np.isin(labels.data, numbers)).average_to_grid(GRID).data
    return pd.Series({name: gm.with_data(gm.data * weights).ml for name, gm in maps.items()})


def evaluate_hippocampus(directory):
    images = {path.name[:4]: path for path in find_real_files("labelled/*_T1w.nii.gz")}
    labels = {name: read_manual_hippocampi(path) for name, path in images.items()}
    manual, cases = pd.Series({name: label.ml for name, label in labels.items()}), []
    (directory / "shrunk").mkdir(parents=True, exist_ok=True)
    for index, name in enumerate(labels):
        for fraction in (SHRINKAGE_FRACTIONS[index % 4], SHRINKAGE_FRACTIONS[(index + 2) % 4]):
            scan, true_shrinkage = shrink_label(read_input(images[name]), labels[name], fraction)
            key = f"{name}-{fraction}"
            cases.append((key, name, fraction, true_shrinkage))
            images[key] = path = directory / f"shrunk/{key}.nii"
            if not path.exists():
                write_volume(scan, path)
    maps, qc = preprocess_images(directory / "labelled", images, "brain")
    smoothed_maps = {name: gm.smooth_gaussian(FWHM_MM) for name, gm in maps.items()}
    volumes = measure_label_volumes(HIPPOCAMPI, maps)
    smoothed_volumes = measure_label_volumes(HIPPOCAMPI, smoothed_maps)
    cases = pd.DataFrame(cases, columns=["scan", "source", "fraction", "true"])
    for title, ml in {"volume": volumes, "smoothed map": smoothed_volumes}.items():
        shrinkage = 1 - ml[cases["scan"]].to_numpy() / ml[cases["source"]].to_numpy()
        cases[title] = shrinkage / cases["true"]
    subsets = {"tuning": TUNING_SCANS, "others": list(manual.index.difference(TUNING_SCANS))}
    for title, names in (subsets | {"all": list(labels)}).items():
        slope, r = np.polyfit(manual[names], volumes[names], 1)[0], manual[names].corr(volumes)
        recovered = cases[cases["source"].isin(names)][["volume", "smoothed map"]].mean().round(2)
        print(f"{title}: r {r:.3f}, slope {slope:.2f}; shrinkage recovered {recovered.to_dict()}")
    print(cases.groupby("fraction")[["true", "volume", "smoothed map"]].mean().round(3))
    X = np.array([smoothed_maps[name].data for name in labels])
    first, second = (smoothed_maps[name].data[X.mean(axis=0) > 0.1] for name in RESCANS)
    noise = np.mean((first - second) ** 2) / 2 / X[:, X.mean(axis=0) > 0.1].var(0, ddof=1).mean()
    change = volumes[RESCANS[1]] / volumes[RESCANS[0]] - 1
    print(f"Rescan: hippocampus {change:+.2%}, noise {noise:.4f}")
    print(f"Smallest Jacobian {qc['min_jacobian'].min():.3f}")


def evaluate_lifespan(directory):
    """Predict age by leave-one-out ridge regression on smoothed maps divided by head size."""
    (path,) = find_real_files("lifespan/samples.tsv")
    sheet = pd.read_csv(path, sep="\t", index_col="subject")
    maps, qc = preprocess_images(directory / "lifespan", dict(path.parent / sheet["image"]), "head")
    X = np.array([gm.smooth_gaussian(FWHM_MM).data[::2, ::2, ::2].ravel() for gm in maps.values()])
    X = X[:, X.mean(axis=0) > 0.1] / qc.loc[list(maps), ["brain_ml"]].to_numpy()
    U, singular_values, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    ridge, age = RidgeCV(np.logspace(-4, 1, 11)), sheet["age"][list(maps)].to_numpy()
    components = U * singular_values / singular_values[0]
    errors = np.abs(cross_val_predict(ridge, components, age, cv=LeaveOneOut()) - age)
    print(
        f"Age error {errors.mean():.2f}; halves {errors[::2].mean():.2f}, {errors[1::2].mean():.2f}"
    )
    mask = compute_ventricle_distance(GRID).resample_to(GRID, extend=True).data < 4
    gm_ml = np.array([gm.with_data(gm.data * mask).ml for gm in maps.values()])
    print(f"GM in periventricular white matter: {gm_ml.mean():.2f} ml, at most {gm_ml.max():.2f}")
    relative = measure_label_volumes(HIPPOCAMPI, maps) / qc["brain_ml"]
    print(f"Hippocampus over head size against age: r {relative.corr(sheet['age']):.2f}")
    print(qc.agg({"template_fit": "min", "min_jacobian": "min", "mask_excess": "max"}).round(3))


if __name__ == "__main__":
    run_parts(__doc__, hippocampus=evaluate_hippocampus, lifespan=evaluate_lifespan)
