"""Simulated density maps with realistic smoothness, variance and between-atlas correlation."""

import numpy as np
import pandas as pd

from morphovote.datasets import simulation
from morphovote.imaging.io import DENSITY_STEP, write_volume
from morphovote.imaging.template import build_template, make_brain_grid
from morphovote.io.tsv import write_tsv
from morphovote.utils.random import make_rng

# Measured on the real cohort's maps, with the default settings.
SIGMA_MM = 4.8  # of the Gaussian that gives their autocorrelation
LOCAL_STD, GLOBAL_STD = 0.27, 0.076
VIEW_CORRELATION = 0.85
# Relative to the demo's atrophy, so that no task is trivial.
ATROPHY_SCALE = 0.35
PAPER_COHORT = {"AD": 97, "CN": 128, "pMCI": 117, "sMCI": 117}


class DensityMaps:
    def __init__(self, voxel_mm):
        template, grid = build_template(), make_brain_grid(voxel_mm)
        self.gm = template.gm.with_data(
            template.gm.data * (1 - template.cerebellum.data)
        ).average_to_grid(grid)
        self._mean = 0.75 * self.gm.smooth_gaussian(6).data
        self._patterns = [
            simulation.make_atrophy_pattern(grid.get_points(), weights)
            for weights in simulation.SUBTYPES.values()
        ]
        self._blurs = []
        for size in grid.shape:
            knots = np.arange(-2, size * voxel_mm / SIGMA_MM + 2)
            blur = np.exp(-((knots[:, None] - np.arange(size) * voxel_mm / SIGMA_MM) ** 2) / 2)
            self._blurs.append((blur / np.linalg.norm(blur, axis=0)).astype(np.float32))

    def simulate_subject(self, subject, group, atlas_count):
        rng = make_rng(0, subject)
        severity = rng.normal(simulation.SEVERITY[group], simulation.SEVERITY_SD)
        subject_effect = LOCAL_STD * VIEW_CORRELATION**0.5 * self._draw_noise(rng) + rng.normal(
            0, GLOBAL_STD
        )
        subject_effect -= ATROPHY_SCALE * severity * self._patterns[rng.integers(3)]
        for _ in range(atlas_count):
            view_effect = LOCAL_STD * (1 - VIEW_CORRELATION) ** 0.5 * self._draw_noise(rng)
            yield self.gm.with_data(self._mean * np.exp(subject_effect + view_effect))

    def _draw_noise(self, rng):
        field = rng.standard_normal([len(blur) for blur in self._blurs], np.float32)
        for blur in self._blurs:
            field = np.tensordot(field, blur, axes=(0, 0))
        return field


def write_cohort(directory, sizes, atlas_count, voxel_mm):
    """Write a sample sheet, and the outputs of the imaging stages."""
    simulator, results = DensityMaps(voxel_mm), directory / "results"
    view_names = [f"atlas{number:02d}" for number in range(1, atlas_count + 1)]
    rows = [(f"sim-{group}-{n:04d}", group) for group, size in sizes.items() for n in range(size)]
    for name in ("maps", "results/isml/atlases", "results/scans", "results/work"):
        (directory / name).mkdir(parents=True)
    for subject, group in rows:
        (scan_directory := results / "isml/density" / subject).mkdir(parents=True)
        for view_name, volume in zip(
            view_names, simulator.simulate_subject(subject, group, atlas_count), strict=True
        ):
            write_volume(volume, scan_directory / f"{view_name}.nii.gz", DENSITY_STEP)
        (directory / f"maps/{subject}.nii.gz").hardlink_to(
            scan_directory / f"{view_names[0]}.nii.gz"
        )
    for view_name in view_names:
        write_volume(simulator.gm, results / f"isml/atlases/{view_name}_gm.nii.gz", DENSITY_STEP)
    sheet = pd.DataFrame(rows, columns=["subject", "diagnosis"])
    atlas_subjects = sheet[sheet["diagnosis"].isin(["AD", "CN"])].sample(
        atlas_count, random_state=0
    )
    write_tsv(atlas_subjects.assign(atlas=view_names), results / "isml/atlases.tsv")
    for name in ("scans/qc.tsv", "work/qc_passed.tsv"):
        write_tsv(sheet.assign(scan=sheet["subject"], gm_ml=np.nan), results / name)
    write_tsv(sheet.assign(image="maps/" + sheet["subject"] + ".nii.gz"), directory / "samples.tsv")
