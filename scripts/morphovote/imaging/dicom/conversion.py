"""Conversion of a DICOM series to NIfTI with dcm2niix."""

import tempfile
from pathlib import Path

import dcm2niix
import nibabel as nib
import pydicom

from morphovote.exceptions import InputError
from morphovote.imaging.dicom.series import Series

# Ignore the user's own defaults, and write no sidecar.
OPTIONS = ["-g", "i", "-b", "n", "-z", "n", "-f", "scan"]
FREE_TEXT_FIELDS = ("descrip", "aux_file", "db_name", "intent_name")


def convert_series(series: Series, output_path: Path | str) -> None:
    """Write `series` to `output_path`, without free text such as times or comments."""
    with tempfile.TemporaryDirectory() as temp_directory:
        (links := Path(temp_directory, "in")).mkdir()
        for index, header in enumerate(series.slices):
            if header.is_deflated:  # dcm2niix cannot read that transfer syntax
                dataset = pydicom.dcmread(header.path)
                dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
                dataset.save_as(links / f"{index}.dcm")
            else:
                (links / f"{index}.dcm").symlink_to(header.path.absolute())
        args = [*OPTIONS, "-o", temp_directory, str(links)]
        process = dcm2niix.main(args, capture_output=True, text=True, errors="replace")
        outputs = list(Path(temp_directory).glob("*.nii"))
        # With uneven gaps between slices, only this resampled copy has the true geometry.
        outputs = [path for path in outputs if path.stem.endswith("_Eq_1")] or outputs
        if process.returncode or len(outputs) != 1:
            log = (process.stdout + process.stderr).splitlines()
            causes = [m.strip() for m in log if m.startswith(("Error", "Warning", "Unsupported"))]
            raise InputError(
                f"{series.slices[0].path.parent}: dcm2niix made {len(outputs)} volumes of {series} "
                f"instead of 1 ({' '.join(dict.fromkeys(causes[-2:])) or 'truncated file?'}). "
                "Export the series again, or convert it to NIfTI yourself."
            )
        image = nib.Nifti1Image.from_filename(outputs[0])
        voxels = image.dataobj
        assert isinstance(voxels, nib.arrayproxy.ArrayProxy)
        clean = nib.Nifti1Image(voxels.get_unscaled(), None, image.header)
        clean.header.set_slope_inter(voxels.slope, voxels.inter)
        for field in FREE_TEXT_FIELDS:
            clean.header[field] = b""
        clean.to_filename(output_path)
