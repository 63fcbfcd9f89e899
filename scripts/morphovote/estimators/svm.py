"""The classifier of both studies: a linear SVM with C = 1."""

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC


def make_svm(class_weights: bool) -> SVC:
    return SVC(kernel="linear", C=1, class_weight="balanced" if class_weights else None)


def fit_kernel_svm(
    kernel: np.ndarray, y: np.ndarray, class_weights: bool
) -> tuple[np.ndarray, float]:
    """Fit to a kernel matrix and 0/1 labels. Return each subject's coefficient, and the intercept.

    Tuning makes some 100,000 small fits, so SVC's validation is skipped wherever possible.
    """
    weights = dict(enumerate(len(y) / (2 * np.bincount(y)))) if class_weights else None
    with config_context(assume_finite=True, skip_parameter_validation=True):
        # Unlike a precomputed kernel, a callable's result is not validated again.
        svm = SVC(kernel=lambda rows, _: rows, class_weight=weights).fit(kernel, y)
    coefficients = np.zeros(len(y))
    coefficients[svm.support_] = svm.dual_coef_[0]
    return coefficients, float(svm.intercept_[0])


def fit_linear_svm(X: np.ndarray, y: np.ndarray, class_weights: bool) -> tuple[np.ndarray, float]:
    """Return a weight for each feature, and the intercept."""
    coefficients, intercept = fit_kernel_svm(X @ X.T, y, class_weights)
    return coefficients @ X, intercept
