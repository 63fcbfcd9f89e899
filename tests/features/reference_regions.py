"""COMPARE's regions, as an unoptimised reference implementation of their definition."""

import itertools

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed


def compute_correlation(x, y):
    return np.corrcoef(x, y)[0, 1] if np.ptp(x) > 0 else 0.0


def list_neighbors(voxel, mask):
    adjacent = (tuple(np.add(voxel, step)) for step in itertools.product((-1, 0, 1), repeat=3))
    return [other for other in adjacent if mask[other]]


def compute_icc(table):
    """Return Shrout and Fleiss's ICC(2,1) of a subjects-by-raters table."""
    n, k = table.shape
    rows, columns, grand_mean = table.mean(axis=1), table.mean(axis=0), table.mean()
    between_rows = k * np.sum((rows - grand_mean) ** 2) / (n - 1)
    between_columns = n * np.sum((columns - grand_mean) ** 2) / (k - 1)
    error = np.sum((table - rows[:, None] - columns + grand_mean) ** 2) / ((n - 1) * (k - 1))
    return (between_rows - error) / (
        between_rows + (k - 1) * error + k * (between_columns - error) / n
    )


def compute_scores(images, labels, mask):
    """`images` is (x, y, z, subjects). The mask does not touch the image's edge."""
    score = np.zeros(mask.shape)
    for voxel in zip(*mask.nonzero(), strict=True):
        loo_correlations = [
            compute_correlation(np.delete(images[voxel], i), np.delete(labels, i))
            for i in range(len(labels))
        ]
        table = np.array([images[other] for other in list_neighbors(voxel, mask)]).T
        score[voxel] = min(loo_correlations, key=abs) * np.clip(compute_icc(table), 0, 1)
    return score


def find_regions(images, labels, mask, sigma, count):
    """Return the `count` best regions, best first, each as a set of voxels."""
    score = compute_scores(images, labels, mask)
    box = ndimage.find_objects(mask.astype(int))[0]
    summed, weight = (
        ndimage.gaussian_filter(image[box], sigma, mode="constant", truncate=3)
        for image in (score, mask.astype(float))
    )
    smooth = summed / np.maximum(weight, 1e-12)
    height = np.full(mask.shape, 1e9)
    height[box] = np.linalg.norm(np.gradient(smooth), axis=0)
    basins = watershed(np.where(mask, height, 1e9), mask=mask, connectivity=3)

    def correlate_region(region):
        return abs(
            compute_correlation(np.mean([images[voxel] for voxel in region], axis=0), labels)
        )

    def find_best_voxel(voxels):
        return max(voxels, key=lambda voxel: abs(score[voxel]))

    regions = []
    for basin in np.unique(basins[mask]):
        region = {find_best_voxel(zip(*(basins == basin).nonzero(), strict=True))}
        best = correlate_region(region)
        while (
            frontier := {o for voxel in region for o in list_neighbors(voxel, basins == basin)}
            - region
        ):
            larger = region | {find_best_voxel(frontier)}
            if correlate_region(larger) < 0.95 * best:
                break
            region, best = larger, max(best, correlate_region(larger))
        regions.append(region)
    return sorted(regions, key=correlate_region, reverse=True)[:count]
