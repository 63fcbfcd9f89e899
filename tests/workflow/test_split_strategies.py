"""Grouped, leave-one-site-out and fixed-test-set values of `splits`."""

import numpy as np
import pandas as pd
import pytest

from morphovote.cohort.cohort import Cohort
from morphovote.config import load_config
from morphovote.exceptions import InputError
from morphovote.io.tsv import read_tsv
from morphovote.studies.isml.study import IsmlStudy
from tests.factories import feature_tables
from tests.helpers import run_snakemake
from tests.workflow.helpers import load_validated_cohort

SUBJECT_COUNT = 120
INDICES = np.arange(SUBJECT_COUNT)


def write_cohort(directory, **columns):
    sheet = pd.read_csv(
        feature_tables.write_tables(directory, SUBJECT_COUNT, prefix="p") / "sheet.csv"
    )
    sheet.assign(**columns).to_csv(directory / "sheet.csv", index=False)
    return directory


def test_site_effect_inflates_kfold_but_not_leave_one_site_out(tmp_path):
    """The features encode only the site, and the sites differ in prevalence."""
    site, rng = INDICES // 30, np.random.default_rng(0)
    is_patient = (INDICES % 30 < 26) == (site % 2)
    write_cohort(tmp_path, site=site, diagnosis=np.where(is_patient, "AD", "CN"))
    values = rng.normal(size=(SUBJECT_COUNT, 12)) + 3 * np.eye(4)[site].repeat(3, axis=1)
    subjects = pd.Index([f"p{n}" for n in INDICES], name="subject")
    pd.DataFrame(values, subjects).add_prefix("m").to_csv(tmp_path / "left.csv")
    config = feature_tables.CONFIG | {"features": ["left.csv"], "audit": {"shuffles": 1}}
    run_snakemake(tmp_path, config, "results/isml/metrics.tsv")
    assert read_tsv(tmp_path / "results/isml/metrics.tsv")["auc_low"].min() > 0.5
    run_snakemake(tmp_path, config | {"splits": {"leave_out": "Site"}}, "all", "audit")
    for study, lead_method in [("isml", "ISML"), ("reduction", "PCA")]:
        directory = tmp_path / "results" / study
        metrics = read_tsv(directory / "metrics.tsv")
        assert (metrics["auc_low"] < 0.5).all()
        predictions = read_tsv(directory / "predictions.tsv")
        assert predictions.groupby("fold")["group"].agg(set).tolist() == [{s} for s in "0123"]
        assert predictions["subject"].nunique() == SUBJECT_COUNT
        subgroups = read_tsv(directory / "subgroups.tsv").query(
            f"method == '{lead_method}' and by == 'site'"
        )
        assert (subgroups["true_positive"] + subgroups["false_negative"]).tolist() == [4, 26, 4, 26]
    assert "by leaving out each site in turn" in (tmp_path / "results/report.html").read_text()


def test_only_fixed_test_set_is_scored(tmp_path):
    write_cohort(tmp_path, part=np.where(INDICES < 30, "Test", "training"))
    config = feature_tables.CONFIG | {"splits": {"test": "part"}, "permutations": 1}
    run_snakemake(
        tmp_path, config, *(f"results/{s}/permutations.tsv" for s in ("isml", "reduction"))
    )
    permutation_paths = list(tmp_path.glob("results/work/*/tasks/*/*/shuffle1/*_predictions.tsv"))
    assert len(permutation_paths) == 2
    for path in [*tmp_path.glob("results/*/predictions.tsv"), *permutation_paths]:
        assert set(read_tsv(path)["subject"]) == {f"p{n}" for n in range(30)}


def test_fixed_test_set_is_excluded_from_atlases(tmp_path):
    diagnoses = ["CN", "AD"] * 3
    rows = [f"s{n},{n}.nii,{diagnoses[n]},{'test' if n < 3 else 'train'}\n" for n in range(6)]
    (tmp_path / "s.csv").write_text("subject,image,diagnosis,part\n" + "".join(rows))
    config = {"samples": str(tmp_path / "s.csv"), "splits": {"test": "part"}}
    unpinned, pinned = (
        IsmlStudy(Cohort.from_config(load_config(config | overrides)))
        for overrides in ({}, {"isml": {"atlas_scans": ["s1"]}})
    )
    assert [scan.name for scan in unpinned.atlas_candidates] == ["s3", "s4", "s5"]
    assert any("'s1' of the test set" in str(error) for error in pinned.find_errors())


@pytest.mark.parametrize(
    ("strategy", "values", "message"),
    [
        ("leave_out", np.where(INDICES % 10 == 1, "c", INDICES // 60), "'c' has no subject in CN"),
        ("leave_out", "one", "takes 2 to 100"),
        ("group", INDICES // 40, "AD is in only 3"),
        ("group", np.where(INDICES == 5, "", INDICES // 2), "line 7: `splits` needs a value"),
        ("group", "", "absent or empty"),
        ("test", np.where(INDICES < 9, "val", "train"), "needs train or test in 'c', not 'val'"),
        ("test", np.where(INDICES < 4, "test", "train"), "2 subjects of AD in its test set"),
    ],
)
def test_invalid_split_column_is_rejected(tmp_path, strategy, values, message):
    with pytest.raises(InputError) as error:
        load_validated_cohort(write_cohort(tmp_path, c=values), splits={strategy: "c"})
    assert message in str(error.value)
