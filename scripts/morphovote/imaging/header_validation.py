"""Validation of image headers. Fast enough to run before the DAG is built."""

from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from morphovote.exceptions import InputError

MAX_VOXELS = 640**3
MIN_SIDE_VOXELS = 16
FIELD_OF_VIEW_MM = (60, 1000)
MM_PER_UNIT = {1: 1000, 3: 0.001}  # by NIfTI's codes for metres and micrometres


def open_image(path: Path | str) -> Any:
    """Return the nibabel image, checked to be one oriented 3D volume. No voxel is read."""
    if Path(path).is_dir():
        raise InputError(f"{path} is a directory, allowed only for DICOM T1 scans. Use a file.")
    if not Path(path).is_file():
        raise InputError(f"{path} does not exist. Correct the path.")
    try:
        image: Any = nib.load(path)
    except Exception as error:  # nibabel's many formats share no error type
        raise InputError(
            f"{path} is not a readable image ({error}). Convert it to NIfTI, or copy it again."
        ) from error
    if message := _find_header_error(image):
        raise InputError(f"{path} {message}")
    return image


def get_affine_mm(image: Any) -> np.ndarray:
    """Return the affine in mm.

    Some programs declare another unit but write mm, so the unit applies only if mm is implausible.
    """
    affine = np.asarray(image.affine)
    unit = int(image.header["xyzt_units"]) % 8 if isinstance(image, nib.Nifti1Pair) else 0
    if unit in MM_PER_UNIT and not _is_plausible_extent(_compute_extent(affine, image.shape)):
        return np.diag([*[MM_PER_UNIT[unit]] * 3, 1]) @ affine
    return affine


def _compute_extent(affine: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.linalg.norm(affine[:3, :3], axis=0) * shape[:3]


def _is_plausible_extent(extent: np.ndarray) -> bool:
    return bool(FIELD_OF_VIEW_MM[0] <= extent.min() and extent.max() <= FIELD_OF_VIEW_MM[1])


def describe_grid(image: Any) -> str:
    """Return a description of the voxel grid that is independent of the stored axis order."""
    order = nib.io_orientation(image.affine)
    affine = get_affine_mm(image) @ nib.orientations.inv_ornt_aff(order, image.shape[:3])
    shape = "x".join(str(image.shape[axis]) for axis in np.argsort(order[:, 0]))
    spacing = "x".join(f"{mm:.2f}" for mm in np.linalg.norm(affine[:3, :3], axis=0))
    return f"{shape} voxels of {spacing} mm from {(affine[:3, 3].round(1) + 0).tolist()}"


def _find_header_error(image: Any) -> str | None:
    if not isinstance(image, nib.Nifti1Pair | nib.MGHImage) or not _is_oriented(image):
        return (
            "has no known orientation, so left cannot be told from right. "
            "Convert it again from the original, to NIfTI with a qform or an sform."
        )
    if isinstance(image, nib.Nifti1Pair) and _is_mirrored(image.header):
        return (
            "has a qform and an sform that disagree on left and right. Convert it again from the "
            "original; or, if you know which is right, copy it over the other, as "
            "`fslorient -copyqform2sform` or `-copysform2qform` does."
        )
    shape = tuple(int(size) for size in image.shape)
    size = "x".join(map(str, shape))
    if image.get_data_dtype().kind not in "uif":
        return "contains colour or complex values. Use a magnitude T1 image."
    if np.prod(shape[3:]) > 1:
        return f"contains a series of volumes ({size}). Use one 3D T1 image."
    if len(shape) < 3 or min(shape[:3]) == 1:
        return f"is a 2D image ({size}). Use a 3D T1 image."
    if min(shape[:3]) < MIN_SIDE_VOXELS:
        return f"has too few voxels ({size}) for a brain. Use a whole-brain image."
    if np.prod(shape, dtype=float) > MAX_VOXELS:
        return f"has {size} voxels, above the limit of {MAX_VOXELS:,}. Resample it to 1 mm."
    if not _is_plausible_extent(extent := _compute_extent(get_affine_mm(image), shape)):
        return (
            f"spans {'x'.join(f'{side:.3g}' for side in extent)} mm, implausible for a brain. "
            "Use a whole-brain image whose header has its true voxel size."
        )
    return None


def _is_mirrored(header: Any) -> bool:
    if not (header["sform_code"] and header["qform_code"]):
        return False
    # A qform is a rotation, and the sign of pixdim[0].
    return bool((np.linalg.det(header.get_sform()) < 0) != (header["pixdim"][0] < 0))


def _is_oriented(image: Any) -> bool:
    header = image.header
    if isinstance(image, nib.Nifti1Pair) and not (header["sform_code"] or header["qform_code"]):
        return False
    return bool(np.isfinite(image.affine).all() and abs(np.linalg.det(image.affine)) > 1e-15)
