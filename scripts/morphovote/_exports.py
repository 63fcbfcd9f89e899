# ruff: noqa: F401
"""The public API, which the package imports lazily."""

from morphovote.estimators.decomposition import (
    LLE,
    PLS,
    EigenPCA,
    GaussianKernelPCA,
    Isomap,
    MutualInformationRanking,
    PolynomialKernelPCA,
    SvdPCA,
)
from morphovote.estimators.feature_selection import (
    CompareSelector,
    LassoSelector,
    PearsonSelector,
    SubclassSelector,
)
from morphovote.estimators.stacking import StackClassifier, StackRegressor
from morphovote.estimators.voting import ViewVote
from morphovote.inference.predictor import load_model
