import json

import pytest

from morphovote.cohort.sample_sheet import apply_exclusions, read_sample_sheet
from morphovote.imaging.dicom.scanner_lookup import read_scanner_metadata
from tests.factories.adni import run_import
from tests.importers.helpers import make_t1_file, write_files


def run_bids_import(directory, files):
    return run_import(directory, "bids", write_files(directory / "bids", files))


def test_clinica_sessions_are_labeled_from_diagnosis_history(tmp_path):
    participants = (
        "sub-A,F,70,LMCI\nsub-B,M,71,LMCI\nsub-C,M,40,SMC\nsub-D,M,73,AD\nsub-OASIS10004,F,28,CN\n"
    )
    files = {
        "participants.tsv": f"participant_id,sex,age_bl,diagnosis_sc\n{participants}",
        "sub-A/sub-A_sessions.tsv": "session_id,diagnosis\nses-M024,AD\nses-M000,n/a\nses-M006,",
        "sub-B/sub-B_sessions.tsv": "session_id,diagnosis\nses-M000,MCI\nses-M036,MCI\n",
    }
    for scan in [
        ("A", "M000"),
        ("A", "M006"),
        ("A", "M024"),
        ("B", "M000"),
        ("B", "M036"),
        ("C", "M000"),
        ("OASIS10004", "M000"),
    ]:
        files |= make_t1_file(*scan)
    sheet, manifest = run_bids_import(tmp_path, files)
    assert sheet[["subject", "timepoint", "diagnosis", "age"]].to_numpy().tolist() == [
        ["sub-A", "ses-M000", "pMCI", 70],
        ["sub-A", "ses-M024", "AD", 72],
        ["sub-B", "ses-M000", "sMCI", 71],
        ["sub-B", "ses-M036", "", 74],
        ["sub-C", "ses-M000", "CN", 40],
    ]
    assert [reason for reason in manifest["reason"] if reason] == [
        "no diagnosis at this visit",
        "no T1w image",
        "a control younger than 60",
    ]


def test_dataset_without_sessions_keeps_columns_and_selects_first_run(tmp_path):
    files = {"participants.tsv": "participant_id,diagnosis,note\n01,PD,=1+1\nsub-02,pmci,n/a\n"}
    files |= (
        make_t1_file("01", entities="_run-10")
        | make_t1_file("01", entities="_run-2")
        | make_t1_file("02")
        | make_t1_file("03")
    )
    files |= {f"derivatives/{name}": "" for name in make_t1_file("04")} | {
        "sub-02/anat/._a_T1w.nii": ""
    }
    sheet, manifest = run_bids_import(tmp_path, files)
    assert sheet["diagnosis"].tolist() == ["", "pMCI", ""]
    assert sheet["bids_diagnosis"][0] == "PD"
    assert sheet["image"][0].endswith("run-2_T1w.nii.gz")
    assert len(manifest) == 4
    assert "\t'=1+1" in (tmp_path / "out/sheet.tsv").read_text()
    assert not apply_exclusions(read_sample_sheet(tmp_path / "out/sheet.tsv"))[1]


def test_acq_time_orders_sessions_regardless_of_name(tmp_path):
    files = {
        "participants.tsv": "participant_id,age\nsub-1,89+\nsub-2,70\nsub-3,71\n",
        "sub-1/sub-1_sessions.tsv": "session_id,acq_time,diagnosis\n"
        "ses-alpha,2021-03-01T09:00:00,AD\nses-omega,2019-03-01T09:00:00,MCI\n",
        "sub-2/sub-2_sessions.tsv": "session_id,diagnosis\nses-alpha,AD\nses-omega,CN\n",
        "sub-2/ses-alpha/sub-2_ses-alpha_scans.tsv": "filename,acq_time\nx,2020-01-01T13:00:00\n",
        "sub-2/ses-omega/sub-2_ses-omega_scans.tsv": "filename,acq_time\nx,2020-01-01T09:00:00\n",
    }
    for subject in "123":
        files |= make_t1_file(subject, "alpha") | make_t1_file(subject, "omega")
    sheet, manifest = run_bids_import(tmp_path, files)
    assert sheet[["timepoint", "session", "diagnosis", "age"]].to_numpy().tolist() == [
        ["visit1", "ses-omega", "pMCI", 89],
        ["visit2", "ses-alpha", "AD", 91],
        ["visit1", "ses-omega", "CN", 70],
        ["visit2", "ses-alpha", "AD", 70],
    ]
    assert manifest["reason"].str.contains("no acq_time").tolist() == [False] * 4 + [True] * 2


def test_session_names_consistent_with_dates_are_preserved(tmp_path):
    table = "session_id,acq_time,diagnosis\nses-post,2021-03-01,AD\nses-pre,2019-03-01,CN\n"
    files = (
        {"sub-1/sub-1_sessions.tsv": table} | make_t1_file("1", "pre") | make_t1_file("1", "post")
    )
    sheet, _ = run_bids_import(tmp_path, files)
    assert sheet["timepoint"].tolist() == ["ses-pre", "ses-post"]


def test_contrast_scans_are_excluded_and_unit1_is_selected(tmp_path):
    files = (
        make_t1_file("1", entities="_ce-gad")
        | make_t1_file("1", entities="_run-1")
        | make_t1_file("2", entities="_ce-gad")
    )
    files |= {"sub-3/anat/sub-3_UNIT1.nii": ""} | make_t1_file("3", entities="_inv-1")
    files |= make_t1_file("4", entities="_acq-hippocampus") | make_t1_file("4", entities="_run-01")
    sheet, manifest = run_bids_import(tmp_path, files)
    assert [path.rpartition("/")[2] for path in sheet["image"]] == [
        "sub-1_run-1_T1w.nii.gz", "sub-3_UNIT1.nii", "sub-4_run-01_T1w.nii.gz",
    ]  # fmt: skip
    assert (manifest["reason"] == "taken with a contrast agent").sum() == 2


def import_history(directory, diagnoses, column="diagnosis"):
    """Import one subject with a scan at the first of three sessions, 18 months apart."""
    rows = "".join(f"ses-M{18 * n:03d},{text}\n" for n, text in enumerate(diagnoses))
    files = {"sub-1/sub-1_sessions.tsv": f"session_id,{column}\n{rows}"} | make_t1_file("1", "M000")
    files |= {"sub-2/sub-2_sessions.tsv": f"session_id,{column}\nses-M000,healthy"}
    files |= make_t1_file("2", "M000")
    return run_bids_import(directory, files)[1]


@pytest.mark.parametrize("column", ["diagnosis", "pathology"])
@pytest.mark.parametrize(
    ("diagnoses", "expected"),
    [
        (["MCI", "Alzheimer's disease"], ["pMCI", "kept"]),
        (["mild cognitive impairment", "MCI", "Demented"], ["pMCI", "kept"]),
        (["MCI", "control", "MCI"], ["", "left out"]),
        (["MCI", "FTD", "MCI"], ["", "kept"]),
    ],
)
def test_history_accepts_sample_sheet_diagnosis_aliases(
    tmp_path, column, diagnoses, expected, capsys
):
    manifest = import_history(tmp_path, diagnoses, column)
    assert manifest[["diagnosis", "status"]].to_numpy().tolist() == [expected, ["CN", "kept"]]
    is_counted = "a diagnosis outside the vocabulary: 'FTD': sub-1" in capsys.readouterr().out
    assert is_counted == ("FTD" in diagnoses)


def test_age_increases_with_session_date(tmp_path):
    table = "session_id,acq_time\nses-1,2010-03-01\nses-2,2018-03-01\n"
    files = {"participants.tsv": "participant_id,age\nsub-1,70", "sub-1/sub-1_sessions.tsv": table}
    sheet, _ = run_bids_import(tmp_path, files | make_t1_file("1", "1") | make_t1_file("1", "2"))
    assert sheet[["years", "age"]].to_numpy().tolist() == [[0, 70], [8, 78]]


def test_clinica_adni_columns_are_written_to_clinical_table(tmp_path):
    files = {
        "participants.tsv": "participant_id,education_level\nsub-1,16",
        "sub-1/sub-1_sessions.tsv": "session_id,adni_icv,adni_abeta,adni_tau,adni_ptau,MMS\n"
        "ses-M000,1532100,>1700,250.5,24,29\nses-M012,n/a,900,-4,25,28",
    }
    run_bids_import(tmp_path, files | make_t1_file("1", "M000") | make_t1_file("1", "M012"))
    assert (tmp_path / "out/sheet.clinical.tsv").read_text().replace("\t", ",").splitlines() == [
        "subject,timepoint,mmse,education,head_size,abeta,tau,ptau",
        "sub-1,ses-M000,29,16,1532.1,>1700,250.5,24",
        "sub-1,ses-M012,28,16,1532.1,900,,25",
    ]


def test_scanner_metadata_is_inherited_from_parent_sidecars(tmp_path):
    root = write_files(
        tmp_path / "bids",
        make_t1_file("1", "a") | make_t1_file("2", "a", "_acq-old") | make_t1_file("3", "a"),
    )
    for name, metadata in {
        "T1w.json": {"MagneticFieldStrength": 3, "Manufacturer": "SIEMENS"},
        "acq-old_T1w.json": {"MagneticFieldStrength": 1.5},
        "T2w.json": {"MagneticFieldStrength": 7},
        "sub-3/sub-3_T1w.json": {"Manufacturer": "Philips"},
    }.items():
        (root / name).write_text(json.dumps(metadata))
    sheet, _ = run_import(tmp_path, "bids", root)
    expected = [[3, "Siemens"], [1.5, "Siemens"], [3, "Philips"]]
    assert sheet[["field_strength", "vendor"]].to_numpy().tolist() == expected
    assert read_scanner_metadata(root / next(iter(make_t1_file("3", "a"))))["vendor"] == "Philips"


def test_series_is_selected_by_entities_and_sidecar(tmp_path):
    files = (
        make_t1_file("1", entities="_echo-1")
        | make_t1_file("1", entities="_echo-2")
        | make_t1_file("1", entities="_acq-me_rec-RMS")
    )
    for subject in "23":
        files |= make_t1_file(subject, entities="_run-1") | make_t1_file(subject, entities="_run-2")
    root = write_files(tmp_path / "bids", files)
    (root / "sub-2/anat/sub-2_run-1_T1w.json").write_text('{"ContrastBolusAgent": "Gadovist"}')
    (root / "sub-3/anat/sub-3_run-1_T1w.json").write_text('{"ImageType": ["ORIGINAL", "PHASE"]}')
    assert [path.rpartition("/")[2] for path in run_import(tmp_path, "bids", root)[0]["image"]] == [
        "sub-1_acq-me_rec-RMS_T1w.nii.gz", "sub-2_run-2_T1w.nii.gz", "sub-3_run-2_T1w.nii.gz",
    ]  # fmt: skip


def test_subject_level_diagnosis_gives_no_follow_up(tmp_path):
    files = {"participants.tsv": "participant_id,diagnosis\nsub-1,MCI\nsub-2,CN"}
    files |= (
        make_t1_file("1", "M000")
        | make_t1_file("1", "M048")
        | make_t1_file("2", "M000")
        | make_t1_file("2", "M048")
    )
    sheet, _ = run_bids_import(tmp_path, files)
    assert sheet["diagnosis"].tolist() == ["", "", "CN", "CN"]
    assert "followup_years" not in sheet


@pytest.mark.parametrize(("other", "expected"), [("mp2rage", "mprage"), ("gad", "pre")])
def test_acq_entity_is_treated_as_series_description(tmp_path, other, expected):
    files = make_t1_file("1", entities=f"_acq-{other}") | make_t1_file(
        "1", entities=f"_acq-{expected}"
    )
    sheet, _ = run_bids_import(tmp_path, files)
    assert sheet["image"].item().endswith(f"acq-{expected}_T1w.nii.gz")
