"""Selection of one scan per ADNI visit, and the columns imported with it."""

import pytest

from morphovote.cohort.feature_tables import read_feature_table
from morphovote.imaging.dicom.series_description import is_t1_description
from tests.factories.adni import (
    SCALED,
    format_ptid,
    get_exclusion_reasons,
    get_visit_date,
    make_series_directory,
    run_import,
    write_csv,
    write_scan,
)
from tests.factories.dicom import write_series

STANDARD = "Accelerated_Sagittal_MPRAGE"


def make_visit(rid=1, month=0, **cells):
    code = f"m{month:02d}" if month else "bl"
    return {"RID": rid, "VISCODE": code, "EXAMDATE": get_visit_date(month), "DX": "CN"} | cells


def run_adni_import(root, visits, *argv):
    table = write_csv(root / "merge.csv", visits)
    return run_import(root, "adni", root / "ADNI", "--clinical", table, *argv)


@pytest.mark.parametrize("ids", [(1, 2), (2, 1)])
@pytest.mark.parametrize(
    ("phase", "standard", "alternative"),
    [
        ("ADNI1", SCALED, f"{SCALED}_2"),
        ("ADNI1", "MPR__GradWarp__N3__Scaled", "MPR__GradWarp__B1_Correction__N3"),
        ("ADNI1", "MP-RAGE", "MP-RAGE_REPEAT"),
        ("ADNI2", "MPRAGE", "MPRAGE_SENSE2"),
        ("ADNI2", "MPRAGE", "MPRAGE_GRAPPA2"),
        ("ADNI2", "Sag_IR-SPGR", "Accelerated_SAG_IR-SPGR"),
        ("ADNIGO", "MT1__N3m", "MPRAGE"),
        ("ADNI3", STANDARD, f"{STANDARD}_ND"),
        ("ADNI3", f"{STANDARD}_REPEAT", f"{STANDARD}_ND"),
        ("ADNI3", STANDARD, f"{STANDARD}_MPR_Cor"),
        ("ADNI3", STANDARD, "Sagittal_3D_FLAIR_MPR_Cor"),
        ("ADNI4", f"{STANDARD}__MSV21_", "CS_Sagittal_MPRAGE__MSV22_"),
    ],
)
def test_standard_series_is_selected_regardless_of_image_id(
    tmp_path, phase, standard, alternative, ids
):
    for image, name in zip(ids, (standard, alternative), strict=True):
        write_scan(tmp_path, 1, image, description=name, extension="dcm")
    sheet, _ = run_adni_import(tmp_path, [make_visit(COLPROT=phase)])
    assert sheet[["image_id", "series"]].to_numpy().tolist() == [[ids[0], standard]]
    assert sheet["image"][0].endswith(f"/I{ids[0]}")


def test_t1_series_descriptions_are_recognized():
    t1_names = (
        "MPRAGE_S2_DIS2D IR-FSPGR__replaces_MP-Rage_ 3D_T1_SAG MP_RAGE_SAGITTAL MPR-R____N3 MPR "
        "MT1__GradWarp__N3m Accelerated_Sagittal_MPRAGE_Phase_A-P Sag_Accel_IR-FSPGR MPRAGE_ASO"
    )
    other_names = (
        "AAHead_Scout_MPR_sag Localizer_MPR_sag t1_fl2d_sag AXIAL_RFORMAT_1 B1-Calibration_PA "
        "Sagittal_3D_T2_SPACE__MSV21_ Axial_DTI Field_Mapping MPR__GradWarp__N3__Mask "
        "HHP_6_DOF_AC-PC_registered_MPRAGE ADNI_Brain_PET__Raw Axial_3D_PASL "
        "Spatially_Normalized,_Masked_and_N3_corrected_T1_image"
    )
    assert [
        n for n in f"{t1_names} {other_names}".split() if is_t1_description(n)
    ] == t1_names.split()


def test_imageuid_selects_baseline_scan(tmp_path):
    for image, offset_days in [(1, -40), (2, -2), (3, 30), (4, 80)]:
        write_scan(tmp_path, 1, image, get_visit_date(0, offset_days))
    write_scan(tmp_path, 2, 5, get_visit_date(0, 85))
    visits = [
        make_visit(IMAGEUID=1),
        make_visit(1, 3, DX=""),
        make_visit(2),
        make_visit(2, 3, DX=""),
    ]
    reasons = get_exclusion_reasons(run_adni_import(tmp_path, visits)[1])
    assert [reasons[image][:12] for image in range(1, 6)] == [
        "", "another scan", "another scan", "no diagnosis", "no diagnosis",
    ]  # fmt: skip


def test_late_entries_are_counted(tmp_path, capsys):
    visits = [make_visit(1, DX="MCI"), make_visit(1, 12, DX="Dementia", FLDSTRENG="1.5 Tesla MRI")]
    visits.append(make_visit(2, FLDSTRENG="1.5 Tesla MRI"))
    for rid, image, month in [(1, 1, 0), (1, 2, 12), (2, 3, 0)]:
        write_scan(tmp_path, rid, image, get_visit_date(month))
    sheet, _ = run_adni_import(tmp_path, visits, "--field-strength", 1.5, "--visits", "first")
    assert sheet["diagnosis"].tolist() == ["AD", "CN"]
    assert (
        f"1 of them enter after baseline, with a later label: {format_ptid(1)}"
        in capsys.readouterr().out
    )
    sheet, _ = run_adni_import(tmp_path, visits, "--field-strength", 1.5, "--visits", "m0")
    assert sheet["subject"].tolist() == [format_ptid(2)]


def test_header_field_strength_matching_phase_is_preferred(tmp_path):
    for rid, image, tesla in [(1, 1, 3), (1, 2, 1.494), (2, 3, 1.5), (2, 4, 2.89)]:
        directory = make_series_directory(tmp_path, rid, image, description="MPRAGE")
        write_series(directory, MagneticFieldStrength=tesla)
    sheet, _ = run_adni_import(
        tmp_path, [make_visit(1, COLPROT="ADNI1"), make_visit(2, COLPROT="ADNI2")]
    )
    assert sheet[["image_id", "field_strength", "vendor"]].to_numpy().tolist() == [
        [2, 1.5, "Siemens"],
        [4, 3, "Siemens"],
    ]


def test_converted_file_takes_ids_from_directory(tmp_path):
    (
        make_series_directory(tmp_path, 1, 11, description="MPRAGE") / "I11_MPRAGE_2006_2.nii.gz"
    ).touch()
    write_scan(tmp_path, 2, 12, description="MPRAGE", extension="dcm").with_name(
        "brain.nii"
    ).touch()
    visits = [
        make_visit(1),
        make_visit(2),
        make_visit(3, DX=10),
        make_visit(4, DX="?!"),
        make_visit(1, 6, DX=10),
    ]
    rows = [
        {
            "image_id": 11,
            "subject_id": format_ptid(1),
            "image_date": get_visit_date(0),
            "subject_sex": "F",
        }
    ]
    sheet, manifest = run_adni_import(
        tmp_path, visits, "--collection", write_csv(tmp_path / "all.csv", rows)
    )
    assert sheet[["image_id", "sex"]].to_numpy().tolist() == [[11, "F"], [12, ""]]
    assert [path.rpartition("/")[2] for path in sheet["image"]] == [
        "I11_MPRAGE_2006_2.nii.gz",
        "I12",
    ]
    assert "beside another file of its series" in set(manifest["reason"])


def test_clinical_table_is_valid_feature_table(tmp_path):
    visits = []
    for rid, abeta in enumerate([">1700", "741,5", "<200", "1,2e3", "900", ""], start=1):
        write_scan(tmp_path, rid, rid)
        cells = {"MMSE": 24 + rid, "PTEDUCAT": 12, "APOE4": rid % 3, "ABETA": abeta, "TAU": -4}
        visits.append(make_visit(rid, AGE="70,5", ICV="", ICV_bl=1_500_000 + 1000 * rid, **cells))
    sheet, _ = run_adni_import(tmp_path, visits, "--visits", "first")
    assert sheet["abeta"].tolist() == [">1700", "741.5", "<200", "1200", "900", ""]
    table = read_feature_table(
        tmp_path / "out/sheet.clinical.tsv", [(s, "") for s in sheet["subject"]]
    )
    assert table.names == ["age", "mmse", "education", "apoe4", "head_size", "abeta"]
    assert table.values[0] == [70.5, 25, 12, 1, 1501, 1700]
    assert table.values[2][-1] == 200
