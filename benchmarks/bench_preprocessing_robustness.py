"""Preprocess the scans in MORPHOVOTE_DATA/heads, and perturbed copies of one of them.

python -m benchmarks.bench_preprocessing_robustness DIRECTORY
"""

import sys
from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.resource_usage import time_snakemake
from morphovote.imaging.io import read_input, read_volume, reorient_to_ras, write_volume
from morphovote.imaging.volume import Volume
from morphovote.io.tsv import read_tsv
from tests.factories import image_artifacts
from tests.helpers import find_real_files


def make_perturbed_scans(head, brain_mask):
    """Return variants of `head` that imitate other scanners and converters."""
    center = head.grid.get_points()[:, brain_mask.data > 0].mean(axis=1)
    tilt, shift = np.eye(4), np.eye(4)
    tilt[:3, :3] = Rotation.from_euler("x", 25, degrees=True).as_matrix()
    tilt[:3, 3] = center - tilt[:3, :3] @ center
    shift[:3, 3] = 150 / np.sqrt(3)
    coil_distance = np.linalg.norm(head.grid.get_points().T - center - (50, -50, 40), axis=-1).T
    ras_head = reorient_to_ras(head)
    permuted = nib.Nifti1Image(ras_head.data, ras_head.affine).as_reoriented(
        [[2, -1], [0, -1], [1, 1]]
    )
    return {
        "axis-order": Volume(np.asarray(permuted.dataobj), permuted.affine),
        "tilted": head.apply_affine(tilt).resample_to(head.grid, order=3),
        "origin": head.apply_affine(shift),
        "biased": head.with_data(
            head.data * (0.6 + 0.9 * np.exp(-(coil_distance**2) / (2 * 70**2)))
        ),
        "times-1000": head.with_data(1000 * head.data),
        "sagittal": ras_head.average_to_grid(ras_head.grid.with_spacing(np.array([1.2, 1, 1]))),
        "chin-down": image_artifacts.pitch_head(ras_head, -40),
        "chin-up": image_artifacts.pitch_head(ras_head, 40),
        "signed": image_artifacts.center_intensities(head),
        "overflowed": image_artifacts.overflow_intensities(head),
        "stripped": head.with_data(head.data * (brain_mask.data > 0)),
    }


def run_targets(directory, images, *targets):
    (directory / "samples.csv").write_text(
        "subject,image\n" + "".join(f"{n},{p}\n" for n, p in images.items())
    )
    print(time_snakemake(directory, {"samples": "samples.csv"}, *targets))


def main(directory):
    directory.mkdir(parents=True, exist_ok=True)
    images = {path.name.split("_")[0]: path for path in find_real_files("heads/*_T1w.*")}

    def read_output(scan, name):
        return read_volume(directory / f"results/scans/{scan}/{name}.nii.gz")

    run_targets(directory, images, "preprocess")
    qc = read_tsv(directory / "results/scans/qc.tsv").set_index("scan")
    for scan in images:
        tissues = read_output(scan, "tissues")
        qc.loc[scan, "map GM / native GM"] = (
            read_output(scan, "gm_mni").ml / tissues.with_data(tissues.data == 2).ml
        )
    print(qc.round(3).to_string())

    labels = find_real_files("heads/*_aseg.mgz")[0]
    scan, brain = labels.name.split("_")[0], read_input(labels).data > 0
    mask, reference_gm = read_output(scan, "mask"), read_output(scan, "gm_mni")
    print(f"{scan}: the mask keeps {mask.data[brain].mean():.2%} of FreeSurfer's brain,", end=" ")
    print(f"at {mask.data.sum() / brain.sum():.2f} times its volume")
    perturbed_scans = make_perturbed_scans(read_input(images[scan]), mask)
    for name, volume in perturbed_scans.items():
        images[name] = directory / f"{name}.nii"
        write_volume(volume.with_data(volume.data.astype(np.float32)), images[name])
    # The QC table would reject duplicate images.
    run_targets(
        directory, images, *(f"results/scans/{name}/gm_mni.nii.gz" for name in perturbed_scans)
    )
    for name in perturbed_scans:
        gm = read_output(name, "gm_mni")
        change, correlation = image_artifacts.compare_gm_maps(gm, reference_gm)
        mirrored = image_artifacts.compare_gm_maps(gm.with_data(gm.data[::-1]), reference_gm)[1]
        print(f"{name}: GM {change:+.2%}, r {correlation:.3f} (mirrored {mirrored:.2f})")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
