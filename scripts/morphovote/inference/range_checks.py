"""Checks of new values against a model's training ranges."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from morphovote.exceptions import InputError, raise_validation_errors

# Volumes in ml in place of mm³ lie near zero, which is within one width of a wide range.
MIN_FRACTION_OF_MINIMUM = 0.1
MIN_COUNT_FOR_MEDIAN = 10
REMEDY = "Check the units, the software, and the order of `features`."


class RangeCheck(NamedTuple):
    source: str
    name: str  # of a column, or of the view whose score it is
    values: Any  # array-like
    training_range: tuple[float, float]

    def find_outliers(self) -> np.ndarray:
        """Return a mask of the values that lie further from the training range than it is wide."""
        (low, high), values = self.training_range, np.asarray(self.values)
        floor = max(2 * low - high, MIN_FRACTION_OF_MINIMUM * low) if low > 0 else 2 * low - high
        return (values < floor) | (values > 2 * high - low)

    def has_failed(self) -> bool:
        (low, high), count = self.training_range, np.count_nonzero(~np.isnan(self.values))
        is_shifted = count >= MIN_COUNT_FOR_MEDIAN and not low <= np.nanmedian(self.values) <= high
        return bool(is_shifted or 2 * self.find_outliers().sum() > count)


def raise_range_errors(checks: Sequence[RangeCheck], views: Collection[str]) -> None:
    errors = {}
    for source, name, values, (low, high) in filter(RangeCheck.has_failed, checks):
        label = f"the score of {name}" if name in views else f"the column {name!r}"
        cause = f"is about {np.nanmedian(values):.4g}, where {low:.4g} to {high:.4g} was expected."
        errors[source, name] = InputError(f"{source}: {label} {cause} {REMEDY}", accept=[name])
    raise_validation_errors("The input is unlike what the model was trained on", [*errors.values()])
