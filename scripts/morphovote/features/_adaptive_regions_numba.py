"""The compiled loops behind COMPARE's regions.

`maps` is (voxels, subjects), float32. `subjects` lists the training columns, and `labels`
has a value for each of those.
"""

import heapq

import numba
import numpy as np

# A voxel scores 0 if leaving one subject out retains at most this fraction of its variance.
VARIANCE_FLOOR = 1e-4


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def compute_robust_correlation(
    maps: np.ndarray, subjects: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Return each voxel's leave-one-out correlation with `labels` of smallest magnitude."""
    voxel_count, count = len(maps), len(subjects)
    y = (labels - labels.mean()).astype(np.float32)
    # Leaving subject i out subtracts this multiple of its product from a centred sum of products.
    loo_factor = np.float32(count / (count - 1))
    y_variances = np.maximum((y * y).sum() - loo_factor * y * y, np.float32(1e-12))
    result = np.zeros(voxel_count, np.float32)
    x, squares = np.empty(count, np.float32), np.empty(count, np.float32)
    bits = squares.view(np.int32)
    for voxel in range(voxel_count):
        mean = variance = covariance = np.float32(0)
        for i in range(count):
            x[i] = maps[voxel, subjects[i]]
        for i in range(count):
            mean += x[i]
        mean /= np.float32(count)
        for i in range(count):
            x[i] -= mean
            variance += x[i] * x[i]
            covariance += x[i] * y[i]
        floor = np.float32(VARIANCE_FLOOR) * variance + np.float32(1e-10)
        for i in range(count):
            loo_variance = variance - loo_factor * x[i] * x[i]
            product = covariance - loo_factor * x[i] * y[i]
            square = product * product / (max(loo_variance, floor) * y_variances[i])
            squares[i] = square if loo_variance > floor else np.float32(0)
        # Non-negative floats order as their bits do, and a minimum of integers vectorises.
        key = np.int64(2**62)
        for i in range(count):
            key = min(key, np.int64(bits[i]) << 24 | i)
        min_index = key & 0xFFFFFF
        sign = np.sign(covariance - loo_factor * x[min_index] * y[min_index])
        result[voxel] = sign * np.sqrt(squares[min_index])
    return result


@numba.njit(cache=True, fastmath=True)
def sum_neighborhoods(maps: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """Sum each subject's values over each voxel's neighbours. An index of -1 is skipped."""
    sums = np.zeros_like(maps)
    for voxel in range(len(maps)):
        for neighbor in neighbors[voxel]:
            if neighbor >= 0:
                for i in range(maps.shape[1]):
                    sums[voxel, i] += maps[neighbor, i]
    return sums


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def compute_spatial_consistency(
    maps: np.ndarray, sums: np.ndarray, subjects: np.ndarray, neighbors: np.ndarray
) -> np.ndarray:
    """Return the ICC(2,1) of subjects by each voxel's neighbours, clipped to [0, 1].

    `sums` is the output of `sum_neighborhoods`.
    """
    count = len(subjects)
    means, sum_squares = _compute_moments(maps, subjects)
    _, neighborhood_squares = _compute_moments(sums, subjects)
    result = np.zeros(len(maps), np.float32)
    for voxel in range(len(maps)):
        raters, mean_sum, mean_squares, ss_within = 0, 0.0, 0.0, 0.0
        for index in range(neighbors.shape[1]):
            neighbor = neighbors[voxel, index]
            if neighbor >= 0:
                raters += 1
                mean_sum += means[neighbor]
                mean_squares += means[neighbor] ** 2
                ss_within += sum_squares[neighbor]
        if raters < 2:
            continue
        ss_rows = neighborhood_squares[voxel] / raters
        ms_rows = ss_rows / (count - 1)
        ms_columns = count * (mean_squares - mean_sum**2 / raters) / (raters - 1)
        ms_error = (ss_within - ss_rows) / ((count - 1) * (raters - 1))
        scale = ms_rows + (raters - 1) * ms_error + raters * (ms_columns - ms_error) / count
        if scale > 1e-12:
            result[voxel] = min(max((ms_rows - ms_error) / scale, 0.0), 1.0)
    return result


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _compute_moments(maps: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each voxel's mean, and its sum of squares about that mean."""
    # Weights of 0 and 1 let the loop read each row contiguously, in a third of the time.
    weights = np.zeros(maps.shape[1])
    weights[subjects] = 1
    means, sum_squares = np.empty(len(maps)), np.empty(len(maps))
    for voxel in range(len(maps)):
        total = squares = 0.0
        for i in range(len(weights)):
            value = weights[i] * maps[voxel, i]
            total += value
            squares += value * value
        means[voxel] = total / len(subjects)
        sum_squares[voxel] = squares - total * means[voxel]
    return means, sum_squares


@numba.njit(cache=True)
def find_watershed_basins(height: np.ndarray, neighbors: np.ndarray) -> np.ndarray:
    """Return the index of each voxel's local minimum. On a plateau, the lowest index wins."""
    parents = np.arange(len(height))
    for voxel in range(len(height)):
        for neighbor in neighbors[voxel]:
            lowest = parents[voxel]
            if neighbor >= 0 and (height[neighbor], neighbor) < (height[lowest], lowest):
                parents[voxel] = neighbor
    for voxel in range(len(height)):
        while parents[parents[voxel]] != parents[voxel]:
            parents[voxel] = parents[parents[voxel]]
    return parents


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def grow_regions(
    maps: np.ndarray,
    subjects: np.ndarray,
    labels: np.ndarray,
    scores: np.ndarray,
    basins: np.ndarray,
    neighbors: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Grow a region in each basin from its top-scoring voxel, adding the best neighbour first.

    Return the mask of the voxels in a region and, at the index of each basin's minimum, the
    absolute correlation of the region's mean with the labels.
    """
    voxel_count, count = len(maps), len(subjects)
    y = labels - labels.mean()
    y /= np.sqrt((y * y).sum())
    seeds = np.full(voxel_count, -1)
    for voxel in range(voxel_count):
        if seeds[basins[voxel]] < 0 or scores[voxel] > scores[seeds[basins[voxel]]]:
            seeds[basins[voxel]] = voxel
    in_region, queued = np.zeros(voxel_count, np.bool_), np.zeros(voxel_count, np.bool_)
    correlations = np.zeros(voxel_count)
    summed = np.empty(count)
    for seed in seeds[seeds >= 0]:
        summed[:] = 0
        frontier, best, queued[seed] = [(-scores[seed], seed)], 0.0, True
        while frontier:
            voxel = heapq.heappop(frontier)[1]
            total = squares = product = 0.0
            for i in range(count):
                summed[i] += maps[voxel, subjects[i]]
                total += summed[i]
                squares += summed[i] * summed[i]
                product += summed[i] * y[i]
            variance = squares - total * total / count
            correlation = abs(product) / np.sqrt(variance) if variance > 1e-12 * squares else 0.0
            if correlation < tolerance * best:
                break
            best = max(best, correlation)
            in_region[voxel], correlations[basins[seed]] = True, correlation
            for neighbor in neighbors[voxel]:
                if neighbor >= 0 and not queued[neighbor] and basins[neighbor] == basins[seed]:
                    queued[neighbor] = True
                    heapq.heappush(frontier, (-scores[neighbor], np.int64(neighbor)))
    return in_region, correlations


@numba.njit(cache=True, fastmath=True)
def compute_region_means(maps: np.ndarray, regions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return means shaped (subjects, regions). `regions` gives each voxel's region, or -1."""
    sums = np.zeros((len(sizes), maps.shape[1]))
    for voxel in np.flatnonzero(regions >= 0):
        region = regions[voxel]
        for i in range(maps.shape[1]):
            sums[region, i] += maps[voxel, i]
    return sums.T / sizes
