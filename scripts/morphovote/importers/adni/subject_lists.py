"""Import the reduction paper's 200 ADNI subjects, from the lists of Salvatore and colleagues."""

import re
from collections import defaultdict
from pathlib import Path

from morphovote.cohort.participant_flow import NOT_SELECTED
from morphovote.cohort.table_reader import Row
from morphovote.exceptions import InputError
from morphovote.importers.adni.images import find_images, read_collection
from morphovote.importers.adni.importer import make_entry
from morphovote.importers.import_manifest import Entry
from morphovote.io.filesystem import walk_files

LIST_NAME = re.compile(r"(AD|CN|pMCI|sMCI)-0([1-4])___.*\.csv")
GROUPS = ("AD", "CN", "pMCI", "sMCI")
TIMEPOINTS = {"1": "t1-24m-before", "2": "t2-18m-before", "3": "t3-12m-before", "4": "t4-stable"}


def import_subject_lists(download: Path, directory: Path) -> list[Entry]:
    """Import the subjects that are in all four lists of one group. File names give the labels."""
    lists = {m.groups(): p for p in walk_files(directory) if (m := LIST_NAME.fullmatch(p.name))}
    if missing := [f"{g}-0{t}" for g in GROUPS for t in TIMEPOINTS if (g, t) not in lists]:
        raise InputError(
            f"--lists {directory} lacks the lists {', '.join(missing)}. "
            "Pass a clone of christiansalvatore/Salvatore-200Longitudinal."
        )
    all_images, entries = find_images(download)
    images = {image.id or image.path: image for image in all_images}
    by_subject: dict[str, list[tuple[str, str, int, Row]]] = defaultdict(list)
    for (group, time), path in lists.items():
        for image_id, row in sorted(read_collection(path).items()):
            by_subject[row.cells["subject"]].append((group, TIMEPOINTS[time], image_id, row))

    for subject, listings in by_subject.items():
        groups, timepoints = ({listing[index] for listing in listings} for index in (0, 1))
        filled_timepoints = set()
        for group, timepoint, image_id, row in listings:
            entry = make_entry(images.pop(image_id), row) if image_id in images else Entry(subject)
            entry.timepoint, entry.columns["diagnosis"] = timepoint, group
            if len(groups) > 1 or len(timepoints) < len(TIMEPOINTS):
                entry.exclude("not in one group's lists at all four time points")
            elif entry.image is None:
                entry.exclude("its image is not in the download")
                entry.note = f"I{image_id}"
            elif timepoint in filled_timepoints:
                entry.exclude(NOT_SELECTED)
            elif not entry.reason:
                filled_timepoints.add(timepoint)
            entries.append(entry)
    return entries + [Entry(i.subject, image=i.path, reason="in no list") for i in images.values()]
