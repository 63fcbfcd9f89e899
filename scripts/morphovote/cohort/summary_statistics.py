"""Summary statistics of a cohort, for comparison with a new cohort."""

from collections.abc import Mapping, Sequence
from statistics import fmean, pstdev
from typing import Any

from morphovote.cohort.tasks import Task


def summarize_cohort(
    task: Task, labels: Sequence[Any], covariates: Mapping[str, Any]
) -> dict[str, list[float]]:
    """Return the mean and standard deviation of the label and each covariate, one-hot encoded."""
    names = list(task.classes)
    label_values = [names[label] if names and label is not None else label for label in labels]
    statistics = {}
    for column, values in {**covariates, task.column: label_values}.items():
        observed = [value for value in values if value is not None]
        levels = sorted({value for value in observed if isinstance(value, str)})
        one_hot = {f"{column} {level}": [value == level for value in observed] for level in levels}
        for name, numbers in (one_hot or {column: observed}).items() if observed else ():
            statistics[name] = [fmean(numbers), pstdev(numbers)]
    return statistics
