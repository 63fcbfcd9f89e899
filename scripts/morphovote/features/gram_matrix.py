"""The Gram matrix of a set of maps, and low-dimensional coordinates that preserve it."""

from collections.abc import Callable, Iterable
from typing import IO

import numpy as np

BLOCK_BYTES = 100_000_000


def compute_gram_out_of_core(maps: Iterable[np.ndarray], scratch: IO[bytes]) -> np.ndarray:
    """Return the float64 Gram matrix, with only one block of voxels in memory at a time.

    `maps` is iterated once, and written to `scratch`.
    """
    count = 0
    for values in maps:
        scratch.write(np.ascontiguousarray(values, np.float32).tobytes())
        count, voxel_count = count + 1, values.size

    def read_block(start: int, stop: int) -> np.ndarray:
        values = np.empty((count, stop - start))
        for row in range(count):
            scratch.seek(4 * (row * voxel_count + start))
            values[row] = np.frombuffer(scratch.read(4 * (stop - start)), np.float32)
        return values

    return _accumulate_gram(read_block, count, voxel_count)


def compute_gram(X: np.ndarray) -> np.ndarray:
    """Return the float64 Gram matrix of the rows of `X`."""
    return _accumulate_gram(lambda start, stop: X[:, start:stop].astype(float), *X.shape)


def _accumulate_gram(
    read_block: Callable[[int, int], np.ndarray], count: int, voxel_count: int
) -> np.ndarray:
    gram, width = np.zeros((count, count)), max(1, BLOCK_BYTES // (8 * count))
    for start in range(0, voxel_count, width):
        values = read_block(start, min(start + width, voxel_count))
        gram += values @ values.T
    return gram


def compute_span_coordinates(gram: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Return coordinates for every map, in a basis of the span of the `train` maps.

    Each map's inner products with, and distances to, the training maps are those of the voxels.
    The last coordinate is the norm of the component orthogonal to that span.
    """
    values, vectors = np.linalg.eigh(gram[np.ix_(train, train)])
    is_nonzero = values > len(train) * np.finfo(float).eps * values[-1]
    inside = gram[:, train] @ (vectors[:, is_nonzero] / np.sqrt(values[is_nonzero]))
    outside = np.sqrt(np.maximum(np.diag(gram) - np.square(inside).sum(axis=1), 0))
    outside[train] = 0
    return np.column_stack([inside, outside])
