"""Validate a cohort's image files from their headers."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from nibabel.openers import ImageOpener

from morphovote.cohort.sample_sheet import Scan
from morphovote.exceptions import InputError
from morphovote.imaging.dicom.series import validate_dicom_headers
from morphovote.imaging.header_validation import describe_grid, open_image
from morphovote.imaging.scanner_metadata import is_dicom

SAMPLE_BYTES = 4096


def find_image_errors(scans: Sequence[Scan], are_maps: bool) -> list[str]:
    """Return errors for unreadable or duplicate images, and for maps on different grids."""
    errors, grids = [], defaultdict(list)
    by_fingerprint: dict[bytes, list[tuple[Scan, Path]]] = defaultdict(list)
    for scan in scans:
        if scan.image is None:
            continue
        try:
            if is_dicom(scan.image) and not are_maps:
                voxel_path = validate_dicom_headers(scan.image)
            else:
                image = open_image(scan.image)
                grids[describe_grid(image)].append(scan)
                voxel_path = Path(image.file_map["image"].filename)
            candidates = by_fingerprint[_read_fingerprint(voxel_path)]
            errors += [
                f"{scan.origin}: {scan.image} is the same image as on {other.origin}, "
                "so it could be both trained on and scored. Correct or remove one."
                for other, file in candidates[:1]
                if _has_same_content(voxel_path, file)
            ]
            candidates.append((scan, voxel_path))
            if scan.mask:
                open_image(scan.mask)
        except (InputError, OSError, EOFError) as error:
            errors.append(f"{scan.origin}: {error}")
    if are_maps and grids:
        common_grid = max(grids, key=lambda grid: len(grids[grid]))
        errors += [
            f"{scan.origin}: {scan.image} has {grid}, while most maps have {common_grid}. "
            "Make all maps with one pipeline, or its differences will be classified."
            for grid, grid_scans in grids.items()
            for scan in grid_scans
            if grid != common_grid
        ]
    return errors


def _read_fingerprint(path: Path) -> bytes:
    """Read bytes that distinguish nearly all scans: the gzip trailer, or the file's middle."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(size - 8, 0) if path.suffix.casefold() in (".gz", ".mgz") else size // 2)
        return file.read(SAMPLE_BYTES)


def _has_same_content(first: Path, second: Path) -> bool:
    with ImageOpener(str(first)) as first_file, ImageOpener(str(second)) as second_file:
        while (block := first_file.read(2**20)) == second_file.read(2**20):
            if not block:
                return True
    return False
