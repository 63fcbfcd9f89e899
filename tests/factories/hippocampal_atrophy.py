"""Synthetic hippocampal atrophy of known size, in a manually labelled brain."""

import numpy as np
import pandas as pd
from scipy import fft, ndimage

from morphovote.imaging.io import read_input

MARGIN, TAPER_WIDTH = 24, 12  # voxels


def read_manual_hippocampi(t1_path):
    names = pd.read_csv(t1_path.with_name("label_names.csv"))
    labels = read_input(str(t1_path).replace("_T1w", "_labels"))
    label_ids = names["Label Number"][names["Label Name"].str.contains("Hippocampus")]
    return labels.with_data(np.isin(labels.data, label_ids))


def shrink_label(scan, label, fraction):
    """Shrink `label` by about `fraction`; return the warped scan and the actual fraction lost.

    The displacement field, whose divergence is the label, is solved for in Fourier space.
    """
    source = label.smooth_gaussian(1.5).crop_to_mask(label.data, MARGIN)
    frequencies = np.meshgrid(
        *(2 * np.pi * fft.fftfreq(n) for n in source.data.shape), indexing="ij"
    )
    potential = fft.fftn(source.data) / np.maximum(
        sum(frequency**2 for frequency in frequencies), 1e-9
    )
    shifts = np.array([fft.ifftn(-1j * frequency * potential).real for frequency in frequencies])
    for axis, size in enumerate(source.data.shape, start=1):
        depth = np.minimum(np.arange(size), np.arange(size)[::-1])
        np.moveaxis(shifts, axis, -1)[:] *= np.minimum(depth / TAPER_WIDTH, 1)
    shifts = 1.2 * fraction / (1 - fraction) * source.with_data(shifts).resample_to(scan.grid).data
    moved = shifts.any(axis=0)
    coordinates, data = np.array(moved.nonzero()) + shifts[:, moved], scan.data.copy()
    data[moved] = np.maximum(ndimage.map_coordinates(data, coordinates), 1) * (data[moved] > 0)
    remaining = ndimage.map_coordinates(label.data.astype(float), coordinates, order=1).sum()
    return scan.with_data(data), 1 - remaining / label.data.sum()
