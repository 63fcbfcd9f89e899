"""Derive labels and conversion times from a subject's diagnosis history."""

from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from morphovote.cohort.sample_sheet import normalize_label
from morphovote.importers.import_manifest import DAYS_PER_YEAR, Entry, format_years
from morphovote.io.number_parsing import parse_small_number

DAYS_PER_MONTH = DAYS_PER_YEAR / 12
OASIS_MIN_CONTROL_AGE = 60


class Stage(IntEnum):
    CN = 1
    MCI = 2
    DEMENTIA = 3


# Keyed by the sample sheet's normalised diagnosis labels.
STAGES = {
    **dict.fromkeys(["CN", "SMC"], Stage.CN),
    **dict.fromkeys(["MCI", "EMCI", "LMCI", "sMCI", "pMCI"], Stage.MCI),
    **dict.fromkeys(["AD", "Dementia"], Stage.DEMENTIA),
}


class Assessment(NamedTuple):
    """A dated diagnosis. Instances sort chronologically."""

    day: float  # same origin as `Entry.day`
    month: float  # nominal, so that a 36-month visit held a week early still counts as month 36
    stage: Stage


def parse_stage(diagnosis: str) -> Stage | None:
    return STAGES.get(normalize_label("diagnosis", diagnosis))


def assign_label(
    entry: Entry, current: Assessment | None, history: Sequence[Assessment], window: float
) -> None:
    """Label `entry` from its visit's assessment `current`, or exclude it. `window` is in months."""
    history = sorted(history)
    entry.columns["last_diagnosis"] = history[-1].stage.name if history else ""
    if current is None:
        entry.exclude("no diagnosis at this visit")
        return
    if any(later.stage < earlier.stage for earlier, later in pairwise(history)):
        entry.exclude("reverted to a milder diagnosis")
        return
    add_follow_up(entry, current, history)
    end = current.month + window
    if current.stage != Stage.MCI:
        entry.columns["diagnosis"] = "CN" if current.stage == Stage.CN else "AD"
    elif any(visit.stage == Stage.DEMENTIA and visit.month <= end for visit in history):
        entry.columns["diagnosis"] = "pMCI"
    elif any(visit.stage == Stage.MCI and visit.month >= end for visit in history):
        entry.columns["diagnosis"] = "sMCI"
    else:
        entry.remarks.append(f"no label: MCI, not followed for {window:g} months without dementia")


def add_follow_up(entry: Entry, current: Assessment, history: Sequence[Assessment]) -> None:
    """Set `stage` and, before dementia, the time to conversion or censoring and the event flag."""
    entry.columns["stage"] = current.stage.name
    if current.stage == Stage.DEMENTIA or entry.day is None:
        return
    remaining = [visit for visit in sorted(history) if visit >= current]
    end = next((visit for visit in remaining if visit.stage == Stage.DEMENTIA), remaining[-1])
    entry.columns["followup_years"] = format_years(max(end.day - entry.day, 0))
    entry.columns["converted"] = str(int(end.stage == Stage.DEMENTIA))


def withhold_outcome(entry: Entry, cause: str) -> None:
    """Clear the follow-up columns and any MCI label, which `cause` makes uncertain."""
    entry.columns |= {"followup_years": "", "converted": ""}
    if entry.columns.get("stage") == Stage.MCI.name:
        entry.columns["diagnosis"] = ""
    entry.remarks = [remark for remark in entry.remarks if not remark.startswith("no label")]
    entry.remarks.append(f"no follow-up or MCI label, for {cause}")


def exclude_young_control(entry: Entry, min_age: float | None) -> None:
    """Exclude a control below `min_age`, because age alone would separate it from the patients."""
    if min_age is None:
        min_age = OASIS_MIN_CONTROL_AGE if entry.subject.startswith(("OAS", "sub-OAS")) else 0
    age = parse_small_number(entry.columns.get("age", ""))
    if min_age and entry.columns.get("diagnosis") == "CN":
        if age is None:
            entry.exclude("a control of unknown age")
        elif age < min_age:
            entry.exclude(f"a control younger than {min_age:g}")
