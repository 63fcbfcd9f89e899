"""Compare accuracy and cost with antspyx, on MORPHOVOTE_DATA/labelled and /heads.

python -m benchmarks.bench_ants_comparison DIRECTORY PYTHON_WITH_ANTSPYX
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from benchmarks.resource_usage import time_snakemake
from morphovote.imaging.atlases import make_atlas, warp_to_atlas
from morphovote.imaging.header_validation import open_image
from morphovote.imaging.io import read_input
from morphovote.imaging.parameters import DEFAULT_PARAMETERS
from morphovote.imaging.preprocessing import preprocess_scan
from morphovote.imaging.registration import displacement_fields
from morphovote.imaging.template import build_template
from morphovote.imaging.tissue_segmentation import GM
from morphovote.imaging.volume import transform_points
from tests.helpers import compute_dice, find_real_files

ATLAS_COUNT = 10


def find_label_numbers(column, pattern):
    names = pd.read_csv(find_real_files("labelled/label_names.csv")[0])
    return names["Label Number"][names[column].str.contains(pattern, na=False)].to_numpy()


def warp_scan_points(preprocessed, warp, points):
    """Map `points` of the scan through `warp`, which is defined in the scan's aligned space."""
    aligned = transform_points(np.linalg.inv(preprocessed.to_scan), points)
    return aligned + warp.sample_at(aligned, extend=True)


def score_tissues(gm_mask, labels):
    def compute_gm_fraction(pattern):
        core = ndimage.binary_erosion(
            np.isin(labels, find_label_numbers("Label Name", pattern)), iterations=2
        )
        return gm_mask[core].mean()

    return {
        "GM Dice": compute_dice(gm_mask, np.isin(labels, find_label_numbers("Class", "GM"))),
        "ventricle core classified as GM": compute_gm_fraction("Lateral Ventricle"),
        "white core classified as GM": compute_gm_fraction("Cerebral White"),
    }


def score_labels(fixed, warped):
    fixed, warped = (labels.astype(int).ravel() for labels in (fixed, warped))
    sizes = [np.bincount(labels, minlength=256) for labels in (fixed, warped)]
    dice = 2 * np.bincount(fixed[fixed == warped], minlength=256) / np.maximum(sum(sizes), 1)
    common_labels = np.flatnonzero(np.all(sizes, axis=0))[1:]
    return {
        "Dice": dice[common_labels].mean(),
        "hippocampus": dice[find_label_numbers("Label Name", "Hippocampus")].mean(),
    }


def score_morphovote(scans, pairs, labels):
    template, preprocessed, tissues, registrations = build_template(), {}, [], []
    for name, (t1, _) in scans.items():
        scan = preprocessed[name] = preprocess_scan(read_input(t1), template, 1.5, stripped=True)
        in_mni = warp_scan_points(
            scan, displacement_fields.invert_warp(scan.aligned.warp), scan.tissues.grid.get_points()
        )
        cerebellum = (template.cerebellum.sample_at(in_mni) > 0.5) & (scan.tissues.data > 0)
        truth = np.isin(labels[name].data, find_label_numbers("Label Name", "Cerebell"))
        row = {
            "tool": "morphovote",
            "scan": name,
            "cerebellum Dice": compute_dice(cerebellum, truth),
        }
        row |= {"GM ml": scan.measures["gm_ml"], "min Jacobian": scan.measures["min_jacobian"]}
        tissues.append(row | score_tissues(scan.tissues.data == GM, labels[name].data))
    for (fixed, moving), is_direct in itertools.product(pairs, (False, True)):
        atlas, start = make_atlas(preprocessed[fixed].aligned), time.process_time()
        warp = warp_to_atlas(preprocessed[moving].aligned, atlas, is_direct, DEFAULT_PARAMETERS)
        row = {"tool": "direct" if is_direct else "composed", "fixed": fixed, "moving": moving}
        row |= {
            "core-s": time.process_time() - start,
            "min Jacobian": displacement_fields.compute_jacobian(warp)[atlas.t1.data > 0].min(),
        }
        # The atlas stage has no cerebellum, but its labels are scored as for ANTs.
        points = transform_points(
            preprocessed[moving].to_scan,
            warp_scan_points(preprocessed[fixed], warp, labels[fixed].grid.get_points()),
        )
        registrations.append(
            row | score_labels(labels[fixed].data, labels[moving].sample_at(points, order=0))
        )
    return tissues, registrations


def score_ants(directory, pairs, labels):
    seconds = json.loads((directory / "seconds.json").read_text())
    tissues = [
        {"tool": "Atropos", "scan": name}
        | score_tissues(read_input(directory / f"{name}_atropos.nii.gz").data == GM, truth.data)
        for name, truth in labels.items()
    ]
    registrations = [
        {"tool": "SyN", "fixed": fixed, "moving": moving, "core-s": core_seconds}
        | score_labels(
            labels[fixed].data, read_input(directory / f"{moving}_on_{fixed}.nii.gz").data
        )
        for (fixed, moving), core_seconds in zip(pairs, seconds["SyN"], strict=True)
    ]
    means = {step: round(float(np.mean(values)), 1) for step, values in seconds.items()}
    print(f"antspyx, core-s a step: {means}")
    return tissues, registrations, sum(means.values()) + ATLAS_COUNT * means["SyN"]


def time_morphovote(directory, atlases, ants_seconds):
    """Time the workflow on each 1 mm head, on one core, excluding atlas preparation."""
    heads = [
        p
        for p in find_real_files("heads/*_T1w.*")
        if np.allclose(open_image(p).header.get_zooms(), 1, atol=0.2)
    ]
    config = {"samples": "samples.csv", "isml": {"atlas_scans": atlases}}
    # Two of the atlases are scans of one subject.
    config["accept"] = [f"outside-atlas-{n + 1:02d}" for n in range(len(atlases))]
    (directory / "samples.csv").write_text(
        "subject,image\n" + "".join(f"{n},{p}\n" for n, p in enumerate(heads))
    )
    time_snakemake(directory, config, "results/isml/atlases/atlas01_t1.nii.gz")
    for index, path in enumerate(heads):
        targets = [f"results/scans/{index}/qc.jpg", f"results/isml/density/{index}/atlas01.nii.gz"]
        for count, title in enumerate(
            ["to its MNI map", f"with {len(atlases)} atlas maps"], start=1
        ):
            shutil.rmtree(directory / f"results/scans/{index}", ignore_errors=True)
            usage = time_snakemake(directory, config, *targets[:count], cores=1)
            print(
                f"{path.name} {title}: {usage.core_s:.1f} core-s in "
                f"{usage.wall_s:.1f} s, {usage.largest_job_gb:.2f} GB"
            )
        size = sum(file.stat().st_size for file in directory.glob(f"results/**/{index}/*"))
        print(
            f"{size / 1e6:.1f} MB on disk. antspyx: {ants_seconds:.0f} core-s, "
            f"{ants_seconds / usage.core_s:.1f} times as long"
        )
        single_core_files = {
            file: file.read_bytes() for file in directory.glob(f"results/**/{index}/*")
        }
        shutil.rmtree(directory / f"results/scans/{index}")
        time_snakemake(directory, config, *targets, cores=2)
        identical_count = sum(
            file.read_bytes() == content for file, content in single_core_files.items()
        )
        print(f"On two cores, {identical_count} of {len(single_core_files)} files are identical")


def make_scan_pairs(names, rescans):
    """Use each scan once as fixed and once as moving image, never paired with its rescan."""
    for shift in range(3, len(names)):
        pairs = list(zip(names, names[shift:] + names[:shift], strict=True))
        if set(rescans) not in map(set, pairs):
            return pairs
    raise ValueError(f"{len(names)} scans in MORPHOVOTE_DATA/labelled are too few to pair")


def main(directory, ants_python, elderly, rescans):
    files = find_real_files("labelled/*_T1w.nii.gz")
    scans = {p.name.split("_")[0]: [str(p), str(p).replace("_T1w", "_labels")] for p in files}
    names = list(scans)
    pairs = make_scan_pairs(names, rescans)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / "jobs.json").write_text(json.dumps({"scans": scans, "pairs": pairs}))
    command = [ants_python, str(Path(__file__).with_name("ants_pipeline.py")), str(directory)]
    with subprocess.Popen(command, env=os.environ | {"ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS": "1"}):
        labels = {name: read_input(path) for name, (_, path) in scans.items()}
        tissues, registrations = score_morphovote(scans, pairs, labels)
    ants_tissues, ants_registrations, ants_seconds = score_ants(directory, pairs, labels)

    for rows, keys in (
        (tissues + ants_tissues, ["scan"]),
        (registrations + ants_registrations, ["fixed", "moving"]),
    ):
        table = pd.DataFrame(rows)
        print(table.round(3).to_string(index=False))
        for title, subset in (
            ("All", table),
            ("Elderly", table[table[keys].isin(elderly).any(axis=1)]),
        ):
            print(title, subset.drop(columns=keys).groupby("tool").mean().round(3), sep="\n")
    time_morphovote(directory, [str(path) for path in files[:ATLAS_COUNT]], ants_seconds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("ants_python")
    parser.add_argument("--elderly", nargs="*", default=["1119", "1122", "1128"])
    parser.add_argument("--rescans", nargs=2, default=["1003", "1023"])
    arguments = parser.parse_args()
    pd.set_option("display.width", 200, "display.max_columns", 20)
    main(arguments.directory.resolve(), arguments.ants_python, arguments.elderly, arguments.rescans)
