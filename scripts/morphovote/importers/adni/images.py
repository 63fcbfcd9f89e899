"""Find the images of an ADNI download, and read IDA collection files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from morphovote.cohort.column_names import normalize_column_name, resolve_column_aliases
from morphovote.cohort.table_reader import Row, read_rows
from morphovote.exceptions import InputError
from morphovote.imaging.scanner_metadata import parse_field_strength
from morphovote.importers.import_manifest import Entry
from morphovote.io.dates import parse_date_as
from morphovote.io.filesystem import walk_directories
from morphovote.io.number_parsing import parse_small_number

SUBJECT = r"(?P<subject>\d{3}_S_\d+)"
SERIES_DIRECTORY = re.compile(
    rf"{SUBJECT}/(?P<series>[^/]+)/(?P<time>\d{{4}}-\d\d-\d\d[^/]*)/(?:S\d+|I(?P<id>\d+))$"
)
FILE_NAME = re.compile(
    rf"ADNI_{SUBJECT}_(?:MR_)?(?P<series>.+?)(?:_+br_(?:raw_)?\d+.*)?_S\d+_I(?P<id>\d+)\.[a-z.]+",
    re.IGNORECASE,
)
NIFTI, DICOM = (".nii", ".nii.gz"), (".dcm", ".DCM", ".ima", ".IMA")
CORRECTIONS = ("gradwarp", "b1", "n3")
ACCELERATED = re.compile(r"acc|sense|grappa|asset|(?<![a-z])p2")
# Standard name -> headers in a collection file, without spaces and punctuation.
COLUMN_ALIASES = {
    "date": ("acqdate", "imagedate", "studydate", "scandate"),
    "age": ("age", "subjectage"),
    "sex": ("sex", "subjectsex"),
    "protocol": ("imagingprotocol",),
    "strength": ("fieldstrength", "magneticfieldstrength", "magstrength"),
}


@dataclass(frozen=True)
class Image:
    id: int | None  # absent from older directory names and from newer file names
    subject: str
    series: str
    time: str  # as in the directory name
    path: Path
    day: date | None

    def get_sort_key(self, accelerated: bool) -> tuple[int | bool | str, ...]:
        """Return a key that sorts the best series first. `accelerated` is standard from ADNI 3."""
        series = self.series.casefold()
        scaled = re.search(r"scaled(_2)?", series)
        return (
            -(2 - bool(scaled[1]) if scaled else 0),
            -sum(name in series for name in CORRECTIONS),
            bool(re.search(r"(?<![a-z])nd(?![a-z])", series)),  # no distortion correction
            bool(ACCELERATED.search(series)) != accelerated,
            bool(re.search(r"mpr-r|repeat|rpt", series)),
            self.time,
            self.id or 0,
        )


def find_images(download: Path) -> tuple[list[Image], list[Entry]]:
    """Return the unique images, and excluded entries for duplicates and unrecognised files."""
    items = [item for listing in walk_directories(download) for item in _scan_directory(*listing)]
    excluded = [item for item in items if isinstance(item, Entry)]
    candidates = [item for item in items if isinstance(item, Image)]
    images: dict[int | Path, Image] = {}
    # Prefer NIfTI, which avoids converting the same image from DICOM.
    for image in sorted(candidates, key=lambda image: not image.path.name.endswith(NIFTI)):
        if images.setdefault(image.id or image.path, image) is not image:
            reason = "a second copy of an image"
            excluded.append(Entry(image.subject, image=image.path, reason=reason))
    if not images:
        raise InputError(
            f"{download} has no scan in a SUBJECT/SERIES/DATE/I123 directory and no file named "
            "ADNI_..._I123.nii. Unzip the download, preserving its directory structure."
        )
    return list(images.values()), excluded


def _scan_directory(directory: Path, names: list[str]) -> Iterator[Image | Entry]:
    location = SERIES_DIRECTORY.search(directory.absolute().as_posix()) if names else None
    directory_fields = {k: v for k, v in location.groupdict().items() if v} if location else {}
    volumes = [name for name in names if name.endswith(NIFTI)]

    def make_image(path: Path, name_match: re.Match[str] | None) -> Image:
        fields = (name_match.groupdict() if name_match else {}) | directory_fields
        time, image_id = fields.get("time", ""), int(fields["id"]) if "id" in fields else None
        day = parse_date_as(time[:10], "%Y %m %d")
        return Image(image_id, fields["subject"], fields["series"], time, path, day)

    images = [make_image(directory / n, m) for n in volumes if (m := FILE_NAME.fullmatch(n))]
    first_slices: dict[str, str] = {}  # by image ID
    for name in (name for name in names if name.endswith(DICOM)):
        first_slices.setdefault(name.rpartition("_I")[2] if "_I" in name[-16:] else "", name)
    for name in first_slices.values():
        if (match := FILE_NAME.fullmatch(name)) or location:
            path = directory if len(first_slices) == 1 else directory / name
            images.append(make_image(path, match))
    if location and not images:  # a converted file, or DICOM files without an extension
        is_dicom = any("." not in name or name[-1].isdigit() for name in names)
        if is_dicom or len(volumes) == 1:
            images.append(make_image(directory if is_dicom else directory / volumes[0], None))
    yield from images
    for path in (directory / name for name in volumes):
        if all(image.path != path for image in images):
            reason = "beside another file of its series" if location else "not in ADNI's folders"
            yield Entry(directory_fields.get("subject", ""), image=path, reason=reason)


def read_collection(path: Path) -> dict[int, Row]:
    """Return the rows by image ID, with `subject` and the keys of COLUMN_ALIASES as columns."""

    def rename_id_column(header: str) -> str:
        is_id = normalize_column_name(header) in ("imageid", "imagedataid", "imageuid")
        return "image id" if is_id else header

    rows, by_id = read_rows(path, ("image id", "subject"), rename_id_column), {}
    headers = {normalize_column_name(header): header for header in rows[0].cells}
    columns = {"subject": resolve_column_aliases(list(rows[0].cells)).get("subject", "subject")}
    for name, aliases in COLUMN_ALIASES.items():
        if matches := [headers[alias] for alias in aliases if alias in headers]:
            columns[name] = matches[0]
    for row in rows:
        if (image_id := parse_image_id(row.cells["image id"])) is None:
            raise InputError(f"{path}, line {row.line} has no image ID. Correct or remove it.")
        by_id[image_id] = Row(row.line, {name: row.cells[c] for name, c in columns.items()})
    return by_id


def parse_image_id(cell: str) -> int | None:
    number = parse_small_number(cell.upper().removeprefix("I"))  # some files prefix an I
    return None if number is None else int(number)


def get_field_strength(cells: dict[str, str]) -> str:
    """Return the field strength from the columns that IDA's advanced search can add."""
    match = re.search(r"field strength=([\d.]+)", cells.get("protocol", "").casefold())
    return parse_field_strength(match[1] if match else cells.get("strength", ""))
