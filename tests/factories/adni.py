"""Synthetic datasets in ADNI's directory layout, and a wrapper for `morphovote import`."""

import csv
from datetime import date, timedelta

from morphovote.cli.main import main
from morphovote.io.tsv import read_tsv

START = date(2006, 1, 20)
SCALED = "MPR__GradWarp__B1_Correction__N3__Scaled"


def get_visit_date(month, offset_days=0):
    return START + timedelta(round(month * 30.44) + offset_days)


def format_ptid(rid):
    return f"900_S_{rid:04d}"


def make_series_directory(
    root, rid, image_id, scan_date=START, description=SCALED, legacy_layout=False
):
    leaf_name = f"S{image_id + 7}" if legacy_layout else f"I{image_id}"
    directory = (
        root / "ADNI" / format_ptid(rid) / description / f"{scan_date}_09_30_00.0" / leaf_name
    )
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def write_scan(root, rid, image_id, scan_date=START, description=SCALED, extension="nii"):
    """Write an empty scan file. DICOM files use the newer naming, without the image ID."""
    directory = make_series_directory(
        root, rid, image_id, scan_date, description, legacy_layout=extension == "nii"
    )
    suffix = (
        f"Br_20070101120000000_S{image_id + 7}_I{image_id}"
        if extension == "nii"
        else "_br_raw_2023_1"
    )
    (path := directory / f"ADNI_{format_ptid(rid)}_MR_{description}_{suffix}.{extension}").touch()
    return path


def get_exclusion_reasons(manifest):
    """Return the exclusion reasons by image ID."""
    rows = manifest[manifest["image"] != ""]
    image_ids = rows["image"].str.extract(r".*[_/]I(\d+)")[0].astype(int)
    return dict(zip(image_ids, rows["reason"], strict=True))


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def run_import(directory, *argv):
    """Run `morphovote import`, and return the sample sheet and the import manifest."""
    main(["import", *map(str, argv), "--out", str(directory / "out/sheet.tsv"), "--force"])
    return read_tsv(directory / "out/sheet.tsv"), read_tsv(directory / "out/sheet.roster.tsv")
