"""Preprocessing of one T1 scan into a grey-matter map in MNI space."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from morphovote.imaging.atlases import AlignedScan
from morphovote.imaging.brain_extraction import get_stripped_mask, resample_user_mask, strip_skull
from morphovote.imaging.io import reorient_to_ras
from morphovote.imaging.neighborhoods import CUBE
from morphovote.imaging.parameters import DEFAULT_PARAMETERS, PreprocessingParameters
from morphovote.imaging.quality_metrics import compute_qc
from morphovote.imaging.registration.deformable import refine_hippocampi, register_deformable
from morphovote.imaging.registration.displacement_fields import (
    align_density,
    apply_warp,
    invert_warp,
    warp_density,
)
from morphovote.imaging.registration.initialization import initialize_alignment
from morphovote.imaging.template import Template, make_brain_grid, make_mni_grid
from morphovote.imaging.tissue_segmentation import GM, segment_tissues
from morphovote.imaging.volume import Volume, transform_points

# Finer axes are resampled to 1 mm: they cost time and add nothing to a 1.5 mm map.
MIN_VOXEL_MM = 0.85
INTENSITY_SAMPLE_MM = 4.0
# Relative to the brightest tissue. Vessels, fat and interpolation undershoot stay within these.
MAX_RATIO, MIN_RATIO = 5, -0.25


@dataclass(frozen=True)
class PreprocessedScan:
    tissues: Volume  # on the input's own grid
    gm_mni: Volume
    t1_mni: Volume
    aligned: AlignedScan
    to_scan: np.ndarray  # from positions in the aligned images to those in the input
    measures: dict[str, float]


def preprocess_scan(
    raw: Volume,
    template: Template,
    voxel_mm: float,
    stripped: bool,
    mask: Volume | None = None,
    parameters: PreprocessingParameters = DEFAULT_PARAMETERS,
) -> PreprocessedScan:
    """Skull-strip, bias-correct, register and segment `raw`. `mask` overrides skull stripping."""
    scan = _prepare_scan(raw)

    def find_mask(rotation: np.ndarray | None) -> np.ndarray:
        if mask is not None:
            return resample_user_mask(scan, mask)
        if stripped:
            return get_stripped_mask(scan)
        return strip_skull(scan, parameters.stripping_voxels, rotation)

    alignment = initialize_alignment(scan, find_mask, template, voxel_mm, parameters)
    brain, to_scan, grid = alignment.brain, alignment.to_scan, make_brain_grid(voxel_mm)
    to_aligned = np.linalg.inv(to_scan)
    aligned_brain = brain.apply_affine(to_aligned)
    reference, t1 = template.t1.average_to_grid(grid), aligned_brain.average_to_grid(grid)
    warp = register_deformable(reference, t1, parameters.to_mni)
    warp = refine_hippocampi(warp, template.t1, aligned_brain, parameters.hippocampus)
    inverse = invert_warp(warp)

    mask_indices = np.array(alignment.mask.nonzero(), np.float32)
    positions = transform_points(to_aligned @ brain.affine, mask_indices)
    positions += inverse.sample_at(positions, extend=True)
    periventricular = template.wall_depth.sample_at(positions, extend=True) < parameters.wall_mm
    priors = template.sample_priors(positions)
    tissues = brain.with_data(segment_tissues(brain.data, alignment.mask, priors, periventricular))
    gm = align_density(brain.with_data(tissues.data == GM), to_scan)

    t1_mni = apply_warp(t1, warp)
    cerebrum = apply_warp(template.cerebellum, inverse).data < 0.5
    aligned_gm = t1.with_data(gm.average_to_grid(grid).data * cerebrum)
    return PreprocessedScan(
        tissues=tissues.resample_to(raw.grid, order=0),
        gm_mni=warp_density(gm, warp).resample_to(make_mni_grid(voxel_mm)),
        t1_mni=t1_mni,
        aligned=AlignedScan(t1.with_data(t1.data * cerebrum), aligned_gm, warp),
        to_scan=to_scan,
        measures=compute_qc(raw.grid, tissues, reference, t1_mni, warp, to_scan, positions),
    )


def _prepare_scan(raw: Volume) -> Volume:
    scan = normalize_intensities(reorient_to_ras(raw))
    is_fine = scan.grid.spacing < MIN_VOXEL_MM
    if not is_fine.any():
        return scan
    spacing = np.where(is_fine, 1.0, scan.grid.spacing)
    # No blur first: it would spread a stripped brain past its edge.
    return scan.resample_to(scan.grid.with_spacing(spacing))


def normalize_intensities(scan: Volume) -> Volume:
    """Replace overflowed voxels by their neighbours' median; shift a signed range to start at 0."""
    steps = np.maximum(INTENSITY_SAMPLE_MM // scan.grid.spacing, 1).astype(int)
    sample = scan.data[tuple(slice(None, None, step) for step in steps)]
    tissue = ndimage.median_filter(sample, footprint=ndimage.generate_binary_structure(3, 1))
    low, high = np.percentile(tissue, [0.1, 99.9]).tolist()
    data = scan.data.astype(np.float32)
    outliers = np.argwhere(np.abs(data) > MAX_RATIO * (max(high, -low) or np.inf))
    neighbors = np.clip(outliers[:, None] + CUBE, 0, np.array(data.shape) - 1)
    data[tuple(outliers.T)] = np.median(data[tuple(neighbors.T)], axis=0)
    return scan.with_data(np.maximum(data - low, 0) if low < MIN_RATIO * high else data)
