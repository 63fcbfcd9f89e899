"""The description of the baselines that ran."""

import pandas as pd

from morphovote.targets import make_target
from morphovote.utils.text import join_names

ESTIMATOR_NAMES = {"SVM": "class-weighted linear SVMs", "ridge": "ridge regressions"}
# By the prefix of a baseline's name. Any other is named after its columns, such as Age+sex.
INPUTS = {
    "Hippocampus": "both hippocampal volumes",
    "GM volume": "the total grey-matter volume",
    "Voxel": "all voxels in MNI space",
    "All-measures": "all measures",
    "Mean-kernel": "the mean of the atlases' voxel kernels",
}


def describe_baselines(metrics: pd.DataFrame, has_head_size: bool) -> str:
    inputs = INPUTS | {"Hippocampus": INPUTS["Hippocampus"] + " with head size" * has_head_size}
    texts = dict.fromkeys(
        next((text for prefix, text in inputs.items() if name.startswith(prefix)), name.lower())
        for name in metrics["method"].unique()
    )
    class_counts = metrics["classes"].fillna(2) if "classes" in metrics else [2]
    estimators = {make_target(int(count)).baseline for count in class_counts}
    names = join_names([name for key, name in ESTIMATOR_NAMES.items() if key in estimators])
    listing = "; ".join(f"on {text.replace('+', ' and ')}" for text in texts)
    return f"Baselines were {names}, tuned and scored on the same splits: {listing}."
