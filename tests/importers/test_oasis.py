import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from morphovote.cli.main import main
from morphovote.imaging.io import read_input, reorient_to_ras
from tests.factories.adni import run_import, write_csv


def test_label_counts_match_real_tables(real, tmp_path):
    (oasis1_path,), (oasis2_path,) = real("tables/oasis_cross*"), real("tables/oasis_long*")
    for path, reference in [
        (oasis1_path, pd.read_csv(oasis1_path)),
        (oasis2_path, pd.read_csv(oasis2_path, sep=";", decimal=",")),
    ]:
        for min_age in (60, 0, 75):
            argv = [] if min_age == 60 else ["--min-control-age", min_age]
            sheet, manifest = run_import(tmp_path, "oasis", "--clinical", path, *argv)
            assert sheet["diagnosis"].value_counts().to_dict() == {
                "AD": (reference["CDR"] >= 0.5).sum(),
                "CN": ((reference["CDR"] == 0) & (reference["Age"] >= min_age)).sum(),
            }
            assert len(manifest) == len(reference)


def write_raw_scan(path, image_class, affine=None, voxel_mm=(1, 1, 1.25)):
    """Write a volume in OASIS' raw orientation, with a marker voxel at the left forehead."""
    voxels = np.ones((64, 64, 56, 1), ">i2")
    voxels[60, 50, 53] = 900
    image = image_class(voxels, affine)
    image.header.set_zooms((*voxel_mm, 1))
    path.parent.mkdir(parents=True)
    image.to_filename(path)


def test_raw_scans_are_reoriented(tmp_path):
    data = tmp_path / "disc1"
    write_raw_scan(data / "OAS1_0001_MR1/RAW/OAS1_0001_MR1_mpr-1_anon.hdr", nib.AnalyzeImage)
    write_raw_scan(
        data / "OAS2_0001_MR1/RAW/mpr-2.nifti.hdr", nib.Nifti1Pair, np.diag([-1, 1, 1.25, 1])
    )
    (data / "OAS2_0001_MR1/RAW/mpr-1.nifti.img").touch()  # no matching .hdr
    sagittal = nib.affines.from_matvec(np.array([[0, 0, -1.25], [1, 0, 0], [0, 1, 0]]))
    write_raw_scan(data / "OAS2_0001_MR2/RAW/mpr-1.nifti.hdr", nib.Nifti1Pair, sagittal)
    write_raw_scan(data / "OAS2_0002_MR1/RAW/mpr-1.nifti.hdr", nib.AnalyzeImage, voxel_mm=(1, 1, 1))
    write_raw_scan(data / "OAS2_0004_MR1/RAW/mpr-1.nifti.hdr", nib.AnalyzeImage)
    (data / "OAS2_0004_MR1/RAW/mpr-1.nifti.img").write_bytes(b"cut")
    sessions = [
        "OAS1_0001_MR1",
        "OAS2_0001_MR1",
        "OAS2_0001_MR2",
        "OAS2_0002_MR1",
        "OAS2_0003_MR1",
        "OAS2_0004_MR1",
    ]
    table = write_csv(
        tmp_path / "t.csv",
        [{"MRI ID": s, "CDR": 0.5, "Age": 70, "eTIV": "1,344"} for s in sessions],
    )
    original_bytes = {path: path.read_bytes() for path in data.rglob("*.*")}
    sheet, manifest = run_import(tmp_path, "oasis", data, "--clinical", table)

    assert [reason[:18] for reason in manifest["reason"][3:]] == [
        "its voxels are not",
        "no raw scan in the",
        "its raw scan is da",
    ]
    assert [image.endswith(".hdr") for image in sheet["image"]] == [False, False, True]
    assert set(sheet["head_size"]) == {1344}
    for image in sheet["image"]:
        volume = reorient_to_ras(read_input(tmp_path / "out" / image))
        assert np.argwhere(volume.data == 900).tolist() == [[2, 60, 50]]  # left, anterior, superior
    assert original_bytes == {path: path.read_bytes() for path in data.rglob("*.*")}
    mtime = (tmp_path / "out" / sheet["image"][0]).stat().st_mtime_ns
    run_import(tmp_path, "oasis", data, "--clinical", table)
    assert (tmp_path / "out" / sheet["image"][0]).stat().st_mtime_ns == mtime


def test_existing_files_are_not_overwritten(tmp_path, capsys):
    table = write_csv(tmp_path / "t.tsv", [{"ID": "OAS1_0001_MR1", "CDR": 1}])
    (tmp_path / "edited.tsv").write_text("mine")
    for argv in ([str(table), "--force"], [str(tmp_path / "edited.tsv")]):
        with pytest.raises(SystemExit):
            main(["import", "oasis", "--clinical", str(table), "--out", *argv])
    assert (tmp_path / "edited.tsv").read_text() == "mine"
    assert "is an input" in capsys.readouterr().err


def test_oasis2_imports_intervals_conversions_and_covariates(real, tmp_path):
    (path,) = real("tables/oasis_long*")
    sheet, _ = run_import(tmp_path, "oasis", "--clinical", path)
    expected = pd.read_csv(path, sep=";", decimal=",").sort_values("MRI ID")
    assert sheet["subject"].nunique() == 150
    np.testing.assert_allclose(sheet["years"], expected["MR Delay"] / 365.25, atol=1e-4)
    clinical = pd.read_csv(tmp_path / "out/sheet.clinical.tsv", sep="\t")
    for table in (sheet, clinical):
        np.testing.assert_allclose(
            table[["education", "ses", "nwbv"]], expected[["EDUC", "SES", "nWBV"]]
        )
    at_risk = sheet.query("timepoint == 'MR1' and cdr == 0")
    assert (len(at_risk), at_risk["converted"].sum()) == (85, 15)
    assert (sheet["followup_years"].isna() == (sheet["cdr"] > 0)).all()
