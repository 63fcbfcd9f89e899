"""DICOM detection and scanner metadata. The Snakefile imports this, so avoid slow imports."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

DICOM_SUFFIXES = (".dcm", ".ima")
VOLUME_SUFFIX = re.compile(r"\.(nii|hdr|img|mg[zh])(\.gz|\.bz2)?$", re.IGNORECASE)
# Each column's key in a BIDS sidecar.
SCANNER_COLUMNS = {
    "field_strength": "MagneticFieldStrength",
    "vendor": "Manufacturer",
    "model": "ManufacturersModelName",
}
VENDORS = {name.casefold(): name for name in ("GE", "Philips", "Siemens", "Canon", "Toshiba")}


def is_dicom(image: Path) -> bool:
    """Return whether `image` is a directory, or has a DICOM suffix or magic number."""
    if image.is_dir():
        return True
    if VOLUME_SUFFIX.search(image.name):
        return False
    try:
        with image.open("rb") as file:
            return image.suffix.casefold() in DICOM_SUFFIXES or file.read(132)[128:] == b"DICM"
    except OSError:
        return False


def parse_entities(name: str) -> dict[str, str]:
    """Return a BIDS file name's entities, and its `suffix`."""
    *pairs, suffix = VOLUME_SUFFIX.sub("", name).removesuffix(".json").split("_")
    return {pair.partition("-")[0]: pair.partition("-")[2] for pair in pairs} | {"suffix": suffix}


def read_sidecar(image: Path) -> dict[str, Any]:
    """Return a volume's JSON metadata: the inherited BIDS sidecars, overridden by its own.

    Its own sidecar is in the same directory, or for XNAT's NIFTI/x.nii.gz in BIDS/x.json.
    """
    image, entities = image.absolute(), parse_entities(image.name)
    name, paths = VOLUME_SUFFIX.sub("", image.name) + ".json", []
    directories = list(image.parents)[:4]  # anat, the session, the subject and the root
    for index, directory in enumerate(directories):
        if directory.name == f"sub-{entities.get('sub')}":
            for ancestor in reversed(directories[: index + 2]):
                paths += [
                    path
                    for path, required in _list_sidecars(ancestor, ancestor.stat().st_mtime_ns)
                    if required.items() <= entities.items()
                ]
    paths += [image.parent.parent / "BIDS" / name] if image.parent.name == "NIFTI" else []
    metadata: dict[str, Any] = {}
    for path in dict.fromkeys([*paths, image.with_name(name)]):
        with suppress(OSError, ValueError, TypeError):
            metadata |= dict(json.loads(path.read_bytes()))
    return metadata


@lru_cache(maxsize=16)  # the root's listing is as long as the cohort
def _list_sidecars(directory: Path, _mtime_ns: int) -> list[tuple[Path, dict[str, str]]]:
    """Return the JSON files and their entities, the most general first."""
    sidecars = [(path, parse_entities(path.name)) for path in sorted(directory.glob("*.json"))]
    return sorted(sidecars, key=lambda sidecar: len(sidecar[1]))


def read_sidecar_scanner(image: Path) -> dict[str, str]:
    """Return SCANNER_COLUMNS from a volume's JSON metadata; empty where unknown."""
    return parse_scanner_metadata(read_sidecar(image) if image.exists() else {})


def parse_scanner_metadata(sidecar: Mapping[str, Any]) -> dict[str, str]:
    strength, vendor, model = (str(sidecar.get(key) or "") for key in SCANNER_COLUMNS.values())
    vendor = VENDORS.get(re.split(r"[\W_]", vendor)[0].casefold(), vendor)
    # dcm2niix has written a model's spaces as underscores.
    values = parse_field_strength(strength), vendor, model.replace("_", " ")
    return dict(zip(SCANNER_COLUMNS, values, strict=True))


def parse_field_strength(text: str) -> str:
    """Parse '1.5 Tesla MRI', '2.89' or '15000' (gauss), rounding to the nearest 0.5 T."""
    match = re.match(r"\d+([.,]\d+)?", text)
    value = float(match[0].replace(",", ".")) if match else 0
    value /= 10_000 if value > 1000 else 1
    return f"{round(2 * value) / 2 or value:g}" if value else ""
