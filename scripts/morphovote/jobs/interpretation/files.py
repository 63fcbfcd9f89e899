"""Input and output of the parcellation, and of the tables of region strengths."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from morphovote.imaging.io import read_volume, write_volume
from morphovote.imaging.parcellation import Parcellation
from morphovote.io.tsv import read_tsv, write_tsv
from morphovote.jobs.files import index_by_stem


def write_parcellation(parcellation: Parcellation, paths: list[str]) -> None:
    write_volume(parcellation.labels, index_by_stem(paths)["labels"], mni=True)
    write_tsv(pd.DataFrame({"region": parcellation.names}), index_by_stem(paths)["names"])


def read_parcellation(paths: list[str]) -> Parcellation:
    files = index_by_stem(paths)
    return Parcellation(read_volume(files["labels"]), list(read_tsv(files["names"])["region"]))


def write_strengths(by_method: Mapping[str, Any], context: Mapping[str, Any], path: str) -> None:
    """Write each method's rows of regions or measures, except those with no `strength`."""
    tables = []
    for method, rows in by_method.items():
        table, keys = pd.DataFrame(rows).query("strength > 0"), {**context, "method": method}
        tables.append(table.assign(**keys)[[*keys, *table]])
    write_tsv(pd.concat(tables), path)
