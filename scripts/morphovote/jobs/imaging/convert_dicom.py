"""Convert one scan's DICOM files to NIfTI."""

import json
from pathlib import Path

from morphovote.exceptions import InputError, ScanError
from morphovote.imaging.dicom.conversion import convert_series
from morphovote.imaging.dicom.series import find_t1_series
from morphovote.imaging.header_validation import open_image


def convert_dicom(*, source: str, image: str, sidecar: str, name: str) -> None:
    try:
        convert_series(series := find_t1_series(Path(source)), image)
        open_image(image)
    except InputError as error:
        raise ScanError({name: str(error).replace(image, source)}) from None
    Path(sidecar).write_text(json.dumps(series.slices[0].scanner))
