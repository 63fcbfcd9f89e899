"""Read and write morphovote's TSV files."""

import re
from pathlib import Path

import pandas as pd

TEXT_COLUMNS = (
    "scan subject task method other site table timepoint flags same_as clipped class group block "
    "level region measure vendor model sha256 voxel_digest"
)
# A spreadsheet would evaluate such a cell, so it is written with a leading apostrophe.
FORMULA_START = r"'*(?:[=@]|[+\-](?![\d.]*$))"
FORMULA_ESCAPE = re.compile(f"^'(?={FORMULA_START})")


def write_tsv(table: pd.DataFrame, path: Path | str) -> None:
    # Concatenation can cast a text column to object.
    texts = table.select_dtypes(["str", "object", "category"]).items()
    escaped = {
        name: _escape_formulas(text.astype(str)) for name, text in texts if _contains_text(text)
    }
    header = list(_escape_formulas(table.columns.astype(str)))
    table.assign(**escaped).to_csv(path, sep="\t", header=header, index=False, float_format="%.8g")


def _contains_text(column: pd.Series) -> bool:
    return any(isinstance(value, str) for value in column.unique())


def _escape_formulas(text: pd.Series) -> pd.Series:
    return text.str.replace(f"^({FORMULA_START})", r"'\1", regex=True)


def read_tsv(path: Path | str) -> pd.DataFrame:
    """Read a table, keeping TEXT_COLUMNS verbatim: 007 is not 7, and NA is not missing."""
    dtypes = dict.fromkeys(TEXT_COLUMNS.split(), str)
    table = pd.read_csv(path, sep="\t", dtype=dtypes, keep_default_na=False, na_values=[""])
    for name in table.select_dtypes("str"):
        table[name] = table[name].fillna("").str.replace(FORMULA_ESCAPE, "", regex=True)
    return table


def concatenate_tsv(paths: list[str], path: Path | str) -> pd.DataFrame:
    """Write the rows of all `paths` to `path`, and return them."""
    write_tsv(table := read_tsv_files(paths), path)
    return table


def read_tsv_files(paths: list[str]) -> pd.DataFrame:
    """Concatenate the tables, skipping empty ones, which would cast numeric columns to object."""
    tables = list(map(read_tsv, paths))
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
