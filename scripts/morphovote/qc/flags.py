"""QC flags: failures, which stop a study, and warnings, which call for a visual check."""

import pandas as pd

# Each threshold separates real scans that passed from those that failed; see docs/benchmarks.md.
MIN_TEMPLATE_FIT = 0.75
MIN_MAP_FIT = 0.4
MAX_MASK_EXCESS, LOOSE_MASK_EXCESS = 0.08, 0.01
MAX_MASK_DEFICIT = 0.09
GM_ML_RANGE = (380, 1050)
GM_FRACTION_RANGE = (0.35, 0.62)
MAX_OUTSIDE_VIEW = 0.002
MAX_SLICE_MM = 2.0
MAX_TILT_DEGREES = 75

SAME_PERSON = "same_person"
# The flags that stop a study, and what each means.
FAILURES = {
    "poor_fit": "it does not fit the template. Is it another contrast or tissue, or are its "
    "axes wrong?",
    "bad_mask": "its brain mask includes much non-brain tissue, or omits much brain. Give a "
    "corrected one in the sheet's `mask` column.",
    "wrong_axes": "its head orientation is implausible, so its header's axes may be wrong, left "
    "and right too. Convert it again from the original.",
    SAME_PERSON: "it resembles {same_as}, so one person could be both trained on and scored. "
    "Give them one `subject` and a `timepoint` each, or exclude one. Twins can be accepted.",
}
T1_MEASURES = "brain_ml min_jacobian mask_excess mask_deficit outside_view slice_mm tilt_degrees"


def compute_flags(measures: pd.DataFrame) -> list[str]:
    """Return each row's comma-separated flags. A user's maps lack the T1_MEASURES."""
    t1_measures, gm_ml = measures.reindex(columns=T1_MEASURES.split()), measures["gm_ml"]
    gm_fraction = gm_ml / t1_measures["brain_ml"]
    min_fit = MIN_TEMPLATE_FIT if "brain_ml" in measures else MIN_MAP_FIT
    bad_mask = (t1_measures["mask_excess"] > MAX_MASK_EXCESS) | (
        t1_measures["mask_deficit"] + t1_measures["outside_view"] > MAX_MASK_DEFICIT
    )
    flags = pd.DataFrame(
        {
            "poor_fit": ~(measures["template_fit"] >= min_fit),
            "bad_mask": bad_mask,
            "wrong_axes": t1_measures["tilt_degrees"] > MAX_TILT_DEGREES,
            SAME_PERSON: measures["same_as"] != "",
            "loose_mask": (t1_measures["mask_excess"] > LOOSE_MASK_EXCESS) & ~bad_mask,
            "folded": t1_measures["min_jacobian"] <= 0,
            "odd_volume": ~gm_ml.between(*GM_ML_RANGE)
            | (gm_fraction < GM_FRACTION_RANGE[0])
            | (gm_fraction > GM_FRACTION_RANGE[1]),
            "cut_off": t1_measures["outside_view"] > MAX_OUTSIDE_VIEW,
            "thick_slices": t1_measures["slice_mm"].round(2) > MAX_SLICE_MM,
        }
    )
    return [",".join(flags.columns[row]) for row in flags.to_numpy()]


def is_flagged(cells: pd.Series) -> pd.Series:
    """Return which scans have a flag, ignoring warnings that most have, which reflect protocol."""
    flags = cells.str.get_dummies(",")
    informative = [flag for flag in flags if flag in FAILURES or flags[flag].mean() <= 0.5]
    return flags[informative].any(axis=1)
