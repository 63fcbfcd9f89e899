"""The quality-control (QC) report."""

import base64
import hashlib
from collections import Counter
from importlib.resources import files
from typing import Any

from morphovote.qc import flags
from morphovote.reporting.html.templates import render_template

# By column of qc.tsv: its description and format specifier.
MEASURES = {
    "template_fit": ("Correlation with the template after registration", ".3f"),
    "gm_ml": ("Grey-matter volume, in ml", ".0f"),
    "brain_ml": ("Brain-mask volume, in ml", ".0f"),
    "mask_excess": ("Fraction of the mask more than 4 mm outside the template's brain", ".3f"),
    "mask_deficit": ("Fraction of the template's brain that is missing from the mask", ".3f"),
    "outside_view": ("Fraction of the template's brain outside the field of view", ".3f"),
    "min_jacobian": ("Minimum Jacobian determinant; 1 is no compression, 0 is folding", "z.2f"),
    "tilt_degrees": ("Rotation from the header's axes to the template's", ".0f"),
    "slice_mm": ("Longest voxel edge", ".1f"),
    "distinctness": ("Distance to the nearest other subject, relative to the typical one", ".2f"),
}


def describe_thresholds(is_t1: bool) -> dict[str, str]:
    """Return the condition of each flag, failures first. Precomputed maps have fewer flags."""
    min_fit = flags.MIN_TEMPLATE_FIT if is_t1 else flags.MIN_MAP_FIT
    fraction = ", or outside {:.0%} to {:.0%} of the mask".format(*flags.GM_FRACTION_RANGE)
    conditions = {
        "poor_fit": f"template_fit is below {min_fit}",
        flags.SAME_PERSON: "distinctness is lower than expected of two subjects, and below 0.7",
        "odd_volume": "gm_ml is outside {} to {}".format(*flags.GM_ML_RANGE) + fraction * is_t1,
    }
    if is_t1:
        conditions |= {
            "bad_mask": f"mask_excess is over {flags.MAX_MASK_EXCESS}, or mask_deficit and "
            f"outside_view add up to over {flags.MAX_MASK_DEFICIT}",
            "wrong_axes": f"tilt_degrees is over {flags.MAX_TILT_DEGREES}",
            "loose_mask": f"mask_excess is over {flags.LOOSE_MASK_EXCESS}",
            "folded": "min_jacobian is not positive",
            "cut_off": f"outside_view is over {flags.MAX_OUTSIDE_VIEW}",
            "thick_slices": f"slice_mm is over {flags.MAX_SLICE_MM:g}",
        }
    return dict(sorted(conditions.items(), key=lambda item: item[0] not in flags.FAILURES))


def render_qc_report(*, scans: list[dict[str, Any]], **context: Any) -> str:
    measures = {name: entry for name, entry in MEASURES.items() if name in scans[0]}
    for scan in scans:
        scan["failed"] = not flags.FAILURES.keys().isdisjoint(scan["flags"].split(","))
        scan["measures"] = " ".join(format(scan[n], spec) for n, (_, spec) in measures.items())
    script = (files("morphovote.reporting.html") / "qc_report.js").read_text(encoding="utf-8")
    return render_template(
        "qc_report.html",
        scans=scans,
        measures=measures,
        thresholds=describe_thresholds("brain_ml" in measures),
        counts=Counter(flag for scan in scans for flag in scan["flags"].split(",")),
        failure_flags=flags.FAILURES,
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **context,
    )
