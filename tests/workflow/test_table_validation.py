"""Validation rejects tables that would bias the results, and accepts valid ones."""

import numpy as np
import pandas as pd
import pytest
import yaml

from morphovote.cohort.column_listing import list_columns
from morphovote.exceptions import InputError, format_config_hints
from morphovote.qc.duplicate_detection import compare_feature_rows
from morphovote.studies.isml.study import IsmlStudy
from morphovote.studies.primary.study import PrimaryStudy
from tests.factories import feature_tables
from tests.helpers import run_snakemake
from tests.workflow.helpers import load_validated_cohort

SUBJECT_COUNT = 120
LABELS = np.arange(SUBJECT_COUNT) % 2
RNG = np.random.default_rng(0)


def edit_csv(path, transform):
    transform(pd.read_csv(path, dtype=str, keep_default_na=False)).to_csv(path, index=False)


def write_tables_with_column(directory, name, values):
    feature_tables.write_tables(directory, SUBJECT_COUNT)
    edit_csv(directory / "left.csv", lambda table: table.assign(**{name: values}))
    return directory


def get_validation_error(directory, **overrides):
    with pytest.raises(InputError) as error:
        load_validated_cohort(directory, **overrides)
    return error.value


@pytest.mark.parametrize(
    ("name", "values", "cause"),
    [
        (
            "cdr",
            LABELS * RNG.choice([0.5, 1, 2], SUBJECT_COUNT),
            "all but gives the label of 'AD_vs_CN'",
        ),
        ("stage", np.where(LABELS, 2, RNG.choice([1, 3], SUBJECT_COUNT)), "all but gives"),
        ("earlier", LABELS ^ (np.arange(SUBJECT_COUNT) < 4), "all but gives"),
        ("score", LABELS + RNG.normal(0, 0.05, SUBJECT_COUNT), "all but gives"),
        (
            "referral",
            np.where(
                LABELS, RNG.choice([*"abc"], SUBJECT_COUNT), RNG.choice([*"de"], SUBJECT_COUNT)
            ),
            "all but",
        ),
        (
            "cdrsb",
            np.where(LABELS, RNG.integers(1, 10, SUBJECT_COUNT), RNG.random(SUBJECT_COUNT) < 0.1)
            / 2,
            "all but",
        ),
        (
            "faq",
            np.where(LABELS, RNG.integers(1, 31, SUBJECT_COUNT), RNG.random(SUBJECT_COUNT) < 0.1),
            "all but gives",
        ),
        (
            "onset",
            np.where(LABELS, RNG.normal(70, 5, SUBJECT_COUNT), np.nan),
            "missing for 0% of one class",
        ),
        (
            "drug",
            np.where(LABELS, RNG.choice([*"ab"], SUBJECT_COUNT), ""),
            "missing for 0% of one class",
        ),
        (
            "recall",
            np.where(
                LABELS * RNG.random(SUBJECT_COUNT) > 0.3, np.nan, RNG.normal(size=SUBJECT_COUNT)
            ),
            "missing",
        ),
        ("DX", RNG.integers(2, size=SUBJECT_COUNT), "named like a label"),
        ("lfd", RNG.permutation(SUBJECT_COUNT), "number the rows"),
        ("entry", RNG.integers(1, 900, SUBJECT_COUNT).cumsum(), "number the rows"),
        ("volume", np.r_[-4, RNG.normal(3000, 400, SUBJECT_COUNT - 1)], "holds -4 (line 2)"),
    ],
)
def test_suspect_column_raises_unless_ignored_or_accepted(tmp_path, name, values, cause):
    error = get_validation_error(write_tables_with_column(tmp_path, name, values))
    assert f"left.csv: the column '{name.lower()}'" in str(error)
    assert cause in str(error)
    assert error.additions["ignore"] == error.additions["accept"] == [name.lower()]
    for key in ("ignore", "accept"):
        cohort = load_validated_cohort(tmp_path, **{key: [name]})
        assert (name.lower() in cohort.get_table(cohort.features[0]).get_source_indices()) == (
            key == "accept"
        )


@pytest.mark.parametrize("name", ["index", "RID", "X", "Unnamed: 0.1", "PTID", "MRI ID"])
def test_identifier_column_is_dropped_with_a_notice(tmp_path, name):
    cohort = load_validated_cohort(write_tables_with_column(tmp_path, name, np.argsort(LABELS)))
    assert len(cohort.get_table(cohort.features[0]).names) == 13
    assert cohort.get_notices()[0].endswith(f": {name.lower()}.")


def test_strong_predictor_without_leakage_passes(tmp_path):
    mmse = np.clip(RNG.normal(29.1 - 5.8 * LABELS, 1 + LABELS).round(), 0, 30)
    cohort = load_validated_cohort(write_tables_with_column(tmp_path, "mmse", mmse))
    assert "mmse" in cohort.get_table(cohort.features[0]).names


@pytest.mark.parametrize("key", ["ignore", "accept"])
def test_unknown_column_name_raises(tmp_path, key):
    assert "names 'crd'" in str(
        get_validation_error(feature_tables.write_tables(tmp_path), **{key: ["crd"]})
    )


@pytest.mark.parametrize("noise", [0, 0.1])
def test_duplicate_subject_raises_unless_excluded_or_accepted(tmp_path, noise):
    def duplicate_row(table):
        duplicate = table.iloc[4, 1:].astype(float) + RNG.normal(0, noise, 13) * (
            np.arange(13) < 12
        )
        table.iloc[8, 1:] = duplicate.astype(str)
        return table

    feature_tables.write_tables(tmp_path)
    for name in feature_tables.CONFIG["features"]:
        edit_csv(tmp_path / name, duplicate_row)
    error = get_validation_error(tmp_path)
    assert "same_person: 's4' and 's8'" in str(error)
    assert error.additions == {"exclude": ["s8"], "accept": ["s4", "s8"]}
    assert len(load_validated_cohort(tmp_path, exclude=["s8"]).scans) == 47
    assert (
        "accepts 2 scans" in load_validated_cohort(tmp_path, accept=["s4", "s8"]).get_notices()[0]
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("size", [6, 30, 600])
def test_independent_rows_are_not_duplicates_under_any_distribution(seed, size):
    rng, names = np.random.default_rng(seed), list(map(str, range(size)))
    for values in (
        np.exp(2 * rng.normal(size=(size, 12))),
        rng.normal(size=(size, 3)) @ rng.normal(size=(3, 40)),
        rng.poisson(0.2, size=(size, 30)),
        rng.normal(size=(size, 2)),
    ):
        assert not compare_feature_rows(values, names).pairs


@pytest.mark.parametrize("dataset", ["oasis1", "ixi"])
def test_real_thicknesses_have_only_the_injected_duplicates(real, dataset):
    values = pd.read_csv(*real(f"tables/{dataset}_thickness.csv"), index_col=0).to_numpy()
    size = len(values)
    assert not compare_feature_rows(values, list(map(str, range(size)))).pairs
    triplicated = np.tile(values, (3, 1)) + RNG.normal(0, 0.05, (3 * size, 62))
    neighbors = compare_feature_rows(triplicated, list(map(str, range(3 * size))))
    assert (neighbors.ratio < neighbors.limit).all()
    assert (neighbors.nearest_index % size == np.arange(3 * size) % size).all()
    assert not compare_feature_rows(triplicated, [str(n % size) for n in range(3 * size)]).pairs


def test_real_tables_pass_with_their_mmse_but_not_with_their_rating(real, tmp_path):
    table = pd.read_csv(*real("tables/oasis1_thickness.csv"), index_col=0)
    clinical = pd.read_csv(*real("tables/oasis_cross-sectional.csv"), index_col=0)
    config = {"samples": str(*real("tables/oasis1_samples.tsv")), "features": ["t.csv"]}
    table.join(clinical[["MMSE", "Educ", "nWBV", "CDR"]]).to_csv(tmp_path / "t.csv")
    assert get_validation_error(tmp_path, **config).additions["ignore"] == ["cdr"]
    load_validated_cohort(tmp_path, **config, ignore=["cdr"], confounds=["age", "sex"])


def test_unused_diagnoses_are_counted_and_unknown_ones_raise(tmp_path):
    groups = ["HC", "Dementia", "Control", "dementia", "MCI", "EMCI"] * 8
    edit_csv(
        feature_tables.write_tables(tmp_path) / "sheet.csv", lambda s: s.assign(diagnosis=groups)
    )
    study = IsmlStudy(load_validated_cohort(tmp_path))
    assert study.tasks["AD_vs_CN"].class_names == ("Dementia", "CN")
    assert len(study.get_scans("AD_vs_CN")) == 32
    assert "8 with diagnosis 'MCI'" in study.get_notices()[0]
    edit_csv(tmp_path / "sheet.csv", lambda sheet: sheet.replace("EMCI", "FTD"))
    assert "'FTD' is unknown" in str(get_validation_error(tmp_path))
    task = {"positive": ["FTD", "mci"], "negative": ["Control"]}
    assert len(IsmlStudy(load_validated_cohort(tmp_path, tasks={"t": task})).get_scans("t")) == 32


def test_oversized_cohort_raises_before_its_tables_are_read(tmp_path):
    for size, cause in [(20_000, "limit of 5,000"), (2_600, "limit of 2,500")]:
        rows = (f"s{n},{('AD', 'CN')[n % 2]}\n" for n in range(size))
        (tmp_path / "sheet.csv").write_text("subject,diagnosis\n" + "".join(rows))
        assert cause in str(get_validation_error(tmp_path))


def parse_config_hints(error, settings=None):
    """Return the settings that the printed config lines give."""
    return yaml.safe_load("\n".join(format_config_hints(error.additions, settings or {})[1::2]))


def test_missing_values_hint_covers_all_files_and_clears_the_codes(tmp_path):
    is_coded = np.arange(SUBJECT_COUNT) % 10 == 6
    volume, head_size = (
        RNG.normal(3, 0.3, SUBJECT_COUNT).round(4),
        RNG.normal(1400, 99, SUBJECT_COUNT).round(3),
    )
    write_tables_with_column(tmp_path, "lhippo", np.where(is_coded, 88.8888, volume))
    edit_csv(
        tmp_path / "sheet.csv", lambda s: s.assign(ICV=np.where(is_coded, 9999.999, head_size))
    )
    settings = {"missing_values": {"age": [-4]}}
    codes = parse_config_hints(get_validation_error(tmp_path, **settings), settings)[
        "missing_values"
    ]
    assert codes == {"age": [-4], "icv": [9999.999], "lhippo": [88.8888]}
    cohort = load_validated_cohort(tmp_path, missing_values=codes)
    order = [
        ["007", "NA", *(f"s{n}" for n in range(2, SUBJECT_COUNT))].index(s.subject)
        for s in cohort.scans
    ]
    actual = np.array(cohort.get_table(cohort.features[0]).values)[:, -1]
    np.testing.assert_array_equal(actual, np.where(is_coded, np.nan, volume)[order])
    actual = np.array(cohort.get_covariates(cohort.scans, ["head_size"])["head_size"], float)
    np.testing.assert_array_equal(actual, np.where(is_coded, np.nan, head_size)[order])


@pytest.mark.parametrize(("scores", "is_suspected"), [([9], False), ([-2], True), ([99], True)])
def test_regression_target_loses_no_subject_to_a_heuristic(tmp_path, scores, is_suspected):
    values = np.r_[scores, RNG.integers(24, 31, SUBJECT_COUNT - 1)]
    edit_csv(
        feature_tables.write_tables(tmp_path, SUBJECT_COUNT) / "sheet.csv",
        lambda s: s.assign(mmse=values),
    )
    config = {"tasks": {"t": {"column": "mmse", "kind": "number"}}, "studies": ["primary"]}
    if is_suspected:
        assert get_validation_error(tmp_path, **config).additions["missing_values"] == [
            ("mmse", scores[0])
        ]
    cohort = load_validated_cohort(tmp_path, **config, accept=["mmse"] * is_suspected)
    assert len(PrimaryStudy(cohort).get_scans("t")) == SUBJECT_COUNT


def test_text_in_a_numeric_sheet_column_raises(tmp_path):
    sheet = feature_tables.write_tables(tmp_path) / "sheet.csv"
    edit_csv(sheet, lambda table: table.assign(age=["refused", *table["age"][1:]]))
    cohort = load_validated_cohort(
        tmp_path,
        missing_values=parse_config_hints(get_validation_error(tmp_path))["missing_values"],
    )
    assert cohort.get_covariates(cohort.scans, ["age"])["age"].count(None) == 1


def test_code_in_a_descriptive_column_is_neither_averaged_nor_fatal(tmp_path):
    values = np.r_[99, RNG.integers(24, 31, 47)]
    edit_csv(feature_tables.write_tables(tmp_path) / "sheet.csv", lambda s: s.assign(moca=values))
    assert "omit moca" in load_validated_cohort(tmp_path).get_notices()[0]
    assert "moca" not in load_validated_cohort(tmp_path).clinical_scores
    cohort = load_validated_cohort(tmp_path, missing_values={"moca": 99})
    assert 99 not in cohort.clinical_scores["moca"].values()


@pytest.mark.parametrize(("name", "age"), [("Total", 70), ("Mittelwert", 70), ("n = 48", None)])
def test_summary_row_raises_unless_excluded(tmp_path, name, age):
    sheet = feature_tables.write_tables(tmp_path) / "sheet.csv"
    with sheet.open("a") as file:
        file.write(f"{name},,{age or pd.read_csv(sheet)['age'].sum()},\n")
    assert f"'{name}' looks like a summary row" in str(get_validation_error(tmp_path))
    assert len(load_validated_cohort(tmp_path, exclude=[name]).scans) == 48


def test_metadata_is_not_a_feature_and_failed_qc_rows_raise(tmp_path):
    metadata = {
        "COLPROT": np.where(LABELS, "ADNI1", "ADNI2"), "RUNDATE": "2013-05-02", "TEMPQC": "Pass",
        "processed": "02/11/2014", "scanner": 1 + LABELS, "FSVERSION": 5.1, "STATUS": "complete",
        "OVERALLQC": np.where(np.arange(SUBJECT_COUNT) == 3, "Fail", "Pass"),
    }  # fmt: skip
    features = {
        "Left-Caudate": RNG.normal(size=SUBJECT_COUNT),
        "marital_status": RNG.choice([*"ab"], SUBJECT_COUNT),
    }
    write_tables_with_column(tmp_path, "VISCODE", "sc")
    edit_csv(tmp_path / "left.csv", lambda table: table.assign(**metadata, **features))
    assert get_validation_error(tmp_path).additions == {"exclude": ["s3"], "accept": ["overallqc"]}
    assert len(load_validated_cohort(tmp_path, accept=["overallqc"]).scans) == SUBJECT_COUNT
    columns = list_columns(
        load_validated_cohort(tmp_path, exclude=["s3"], ignore=["m1"], confounds=["site"])
    )
    roles = {name: role for name, role, _, _ in columns["left.csv"]}
    assert {roles[name.lower()] for name in metadata} == {"metadata"}
    assert {roles[name.lower()] for name in features} == {"feature"}
    assert [roles[name] for name in ("subject", "viscode", "m1")] == ["key", "visit", "ignored"]
    assert columns["sheet.csv"][-1] == ("site", "covariate", "confound", 0)


@pytest.mark.parametrize("file", ["sheet.csv", "left.csv"])
def test_repeated_person_id_raises_unless_splits_group_by_it(tmp_path, file):
    feature_tables.write_tables(tmp_path, SUBJECT_COUNT)
    persons = [f"p{index % 60}" for index in range(SUBJECT_COUNT)]
    edit_csv(tmp_path / file, lambda table: table.assign(**{"Subject ID": persons}))
    assert "`splits: {group: subject id}`" in str(get_validation_error(tmp_path))
    edit_csv(tmp_path / "sheet.csv", lambda table: table.assign(**{"Subject ID": persons}))
    load_validated_cohort(tmp_path, splits={"group": "Subject ID"})


def test_visit_suffix_in_subject_names_raises(tmp_path):
    names = [f"OAS2_{index // 2:04d}_MR{index % 2 + 1}" for index in range(48)]
    for file in feature_tables.write_tables(tmp_path).glob("*.csv"):
        edit_csv(file, lambda table: table.assign(subject=names))
    assert "look like visits of one person" in str(get_validation_error(tmp_path))


@pytest.mark.parametrize(
    ("splits", "confound"),
    [
        ({"leave_out": "site"}, "site"),
        ({"leave_out": "site"}, "scanner"),
        ({"test": "part"}, "site"),
    ],
)
def test_confound_with_unseen_test_levels_raises(tmp_path, splits, confound):
    site = np.arange(SUBJECT_COUNT) // 2 % 3
    columns = {"site": site, "scanner": 7 + site, "part": np.where(site, "train", "test")}
    edit_csv(
        feature_tables.write_tables(tmp_path, SUBJECT_COUNT) / "sheet.csv",
        lambda s: s.assign(**columns),
    )
    error = get_validation_error(tmp_path, splits=splits, confounds=[confound])
    assert f"the confound '{confound}' cannot be removed" in str(error)
    load_validated_cohort(tmp_path, splits=splits, confounds=["age"])


def test_one_run_reports_all_table_errors_of_the_requested_study(tmp_path):
    write_tables_with_column(tmp_path, "cdr", LABELS)
    edit_csv(
        tmp_path / "left.csv",
        lambda t: t.assign(m0=["x", *t["m0"][1:]], m1=[999, *t["m1"][1:]])[:-1],
    )
    config = feature_tables.CONFIG | {"isml": {"folds": 99}}
    output = run_snakemake(tmp_path, config, "primary", "--dry-run", succeeds=False)
    for cause in ("'x' is not a number", "holds 999", "'cdr' all but gives", "no row for 's119'"):
        assert cause in output
    assert "ISML" not in output


def test_real_tables_pass_validation(real, tmp_path):
    (tables,) = real("tables")
    config = {"samples": str(tables / "ixi_samples.tsv"), "studies": ["primary"]}
    config |= {"tasks": {"t": {"column": "age", "kind": "number"}}, "confounds": ["site", "sex"]}
    load_validated_cohort(tmp_path, **config, features=[str(tables / "ixi_thickness.csv")])

    scores = ["M/F", "Age", "EDUC", "SES", "MMSE", "eTIV", "nWBV", "ASF"]
    sheet = tables / "oasis_longitudinal_demographic.csv"
    pd.read_csv(sheet, sep=";", dtype=str)[["Subject ID", "Visit", *scores]].to_csv(
        tmp_path / "t.csv", index=False, sep=";"
    )
    tasks = {
        "group": {"column": "Group", "positive": ["Demented"], "negative": ["Nondemented"]},
        "cdr": {"column": "CDR", "kind": "number"},
    }
    config = {"samples": str(sheet), "tasks": tasks, "studies": ["primary"], "confounds": ["ses"]}
    assert not load_validated_cohort(tmp_path, **config, features=["t.csv"]).coded_scores

    paquid = pd.read_csv(tables / "paquid.csv").drop_duplicates("ID")
    paquid.to_csv(tmp_path / "s.csv", index=False)
    scores = ["ID", "MMSE", "BVRT", "IST", "HIER", "CESD", "age", "CEP", "male"]
    paquid[scores].to_csv(tmp_path / "t.csv", index=False)
    tasks = {"t": {"column": "dem", "positive": [1], "negative": [0]}}
    assert not load_validated_cohort(
        tmp_path, samples="s.csv", tasks=tasks, features=["t.csv"]
    ).coded_scores


@pytest.mark.parametrize("heading", ["SITE", "NACCADC", "redcap_data_access_group"])
def test_site_is_copied_from_a_feature_table_if_the_sheet_has_none(tmp_path, heading):
    sites = RNG.choice(["3", "8"], SUBJECT_COUNT)
    write_tables_with_column(tmp_path, heading, sites)
    edit_csv(tmp_path / "sheet.csv", lambda sheet: sheet.drop(columns="site"))
    cohort = load_validated_cohort(tmp_path, confounds=["site"])
    assert cohort.get_covariates(cohort.listed_scans, ["site"])["site"] == sites.tolist()
    assert heading.casefold() not in cohort.get_table(cohort.features[0]).names


def test_several_repeated_persons_warn_of_undetected_ones(tmp_path):
    feature_tables.write_tables(tmp_path, SUBJECT_COUNT)
    rows = [0, 1, 2, 3, 0, 1, 2, 3, *range(8, SUBJECT_COUNT)]
    edit_csv(
        tmp_path / "left.csv", lambda table: table.iloc[rows].assign(subject=[*table["subject"]])
    )
    assert "4 pairs of subjects look like one person each" in str(get_validation_error(tmp_path))
