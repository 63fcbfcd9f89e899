import re

import nibabel as nib
import numpy as np
import pytest
import SimpleITK as sitk

from morphovote.exceptions import InputError
from morphovote.imaging.io import read_input, read_volume, reorient_to_ras, write_volume
from morphovote.imaging.volume import Volume

AFFINE = np.diag([5.0, 5, 5, 1])
DATA = np.random.default_rng(0).random((20, 22, 24)).astype(np.float32)


def test_reorientation_preserves_world_positions():
    affine = np.array([[0, 0, -5.0, 40], [5, 0, 0, 1], [0, -5, 0, 7], [0, 0, 0, 1]])
    reoriented = reorient_to_ras(Volume(DATA, affine))
    assert nib.aff2axcodes(reoriented.affine) == ("R", "A", "S")
    np.testing.assert_array_equal(reoriented.resample_to(Volume(DATA, affine).grid).data, DATA)


@pytest.mark.parametrize("data", [DATA, 1e4 * DATA, np.stack([DATA, -DATA, DATA])])
def test_quantized_volume_round_trips(tmp_path, data):
    write_volume(Volume(data, AFFINE), tmp_path / "v.nii.gz", step=1 / 2048)
    np.testing.assert_allclose(
        read_volume(tmp_path / "v.nii.gz").data, data, atol=data.max() / 4000
    )


def test_nan_is_zeroed_and_trailing_axis_is_dropped(tmp_path):
    nib.Nifti2Image(np.where(DATA > 0.5, DATA, np.nan)[..., None], AFFINE).to_filename(
        tmp_path / "v.nii"
    )
    np.testing.assert_array_equal(read_input(tmp_path / "v.nii").data, DATA * (DATA > 0.5))


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (nib.Nifti1Image(np.stack([DATA] * 3, axis=-1), AFFINE), "series of volumes"),
        (nib.Nifti1Image(DATA[:, :, :1], AFFINE), "2D image"),
        (nib.Nifti1Image(DATA, None), "no known orientation"),
        (nib.Nifti1Image(DATA, np.eye(4)), "implausible for a brain"),
        (nib.Nifti1Image(DATA.astype(np.complex64), AFFINE), "complex"),
    ],
)
def test_invalid_image_is_rejected(tmp_path, image, message):
    image.to_filename(tmp_path / "v.nii")
    with pytest.raises(InputError, match=message):
        read_input(tmp_path / "v.nii")


@pytest.mark.parametrize(("unit", "scale"), [("meter", 1e-3), ("micron", 1e3), ("meter", 1)])
def test_spatial_units_are_converted_to_mm(tmp_path, unit, scale):
    image = nib.Nifti1Image(DATA, np.diag([scale, scale, scale, 1]) @ AFFINE)
    image.header.set_xyzt_units(unit, "sec")
    image.to_filename(tmp_path / "v.nii")
    np.testing.assert_allclose(read_input(tmp_path / "v.nii").affine, AFFINE, rtol=1e-6)


def test_truncated_file_is_reported(tmp_path):
    path = tmp_path / "v.nii.gz"
    nib.Nifti1Image(DATA, AFFINE).to_filename(path)
    path.write_bytes(path.read_bytes()[:20000])
    with pytest.raises(InputError, match=r"v\.nii\.gz is truncated"):
        read_input(path)


@pytest.mark.parametrize("name", ["é a.nii", "v.nii.gz", "v.hdr", "v.img", "v.mgz"])
@pytest.mark.parametrize("form", ["big-endian", "scaled", "qform only", "sheared"])
def test_file_formats_preserve_data_and_affine(tmp_path, name, form):
    affine = np.array(
        [[0, 0, -5.0, 40], [5, 0.02 * (form == "sheared"), 0, 1], [0, -5, 0, 7], [0, 0, 0, 1]]
    )
    image = nib.Nifti1Image(
        DATA, affine, nib.Nifti1Header(endianness=">" if form == "big-endian" else "<")
    )
    if form == "scaled" and name != "v.mgz":
        image.set_data_dtype(np.int16)
    if form == "qform only":
        image.set_qform(affine, 1)
        image.set_sform(None, 0)
    nib.save(image, tmp_path / name)
    volume = read_input(tmp_path / name)
    np.testing.assert_allclose(volume.data, DATA, atol=1e-4)
    np.testing.assert_allclose(volume.affine, affine, atol=1e-4)


def test_third_party_files_match_itk_or_are_rejected(real):
    paths = [p for p in real("nifti_forms/*/*") if re.search(r"\.(nii|hdr|img|mgz)", p.name)]
    read_count = 0
    for path in paths:
        header = nib.load(path).header
        shape = header.get_data_shape()
        conditions = {
            "series of volumes": np.prod(shape[3:]) > 1,
            "colour": header.get_data_dtype().names,
            "2D image": len(shape) == 2,
            "too few voxels": min(shape[:3]) < 16,
            "no known orientation": not (
                header.get("sform_code", 1) or header.get("qform_code", 1)
            ),
            "implausible for a brain": min(np.multiply(shape, header.get_zooms())[:3]) < 60,
        }
        if messages := [message for message, applies in conditions.items() if applies]:
            with pytest.raises(InputError, match="|".join(messages)):
                read_input(path)
        elif header["sizeof_hdr"] == 348:  # ITK lacks NIfTI-2, which the next test covers
            actual, expected = read_input(path), sitk.ReadImage(path, sitk.sitkFloat32)
            np.testing.assert_allclose(
                actual.data, np.nan_to_num(sitk.GetArrayFromImage(expected).T), rtol=1e-5
            )
            corner = np.multiply(expected.TransformIndexToPhysicalPoint((9, 11, 13)), (-1, -1, 1))
            np.testing.assert_allclose((actual.affine @ (9, 11, 13, 1))[:3], corner, atol=0.01)
            read_count += 1
    assert read_count >= 10


def test_laterality_of_marked_brains_is_preserved(real):
    first, *others = (
        reorient_to_ras(read_input(path)).data for path in real("nifti_forms/*/avg152T1_*")
    )
    for other in others:
        assert np.corrcoef(first.ravel(), other.ravel())[0, 1] > 0.999
    assert np.corrcoef(first.ravel(), first[::-1].ravel())[0, 1] < 0.99


def test_qform_and_sform_of_opposite_handedness_are_rejected(tmp_path):
    image = nib.Nifti1Image(DATA, AFFINE)
    for flip in (1, -1):
        image.set_qform(np.diag([flip, 1, 1, 1]) @ AFFINE, code=1)
        image.set_sform(np.diag([5.5 * flip, 5, 4.5, 1]), code=4)  # as a registration leaves it
        image.to_filename(tmp_path / "fine.nii")
        assert read_input(tmp_path / "fine.nii").affine[0, 0] == 5.5 * flip
        image.set_sform(np.diag([-flip, 1, 1, 1]) @ AFFINE, code=2)
        image.to_filename(tmp_path / "mirrored.nii")
        with pytest.raises(InputError, match="disagree on left and right"):
            read_input(tmp_path / "mirrored.nii")
