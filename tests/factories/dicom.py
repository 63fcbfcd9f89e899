"""Synthetic DICOM series with fictitious patient identifiers."""

import numpy as np
from pydicom import Dataset, uid

IDENTITY = {
    "PatientName": "Quillfeather^Zebedee",
    "PatientID": "MRN7731902",
    "PatientBirthDate": "19310719",
    "InstitutionName": "Saint Ormerod",
    "ImageComments": "Quillfeather, moved",
    "AcquisitionTime": "143042",
}
T1 = {
    "Modality": "MR",
    "SOPClassUID": uid.MRImageStorage,
    "ImageType": ["ORIGINAL", "PRIMARY", "M"],
    "MRAcquisitionType": "3D",
    "SeriesDescription": "MPRAGE",
    "SeriesNumber": 2,
    "EchoTime": 3,
    "MagneticFieldStrength": 3,
    "Manufacturer": "SIEMENS",
    "ManufacturerModelName": "Prisma fit",
}


def write_series(directory, volume=None, affine=None, prefix="", edit=None, **tags):
    """Write one file per slice along the last axis of `volume`, which defaults to noise.

    `edit` is called with each slice's dataset before it is saved.
    """
    directory.mkdir(parents=True, exist_ok=True)
    if volume is None:
        volume = np.random.default_rng(0).integers(0, 999, (16, 18, tags.pop("slices", 20)))
    to_patient = np.diag([-1, -1, 1, 1]) @ (np.diag([8, 8, 8, 1]) if affine is None else affine)
    spacing = np.linalg.norm(to_patient[:3, :3], axis=0)
    series, paths = uid.generate_uid(entropy_srcs=[str(directory), prefix]), []
    for index in range(volume.shape[2]):
        dataset = Dataset()
        dataset.update(IDENTITY | T1 | tags)
        dataset.StudyInstanceUID, dataset.SeriesInstanceUID = "1.2.3", series
        dataset.InstanceNumber, dataset.SliceThickness = index + 1, round(spacing[2], 6)
        dataset.PixelSpacing = spacing[1::-1].round(6).tolist()
        dataset.ImageOrientationPatient = (
            (to_patient[:3, :2] / spacing[:2]).T.ravel().round(8).tolist()
        )
        dataset.ImagePositionPatient = (to_patient @ [0, 0, index, 1])[:3].round(6).tolist()
        dataset.set_pixel_data(volume[..., index].T.astype(np.int16).copy(), "MONOCHROME2", 16)
        if edit:
            edit(dataset)
        paths.append(directory / f"{prefix}{index + 1}.dcm")
        dataset.save_as(paths[-1], enforce_file_format=True)
    return paths
