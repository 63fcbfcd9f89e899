"""`morphovote import`: parse the arguments and call the importer."""

import argparse
import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from morphovote.cohort.participant_flow import get_manifest_path
from morphovote.exceptions import InputError

if TYPE_CHECKING:
    from morphovote.importers.import_manifest import Entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    path: dict[str, Any] = {"type": Path, "metavar": "FILE"}
    sources = parser.add_subparsers(required=True, dest="source")
    adni = sources.add_parser("adni", help="an ADNI download")
    adni.add_argument("download", type=Path, help="unzipped directory of DICOM or NIfTI files")
    labels = adni.add_mutually_exclusive_group(required=True)
    labels.add_argument("--clinical", **path, help="ADNIMERGE or DXSUM")
    labels.add_argument("--lists", type=Path, metavar="DIR", help="reduction paper's subject lists")
    adni.add_argument("--collection", **path, help="IDA collection CSV")
    adni.add_argument("--field-strength", type=float, choices=[1.5, 3], help="in tesla")
    oasis = sources.add_parser("oasis", help="OASIS-1, OASIS-2 or OASIS-3")
    oasis.add_argument("download", type=Path, nargs="?", help="omit for `input: table`")
    oasis.add_argument("--clinical", **path, required=True, help="table with the CDR")
    oasis.add_argument("--demographics", **path, help="OASIS-3 table of sex, education and APOE")
    bids = sources.add_parser("bids", help="a BIDS dataset, such as Clinica's output")
    bids.add_argument("download", type=Path, help="BIDS root, which contains sub-*")
    bids.add_argument("--clinical", **path, help="OASIS-3 only: the original table with the CDR")
    for source, days in [(adni, 90), (oasis, 180), (bids, 180)]:
        add_number = partial(source.add_argument, type=_parse_non_negative)
        text = f"maximum time between a scan and its diagnosis (default {days})"
        add_number("--max-gap", default=days, metavar="DAYS", help=text)
        if source is not oasis:
            text = "MCI that converts to dementia within this time is pMCI (default 36)"
            add_number("--window", default=36, metavar="MONTHS", help=text)
        if source is not adni:
            text = "exclude younger controls (default 60 for OASIS)"
            add_number("--min-control-age", metavar="YEARS", help=text)
        text = "`first`, or time points to keep (default all)"
        source.add_argument("--visits", nargs="+", metavar="NAME", help=text)
        text = "sample sheet to write (default samples.tsv)"
        source.add_argument("-o", "--out", **path, default="samples.tsv", help=text)
        source.add_argument("--force", action="store_true", help="overwrite an existing sheet")


def _parse_non_negative(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a finite number >= 0; got {text}")
    return float(text)


def run_import(args: argparse.Namespace) -> None:
    # Imported lazily: these load pandas, which `morphovote run` does not need.
    from morphovote.importers import import_manifest, oasis

    sheet, manifest_path = args.out, get_manifest_path(args.out)
    _validate_outputs(args, [sheet, manifest_path, import_manifest.get_clinical_path(sheet)])
    entries = _import_entries(args)
    import_manifest.add_years(entries)
    if args.visits:
        import_manifest.select_visits(entries, args.visits)
    try:
        for entry in entries if args.source == "oasis" else []:
            if entry.image and entry.image.suffix == ".hdr" and not entry.reason:
                oasis.reorient_scan(entry, sheet.with_name(f"{sheet.stem}.images"))
        output_paths = import_manifest.write_outputs(entries, sheet)
    except OSError as error:
        raise InputError(f"{sheet} cannot be written ({error}). Choose another --out.") from error
    finally:
        print(import_manifest.format_summary(entries))
    names = " and ".join(map(str, output_paths))
    print(f"Wrote {names}. {manifest_path} lists every scan and its status.")


def _validate_outputs(args: argparse.Namespace, outputs: list[Path]) -> None:
    if args.out.suffix.casefold() not in (".tsv", ".txt"):
        raise InputError(f"--out is written as TSV and must end in .tsv or .txt; got {args.out}.")
    inputs = [getattr(args, name, None) for name in ("clinical", "collection", "demographics")]
    inputs += [args.download / "participants.tsv"] if args.download else []
    for path in filter(Path.exists, outputs):
        if any(other and other.exists() and path.samefile(other) for other in inputs):
            raise InputError(f"{path} is an input. Choose another --out.")
        if not args.force and path != get_manifest_path(args.out):
            raise InputError(f"{path} exists. Choose another --out, or add --force to overwrite.")


def _import_entries(args: argparse.Namespace) -> list[Entry]:
    from morphovote.importers.adni.importer import import_adni
    from morphovote.importers.adni.subject_lists import import_subject_lists
    from morphovote.importers.bids import import_bids
    from morphovote.importers.oasis import import_oasis

    root, clinical, max_gap = args.download, args.clinical, args.max_gap
    if args.source == "oasis":
        return import_oasis(clinical, root, args.min_control_age, args.demographics, max_gap)
    if args.source == "bids":
        return import_bids(root, args.window, args.min_control_age, clinical, max_gap)
    if not args.lists:
        return import_adni(
            root, clinical, args.collection, args.window, args.field_strength, max_gap
        )
    if args.collection or args.field_strength:
        raise InputError("--lists selects the images. Omit --collection and --field-strength.")
    return import_subject_lists(root, args.lists)
