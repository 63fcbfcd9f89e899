"""A small cohort of feature tables, on which the whole workflow takes seconds."""

import numpy as np
import pandas as pd

CONFIG = {
    "samples": "sheet.csv",
    "input": "table",
    "features": ["left.csv", "right.csv"],
    "isml": {"folds": 2, "inner_folds": 3, "max_subclasses": 2},
    "reduction": {"inner_folds": 3, "methods": ["PCA", "PLS", "DWT+MI"]},
}


def write_tables(directory, size=48, seed=0, prefix="s"):
    """Write a cohort in which m0 to m2 are lower in patients, and all features decline with age."""
    rng, is_patient = np.random.default_rng(seed), np.arange(size) % 2
    age = rng.normal(70, 5, size) + 6 * is_patient
    subjects = [f"{prefix}{n}" for n in range(size)]
    if prefix == "s":
        subjects[:2] = ["007", "NA"]  # IDs that a parser could read as a number or as missing
    sheet = pd.DataFrame(
        {"subject": subjects, "diagnosis": np.where(is_patient, "AD", "CN"), "age": age.round(1)}
    )
    directory.mkdir(parents=True, exist_ok=True)
    sheet.assign(site=rng.choice(["<b>a", "=b"], size)).to_csv(directory / "sheet.csv", index=False)
    for name in CONFIG["features"]:
        values = (
            rng.normal(size=(size, 12))
            - 0.05 * age[:, None]
            - 2.5 * np.outer(is_patient, np.arange(12) < 3)
        )
        table = pd.DataFrame(values.round(4), pd.Index(subjects, name="subject")).add_prefix("m")
        table.assign(constant=1).to_csv(directory / name)
    return directory
