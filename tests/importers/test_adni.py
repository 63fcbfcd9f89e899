import random

import pytest

from morphovote.cohort.sample_sheet import apply_exclusions, read_sample_sheet
from tests.factories.adni import (
    format_ptid,
    get_exclusion_reasons,
    get_visit_date,
    run_import,
    write_csv,
    write_scan,
)

CN, MCI, AD = 1, 2, 3
# RID -> (diagnosis by month, baseline label for a 36-month window, and for an 18-month window).
# An empty label marks a censored scan, which is included; None marks an excluded scan.
SUBJECTS = {
    1: ({0: CN, 12: CN}, "CN", "CN"),
    2: ({0: AD, 6: AD}, "AD", "AD"),
    3: ({0: MCI, 12: MCI, 36: AD}, "pMCI", ""),
    4: ({0: MCI, 36: MCI}, "sMCI", "sMCI"),
    5: ({0: MCI, 24: MCI}, "", "sMCI"),
    6: ({0: MCI, 12: AD, 48: MCI}, None, None),
    7: ({0: MCI, 36: MCI, 48: AD}, "sMCI", "sMCI"),
    8: ({0: MCI, 24: MCI, 48: AD}, "", "sMCI"),
    9: ({0: MCI, 6: CN, 36: CN}, None, None),
    10: ({0: MCI, 12: AD}, "pMCI", "pMCI"),
}
DXCHANGE_CODES = {(CN, CN): 1, (MCI, MCI): 2, (AD, AD): 3, (MCI, AD): 5, (MCI, CN): 7, (AD, MCI): 8}


def write_clinical_table(directory, coding, format_date=str):
    rows = []
    for rid, (history, *_) in SUBJECTS.items():
        previous = history[0]
        for month, stage in history.items():
            # Offset each visit from its nominal date.
            row = {"RID": rid, "EXAMDATE": format_date(get_visit_date(month, (-9, 9)[rid % 2]))}
            code = f"m{month:02d}" if month else "bl"
            cells = {
                "DX": {"DX": ["CN", "MCI", "Dementia"][stage - 1], "VISCODE": code, "AGE": 70.5}
                | {"PTGENDER": "Female", "FLDSTRENG": f"{3 if rid == 2 else 1.5} Tesla MRI"},
                "DIAGNOSIS": {"DIAGNOSIS": stage, "VISCODE": "v11", "VISCODE2": code},
                "DXCURREN": {"DXCHANGE": "-4", "DXCURREN": stage, "VISCODE": code},
                "DXCHANGE": {
                    "DXCURREN": "",
                    "DXCHANGE": DXCHANGE_CODES[previous, stage],
                    "VISCODE": "v21",
                },
            }
            rows.append(row | cells[coding])
            previous = stage
    random.Random(0).shuffle(rows)
    return write_csv(directory / "clinical.csv", rows)


@pytest.fixture
def download(tmp_path):
    for rid in SUBJECTS:
        write_scan(tmp_path, rid, 100 * rid)
    return tmp_path / "ADNI"


def run_adni_import(download, *argv, coding="DX", **options):
    table = write_clinical_table(download.parent, coding, **options)
    return run_import(download.parent, "adni", download, "--clinical", table, *argv)


@pytest.mark.parametrize("coding", ["DX", "DIAGNOSIS", "DXCURREN", "DXCHANGE"])
@pytest.mark.parametrize(("window", "label_index"), [(36, 1), (18, 2)])
def test_labels_use_full_diagnosis_history(download, coding, window, label_index, capsys):
    sheet, manifest = run_adni_import(download, "--window", window, coding=coding)
    expected = {
        format_ptid(rid): case[label_index]
        for rid, case in SUBJECTS.items()
        if case[label_index] is not None
    }
    assert dict(zip(sheet["subject"], sheet["diagnosis"], strict=True)) == expected
    assert len(manifest) == len(SUBJECTS)
    assert (
        f"2 x reverted to a milder diagnosis: {format_ptid(6)}, {format_ptid(9)}"
        in capsys.readouterr().out
    )
    scans, errors = apply_exclusions(read_sample_sheet(download.parent / "out/sheet.tsv"))
    assert not errors
    assert all(scan.image.exists() for scan in scans)


def test_one_scan_per_visit_is_selected_and_exclusions_have_reasons(download):
    root = download.parent
    write_scan(root, 1, 101, description="MPR__GradWarp")
    write_scan(root, 1, 102, description="MPR-R__GradWarp__B1_Correction__N3__Scaled")
    write_scan(root, 1, 103, get_visit_date(0, 70))
    write_scan(root, 1, 104, get_visit_date(12, 30))
    write_scan(root, 1, 105, get_visit_date(6))
    write_scan(root, 1, 106, description="MPR__GradWarp__N3__Mask")
    write_scan(root, 1, 107, description="MPRAGE", extension="dcm")
    write_scan(root, 77, 108)
    write_scan(root, 10, 1001, get_visit_date(12))
    sheet, manifest = run_adni_import(download)
    first = sheet[sheet["subject"] == format_ptid(1)]
    assert first[["timepoint", "image_id", "age", "sex"]].to_numpy().tolist() == [
        ["m0", 100, 70.5, "F"],
        ["m12", 104, 71.6, "F"],
    ]
    assert sheet["diagnosis"][sheet["subject"] == format_ptid(10)].tolist() == ["pMCI", "AD"]
    reasons = get_exclusion_reasons(manifest)
    assert [reasons[image][:19] for image in range(101, 109)] == [
        *["another scan of thi"] * 3, "", "no diagnosis within", "not a T1 scan of th",
        "another scan of thi", "no diagnosis in the",
    ]  # fmt: skip
    sheet, _ = run_adni_import(download, "--visits", "first")
    assert "timepoint" not in sheet
    assert sheet["subject"].is_unique
    assert run_adni_import(download, "--visits", "m12")[0]["diagnosis"].tolist() == ["CN", "AD"]


def test_field_strength_is_not_inferred_for_visit_with_two_sessions(download, capsys):
    write_scan(download.parent, 1, 101, get_visit_date(0, 14))
    sheet, manifest = run_adni_import(download, "--field-strength", 1.5)
    assert not {format_ptid(1), format_ptid(2)} & set(sheet["subject"])
    assert manifest["reason"][:3].tolist() == [*["field strength unknown"] * 2, "scanned at 3 T"]
    collection_rows = [
        {
            "Image Data ID": f"I{image}",
            "Subject": format_ptid(1),
            "Imaging Protocol": f"TE=3;Field Strength={tesla}",
        }
        for image, tesla in [(100, 1.5), (101, 2.89), (999, 1.5)]
    ]
    collection = write_csv(download.parent / "ida.csv", collection_rows)
    sheet, manifest = run_adni_import(download, "--field-strength", 3, "--collection", collection)
    assert sheet["image_id"].tolist() == [101, 200]
    assert "in the collection, but not in the download" in set(manifest["reason"])
    with pytest.raises(SystemExit):
        run_adni_import(download, "--field-strength", 3, coding="DIAGNOSIS")
    assert "gives no field strength" in capsys.readouterr().err


def test_collection_dates_files_outside_dated_directories(download):
    path = write_scan(download.parent, 1, 104, get_visit_date(12))
    path.rename(download / path.name)
    assert "no date" in " ".join(run_adni_import(download)[1]["reason"])
    row = {
        "Image Data ID": 104,
        "Subject": format_ptid(1),
        "Acq Date": "1/20/2007",
        "Age": 72,
        "Sex": "M",
    }
    collection = write_csv(download.parent / "ida.csv", [row])
    sheet, _ = run_adni_import(download, "--collection", collection, coding="DIAGNOSIS")
    assert sheet.loc[1, ["timepoint", "age", "sex"]].tolist() == ["m12", 72, "M"]


@pytest.mark.parametrize("date_format", ["%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%Y-%m-%d 00:00:00"])
def test_spreadsheet_date_formats_are_parsed(download, date_format):
    assert run_adni_import(download, format_date=lambda day: day.strftime(date_format))[0].equals(
        run_adni_import(download)[0]
    )


def test_ambiguous_dates_are_rejected(download, capsys):
    with pytest.raises(SystemExit):
        run_adni_import(download, format_date=lambda day: f"02/{day:%m/%Y}")
    assert "is ambiguous" in capsys.readouterr().err


def test_subject_lists_import_200_subjects_at_four_timepoints(tmp_path):
    (tmp_path / "lists/ids").mkdir(parents=True)
    for group_index, group in enumerate(["AD", "CN", "pMCI", "sMCI"]):
        for time in range(1, 5):
            rids = [100 * group_index + n for n in range(1, 51)] + [900 + time] * (group == "pMCI")
            rows = [
                {"Image Data ID": 10 * rid + time, "Subject": format_ptid(rid), "Group": "Patient"}
                for rid in rids
            ]
            write_csv(tmp_path / f"lists/ids/{group}-0{time}___months.csv", rows)
            for rid in rids:
                last_path = write_scan(tmp_path, rid, 10 * rid + time, get_visit_date(6 * time))
    argv = ["adni", tmp_path / "ADNI", "--lists", tmp_path / "lists"]
    sheet, manifest = run_import(tmp_path, *argv)
    assert sheet.groupby(["diagnosis", "timepoint"]).size().tolist() == [50] * 16
    assert (sheet["image_id"] % 10 == sheet["timepoint"].str[1].astype(int)).all()
    assert (manifest["status"] == "left out").sum() == 4
    last_path.unlink()
    missing = run_import(tmp_path, *argv)[1].query("reason == 'its image is not in the download'")
    assert missing["note"].tolist() == ["I3504"]


@pytest.mark.parametrize(
    ("history", "scan_date", "expected"),
    [
        (
            "bl 2012-01-10 2, uns1 2012-03-30 3, m12 2013-01-10 3",
            "2012-01-10",
            ["m0", "pMCI", 0.219],
        ),
        (
            "bl 2012-01-15 2, m12 2013-01-01 2, uns1 2013-03-27 3",
            "2013-01-01",
            ["m12", "pMCI", 0.2327],
        ),
        ("bl 2012-01-10 2, uns1 2012-01-30 3", "2012-01-10", ["m0", "pMCI", 0.0548]),
        ("bl 2012-01-10 2, v05 2012-03-30 3", "2012-01-10", ["m0", "pMCI", 0.219]),
        ("bl 2012-01-10 2, 4_bl 2014-01-10 3", "2012-01-10", ["m0", "pMCI", 2.0014]),
        (
            "bl 2012-01-10 2, uns1 2013-03-01 2, m12 2013-05-01 3",
            "2013-03-01",
            ["m11.9", "pMCI", 0.167],
        ),
    ],
)
def test_unscheduled_visit_retains_diagnosis_and_date(tmp_path, history, scan_date, expected):
    rows = [
        dict(zip(["RID", "VISCODE", "EXAMDATE", "DIAGNOSIS"], [1, *visit.split()], strict=True))
        for visit in history.split(", ")
    ]
    write_scan(tmp_path, 1, 1, scan_date)
    table = write_csv(tmp_path / "DXSUM.csv", rows)
    sheet, _ = run_import(tmp_path, "adni", tmp_path / "ADNI", "--clinical", table)
    assert sheet.loc[0, ["timepoint", "diagnosis", "followup_years"]].tolist() == expected


def test_undated_diagnosis_clears_label(tmp_path):
    visits = [("bl", get_visit_date(0), MCI), ("m36", get_visit_date(36), MCI), ("", "", AD)]
    rows = [{"RID": 1, "VISCODE": c, "EXAMDATE": d, "DIAGNOSIS": s} for c, d, s in visits]
    write_scan(tmp_path, 1, 1)
    table = write_csv(tmp_path / "DXSUM.csv", rows)
    sheet, manifest = run_import(tmp_path, "adni", tmp_path / "ADNI", "--clinical", table)
    assert not {"diagnosis", "converted"} & set(sheet)
    assert "no date or visit code" in manifest["note"].item()
