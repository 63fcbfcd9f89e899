"""Common artefacts of T1 scans. Each function takes and returns a volume with RAS axes."""

import numpy as np
from scipy.spatial.transform import Rotation


def pitch_head(head, degrees):
    """Rotate the head about the image centre, in a field of view padded to contain it."""
    grid = head.grid.crop_to_box(
        np.array([0, -20, -20]), np.array(head.grid.shape) + np.array([0, 20, 20])
    )
    center, matrix = (grid.affine @ [*np.array(grid.shape) / 2, 1])[:3], np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = center - matrix[:3, :3] @ center
    return head.apply_affine(matrix).resample_to(grid)


def center_intensities(head):
    return head.with_data(np.minimum(head.data / np.percentile(head.data, 99.5), 1) - 0.5)


def overflow_intensities(head):
    sampled = np.random.default_rng(0).random(head.data.shape) < 0.02
    overflowed = sampled & (head.data <= np.median(head.data))
    return head.with_data(np.where(overflowed, 100 * head.data.max(), head.data))


def swap_axes(head):
    return head.with_data(head.data.transpose(0, 2, 1)[:, ::-1])


def compare_gm_maps(gm, reference):
    """Return the relative change in volume, and the correlation where either map is non-zero."""
    union = (gm.data > 0) | (reference.data > 0)
    return gm.ml / reference.ml - 1, np.corrcoef(gm.data[union], reference.data[union])[0, 1]
