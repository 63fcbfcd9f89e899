"""Discovery and validation of the T1 series in a DICOM directory, from the headers."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.filereader import read_partial

from morphovote.exceptions import InputError
from morphovote.imaging.dicom import series_description
from morphovote.imaging.dicom.series_selection import COMPLEX_PARTS, SeriesTraits
from morphovote.imaging.header_validation import MIN_SIDE_VOXELS
from morphovote.imaging.scanner_metadata import DICOM_SUFFIXES, SCANNER_COLUMNS
from morphovote.io.filesystem import walk_files

MAX_FILES = 50_000
MAX_LISTED_SERIES = 12
# Echo times above T2_ECHO_MS have no T1 contrast; all 3D T1 sequences are below T1_ECHO_MS.
T2_ECHO_MS, T1_ECHO_MS = 40, 12
GE_IMAGE_TYPE, GE_COMPONENTS = 0x0043_102F, {1: "PHASE", 2: "REAL", 3: "IMAGINARY"}
# Slice gap relative to the median gap. Within this range, dcm2niix resamples to even gaps.
MIN_GAP_RATIO, MAX_GAP_RATIO = 0.5, 1.75
FUNCTIONAL_GROUPS, PIXELS = 0x5200_9229, 0x7FE0_0008  # the tags at which they start
# The (sequence, keyword) in an enhanced file of fields that are top-level in a classic file.
COMPONENT = ("MRImageFrameTypeSequence", "ComplexImageComponent")
ECHO = ("MREchoSequence", "EffectiveEchoTime")
POSITION = ("PlanePositionSequence", "ImagePositionPatient")
ORIENTATION = ("PlaneOrientationSequence", "ImageOrientationPatient")
MR_IMAGES = (pydicom.uid.MRImageStorage, pydicom.uid.EnhancedMRImageStorage)


@dataclass(frozen=True)
class Slice:
    """The header fields of one file that selection needs. None identifies the subject."""

    path: Path
    series: tuple[str, ...] = ("",)  # one series may hold several echoes, or phase and magnitude
    number: str = ""
    name: str = ""
    image_type: frozenset[str] = frozenset()  # with the modality, and 2D or 3D
    echo_ms: float = 0
    frames: int = 1
    declared_count: int = 0  # slices in the series, if the scanner records it
    positions: tuple[tuple[float, ...], ...] = ()  # one per frame
    orientation: tuple[float, ...] = ()
    instance: str = ""
    scanner: dict[str, Any] = field(default_factory=dict)
    is_complete: bool = False
    contrast_agent: str = ""
    echo_number: int = 0
    is_deflated: bool = False


@dataclass(frozen=True)
class Series:
    slices: list[Slice]
    has_other_echoes: bool = False

    @property
    def traits(self) -> SeriesTraits:
        first = self.slices[0]
        echo_number = first.echo_number if self.has_other_echoes else 0
        return SeriesTraits(first.name, first.image_type, first.contrast_agent, echo_number)

    @property
    def slice_count(self) -> int:
        return sum(header.frames for header in self.slices)

    @property
    def error(self) -> str:
        """The reason that the series is unusable even as the only one, or an empty string."""
        header = self.slices[0]
        if "MR" not in header.image_type:
            return "is not an MR image"
        is_localizer = series_description.LOCALIZER_PATTERN.search(header.name)
        if is_localizer or "LOCALIZER" in header.image_type or self._has_several_planes:
            return "is a localiser"
        if header.echo_ms > T2_ECHO_MS:
            return f"is not T1-weighted: its echo time is {header.echo_ms:.0f} ms"
        if exclusion := self.traits.exclusion:
            return exclusion
        return "has too few slices for a brain" if self.slice_count < MIN_SIDE_VOXELS else ""

    @property
    def is_3d_t1(self) -> bool:
        header = self.slices[0]
        is_t1 = "T1" in header.image_type or series_description.is_t1_description(header.name)
        is_short_echo = 0 < header.echo_ms < T1_ECHO_MS
        is_t1 |= is_short_echo and not series_description.is_non_t1_description(header.name)
        return is_t1 and "2D" not in header.image_type

    @property
    def _has_several_planes(self) -> bool:
        planes = [header.orientation for header in self.slices if len(header.orientation) == 6]
        return bool(planes and np.ptp(planes, axis=0).max() > 0.1)

    def __str__(self) -> str:
        header = self.slices[0]
        return " ".join(filter(None, ["series", header.number, header.name and f"'{header.name}'"]))

    def validate_complete(self) -> None:
        for header in self.slices:
            if not header.is_complete:
                raise InputError(f"{header.path} is truncated or corrupt. Copy it again.")
        first = self.slices[0]
        prefix = f"{first.path.parent}: {self}"
        positions = [(point, header.path) for header in self.slices for point in header.positions]
        if len(positions) < 3 or len(first.orientation) != 6:
            return
        normal = np.cross(*np.reshape(first.orientation, (2, 3)))
        depths, paths = zip(*sorted((normal @ xyz, path) for xyz, path in positions), strict=True)
        if (gaps := np.diff(depths)).min() < 1e-3:
            raise InputError(f"{prefix} contains several volumes. Use one 3D T1 scan.")
        if gaps.min() < MIN_GAP_RATIO * np.median(gaps):
            raise InputError(
                f"{prefix} has slices from {gaps.min():.2g} to {gaps.max():.2g} mm apart, "
                "too uneven for one volume. Use one 3D T1 scan."
            )
        if gaps.max() > MAX_GAP_RATIO * np.median(gaps):
            before, after = (path.name for path in paths[gaps.argmax() :][:2])
            location = f"in {before}" if before == after else f"between {before} and {after}"
            raise InputError(f"{prefix} lacks a slice {location}. Download or copy it again.")
        # The declared count may include other echoes.
        actual, expected = self.slice_count, first.declared_count
        if expected > actual and expected % actual:
            raise InputError(f"{prefix} has {actual} of its {expected} slices. Copy it again.")


def read_first_slice(image: Path) -> Slice:
    """Return the first header that has a series UID, reading as few files as possible."""
    for header in _read_slices(walk_files(image) if image.is_dir() else [image], read_frames=False):
        if header.series[0]:
            return header
    raise _make_no_dicom_error(image)


def validate_dicom_headers(image: Path) -> Path:
    """Raise the errors detectable from a few files, and return the path of one file."""
    header = read_first_slice(image)
    paths = list(islice(walk_files(image), MIN_SIDE_VOXELS)) if image.is_dir() else [image]
    is_exhaustive = len(paths) < MIN_SIDE_VOXELS and (image.is_dir() or header.frames > 1)
    if is_exhaustive and len(series := _group_slices(_read_slices(paths, read_frames=False))) == 1:
        _select_series(image, series)
    return header.path


def list_series(image: Path) -> list[Series]:
    """Return the series under a directory, or the one that the file `image` belongs to."""
    selected = None if image.is_dir() else read_first_slice(image)
    if selected and selected.frames > 1:
        return _group_slices(_read_slices([image]))
    files = list(islice(walk_files(image.parent if selected else image), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(f"{image} has over {MAX_FILES:,} files. Specify one series.")
    series_list = _group_slices(_read_slices(files))
    return [s for s in series_list if not selected or s.slices[0].series == selected.series]


def find_t1_series(image: Path) -> Series:
    if not (series_list := list_series(image)):
        raise _make_no_dicom_error(image)
    return _select_series(image, series_list)


def _group_slices(slices: Iterable[Slice]) -> list[Series]:
    groups: dict[tuple[str, ...], dict[Any, Slice]] = defaultdict(dict)
    for header in slices:
        if not header.series[0]:  # too corrupt to assign to a series
            Series([header]).validate_complete()
        copies = groups[header.series]
        if header.is_complete or (header.instance, header.positions) not in copies:
            copies[header.instance, header.positions] = header
    echoes = defaultdict(set)
    for series_uid, _, echo, *_ in groups:
        echoes[series_uid].add(echo)
    return [Series([*copies.values()], len(echoes[key[0]]) > 1) for key, copies in groups.items()]


def _select_series(image: Path, candidates: list[Series]) -> Series:
    """Return the only series, or else the only 3D T1 series of the best rank."""
    best = [s for s in candidates if not s.error and (len(candidates) == 1 or s.is_3d_t1)]
    best = [s for s in best if s.traits.rank == min(other.traits.rank for other in best)]
    if len(best) == 1:
        best[0].validate_complete()
        return best[0]
    if len(candidates) == 1:
        raise InputError(
            f"{image}: {candidates[0]} ({candidates[0].slice_count} slices) {candidates[0].error}. "
            "Use the directory of the complete 3D T1 scan."
        )
    candidates = sorted(candidates, key=lambda s: (s not in best, bool(s.error)))
    lines = [
        f"  {s} ({s.slice_count} slices) {s.error or f'has the file {s.slices[0].path}'}"
        for s in candidates[:MAX_LISTED_SERIES]
    ]
    raise InputError(
        f"{image} contains {len(best) or 'no'} 3D T1 scans among its {len(candidates)} series. "
        "In `image`, specify the directory of the intended series, or one of its files:\n"
        + "\n".join(lines)
    )


def _make_no_dicom_error(image: Path) -> InputError:
    return InputError(
        f"{image} contains no complete DICOM image. Use an unzipped series or a NIfTI file."
    )


def _read_slices(files: Iterable[Path], read_frames: bool = True) -> Iterator[Slice]:
    """Yield the images' headers. Per-frame groups are slow to parse, so they are optional."""
    for path in files:
        try:
            with warnings.catch_warnings(action="ignore"):  # they would leak header values
                header = _read_slice(path, PIXELS if read_frames else FUNCTIONAL_GROUPS)
        except pydicom.errors.InvalidDicomError:
            continue
        except PermissionError as error:
            raise InputError(f"{path} is not readable. Check its permissions.") from error
        except Exception:  # a damaged header can raise anything
            header = Slice(path)
        if header:
            yield header


def _read_slice(path: Path, stop_tag: int) -> Slice | None:
    with path.open("rb") as file:
        has_suffix = path.suffix.casefold() in DICOM_SUFFIXES
        header = read_partial(file, lambda tag, *_: tag >= stop_tag, force=has_suffix)
        pixel_bytes = path.stat().st_size - file.tell() - (8 if header.original_encoding[0] else 12)
    sop_class = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
    if "Rows" not in header and sop_class and sop_class not in MR_IMAGES:
        return None
    frames = int(header.get("NumberOfFrames") or 1)
    syntax = header.file_meta.get("TransferSyntaxUID")
    bits = frames * math.prod(header.get(key, 0) for key in ("Rows", "Columns", "BitsAllocated"))
    is_raw = not syntax or syntax in pydicom.uid.UncompressedTransferSyntaxes
    deflated = syntax == pydicom.uid.DeflatedExplicitVRLittleEndian

    def get_text(keyword: str) -> str:
        return str(header.get(keyword) or "")

    image_type = {get_text("Modality"), get_text("MRAcquisitionType")}
    image_type.update(header.get("ImageType") or (), _get_frame_values(header, *COMPONENT))
    is_ge = get_text("Manufacturer").upper().startswith("GE")
    if is_ge and GE_IMAGE_TYPE in header:
        value = header[GE_IMAGE_TYPE].value  # bytes, if the file does not state its type
        code = int.from_bytes(value, "little") if isinstance(value, bytes) else value
        image_type.add(GE_COMPONENTS.get(code, "M"))
    component = "/".join(sorted(image_type & COMPLEX_PARTS))
    # GE's NumberOfSlices is inaccurate for interpolated scans; dcm2niix ignores it too.
    count = (None if is_ge else header.get("NumberOfSlices")) or header.get("ImagesInAcquisition")
    instance, number, echo = map(get_text, ("SOPInstanceUID", "SeriesNumber", "EchoNumbers"))
    series = get_text("SeriesInstanceUID") or ("unnamed" if bits else "")
    tags = ("MagneticFieldStrength", "Manufacturer", "ManufacturerModelName")
    return Slice(
        path=path,
        series=(series, number, echo, component, instance * (frames > 1)),
        number=number,
        name=get_text("SeriesDescription") or get_text("ProtocolName"),
        image_type=frozenset(image_type),
        echo_ms=float(header.get("EchoTime") or next(_get_frame_values(header, *ECHO), 0)),
        frames=frames,
        declared_count=int(count or 0),
        positions=tuple(tuple(map(float, point)) for point in _get_frame_values(header, *POSITION)),
        orientation=tuple(map(float, next(_get_frame_values(header, *ORIENTATION), ()))),
        instance=instance,
        scanner=dict(zip(SCANNER_COLUMNS.values(), map(get_text, tags), strict=True)),
        is_complete=bits > 0 and (deflated or pixel_bytes >= (bits // 8 if is_raw else 1)),
        contrast_agent=get_text("ContrastBolusAgent") or get_text("ContrastBolusIngredient"),
        echo_number=int(echo) if echo.isdecimal() else 0,
        is_deflated=deflated,
    )


def _get_frame_values(header: Any, sequence: str, keyword: str) -> Iterator[Any]:
    groups = [*header.get("PerFrameFunctionalGroupsSequence", ())]
    groups += header.get("SharedFunctionalGroupsSequence", ())
    items = (item for group in groups for item in group.get(sequence, ())) if groups else [header]
    return (item.get(keyword) for item in items if item.get(keyword))
