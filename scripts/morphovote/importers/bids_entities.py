"""Select a session's T1 scan among files with BIDS names."""

import re
from collections.abc import Iterable
from pathlib import Path

from morphovote.cohort.participant_flow import NOT_SELECTED, NOT_T1
from morphovote.cohort.timepoints import get_natural_key
from morphovote.imaging.dicom.series_selection import WITH_CONTRAST, SeriesTraits
from morphovote.imaging.scanner_metadata import parse_entities, parse_scanner_metadata, read_sidecar
from morphovote.importers.import_manifest import Entry

T1_NAME = re.compile(r".+_(T1w|UNIT1)\.nii(\.gz)?")


def make_session_entries(subject: str, timepoint: str, paths: Iterable[Path]) -> list[Entry]:
    """Return entries sorted by rank, entity count and run, with all but the first excluded."""
    candidates = []
    for path in paths:
        sidecar, entities = read_sidecar(path), parse_entities(path.name)
        image_type = value if isinstance(value := sidecar.get("ImageType"), list) else []
        agent = sidecar.get("ContrastBolusAgent") or sidecar.get("ContrastBolusIngredient")
        labels = [f"{key}-{entities[key]}" for key in ("acq", "rec", "inv") if key in entities]
        traits = SeriesTraits(
            " ".join([str(sidecar.get("SeriesDescription", "")), *labels, entities["suffix"]]),
            frozenset(str(tag).upper() for tag in [entities.get("part"), *image_type]),
            str(entities.get("ce") or agent or ""),
            int(echo) if (echo := entities.get("echo", "")).isdecimal() else 0,
        )
        entry = Entry(subject, timepoint, path, parse_scanner_metadata(sidecar))
        if traits.exclusion:
            has_contrast = traits.exclusion == WITH_CONTRAST
            entry.exclude("taken with a contrast agent" if has_contrast else NOT_T1)
        entity_count = len(entities.keys() - {"run", "part"})
        sort_key = (bool(entry.reason), traits.rank, entity_count, "run" in entities)
        candidates.append((sort_key, get_natural_key(path.name), entry))
    entries = [entry for *_, entry in sorted(candidates, key=lambda candidate: candidate[:2])]
    for entry in entries[1:]:
        entry.exclude(NOT_SELECTED)
    return entries
