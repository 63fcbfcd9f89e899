"""Bias-field correction: a polynomial fit, followed by N4."""

import itertools

import numpy as np
import SimpleITK as sitk
from numpy.polynomial import polynomial

from morphovote.imaging.parameters import PreprocessingParameters
from morphovote.imaging.volume import Volume, get_itk_array, make_itk_image

FITTING_VOXEL_MM = 5.0
TREND_DEGREE = 3
TREND_ITERATIONS = 20
WHITE_MATTER_PERCENTILES = (65, 99)


def correct_bias(scan: Volume, mask: np.ndarray, parameters: PreprocessingParameters) -> Volume:
    """Return the brain divided by its bias field: zero outside `mask`, white matter near 1."""
    spacing = scan.grid.spacing
    shrink = np.maximum(np.round(FITTING_VOXEL_MM / spacing), 1).astype(int).tolist()
    positive = mask & (scan.data > 0)
    detrended = np.maximum(scan.data, 0) / _fit_polynomial_field(scan.data, positive, shrink)
    image = make_itk_image(detrended, spacing)
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(parameters.n4_iterations)
    n4.SetSplineOrder(parameters.n4_spline_order)
    n4.SetConvergenceThreshold(0)  # a fixed count, so that similar scans are treated alike
    mask_image = make_itk_image(positive.view(np.uint8), spacing)
    n4.Execute(sitk.Shrink(image, shrink), sitk.Shrink(mask_image, shrink))
    brain = detrended / np.exp(get_itk_array(n4.GetLogBiasFieldAsImage(image))) * mask
    # Clip vessels and fat, so that they have little weight in registration.
    brain = np.minimum(brain / np.percentile(brain[mask], 90), 1.3)
    return scan.with_data(brain.astype(np.float32))


def _fit_polynomial_field(data: np.ndarray, mask: np.ndarray, steps: list[int]) -> np.ndarray:
    """Fit a cubic field to white matter; N4 alone needs hundreds of steps for a strong bias."""
    x, y, z = (np.linspace(-1, 1, size) for size in data.shape)
    subsample = tuple(slice(None, None, step) for step in steps)
    i, j, k = (np.argwhere(mask[subsample]) * steps).T
    powers = itertools.product(range(TREND_DEGREE + 1), repeat=3)
    term_mask = np.array([sum(power) <= TREND_DEGREE for power in powers])
    basis = polynomial.polyvander3d(x[i], y[j], z[k], [TREND_DEGREE] * 3)[:, term_mask]
    observed = np.log(data[i, j, k])
    coefficients = np.zeros(term_mask.size)
    wm_mask = np.ones(len(observed), bool)
    for _ in range(TREND_ITERATIONS):
        coefficients[term_mask] = np.linalg.lstsq(basis[wm_mask], observed[wm_mask])[0]
        residual = observed - basis @ coefficients[term_mask]
        low, high = np.percentile(residual, WHITE_MATTER_PERCENTILES)
        wm_mask = (residual >= low) & (residual <= high)
    field = polynomial.polygrid3d(x, y, z, coefficients.reshape([TREND_DEGREE + 1] * 3))
    return np.exp(np.clip(field, field[mask].min(), field[mask].max())).astype(np.float32)
