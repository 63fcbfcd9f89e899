"""Write the cohort's QC table, and stop the workflow before the statistics if a scan fails."""

import shutil

from morphovote.io.tsv import read_tsv, write_tsv
from morphovote.qc.assessment import DIGESTS, assess_scans, raise_qc_failures


def collect_qc(
    *,
    maps: list[str],
    measures: list[str],
    template: list[str],
    table: str,
    checksums: str,
    scans: list[tuple[str, str]],
) -> None:
    qc = assess_scans(scans, maps, measures, template)
    write_tsv(qc.drop(columns=DIGESTS), table)
    write_tsv(qc[["scan", "subject", *DIGESTS]], checksums)


def enforce_qc(*, table: str, passed: str, accepted: list[str], ignored_flags: list[str]) -> None:
    raise_qc_failures(read_tsv(table), accepted, ignored_flags)
    shutil.copyfile(table, passed)
