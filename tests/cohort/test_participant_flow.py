from morphovote.cohort.participant_flow import NOT_SELECTED, NOT_T1, count_participant_flow
from morphovote.cohort.sample_sheet import Scan
from morphovote.config import load_config
from morphovote.exceptions import format_config_hints


def test_flow_counts_every_subject_and_scan():
    dispositions = [("a", ""), ("a", NOT_SELECTED), ("b", NOT_T1), ("b", "reverted"), ("", "stray")]
    dispositions += [(name, "") for name in "cdef"]
    manifest = [{"subject": subject, "reason": reason} for subject, reason in dispositions]
    listed_scans = [Scan(name, None) for name in "adefgh"]
    steps = count_participant_flow(manifest, listed_scans, {"d": "twin of E", "f": ""})
    assert [step[:3] for step in steps] == [
        ("In the download", 6, 9),
        ("reverted", 1, 1),
        (NOT_SELECTED, 0, 1),
        (NOT_T1, 0, 1),
        ("stray", 0, 1),
        ("removed in the sheet afterwards", 1, 1),
        ("added in the sheet afterwards", -2, -2),
        ("In the sheet", 6, 6),
        ("excluded: twin of [name]", 1, 1),
        ("excluded: no reason given", 1, 1),
        ("In the cohort", 4, 4),
    ]
    assert count_participant_flow(manifest, [Scan("another study's", None)], {}) == [
        ("In the cohort", 1, 1, False)
    ]


def test_config_hint_keeps_exclusion_reasons():
    for exclude in (["a", {"b": "motion"}], {"a": None, "b": "motion"}):
        settings = load_config({"exclude": exclude}).check_overrides
        line = format_config_hints({"exclude": ["c"]}, settings)[1]
        assert line == 'exclude: ["a", {"b": "motion"}, "c"]'


def test_flow_counts_the_visits_that_no_study_used():
    listed_scans = [Scan(subject, None, visit) for subject, visit in ["a1", "a2", "a3", "b1", "c1"]]
    assert [step[:3] for step in count_participant_flow([], listed_scans, {}, {"a_1", "b_1"})] == [
        ("In the cohort", 3, 5),
        ("in no task", 1, 1),
        ("another visit, which no study used", 0, 2),
        ("Used by a study", 2, 2),
    ]
