"""Compare `composed` and `direct` registration on weak synthetic atrophy in real scans.

python -m benchmarks.bench_registration_modes DIRECTORY [--brains N] [--atlases K] [--strength S]

The scans are those of MORPHOVOTE_DATA/cohort.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import synthetic_atrophy
from benchmarks.bench_real_cohort import ATROPHY_TASKS, print_metrics, read_cohort_sheet, run_target
from morphovote.imaging.io import read_volume
from morphovote.imaging.registration import displacement_fields
from morphovote.imaging.volume import Volume


def compute_view_correlation(results):
    """Return the mean correlation between a scan's views in MNI space, after centring each view."""
    scans = sorted(results.glob("isml/density/*"))[:12]
    view_maps = []
    for path in sorted(results.glob("isml/atlases/*_warp.nii.gz")):
        from_mni = displacement_fields.invert_warp(read_volume(path))
        maps = np.stack([read_volume(scan / path.name.replace("_warp", "")).data for scan in scans])
        warped = displacement_fields.apply_warp(Volume(maps, from_mni.affine), from_mni)
        mni_maps = warped.data * displacement_fields.compute_jacobian(from_mni)
        view_maps.append(mni_maps[:, ::2, ::2, ::2].reshape(len(scans), -1))
    views = np.array(view_maps)
    views = views[..., views.mean(axis=(0, 1)) > 0.15]
    views -= views.mean(axis=1, keepdims=True)
    pairs = np.triu_indices(len(views), 1)
    return np.mean([np.corrcoef(scan_views)[pairs] for scan_views in views.swapaxes(0, 1)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--brains", type=int, default=None)
    parser.add_argument("--atlases", type=int, default=10)
    parser.add_argument("--strength", type=float, default=0.25)
    arguments = parser.parse_args()
    directory = arguments.directory.resolve()
    sheet = synthetic_atrophy.write_scans(
        read_cohort_sheet()[: arguments.brains], directory / "scans", arguments.strength
    )
    for mode in ("composed", "direct"):
        print(f"\n== {mode}", flush=True)
        settings = {"isml": {"atlases": arguments.atlases, "registration": mode}}
        print_metrics(run_target(directory, "isml", sheet, ATROPHY_TASKS, **settings), ["isml"])
        print(f"A scan's views correlate at {compute_view_correlation(directory / 'results'):.3f}")
