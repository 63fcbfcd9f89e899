"""Neighbour indices for the flattened voxels of a mask."""

import itertools

import numpy as np

CUBE = np.array(list(itertools.product((-1, 0, 1), repeat=3)))
FACES = CUBE[np.abs(CUBE).sum(axis=1) == 1]


def make_neighbor_table(mask: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return each neighbour's index in `array[mask]`, or -1 outside; shape (voxels, offsets)."""
    padded = np.pad(mask, 1)
    inside = np.flatnonzero(padded)
    indices = np.full(padded.size, -1, np.int32)
    indices[inside] = np.arange(len(inside))
    flat_offsets = offsets @ (padded.shape[1] * padded.shape[2], padded.shape[2], 1)
    return np.stack([indices[inside + offset] for offset in flat_offsets], axis=1)
