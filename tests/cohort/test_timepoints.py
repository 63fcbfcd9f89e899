import pytest

from morphovote.cohort.timepoints import find_ambiguous_timepoints, sort_timepoints


@pytest.mark.parametrize(
    "names",
    [
        "sc bl m06 m12", "screening month12", "baseline 12m 2y", "pre post", "Baseline Follow-up",
        "ses-pre ses-post", "ses-M000 ses-M012", "MR1 MR2 MR10", "bl fu1 fu2", "-6 0 0.5 12",
        "w4 m3 y1", "d0090 d1200", "25.12.2006 03.01.2007 01.02.2008", "12-25-2006 01-03-2007",
        "2006-12-25 2007-01-03", "20061225 20070103", "25-Dec-06 03-Jan-07", "2006-12 2007-01",
        "t1-24m-before t2-18m-before t3-12m-before t4-stable", "01_baseline 02_followup",
        "03.02.2006 02.03.2007",
    ],
)  # fmt: skip
def test_common_timepoint_names_sort_chronologically(names):
    names = names.split()
    assert sort_timepoints(sorted(names)) == sort_timepoints(sorted(names, reverse=True)) == names
    assert not find_ambiguous_timepoints(("a", name) for name in names)


@pytest.mark.parametrize(
    "names",
    [
        "spring autumn", "02.03.2007 03.02.2007", "v2 m06", "24m-before 12m-before", "post m12",
        "bl -6", "m12 y1", "03-2007 01-2008", "Mar2007 Jan2008",
    ],
)  # fmt: skip
def test_ambiguous_order_is_reported_only_within_a_subject(names):
    names = names.split()
    assert find_ambiguous_timepoints(("a", name) for name in names) == {"a": names}
    assert not find_ambiguous_timepoints(zip("ab", names, strict=True))
