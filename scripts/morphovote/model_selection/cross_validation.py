"""The outer loop of every study, baseline, audit and final fit, and the writer of its results."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from morphovote.features.folds import Features, Fold, concatenate_features
from morphovote.io.tsv import write_tsv
from morphovote.model_selection.split_table import SplitTable
from morphovote.stats.calibration import Calibration


@dataclass(frozen=True)
class FoldData:
    """What a method sees of one fold. Methods share each view's features."""

    fold: Fold
    views: Mapping[str, Any]
    subjects: Sequence[str] = ()
    _cache: dict[Hashable, Any] = field(default_factory=dict)

    def get_cached[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    def get_features(self, *names: str) -> Features:
        """Return the features of one view, or of several concatenated."""
        if len(names) == 1:
            return self.get_cached(names, lambda: self.views[names[0]].extract_features(self.fold))
        return self.get_cached(
            names, lambda: concatenate_features([*map(self.get_features, names)])
        )


@dataclass(frozen=True)
class Predictions:
    scores: np.ndarray  # (variants, test subjects, ...)
    variants: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # their key columns
    labels: np.ndarray | None = None  # by the method's own rule, in place of the target's
    calibration: Calibration | None = None


@dataclass(frozen=True)
class FoldResult:
    """Each mapping is by the name of an output."""

    predictions: Mapping[str, Predictions]
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    arrays: Mapping[str, np.ndarray] = field(default_factory=dict)
    model: Any = None


class Method(ABC):
    @abstractmethod
    def fit_fold(self, data: FoldData) -> FoldResult:
        """Tune and fit on the fold's training subjects, and score its test subjects."""


class Results:
    """The results of any number of methods and folds."""

    def __init__(self) -> None:
        self.tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.arrays: dict[tuple[int, str, str], np.ndarray] = {}  # by fold, name and method
        self.final_fit: tuple[FoldData, FoldResult]  # in a fold without test subjects

    def add_fold(self, split: SplitTable, data: FoldData, method: str, result: FoldResult) -> None:
        if not len((fold := data.fold).test):
            self.final_fit = data, result
        keys = {"task": split.context.get("task"), "method": method}
        context = keys | split.context | {"fold": fold.number}
        for name, predictions in result.predictions.items():
            scores = np.concatenate(predictions.scores)
            columns = fold.target.make_columns(scores, predictions.calibration)
            if predictions.labels is not None:
                columns["predicted"] = predictions.labels
                columns.pop("threshold", None)
            rows = data.get_cached("test rows", lambda: split.get_test_rows(fold))
            variants = {k: np.repeat(v, len(rows)) for k, v in predictions.variants.items()}
            rows = rows.iloc[np.tile(np.arange(len(rows)), len(predictions.scores))]
            self.add_table(name, rows.assign(**columns), keys | variants | context)
        for name, table in result.tables.items():
            self.add_table(name, table, context)
        self.arrays |= {(fold.number, name, method): a for name, a in result.arrays.items()}

    def add_table(self, name: str, table: pd.DataFrame, keys: Mapping[str, Any]) -> None:
        self.tables[name].append(table.assign(**keys)[[*keys, *table]])

    def write_table(self, name: str, path: str, first_columns: Sequence[str] = ()) -> None:
        table = pd.concat(self.tables[name] or [pd.DataFrame(columns=["task"])])
        write_tsv(table[list(dict.fromkeys([*first_columns, *table]))], path)


def cross_validate(
    methods: Mapping[str, Method],
    views: Mapping[str, Any],
    split: SplitTable,
    fold_numbers: Collection[int] = (),
    results: Results | None = None,
) -> Results:
    """Run each method in each of the split's folds, or in those of `fold_numbers`."""
    results = results or Results()
    for fold in split.list_folds(fold_numbers):
        data = FoldData(fold, views, split.subjects)
        for name, method in methods.items():
            results.add_fold(split, data, name, method.fit_fold(data))
    return results
