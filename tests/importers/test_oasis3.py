import pytest

from tests.factories.adni import run_import, write_csv
from tests.importers.helpers import make_t1_file, write_files

# Subject, day, CDR and diagnosis of each clinical visit.
VISITS = [
    (1, 0, 0, "Cognitively normal"),
    (1, 400, 0, "Cognitively normal"),
    (1, 1100, 1, "AD dem w/PDI after AD dem not contrib"),
    (2, 0, 0.5, "AD Dementia"),
    (3, 0, 1, "DLBD- primary"),
    (4, 0, 0.5, "uncertain dementia"),
    (4, 365, 0, "Cognitively normal"),
]
EXPECTED_LABELS = ["CN", "AD", "AD"]
EXPECTED_REASONS = [
    f"CDR 0.5 or more, but dx1 is '{text}'" for text in ("DLBD- primary", "uncertain dementia")
]


def test_native_layout_matches_scans_to_visits_by_day(tmp_path):
    rows = [
        {"OASISID": f"OAS3000{n}", "days_to_visit": day, "age at visit": 70 + day / 365.25}
        | {"MMSE": 28, "CDRTOT": cdr, "dx1": dx}
        for n, day, cdr, dx in VISITS
    ]
    participants = [{"OASISID": f"OAS3000{n}", "GENDER": n, "EDUC": 12, "APOE": 34} for n in (1, 2)]
    files = {
        f"OAS3000{n}_MR_d{day:04d}/anat{run}/sub-OAS3000{n}_sess-d{day:04d}_{name}.nii.gz": ""
        for n, day in [(1, 129), (1, 757), (1, 1000), (2, 30), (3, 0), (4, 0)]
        for run, name in enumerate(["acq-TSE_T2w", "run-01_T1w", "run-02_T1w"])
    }
    sheet, manifest = run_import(
        tmp_path, "oasis", write_files(tmp_path / "OASIS3", files),
        "--clinical", write_csv(tmp_path / "b4.csv", rows),
        "--demographics", write_csv(tmp_path / "people.csv", participants),
    )  # fmt: skip
    assert sheet["diagnosis"].tolist() == EXPECTED_LABELS
    assert sheet[["timepoint", "age", "sex", "apoe4"]].to_numpy().tolist() == [
        ["MR1", 70.4, "M", 1],
        ["MR3", 72.7, "M", 1],
        ["MR1", 70.1, "F", 1],
    ]
    assert sheet["image"].str.contains("run-01").all()
    assert {*EXPECTED_REASONS, "no dementia rating within 180 days"} < set(manifest["reason"])


def test_bids_layout_with_per_subject_scores_gives_same_labels(tmp_path):
    files = {"participants.tsv": "participant_id,sex\nsub-OAS30001,1\nsub-OAS30002,2\n"}
    for n, day, cdr, dx in VISITS:
        name, month = f"sub-OAS3000{n}/sub-OAS3000{n}_sessions.tsv", f"M{round(day / 183) * 6:03d}"
        row = f"ses-{month},70,{cdr},{dx}\n"
        files[name] = files.get(name, "session_id,age,cdr,dx1\n") + row
        files |= make_t1_file(f"OAS3000{n}", month, "_run-01") if day in (0, 1100) else {}
    sheet, manifest = run_import(tmp_path, "bids", write_files(tmp_path / "bids", files))
    assert sheet["diagnosis"].tolist() == EXPECTED_LABELS
    assert sheet["sex"].tolist() == ["M", "M", "F"]
    assert [reason for reason in manifest["reason"] if reason] == EXPECTED_REASONS


def test_clinica_duplicated_scores_require_original_table(tmp_path, capsys):
    files, rows = {}, []
    for number, (rating, dx1) in enumerate(
        [(0, "Cognitively normal"), (1, "DAT"), (2, "AD Dementia")]
    ):
        subject = f"OAS3000{number}"
        files[f"sub-{subject}/sub-{subject}_sessions.tsv"] = (
            "session_id,source_session_id,age,mmse,cdr,sumbox,dx1\n"
            "ses-M000,d0073,70,30,0,0,Cognitively normal\n"
        )
        files |= make_t1_file(subject, "M000", "_run-01")
        rows.append({"OASISID": subject, "days_to_visit": 0, "age at visit": 70})
        rows[-1] |= {"MMSE": 30 - 5 * rating, "CDRTOT": rating, "dx1": dx1}
    root = write_files(tmp_path / "bids", files)
    with pytest.raises(SystemExit):
        run_import(tmp_path, "bids", root)
    assert "Add --clinical" in capsys.readouterr().err
    sheet, _ = run_import(
        tmp_path, "bids", root, "--clinical", write_csv(tmp_path / "b4.csv", rows)
    )
    expected = [["CN", 30, 70.2], ["AD", 25, 70.2], ["AD", 20, 70.2]]
    assert sheet[["diagnosis", "mmse", "age"]].to_numpy().tolist() == expected
    assert "sumbox" not in sheet


def test_only_alzheimer_dx1_is_labeled_ad_and_conflicts_are_counted(tmp_path, capsys):
    consistent = [(0, "No dementia"), (0, "."), (0.5, "DAT"), (1, "AD dem w/CVD contribut")]
    conflicts = [
        (1, "DLBD- primary"), (0.5, "Cognitively normal"), (0.5, "Unc: impair reversible"),
        (0.5, "ProAph w/o dement"), (1, "AD dem cannot be primary"), (0.5, "uncertain dementia"),
        (1, "Non AD dem, Other primary"), (1, "a new wording"), (0, "AD Dementia"), (1, "."),
    ]  # fmt: skip
    rows, files = [], {}
    for number, (rating, dx1) in enumerate(consistent + conflicts):
        subject = f"OAS3{number:04d}"
        rows.append({"OASISID": subject, "days_to_visit": 0, "age at visit": 70})
        rows[-1] |= {"CDRTOT": rating, "dx1": dx1, "SES": 2}
        stem = f"{subject}_MR_d0020/anat2/{{}}/sub-{subject}_ses-d0020_T1w"
        files[stem.format("NIFTI") + ".nii.gz"] = ""
        files[stem.format("BIDS") + ".json"] = '{"MagneticFieldStrength": 3}'
    table = write_csv(tmp_path / "b4.csv", rows)
    sheet, _ = run_import(
        tmp_path, "oasis", write_files(tmp_path / "OASIS3", files), "--clinical", table
    )
    assert sheet["diagnosis"].tolist() == ["CN", "CN", "AD", "AD"]
    assert sheet[["field_strength", "ses"]].drop_duplicates().to_numpy().tolist() == [[3, 2]]
    assert capsys.readouterr().out.count("1 x CDR ") == len(conflicts)
