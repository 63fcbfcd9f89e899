# ruff: noqa: F405
"""From T1 MRI to leak-free classification studies. See docs/python.md for these names."""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.3.0"
__all__ = [
    "LLE", "PLS", "CompareSelector", "EigenPCA", "GaussianKernelPCA", "Isomap", "LassoSelector",
    "MutualInformationRanking", "PearsonSelector", "PolynomialKernelPCA", "StackClassifier",
    "StackRegressor", "SubclassSelector", "SvdPCA", "ViewVote", "load_model",
]  # fmt: skip

if TYPE_CHECKING:
    from morphovote._exports import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Import on first use: scikit-learn takes a second, and every job imports this package."""
        if name not in __all__:
            raise AttributeError(f"module 'morphovote' has no attribute '{name}'")
        return getattr(importlib.import_module("morphovote._exports"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
