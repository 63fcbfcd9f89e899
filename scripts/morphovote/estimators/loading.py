"""A user's scikit-learn estimator, from its entry under `primary.methods`."""

import importlib
import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from morphovote.config import EstimatorConfig
from morphovote.exceptions import InputError


def load_estimator(config: EstimatorConfig, directories: Sequence[str], seed: int) -> Any:
    """Call the class or factory that `config` names. Its modules may lie in `directories`."""
    module_name, _, factory_name = config.estimator.rpartition(".")
    if directories:
        sys.path[:] = dict.fromkeys([*directories, *sys.path])
        sys.dont_write_bytecode = True  # no __pycache__ among the user's files
    estimator = getattr(importlib.import_module(module_name), factory_name)(**config.params)
    params = estimator.get_params()
    unseeded = (name for name in params if name.endswith("random_state") and params[name] is None)
    return estimator.set_params(**dict.fromkeys(unseeded, seed))


def validate_estimator(config: EstimatorConfig, directories: Sequence[str]) -> bool:
    """Try each value of the grid before any job starts. Return whether it is a classifier."""
    try:
        estimator = load_estimator(config, directories, 0)
        if not (is_classifier(estimator) or is_regressor(estimator)):
            raise TypeError(f"{config.estimator} gives no classifier or regressor")
        for params in [{}, *({key: v} for key, values in config.grid.items() for v in values)]:
            _validate_params(clone(estimator).set_params(**params))
    except Exception as error:  # a user's code can raise anything
        raise InputError(f"{type(error).__name__}: {error}. Correct the entry.") from error
    return bool(is_classifier(estimator))


def _validate_params(estimator: Any) -> None:
    """Ignore other errors, which the synthetic data may cause, such as too few columns."""
    try:
        with warnings.catch_warnings(action="ignore"):
            estimator.fit(np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2)
    except Exception as error:
        if type(error).__name__ == "InvalidParameterError":
            raise
