"""Classification of a series by its description."""

import re

# MPR alone starts the name of ADNI's corrected MP-RAGE scans. Later in a name it is a reformat.
T1_PATTERN = re.compile(r"^MPR(-R)?(_|$)|MP2?.?RAGE?|SPGR|T1|BRAVO", re.IGNORECASE)
LOCALIZER_PATTERN = re.compile(
    r"locali[sz]er|scout|survey|smartbrain|calibration|3.?plane", re.IGNORECASE
)
NON_T1_PATTERN = re.compile(
    r"flair|fl2d|.MPR[_ ](cor|tra|sag)|re?format|mask|spatially|freesurfer|harp|registered"
    r"|(?<![a-z])(t2|inv[12]|tof|swi|p?c?asl|dti|pet)(?![a-z])|field.?map|[bt]1.?map",
    re.IGNORECASE,
)


def is_non_t1_description(name: str) -> bool:
    return bool(LOCALIZER_PATTERN.search(name) or NON_T1_PATTERN.search(name))


def is_t1_description(name: str) -> bool:
    return bool(T1_PATTERN.search(name)) and not is_non_t1_description(name)
