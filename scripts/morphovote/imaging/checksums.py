"""Checksums for detecting duplicate files and duplicate images."""

import hashlib
from pathlib import Path

import numpy as np

from morphovote.imaging.io import reorient_to_ras
from morphovote.imaging.volume import Volume


def compute_digests(path: Path | str, image: Volume) -> dict[str, str]:
    """Hash the file and its voxels; `voxel_digest` ignores format, data type and axis order."""
    with Path(path).open("rb") as file:
        file_digest = hashlib.file_digest(file, "sha256").hexdigest()
    data = reorient_to_ras(image).data + np.float32(0)  # -0 becomes 0
    voxels = np.ascontiguousarray(data, "<f4")
    return {"sha256": file_digest, "voxel_digest": hashlib.sha256(voxels.data).hexdigest()}
