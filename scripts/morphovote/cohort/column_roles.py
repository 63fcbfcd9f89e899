"""The role of each column of an input table."""

import re
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from statistics import median
from typing import NamedTuple

from morphovote.cohort.column_names import (
    CATEGORY,
    HEAD_SIZE,
    IDENTIFIER,
    SPELLINGS,
    VISIT_SPELLINGS,
    get_standard_name,
    normalize_column_name,
)
from morphovote.cohort.missing_values import is_missing
from morphovote.cohort.table_reader import UNNAMED
from morphovote.io.number_parsing import INTEGER, parse_small_number

QC_RATING = "quality rating"
# Patterns of normalised headings, by the reason that the report shows.
METADATA_HEADINGS = {
    "identifier": re.compile(rf"{IDENTIFIER.pattern}|{'|'.join(SPELLINGS['subject'])}"),
    "another visit column": re.compile("|".join(VISIT_SPELLINGS)),
    "study phase or source": re.compile(
        r"(col|orig)prot|(study|adni)?(phase|protocol)|cohort|study|dataset|project|source"
    ),
    "date": re.compile(
        r"(exam|run|scan|visit|acq|acquisition|study|user|mri|image|birth)?date(\d|bl)?|dob"
        r"|updatestamp|timestamp|acqtime|visit(yr|year|mo|month|day)"
    ),
    "processing record": re.compile(
        r"(processing)?status|(fs|freesurfer|software|pipeline)?ver(sion)?(bl)?|imagetype"
        r"|(file|image)(name|path)?|path|comments?|fldstreng(bl)?|(magnetic)?fieldstrength"
        r"|formver|packet|(mri|scan|form|visit)complete"
    ),
    QC_RATING: re.compile(
        r"(qc|qa|mriqc).*|iqr|.*(qc|qa)(rating|status|score|flag|result|error)?|(image|scan)?quality(rating)?"
        r"|(lh|rh)?(euler(number)?|surfaceholes)"
    ),
}
DATE = re.compile(r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\3\d{2,4})([ T].*)?")
# The suffix comes from joining two hemispheres' tables.
HEAD_VOLUME = re.compile(rf"({'|'.join(SPELLINGS[HEAD_SIZE])}|(brainsegvol(?:notvent)?))([xy]|\d)?")
MAX_THICKNESS_MM, MIN_THICKNESS_COUNT = 10, 10


class Role(StrEnum):
    KEY = "key"
    VISIT = "visit"
    FEATURE = "feature"
    COVARIATE = "covariate"
    METADATA = "metadata"
    IGNORED = "ignored"


class Column(NamedTuple):
    name: str
    role: Role
    reason: str
    missing_count: int = 0


def resolve_roles(
    cells: Mapping[str, Sequence[str]], key: str, visit: str | None, ignore: Collection[str]
) -> list[Column]:
    """Return one role for each column of a feature table, whose `cells` are by heading."""
    roles = {}
    for name, column in cells.items():
        if name == key:
            roles[name] = Role.KEY, "matches the sheet's subjects"
        elif name == visit:
            roles[name] = Role.VISIT, "names the visit"
        elif name in ignore:
            roles[name] = Role.IGNORED, "listed under ignore"
        elif name.startswith(UNNAMED) and not any(column):
            roles[name] = Role.IGNORED, "empty, with no heading"
        elif reason := _describe_metadata(name, column):
            roles[name] = Role.METADATA, reason
        else:
            roles[name] = Role.FEATURE, "number"
    features = {name: cells[name] for name, (role, _) in roles.items() if role is Role.FEATURE}
    for name in _find_whole_head_volumes(features):
        roles[name] = Role.METADATA, "whole-head volume beside regional measures"
    return [Column(name, *role) for name, role in roles.items()]


def _describe_metadata(name: str, column: Sequence[str]) -> str | None:
    """Return the reason why the column is metadata and not a feature, or None."""
    heading = normalize_column_name(name)
    if re.fullmatch(rf"{UNNAMED}\d+", name):  # the first is R's or pandas' row number
        return "row number" if name == f"{UNNAMED}0" else None
    if heading in ("x", "x1", ""):  # R's name for row numbers, and #
        is_unique = len(set(column)) == len(column) >= 10
        return "row number" if is_unique and all(map(INTEGER.fullmatch, column)) else None
    for reason, pattern in METADATA_HEADINGS.items():
        if pattern.fullmatch(heading):
            return reason
    if CATEGORY.fullmatch(heading) and get_standard_name(name) != "sex":
        is_discrete = all((parse_small_number(cell) or 0) % 1 == 0 for cell in column)
        return "site or scanner" if is_discrete else None
    if DATE.fullmatch(next((cell for cell in column if not is_missing(cell)), "")):
        return "date" if all(DATE.fullmatch(cell) or is_missing(cell) for cell in column) else None
    return None


def _find_whole_head_volumes(features: Mapping[str, Sequence[str]]) -> list[str]:
    """Return the whole-head volumes among thicknesses, or appended by aparcstats2table."""
    matches = {n: m for n in features if (m := HEAD_VOLUME.fullmatch(normalize_column_name(n)))}
    if not matches:
        return []
    regional = {
        name: next(filter(None, map(parse_small_number, column)), 0)
        for name, column in features.items()
        if name not in matches
    }
    are_thicknesses = len(regional) >= MIN_THICKNESS_COUNT or any("thick" in n for n in regional)
    are_thicknesses = are_thicknesses and median(regional.values()) < MAX_THICKNESS_MM
    are_appended = len({bool(match[2]) for match in matches.values()}) == 2
    return list(matches) if are_thicknesses or are_appended else []
