"""Grey-matter maps in MNI space, from preprocessing or from another tool such as CAT12."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import TypedDict

import numpy as np

from morphovote.exceptions import InputError, ScanError
from morphovote.imaging.io import read_input, reorient_to_ras
from morphovote.imaging.template import Template, make_mni_grid
from morphovote.imaging.volume import Grid, Volume

GM_ML_RANGE = (100, 2000)
MIN_FRACTION_INSIDE = 0.9
SAMPLE_MM = 4.5
COARSE_FWHM_MM, COARSE_VOXEL_MM = 6.0, 3.0  # saved models depend on these


def read_map(path: str, voxel_mm: float, fwhm_mm: float = 0) -> Volume:
    """Read a map, resample it to the MNI grid and optionally smooth it."""
    gm = validate_density(reorient_to_ras(read_input(path)), path)
    resampled = gm.average_to_grid(make_mni_grid(voxel_mm))
    if resampled.ml < MIN_FRACTION_INSIDE * gm.ml:
        raise InputError(f"{path} lies partly outside MNI space. Use the normalised map.")
    return resampled.smooth_gaussian(fwhm_mm) if fwhm_mm else resampled


def downsample_map(gm: Volume) -> Volume:
    """Smooth and resample a map to the resolution of the primary study."""
    grid = make_coarse_grid(float(gm.grid.spacing[0]))
    return gm.smooth_gaussian(COARSE_FWHM_MM).resample_to(grid)


def make_coarse_grid(voxel_mm: float) -> Grid:
    return make_mni_grid(max(voxel_mm, COARSE_VOXEL_MM))


def validate_density(gm: Volume, path: str) -> Volume:
    np.maximum(gm.data, 0, out=gm.data)  # spline interpolation leaves small negatives
    if not GM_ML_RANGE[0] <= (total := gm.ml) <= GM_ML_RANGE[1]:
        raise InputError(
            f"{path} sums to {total:,.0f} ml, so it is not a grey-matter density map. Use maps "
            "with values from 0 to about 1, or for T1 scans set `input` to `head` or `brain`."
        )
    return gm


class MapSampler:
    """Samples maps at about 20,000 points in the brain, which suffices to compare them."""

    def __init__(self, template: Template) -> None:
        points = make_mni_grid(SAMPLE_MM).get_points().reshape(3, -1)
        points = points[:, template.gm.sample_at(points) + template.wm.sample_at(points) > 0.3]
        corners = np.array(list(product((-1, 1), repeat=3)), np.float32).T * SAMPLE_MM / 4
        self._points = points[:, None, :] + corners[:, :, None]
        self.expected = self.sample_map(template.gm)

    def sample_map(self, gm: Volume) -> np.ndarray:
        return gm.sample_at(self._points, order=0).mean(axis=0)

    def compute_template_fit(self, sample: np.ndarray) -> float:
        """Return the correlation with the template; it is negative for a white-matter map."""
        return float(np.corrcoef(self.expected, sample)[0, 1]) if sample.std() else 0.0


class MapOptions(TypedDict):
    scans: list[str]  # a name and a subject for each map
    subjects: list[str]
    voxel_mm: float
    fwhm_mm: float


def read_maps(paths: Sequence[str], options: MapOptions) -> Iterator[Volume]:
    """Yield the valid maps, then raise one ScanError that lists every invalid one."""
    errors = {}
    for scan, path in zip(options["scans"], paths, strict=True):
        try:
            yield read_map(path, options["voxel_mm"], options["fwhm_mm"])
        except InputError as error:
            errors[scan] = error
    if errors:
        raise ScanError(errors)


def compute_weighted_sums(weights: np.ndarray, paths: Sequence[str], options: MapOptions) -> Volume:
    """Return one channel per row of `weights`, which has shape (sums, maps)."""
    sums = np.zeros(0, np.float32)
    for volume, column in zip(read_maps(paths, options), weights.T, strict=True):
        if not sums.size:
            sums = np.zeros((len(weights), *volume.data.shape), np.float32)
        for row in np.flatnonzero(column):
            sums[row] += np.float32(column[row]) * volume.data
    return volume.with_data(sums)


def align_weights_to_maps(
    weights: np.ndarray, subjects: Sequence[str], options: MapOptions
) -> np.ndarray:
    """Reindex the columns of `weights` from `subjects` to the maps, filling with zeros."""
    indices = {subject: index for index, subject in enumerate(options["subjects"])}
    aligned = np.zeros((len(weights), len(indices)))
    aligned[:, [indices[subject] for subject in subjects]] = weights
    return aligned
