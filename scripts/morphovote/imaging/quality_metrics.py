"""The per-scan metrics of qc.tsv."""

import numpy as np

from morphovote.imaging.registration.affine import compute_rotation_angle
from morphovote.imaging.registration.displacement_fields import compute_jacobian, get_warped_points
from morphovote.imaging.tissue_segmentation import CSF, GM, WM
from morphovote.imaging.volume import Grid, Volume, transform_points


def compute_qc(
    native_grid: Grid,
    tissues: Volume,
    template: Volume,
    t1_mni: Volume,
    warp: Volume,
    to_scan: np.ndarray,
    mask_in_mni: np.ndarray,
) -> dict[str, float]:
    """Return the QC metrics. `mask_in_mni` holds the warped position of each mask voxel."""
    brain = template.data > 0.1 * template.data.max()
    to_voxels = np.linalg.inv(native_grid.affine) @ to_scan
    indices = transform_points(to_voxels, warp.grid.get_points()[:, brain])
    outside_view = (indices < -0.5) | (indices > np.array(native_grid.shape)[:, None] - 0.5)
    # Dilate the template's brain by about 4 mm, to allow for the CSF around an atrophied brain.
    in_dilated = template.with_data(brain).smooth_gaussian(8).sample_at(mask_in_mni, order=0) > 0.1
    native_points = transform_points(to_scan, get_warped_points(warp)[:, brain])
    unmasked = tissues.sample_at(native_points, order=0) == 0
    # At half the cortical intensity, the edge position is independent of the grid's resolution.
    tissue = template.data[brain] > 0.35 * template.data.max()
    return {
        "gm_ml": tissues.with_data(tissues.data == GM).ml,
        "wm_ml": tissues.with_data(tissues.data == WM).ml,
        "csf_ml": tissues.with_data(tissues.data == CSF).ml,
        "brain_ml": tissues.with_data(tissues.data > 0).ml,
        "template_fit": float(np.corrcoef(template.data[brain], t1_mni.data[brain])[0, 1]),
        "min_jacobian": float(compute_jacobian(warp)[brain].min()),
        "mask_excess": float(1 - in_dilated.mean()),
        "mask_deficit": float((unmasked & ~outside_view.any(axis=0))[tissue].mean()),
        "outside_view": float(outside_view.any(axis=0).mean()),
        "tilt_degrees": compute_rotation_angle(to_scan, np.eye(4)),
        "slice_mm": float(native_grid.spacing.max()),
    }
