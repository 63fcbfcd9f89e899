"""Standard column names, their aliases, and patterns that classify a heading."""

import re
from collections.abc import Iterable
from functools import cache

HEAD_SIZE = "head_size"
# The normalised aliases of each standard name, in order of precedence.
SPELLINGS = {
    "subject": (
        "subject", "subjectid", "participantid", "participant", "subjid", "subid", "subj", "ptid",
        "naccid", "oasisid", "patientid", "personid", "rid", "eid", "id",
    ),
    "timepoint": ("timepoint",),
    "diagnosis": ("diagnosis", "dx"),
    "age": ("age", "ageyears", "ageyrs"),
    "sex": ("sex", "gender", "ptgender", "mf"),
    "site": ("site", "siteid", "centre", "center", "naccadc", "redcapdataaccessgroup"),
    HEAD_SIZE: (
        "headsize", "icv", "tiv", "etiv", "intracranialvolume", "intracranialvol", "eicv",
        "estimatedtotalintracranialvol", "estimatedtotalintracranialvolume",
        "totalintracranialvolume", "icvml", "icvmm3", "tivml", "dlicv", "naccicv", "st10cv",
        "adniicv", "icvbl",
    ),
}  # fmt: skip
VISIT_SPELLINGS = (
    "timepoint", "sessionid", "session", "viscode2", "viscode", "visitcode", "visitid",
    "visit", "visitname", "visitlabel", "visitnumber", "visitnum", "visitno", "naccvnum",
    "eventname", "redcapeventname", "eventid", "wave",
)  # fmt: skip
# Columns that are categorical even if numerically coded, with any number of levels.
CATEGORY = re.compile(
    r"sex|(?!.*(composite|opposite)).*(site|scanner|cent(re|er)|vendor|manufacturer|batch)"
    r"(id|code|(model)?(name)?|type|instance\d)|naccadc|redcapdataaccessgroup"
)
LABEL = re.compile(r"dx(bl|change|curren)?|diagnosis(bl|sc)?|(research)?group|label|class")
PERSON_IDENTIFIER = re.compile(
    r"(subject|subj|sub|participant|patient|person|individual)(u?id|no|nr|number|code)?"
    r"|(pt|r|e|p|nacc|oasis)?id|mrn"
)
ROW_NUMBER = re.compile(r"index|level0|row(n(um|ames?))?|unnamed\d+|no|nr|number")
IDENTIFIER = re.compile(
    r"(subject|subj|sub|participant|patient|person|pt|r|e|nacc|mri|scan|image|imagedata|series"
    r"|session|study|oasis|loni|record|row|case|family)?(u?id|no|nr|number)|mrn"
    rf"|{ROW_NUMBER.pattern}"
)


def normalize_column_name(heading: str) -> str:
    return re.sub(r"[\W_]+", "", re.sub(r"\(.*\)", "", heading.casefold()))


@cache
def get_standard_name(heading: str) -> str:
    """Return the standard name of an alias, such as `sex` for `gender`, or else `heading`."""
    normalized = normalize_column_name(heading)
    return next((name for name, spellings in SPELLINGS.items() if normalized in spellings), heading)


def resolve_column_aliases(headings: list[str]) -> dict[str, str]:
    """Map each standard name that is absent from `headings` to its preferred alias among them."""
    by_spelling = {normalize_column_name(heading): heading for heading in headings}
    return {
        name: by_spelling[spelling]
        for name, spellings in SPELLINGS.items()
        for spelling in reversed(spellings)
        if name not in headings and spelling in by_spelling
    }


def find_visit_headings(headings: Iterable[str]) -> list[str]:
    """Return the headings that name a visit, in order of precedence."""
    normalized = [(normalize_column_name(heading), heading) for heading in headings]
    return [heading for alias in VISIT_SPELLINGS for name, heading in normalized if name == alias]
