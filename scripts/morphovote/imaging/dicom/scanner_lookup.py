"""Scanner metadata of an image in the sample sheet."""

from pathlib import Path

from morphovote.exceptions import InputError
from morphovote.imaging.scanner_metadata import (
    is_dicom,
    parse_scanner_metadata,
    read_sidecar_scanner,
)


def read_scanner_metadata(image: Path) -> dict[str, str]:
    """Return SCANNER_COLUMNS from a DICOM header or a JSON sidecar; empty where unknown."""
    if not is_dicom(image):
        return read_sidecar_scanner(image)
    from morphovote.imaging.dicom.series import read_first_slice  # deferred: imports NumPy

    try:
        return parse_scanner_metadata(read_first_slice(image).scanner)
    except InputError:  # image validation reports the cause
        return parse_scanner_metadata({})
