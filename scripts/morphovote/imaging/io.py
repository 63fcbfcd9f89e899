"""Reading and writing volumes."""

import zlib
from pathlib import Path

import nibabel as nib
import numpy as np

from morphovote.exceptions import InputError
from morphovote.imaging.header_validation import get_affine_mm, open_image
from morphovote.imaging.volume import Volume

# Quantisation steps of stored values: far below the noise level, and they compress well.
DENSITY_STEP = 1 / 2048
DISPLACEMENT_STEP_MM = 1 / 32


def read_input(path: Path | str) -> Volume:
    """Read a user's image as float32, in its stored voxel order, with NaN and infinity as 0."""
    image = open_image(path)
    try:
        data = image.get_fdata(dtype=np.float32).reshape(image.shape[:3])
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Copy it again.") from error
    return Volume(np.nan_to_num(data, nan=0, posinf=0, neginf=0), get_affine_mm(image))


def read_volume(path: Path | str) -> Volume:
    """Read a file written by `write_volume`."""
    image = nib.Nifti1Image.from_filename(path)
    data = image.get_fdata(dtype=np.float32)
    return Volume(np.moveaxis(data, 3, 0) if data.ndim == 4 else data, np.asarray(image.affine))


def write_volume(
    volume: Volume, path: Path | str, step: float | None = None, mni: bool = False
) -> None:
    """Save as NIfTI: masks as bytes, and with `step`, as scaled 16-bit integers."""
    data = np.moveaxis(volume.data, 0, 3) if volume.data.ndim == 4 else volume.data
    if step is not None:
        step = max(step, float(np.abs(data).max()) / 32000)
        data = np.round(data / step).astype(np.int16)
    image = nib.Nifti1Image(data.astype(np.uint8) if data.dtype == bool else data, volume.affine)
    image.header.set_xyzt_units("mm")
    if mni:
        image.set_sform(volume.affine, "mni")
        image.set_qform(volume.affine, "mni")
    if step is not None:
        image.header.set_slope_inter(step, 0)
    image.to_filename(path)


def reorient_to_ras(volume: Volume) -> Volume:
    """Permute and flip the axes into RAS order, without interpolation."""
    order = nib.io_orientation(volume.affine)
    data = np.ascontiguousarray(nib.apply_orientation(volume.data, order))
    return Volume(data, volume.affine @ nib.orientations.inv_ornt_aff(order, volume.data.shape))
