"""The table of one method's most important regions or measures."""

from collections.abc import Collection, Mapping

import pandas as pd

from morphovote.reporting.formatting import format_number
from morphovote.reporting.tables.rendering import Table, make_columns, make_sections
from morphovote.targets import BinaryTarget, MulticlassTarget, RegressionTarget, Target
from morphovote.utils.text import join_names

MAX_TABLE_ROWS, MAX_SUMMARY_NAMES = 8, 3
CONTRASTS = {
    RegressionTarget: "per standard deviation of the target",
    BinaryTarget: "positive minus negative class",
    MulticlassTarget: "last minus first class",
}


def make_importance_table(
    ranking: pd.DataFrame,
    definitions: Mapping[str, str],
    method: str,
    targets: Collection[Target],
    is_adjusted: bool,
) -> Table:
    is_regional = "region" in ranking
    unit = "region" if is_regional else "measure"

    def format_row(row: pd.Series) -> list[str]:
        location = ", ".join(f"{row[axis]:z.0f}" for axis in "xyz") if is_regional else row["table"]
        strength = format_number(row["strength"], 3)
        return [row[unit], location, str(row["rank"]), strength, f"{row['signed']:+z.3f}"]

    rows = ranking[(ranking["method"] == method) & (ranking["rank"] <= MAX_TABLE_ROWS)]
    contrasts = dict.fromkeys(CONTRASTS[type(target)] for target in targets)
    caption = (
        f"The most important {unit}s for {method}. Strength is {definitions[unit]}. "
        f"Signed is the standardised difference in the {'regional volume' if is_regional else unit}"
        f" ({'; '.join(contrasts)}), adjusted for "
        f"{'head size and any confounds' if is_adjusted else 'any confounds but not for head size'}"
        ". All values come from training subjects, and none is a significance test."
    )
    heading = "Peak (MNI mm)" if is_regional else "Table"
    columns = make_columns("Task", unit.capitalize(), heading, "Rank", "Strength", "Signed")
    return Table(caption, columns, make_sections(rows, format_row), text_column_count=3)


def list_top_features(table: pd.DataFrame) -> dict[str, str]:
    """Return, by task, the first names in an exported `make_importance_table`."""
    tasks, names = (table.iloc[:, column].astype(str) for column in (0, 1))
    groups = names.groupby(tasks, sort=False)
    return {task: join_names(list(group)[:MAX_SUMMARY_NAMES]) for task, group in groups}
