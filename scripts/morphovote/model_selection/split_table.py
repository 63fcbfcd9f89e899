"""One repeat of a saved split."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from morphovote.features.folds import Fold
from morphovote.io.tsv import read_tsv
from morphovote.model_selection.fold_assignment import permute_labels
from morphovote.utils.random import make_rng

# A job's `task` and `repeat`, and its `timepoint` or `shuffle_seed` if it has one.
JobContext = dict[str, Any]


@dataclass(frozen=True)
class SplitTable:
    context: JobContext
    rows: pd.DataFrame  # one for each fold and subject

    @classmethod
    def read(cls, path: str, context: JobContext) -> SplitTable:
        """With a `shuffle_seed`, the context's `repeat` numbers a permutation of repeat 1."""
        context, rows = dict(context), read_tsv(path)
        seed = context.pop("shuffle_seed", None)
        rows = rows[rows["repeat"] == (context["repeat"] if seed is None else 1)]
        if "timepoint" in context:
            rows = rows[rows["timepoint"] == context["timepoint"]]
        if seed is not None:
            rows = permute_labels(rows, make_rng(seed, "shuffle", context["repeat"]))
        return cls(context, rows)

    @cached_property
    def subjects(self) -> list[str]:
        return list(self.rows["subject"].unique())

    def list_folds(self, numbers: Collection[int] = ()) -> list[Fold]:
        """Return the folds with those numbers, or all."""
        groups = self.rows.groupby("fold")
        return [Fold.from_rows(rows) for n, rows in groups if not numbers or n in numbers]

    def get_test_rows(self, fold: Fold) -> pd.DataFrame:
        rows = self.rows[self.rows["fold"] == fold.number].iloc[fold.test]
        columns = ["subject", "group", "site", "classes", "truth"]
        return rows.filter(columns).assign(train_count=len(fold.train))
