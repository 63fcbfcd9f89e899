"""Read the region names of a user's parcellation."""

from pathlib import Path

from morphovote.cohort.column_names import normalize_column_name
from morphovote.cohort.table_reader import read_rows
from morphovote.exceptions import raise_validation_errors
from morphovote.io.number_parsing import parse_small_number

ALIASES = dict.fromkeys(["id", "number", "labelnumber", "labelid", "roiid"], "index")
ALIASES |= dict.fromkeys(["region", "labelname", "regionname", "roiname"], "name")


def read_region_names(path: Path) -> dict[int, str]:
    """Return the names by label number, in ascending order, without the background label 0."""
    rows = read_rows(
        path, ("index", "name"), lambda name: ALIASES.get(normalize_column_name(name), name)
    )
    names: dict[int, str] = {}
    errors, used_names = [], {"scan", ""}
    for row in rows:
        index, name = row.cells["index"], row.cells["name"]
        if (number := parse_small_number(index)) is None or not number.is_integer() or number < 0:
            errors.append(f"line {row.line}: '{index}' is no label's number. Correct it.")
        elif number in names:
            errors.append(f"line {row.line}: {index} has a name already. Remove one row.")
        elif number and name in used_names:
            errors.append(f"line {row.line}: '{name}' is empty or taken. Give another name.")
        elif number:
            names[int(number)] = name
            used_names.add(name)
    raise_validation_errors(path, errors)
    return dict(sorted(names.items()))
