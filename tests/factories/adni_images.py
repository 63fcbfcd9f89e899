"""A synthetic ADNI download with real T1 images, as DICOM and NIfTI, and decoy series."""

import nibabel as nib
import numpy as np

from tests.factories.adni import (
    SCALED,
    get_visit_date,
    make_series_directory,
    write_csv,
    write_scan,
)
from tests.factories.dicom import write_series

STANDARD_SERIES = "Accelerated_Sagittal_MPRAGE"
DECOY_SERIES = {
    "ADNI1": [f"{SCALED}_2", "MPRAGE_SENSE2", "MP-RAGE_REPEAT"],
    "ADNI3": ["Sagittal_3D_FLAIR_MPR_Cor", f"{STANDARD_SERIES}_ND", "AAHead_Scout_MPR_sag"],
}


def write_download(root, heads, diagnoses):
    """Write one subject per image in `heads`. The expected scan has the image ID 100 * RID.

    The first subject's image is cropped superiorly, and every decoy file is empty.
    """
    visits = [{"RID": 9999, "VISCODE": "bl", "EXAMDATE": get_visit_date(0), "DX": 10}]
    for rid, (image_path, diagnosis) in enumerate(zip(heads, diagnoses, strict=True), start=1):
        image, phase = (
            nib.as_closest_canonical(nib.load(image_path)),
            "ADNI1" if rid % 2 else "ADNI3",
        )
        if rid == 1:
            top = np.flatnonzero((image.get_fdata() > image.get_fdata().mean()).sum((0, 1)) > 99)
            image = image.slicer[:, :, : top[-1] - round(28 / image.header.get_zooms()[2])]
        if phase == "ADNI1":
            image.to_filename(write_scan(root, rid, 100 * rid, get_visit_date(0, -30)))
        else:
            directory = make_series_directory(
                root, rid, 100 * rid, get_visit_date(0, -30), STANDARD_SERIES
            )
            vendor = "SIEMENS" if rid % 4 else "GE MEDICAL SYSTEMS"
            write_series(
                directory, image.get_fdata(), image.affine, "ADNI_br_raw_", Manufacturer=vendor
            )
        for offset, name in enumerate(DECOY_SERIES[phase], start=1):
            write_scan(root, rid, 100 * rid + offset, get_visit_date(0, -30), name, "dcm")
        write_scan(root, rid, 100 * rid + 10, get_visit_date(3, -10))
        row = {"RID": rid, "COLPROT": phase, "AGE": 60 + rid % 9, "PTGENDER": "MF"[rid % 3 % 2]}
        image_columns = (
            {"IMAGEUID": 100 * rid, "FLDSTRENG": "1.5 Tesla MRI"} if phase == "ADNI1" else {}
        )
        if image_columns:
            write_scan(root, rid, 100 * rid + 11, get_visit_date(0, -1))
        scores = {"MMSE": 29 - rid % 5 - 2 * (diagnosis != "CN"), "PTEDUCAT": 12 + rid % 7}
        scores["ABETA"] = ">1700" if rid % 5 == 0 else 500 + 61 * rid % 900
        baseline = {"VISCODE": "bl", "EXAMDATE": get_visit_date(0), "DX": diagnosis}
        visits.append(row | baseline | image_columns | scores)
        visits.append(row | {"VISCODE": "m03", "EXAMDATE": get_visit_date(3)})
    write_scan(root, 5000, 500_000)
    write_csv(root / "ADNIMERGE.csv", visits)
