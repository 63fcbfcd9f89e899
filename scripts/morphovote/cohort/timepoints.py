"""Infer the order of time points from their names."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from morphovote.cohort.column_names import normalize_column_name
from morphovote.io.dates import STRPTIME_FORMATS, parse_date_as

START, DAYS, DATE = "", "days", "date"
NAMED_POSITIONS = {
    **dict.fromkeys(["sc", "scr", "scmri", "screen", "screening", "pre", "before"], (START, -1)),
    **dict.fromkeys(["bl", "base", "baseline", "initial", "first"], (START, 0)),
    **dict.fromkeys(["post", "after", "fu", "followup", "second"], ("later", 1)),
    **dict.fromkeys(["final", "last", "end"], ("later", 2)),
    **{letter: ("letter", index) for index, letter in enumerate("abcd")},
}
UNIT_DAYS = {
    **dict.fromkeys(["d", "day", "days"], 1.0),
    **dict.fromkeys(["w", "wk", "wks", "week", "weeks"], 7.0),
    **dict.fromkeys(["m", "mo", "mos", "mth", "month", "months"], 365.25 / 12),
    **dict.fromkeys(["y", "yr", "yrs", "year", "years"], 365.25),
}
NUMBERED = re.compile(r"([^0-9]*?)((?:^-)?[0-9]+(?:[.,][0-9]+)?)(.*)")
COUNTDOWN = re.compile("before|prior|ago|minus")
DATE_LIKE = re.compile(r"\w+[-/., ]+\w+[-/., ]+\w+.*|[0-9]{8}|[0-9]{4}-[0-9]{2}")
DATE_FORMATS = [*STRPTIME_FORMATS, "%d%m%Y", "%m%d%Y", "%Y %m"]


class Position(NamedTuple):
    scale: str  # positions on different scales are not comparable, but START precedes all scales
    value: float


Interpretation = dict[str, Position | None]


def sort_timepoints(names: Collection[str]) -> list[str]:
    """Sort `names` chronologically, as far as they can be parsed."""
    return _sort_by_position(names, _list_interpretations(names)[0])


def find_ambiguous_timepoints(visits: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Return the time points of each subject in (subject, time point) whose order is ambiguous."""
    by_subject = defaultdict(list)
    for subject, name in dict.fromkeys(visits):
        by_subject[subject].append(name)
    interpretations = _list_interpretations(set().union(*by_subject.values()))

    def is_ambiguous(names: list[str]) -> bool:
        orders = {tuple(_sort_by_position(names, positions)) for positions in interpretations}
        return len(orders) > 1 or not all(_are_comparable(names, p) for p in interpretations)

    return {s: names for s, names in by_subject.items() if len(names) > 1 and is_ambiguous(names)}


def parse_elapsed_days(name: str) -> float | None:
    """Return the days since baseline that a name such as bl, ses-M012 or d0129 states."""
    position = _parse_position(name)
    if position and (position.scale == DAYS or position == (START, 0)):
        return position.value
    return None


def get_visit_keys(first: Collection[str], second: Collection[str]) -> dict[str, Hashable]:
    """Return a key for each name in two files, equal where they mean one visit.

    bl, sc, m0 and ses-M000 are one visit, as are m12 and year1. So are MR2 and 2, unless the files
    count from different numbers.
    """
    positions = {name: _parse_position(name) for name in {*first, *second}}
    counters = {name: p.value for name, p in positions.items() if p and p.scale.endswith("#")}
    starts = {
        min((counters[n] for n in names if n in counters), default=None)
        for names in (first, second)
    }
    keys: dict[str, Hashable] = {name: name for name in positions}
    for name, position in positions.items():
        if name in counters and len(starts) == 1:
            keys[name] = ("#", counters[name])
        elif position and position.scale in (START, DAYS):
            keys[name] = (DAYS, round(position.value) if position.scale == DAYS else 0)
    return keys


def _sort_by_position(names: Collection[str], positions: Interpretation) -> list[str]:
    return sorted(names, key=lambda n: (positions[n] or Position("~", 0), get_natural_key(n)))


def _are_comparable(names: list[str], positions: Interpretation) -> bool:
    distinct = set(filter(None, map(positions.get, names)))
    later = [position for position in distinct if position.scale != START]
    before_start = len(later) < len(distinct) and any(position.value < 0 for position in later)
    return len(distinct) == len(names) and len({p.scale for p in later}) < 2 and not before_start


def _list_interpretations(names: Collection[str]) -> list[Interpretation]:
    """Return each name's position, in several variants if day and month could be swapped."""
    labels = {name: name.casefold().removeprefix("ses-") for name in names}
    date_labels = {name: text for name, text in labels.items() if DATE_LIKE.fullmatch(text)}
    parses = [
        {
            name: Position(DATE, day.toordinal())
            for name, text in date_labels.items()
            if (day := parse_date_as(text, date_format)) and 1900 < day.year < 2200
        }
        for date_format in DATE_FORMATS
    ]
    positions = {name: _parse_position(name) for name in names}
    positions |= {name: None for dates in parses for name in dates}
    max_count = max(map(len, parses))
    return [positions | dates for dates in parses if 0 < len(dates) == max_count] or [positions]


def _parse_position(name: str) -> Position | None:
    # REDCap appends the arm to every event.
    name = re.sub(r"_arm_\d+$", "", name.casefold().removeprefix("ses-"))
    if normalize_column_name(name) in NAMED_POSITIONS:
        return Position(*NAMED_POSITIONS[normalize_column_name(name)])
    if not (match := NUMBERED.fullmatch(name)):
        return None
    prefix, suffix = normalize_column_name(match[1]), match[3]
    value = float(match[2].replace(",", "."))
    if COUNTDOWN.search(prefix):
        return None
    if unit := UNIT_DAYS.get(normalize_column_name(suffix) if suffix else prefix):
        return Position(DAYS, value * unit)
    # A counter may have a descriptive suffix, as in t1-24m-before or 02_followup.
    is_counter = prefix not in UNIT_DAYS and (prefix or not COUNTDOWN.search(suffix))
    if not suffix or (is_counter and re.match(r"[-_ ].*[a-z]{4}", suffix)):
        return Position(f"{prefix}#", value)
    return None


def get_natural_key(text: str) -> tuple[list[str | int], str]:
    """Return a natural sort key, which puts s6 before s12."""
    tokens = re.split(r"([0-9]+)", text.casefold())
    return [int(token) if index % 2 else token for index, token in enumerate(tokens)], text
