import copy
import gzip
import json
import shutil
import tarfile
from unittest.mock import Mock

import dcm2niix
import nibabel as nib
import numpy as np
import pydicom
import pytest

from morphovote.exceptions import InputError
from morphovote.imaging.dicom.conversion import convert_series
from morphovote.imaging.dicom.scanner_lookup import read_scanner_metadata
from morphovote.imaging.dicom.series import find_t1_series, list_series, validate_dicom_headers
from morphovote.imaging.io import read_input, reorient_to_ras
from morphovote.imaging.scanner_metadata import is_dicom
from morphovote.jobs.imaging.convert_dicom import convert_dicom
from tests.factories.dicom import IDENTITY, write_series


def run_conversion(image, directory):
    convert_dicom(
        source=str(image),
        image=str(directory / "t1.nii.gz"),
        sidecar=directory / "t1.json",
        name="s",
    )
    return directory / "t1.nii.gz"


@pytest.mark.parametrize("name", ["ge", "philips", "philips_enhanced", "siemens"])
def test_vendor_series_matches_reference(real, tmp_path, name):
    (directory,) = real(f"dicom/short/{name}")
    (series,) = list_series(directory)
    series.validate_complete()
    convert_series(series, tmp_path / "actual.nii")
    actual, expected = (
        nib.as_closest_canonical(nib.squeeze_image(nib.load(path)))
        for path in (tmp_path / "actual.nii", f"{directory}.nii.gz")
    )
    np.testing.assert_allclose(actual.affine, expected.affine, atol=1e-3)
    actual, expected = actual.get_fdata(), expected.get_fdata()
    scale = actual.max() / expected.max() if name == "philips_enhanced" else 1  # Philips has two
    np.testing.assert_allclose(actual, expected * scale, rtol=1e-5)
    with pytest.raises(InputError, match=r"too few slices|not T1-weighted"):
        validate_dicom_headers(directory)
    assert read_scanner_metadata(directory)["vendor"].casefold() == name.partition("_")[0]


def test_real_head_matches_dcm2niix_output(real, tmp_path):
    with tarfile.open(real("dicom/uih_head.tar.xz")[0]) as archive:
        archive.extractall(tmp_path / "head", filter="data")
    dcm2niix.main(["-f", "plain", "-o", str(tmp_path), str(tmp_path / "head")], check=True)
    actual = read_input(run_conversion(tmp_path / "head", tmp_path))
    reference = read_input(tmp_path / "plain.nii")
    assert np.array_equal(actual.data, reference.data)
    assert np.array_equal(actual.affine, reference.affine)
    expected = {"field_strength": "3", "vendor": "UIH", "model": "uMR 770"}
    for image in ("head", "t1.nii.gz", "plain.nii"):
        assert read_scanner_metadata(tmp_path / image) == expected


def test_only_3d_t1_is_selected_and_deidentified(tmp_path):
    directory, voxels = tmp_path / "100% {odd} $name", np.arange(16 * 18 * 20).reshape(16, 18, 20)
    affine = np.array([[0, 0, -8, 70], [7, 0, 0, -60], [0, 6, 0, -50], [0, 0, 0, 1.0]])
    t1 = write_series(directory / "deep", voxels, affine, SeriesDescription="anonymised")
    shutil.copy(t1[3], directory / "a second copy")
    (directory / "notes.txt").write_text("Not DICOM.")
    for prefix, tags in {
        "scout": {"SeriesDescription": "AAHead_Scout"},
        "flair": {"SeriesDescription": "", "EchoTime": 390},
        "swi": {"SeriesDescription": "", "EchoTime": 20},
        "axial": {"MRAcquisitionType": "2D", "SeriesDescription": "T1 SE"},
        "reformat": {"ImageType": ["DERIVED", "SECONDARY", "MPR"]},
        "phase": {"ImageType": ["ORIGINAL", "PRIMARY", "P"]},
        "ct": {"Modality": "CT"},
    }.items():
        others = write_series(directory, prefix=prefix, **tags)
    others[4].write_bytes(others[4].read_bytes()[:-100])
    actual = reorient_to_ras(read_input(path := run_conversion(directory, tmp_path)))
    expected = nib.as_closest_canonical(nib.Nifti1Image(voxels.astype("i2"), affine))
    np.testing.assert_allclose(actual.affine, expected.affine, atol=1e-3)
    assert np.array_equal(actual.data, expected.dataobj)
    written = gzip.decompress(path.read_bytes()) + (tmp_path / "t1.json").read_bytes()
    assert not [text for text in IDENTITY.values() if text[:6].encode() in written]
    assert json.loads((tmp_path / "t1.json").read_text())["Manufacturer"] == "SIEMENS"


def test_ambiguous_series_are_listed_and_file_path_selects_one(tmp_path):
    write_series(tmp_path, prefix="a")
    second = write_series(tmp_path, prefix="b", slices=22, SeriesDescription="MPRAGE again")
    with pytest.raises(InputError, match=r"(?s)2 3D T1 scans.*'MPRAGE' \(20.*again' \(22.*b1.dcm"):
        find_t1_series(tmp_path)
    assert is_dicom(renamed := second[5].rename(tmp_path / "no ending"))
    assert find_t1_series(renamed).slice_count == 22


@pytest.mark.parametrize(
    ("length", "message"),
    [
        (None, "lacks a slice between (7.dcm and 9|9.dcm and 7).dcm"),
        *((length, "8.dcm is truncated") for length in (0, 100, 200, 500, 900, -1)),
    ],
)
def test_missing_or_truncated_slice_is_reported(tmp_path, length, message):
    path = write_series(tmp_path / "in")[7]
    path.unlink() if length is None else path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match=message) as error:
        run_conversion(tmp_path / "in", tmp_path)
    assert error.value.additions == {"exclude": ["s"]}


def test_enhanced_file_converts_unless_frame_is_missing(real, tmp_path):
    (source,) = real("dicom/short/philips_enhanced/*")

    def write_enhanced_file(indices):
        file = pydicom.dcmread(source)
        first, second, *_ = file.PerFrameFunctionalGroupsSequence
        start, end = (
            np.array(f.PlanePositionSequence[0].ImagePositionPatient) for f in (first, second)
        )
        file.PixelData = file.pixel_array[np.mod(indices, 8)].tobytes()
        file.PerFrameFunctionalGroupsSequence = frames = [copy.deepcopy(first) for _ in indices]
        for index, frame in zip(indices, frames, strict=True):
            position = (start + index * (end - start)).round(4).tolist()
            frame.PlanePositionSequence[0].ImagePositionPatient = position
            frame.FrameContentSequence[0].InStackPositionNumber = index + 1
            frame.FrameContentSequence[0].DimensionIndexValues = [1, index + 1]
        file.NumberOfFrames = len(indices)
        file.save_as(tmp_path / "IM1")
        return validate_dicom_headers(tmp_path / "IM1")

    assert (
        min(read_input(run_conversion(write_enhanced_file([*range(60)]), tmp_path)).data.shape)
        == 60
    )
    with pytest.raises(InputError, match="lacks a slice in IM1"):
        run_conversion(write_enhanced_file([*range(30), *range(31, 60)]), tmp_path)


def test_missing_last_slice_is_detected_from_declared_count(tmp_path):
    write_series(tmp_path / "two echoes", ImagesInAcquisition=40)
    assert find_t1_series(tmp_path / "two echoes").slice_count == 20
    write_series(tmp_path / "short", ImagesInAcquisition=20)[-1].unlink()
    with pytest.raises(InputError, match="has 19 of its 20 slices"):
        find_t1_series(tmp_path / "short")


def test_read_first_header_reads_one_file_and_rejects_localizer(tmp_path, monkeypatch):
    write_series(tmp_path / "t1")
    write_series(tmp_path / "three", slices=3, SeriesDescription="localizer")
    (tmp_path / "empty").mkdir()
    for name, message in [("three", "is a localiser"), ("empty", "no complete DICOM image")]:
        with pytest.raises(InputError, match=message):
            validate_dicom_headers(tmp_path / name)
    read_partial = Mock(wraps=pydicom.filereader.read_partial)
    monkeypatch.setattr("morphovote.imaging.dicom.series.read_partial", read_partial)
    validate_dicom_headers(tmp_path / "t1")
    assert read_partial.call_count == 1


def set_ge_tags(image_type, location_count=20):
    def edit(dataset):
        dataset.Manufacturer, dataset.SeriesInstanceUID = "GE MEDICAL SYSTEMS", "1.2.3.4"
        dataset.private_block(0x0043, "GEMS_PARM_01", create=True).add_new(0x2F, "SS", image_type)
        dataset.private_block(0x0021, "GEMS_RELA_01", create=True).add_new(
            0x4F, "SS", location_count
        )

    return edit


def set_series_uid(dataset):
    dataset.SeriesInstanceUID = "1.2.3.4"


INV2 = {"SeriesDescription": "t1_mp2rage_sag_INV2"}
UNI = {
    "SeriesDescription": "t1_mp2rage_UNI_Images",
    "ImageType": ["DERIVED", "PRIMARY", "M", "UNI"],
}
ECHOES = [{"EchoNumbers": number, "edit": set_series_uid} for number in (1, 2)]


@pytest.mark.parametrize(
    ("expected", "others"),
    [
        (UNI, [INV2, {"SeriesDescription": "t1_mp2rage_sag_INV1"}]),
        (UNI | {"SeriesDescription": "t1_mp2rage_UNI-DEN"}, [UNI, INV2]),
        ({}, [UNI]),
        ({"ContrastBolusAgent": "NONE"}, [{"ContrastBolusAgent": "Gadovist"}]),
        ({"edit": set_ge_tags(0)}, [{"edit": set_ge_tags(1)}, {"edit": set_ge_tags(2)}]),
        (
            {"SeriesDescription": "MEMPRAGE RMS", "ImageType": ["DERIVED", "PRIMARY", "MEAN"]},
            ECHOES,
        ),
        (ECHOES[0], ECHOES[1:]),
    ],
)
def test_best_ranked_series_is_chosen(tmp_path, expected, others):
    for index, tags in enumerate(others):
        write_series(tmp_path, prefix=f"a{index}-", **tags)
    paths = write_series(tmp_path, prefix="b", **expected)
    assert {header.path for header in find_t1_series(tmp_path).slices} == set(paths)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        (INV2, "one inversion of an MP2RAGE"),
        ({"SeriesDescription": "mp2rage_T1_Images"}, "quantitative T1 map"),
        ({"SeriesDescription": "T1 MPRAGE post gad"}, "contrast agent"),
        ({"ContrastBolusAgent": "15ml Dotarem"}, "contrast agent"),
        ({"edit": set_ge_tags(1)}, "not a magnitude image"),
    ],
)
def test_unusable_series_is_rejected_without_alternatives(tmp_path, tags, message):
    write_series(tmp_path, **tags)
    with pytest.raises(InputError, match=message):
        find_t1_series(tmp_path)


def set_deflated_syntax(dataset):
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian


@pytest.mark.parametrize(
    "tags",
    [
        {"edit": set_deflated_syntax},
        {"edit": set_ge_tags(0, 10), "NumberOfSlices": 24, "ImagesInAcquisition": 20},
    ],
    ids=["deflated", "interpolated GE"],
)
def test_encoding_variant_matches_default_series(tmp_path, tags):
    write_series(tmp_path / "plain")
    write_series(tmp_path / "other", **tags)
    expected, actual = (
        read_input(run_conversion(tmp_path / n, tmp_path)) for n in ("plain", "other")
    )
    np.testing.assert_array_equal(actual.data, expected.data)
    np.testing.assert_allclose(actual.affine, expected.affine)


@pytest.mark.parametrize(("index", "extra_mm"), [(10, 2), (1, -2), (10, 5), (10, -7)])
def test_uneven_slice_gap_is_resampled_to_the_true_positions(tmp_path, index, extra_mm):
    depths = 8.0 * np.arange(20) + extra_mm * (np.arange(20) >= index)

    def set_position(dataset):
        dataset.ImagePositionPatient = [0, 0, depths[dataset.InstanceNumber - 1]]

    write_series(tmp_path / "in", np.broadcast_to(20 * depths, (16, 18, 20)), edit=set_position)
    if extra_mm == -7:
        with pytest.raises(InputError, match="from 1 to 8 mm apart"):
            run_conversion(tmp_path / "in", tmp_path)
        return
    image = nib.load(run_conversion(tmp_path / "in", tmp_path))
    expected = image.affine[2, 2] * np.arange(image.shape[2]) + image.affine[2, 3]
    np.testing.assert_allclose(image.get_fdata()[0, 0] / 20, expected, atol=0.1)
