"""Numba kernels for interpolation, filtering and Jacobians, where SciPy was the bottleneck.

Images are contiguous float32 arrays of shape (channels, x, y, z).
"""

from functools import partial

import numba
import numpy as np

# An explicit signature loads a kernel at import time, so forked jobs inherit it from the parent.
compile_kernel = partial(numba.njit, cache=True, error_model="numpy", fastmath={"contract", "nsz"})
IMAGE, FILTER = "float32[:, :, :, ::1]", "float32[::1]"
ZERO, ONE = np.float32(0), np.float32(1)
NO_DISPLACEMENTS = np.zeros((0, 1, 1, 1), np.float32)


def ensure_float32(array: np.ndarray) -> np.ndarray:
    """Return `array` as writable C-contiguous float32, copying only if necessary."""
    return np.require(array, np.float32, ["C", "W"])


@numba.njit(inline="always")
def _lerp(first: np.float32, second: np.float32, weight: np.float32) -> np.float32:
    return (ONE - weight) * first + weight * second  # exact at both ends


@compile_kernel(f"({IMAGE}, float64[:, ::1], {IMAGE}, boolean, {IMAGE})")
def interpolate_trilinear(
    image: np.ndarray, matrix: np.ndarray, shifts: np.ndarray, extend: bool, out: np.ndarray
) -> None:
    """Set `out[:, i, j, k]` to `image` at `matrix @ (i, j, k, 1, *shifts[:, i, j, k])`.

    `shifts` may be empty. Outside, `image` is zero, or with `extend` equal to its edge. If `image`
    has one channel and `out` has four, the last three receive the gradient along each axis.
    """
    channels, nx, ny, nz = image.shape
    flat, depth = image.reshape(channels, -1), out.shape[3]
    coordinates, sizes = np.empty((3, depth), np.float32), (nx, ny, nz)
    corners, inside = np.empty(depth, np.uint32), np.empty(depth, np.float32)
    with_gradient = len(out) > channels
    dx, dy, dz = np.uint32(ny * nz * (nx > 1)), np.uint32(nz * (ny > 1)), np.uint32(nz > 1)
    for i in range(out.shape[1]):
        for j in range(out.shape[2]):
            corners[:], inside[:] = 0, 1
            for axis in range(3):  # simple loops over one row, which the compiler can vectorise
                row, coords = matrix[axis], coordinates[axis]
                start, step = np.float32(row[0] * i + row[1] * j + row[3]), np.float32(row[2])
                for k in range(depth):
                    coords[k] = start + step * np.float32(k)
                for component in range(shifts.shape[0]):
                    factor = np.float32(row[4 + component])
                    if factor != 0:
                        for k in range(depth):
                            coords[k] += factor * shifts[component, i, j, k]
                size, last = np.uint32(sizes[axis]), np.float32(sizes[axis] - 1)
                max_corner = np.int32(max(sizes[axis] - 2, 0))
                for k in range(depth):
                    clipped = min(coords[k], last) if coords[k] > ZERO else ZERO  # NaN gives 0
                    inside[k] = inside[k] if extend or clipped == coords[k] else ZERO
                    low = min(np.int32(clipped), max_corner)
                    corners[k], coords[k] = corners[k] * size + low, clipped - np.float32(low)
            for channel in range(channels):
                v, out_row = flat[channel], out[channel, i, j]
                for k in range(depth):
                    p, x, y, z = corners[k], coordinates[0, k], coordinates[1, k], coordinates[2, k]
                    a, b, c, d = v[p], v[p + dy], v[p + dx], v[p + dx + dy]
                    e, f, g, h = v[p + dz], v[p + dy + dz], v[p + dx + dz], v[p + dx + dy + dz]
                    da, db, dc, dd = e - a, f - b, g - c, h - d
                    a, b, c, d = _lerp(a, e, z), _lerp(b, f, z), _lerp(c, g, z), _lerp(d, h, z)
                    near, far = _lerp(a, b, y), _lerp(c, d, y)
                    out_row[k] = inside[k] * _lerp(near, far, x)
                    if with_gradient:
                        out[1, i, j, k] = inside[k] * (far - near)
                        out[2, i, j, k] = inside[k] * _lerp(b - a, d - c, x)
                        out[3, i, j, k] = inside[k] * _lerp(_lerp(da, db, y), _lerp(dc, dd, y), x)


@numba.njit(inline="always")
def _reflect_index(index: int, size: int) -> int:
    while not 0 <= index < size:
        index = -1 - index if index < 0 else 2 * size - 1 - index
    return index


@numba.njit(inline="always")
def _add_tap_pair(first: np.ndarray, second: np.ndarray, weight: float, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] += weight * (first[k] + second[k])


@numba.njit(inline="always")
def _filter_rows(rows: np.ndarray, center: int, weights: np.ndarray, out: np.ndarray) -> None:
    center_row, weight = rows[center], weights[0]
    for k in range(len(out)):
        out[k] = weight * center_row[k]
    for tap in range(1, len(weights)):
        before = _reflect_index(center - tap, len(rows))
        after = _reflect_index(center + tap, len(rows))
        _add_tap_pair(rows[before], rows[after], weights[tap], out)


@compile_kernel(f"({IMAGE}, {FILTER}, {FILTER}, {FILTER}, {IMAGE})")
def convolve_separable(
    image: np.ndarray, wx: np.ndarray, wy: np.ndarray, wz: np.ndarray, out: np.ndarray
) -> None:
    """Convolve with a symmetric filter per axis, given from its centre outwards; reflect edges."""
    channels, nx, ny, nz = image.shape
    radius = len(wz) - 1
    plane, line = np.empty(ny * nz, np.float32), np.empty(nz + 2 * radius, np.float32)
    rows, middle = plane.reshape(ny, nz), line[radius : radius + nz]
    for channel in range(channels):
        planes = image[channel].reshape(nx, -1)
        for i in range(nx):
            _filter_rows(planes, i, wx, plane)
            for j in range(ny):
                _filter_rows(rows, j, wy, middle)
                for tap in range(1, radius + 1):
                    line[radius - tap] = middle[_reflect_index(-tap, nz)]
                    line[radius + nz - 1 + tap] = middle[_reflect_index(nz - 1 + tap, nz)]
                out_row, weight = out[channel, i, j], wz[0]
                for k in range(nz):
                    out_row[k] = weight * middle[k]
                for tap in range(1, radius + 1):
                    _add_tap_pair(line[radius - tap :], line[radius + tap :], wz[tap], out_row)


@compile_kernel(f"({IMAGE}, float32[::1])")
def compute_determinants(shifts: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Return the Jacobian determinants of position + `shifts`, with np.gradient's differences."""
    _, nx, ny, nz = shifts.shape
    result, rows = np.empty((nx, ny, nz), np.float32), np.empty((3, 3, nz), np.float32)
    for i in range(nx):
        for j in range(ny):
            left, right = max(i - 1, 0), min(i + 1, nx - 1)
            back, front = max(j - 1, 0), min(j + 1, ny - 1)
            dx, dy = spacing[0] * np.float32(right - left), spacing[1] * np.float32(front - back)
            for axis in range(3):
                u, gradient = shifts[axis], rows[axis]
                for k in range(nz):
                    gradient[0, k] = (u[right, j, k] - u[left, j, k]) / dx
                    gradient[1, k] = (u[i, front, k] - u[i, back, k]) / dy
                for k in range(nz):
                    low, high = max(k - 1, 0), min(k + 1, nz - 1)
                    dz = spacing[2] * np.float32(high - low)
                    gradient[2, k] = (u[i, j, high] - u[i, j, low]) / dz
                    gradient[axis, k] += ONE
            a, b, c = rows[0], rows[1], rows[2]
            for k in range(nz):
                result[i, j, k] = (
                    a[0, k] * (b[1, k] * c[2, k] - b[2, k] * c[1, k])
                    - a[1, k] * (b[0, k] * c[2, k] - b[2, k] * c[0, k])
                    + a[2, k] * (b[0, k] * c[1, k] - b[1, k] * c[0, k])
                )
    return result
