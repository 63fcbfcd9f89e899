"""T1 brains simulated from the template, for testing the workflow; not for validating methods."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from morphovote.imaging.template import Template, make_brain_grid
from morphovote.imaging.volume import Grid, Volume, transform_points

# Severity is the fraction of grey matter lost at the centre of a focus. It far exceeds real
# atrophy, so that it is detectable with a dozen subjects per group.
SEVERITY = {"CN": 0.05, "sMCI": 0.3, "pMCI": 0.65, "AD": 0.95}
SEVERITY_SD = 0.15
YEARLY_GROWTH = 0.15
# Foci in the right hemisphere, mirrored: MNI position and radius in mm.
FOCI_MM = np.array([(26, -18, -18, 16), (56, -28, -14, 18), (44, -60, 38, 18), (8, -56, 32, 16)])
SUBTYPES = {
    "limbic": (1.0, 0.6, 0.1, 0.2),
    "typical": (0.8, 1.0, 0.5, 0.5),
    "cortical": (0.6, 0.6, 1.0, 0.9),
}
# Between-subject deformation fields: (knot spacing, standard deviation), in mm.
ANATOMY_MM = [(40, 2.0), (14, 1.0)]
CSF_INTENSITY, GM_INTENSITY, WM_INTENSITY = 250, 650, 1000
NOISE_SD = 25


def simulate_subject(
    template: Template, group: str, months: Sequence[int], voxel_mm: float, rng: np.random.Generator
) -> Iterator[Volume]:
    """Yield one subject's scan for each of `months`, with fixed anatomy and growing atrophy."""
    mni = make_brain_grid(voxel_mm)
    margin = np.ceil(14 / mni.spacing)
    grid = mni.crop_to_box(-margin, mni.shape + margin)
    tissue = Volume(
        np.stack([template.t1.data > 0, template.gm.data, template.wm.data]), template.t1.affine
    )
    subtype = str(rng.choice(list(SUBTYPES)))
    severity = max(rng.normal(SEVERITY[group], SEVERITY_SD), 0)
    stretch = np.diag(rng.normal(1.08, 0.012) + rng.normal(0, 0.015, 3))  # the template is large
    fields = [sum(sd * make_smooth_noise(grid, mm, rng) for mm, sd in ANATOMY_MM) for _ in "xyz"]
    anatomy = Volume(np.stack(fields), grid.affine)
    for month in months:
        pose = np.eye(4)
        pose[:3, :3] = stretch @ Rotation.from_rotvec(rng.normal(0, 4, 3), degrees=True).as_matrix()
        pose[:3, 3] = rng.normal(0, 2, 3)
        points = transform_points(pose, grid.get_points())
        points += anatomy.sample_at(points, extend=True)
        brain_mask, gm, wm = tissue.sample_at(points)
        pattern = make_atrophy_pattern(points, SUBTYPES[subtype])
        gm = gm * np.clip(1 - severity * (1 + YEARLY_GROWTH * month / 12) * pattern, 0, 1)
        signal = CSF_INTENSITY * (1 - gm - wm) + GM_INTENSITY * gm + WM_INTENSITY * wm
        bias_field = np.exp(0.1 * make_smooth_noise(grid, 100, rng))
        signal = signal * bias_field + rng.normal(0, NOISE_SD, grid.shape)
        yield Volume((np.maximum(signal, 1) * (brain_mask > 0.5)).astype(np.int16), grid.affine)


def make_atrophy_pattern(points: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    mirrored = np.stack([np.abs(points[0]), points[1], points[2]], axis=-1)
    foci = [
        weight * np.exp(-np.square(mirrored - focus[:3]).sum(axis=-1) / (2 * focus[3] ** 2))
        for focus, weight in zip(FOCI_MM.astype(np.float32), weights, strict=True)
    ]
    return np.max(foci, axis=0)


def make_smooth_noise(grid: Grid, scale_mm: float, rng: np.random.Generator) -> np.ndarray:
    """Return a cubic spline field of about unit variance, with knots `scale_mm` apart."""
    knots = np.ceil(np.array(grid.shape) * grid.spacing / scale_mm).astype(int) + 1
    field = rng.normal(size=knots)
    for count, size in zip(knots, grid.shape, strict=True):
        field = np.tensordot(field, ndimage.zoom(np.eye(count), (1, size / count)), axes=(0, 0))
    return field.astype(np.float32)
