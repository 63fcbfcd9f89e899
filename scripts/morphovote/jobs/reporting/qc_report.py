"""Write the QC report, which holds all identifiable data and no results."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from PIL import Image

from morphovote.io.tsv import read_tsv
from morphovote.jobs.files import index_by_stem
from morphovote.reporting.formatting import Captions
from morphovote.reporting.html import image_embedding
from morphovote.reporting.html.qc_report import render_qc_report


def write_qc_report(
    *,
    qc: str,
    checksums: str,
    mosaics: list[str],
    atlases: list[str],
    figures: list[str],
    page_path: str,
    captions: Captions,
    excluded: dict[str, str],
    accepted: list[str],
    **context: Any,
) -> None:
    text = render_qc_report(
        scans=_embed_mosaics(read_tsv(qc), index_by_stem(mosaics, 1)),
        atlases=[row for path in atlases for row in read_tsv(path).fillna("").to_dict("records")],
        atlas_figures=[
            image_embedding.embed_figure(Path(p)) for p in figures if p.endswith(".png")
        ],
        checksums=list(read_tsv(checksums)[["scan", "sha256"]].itertuples(index=False)),
        simulated=captions["simulated"],
        excluded=excluded,
        exclude_entries=[{name: reason} if reason else name for name, reason in excluded.items()],
        accepted=set(accepted),
        **context,
    )
    Path(page_path).write_text(text, encoding="utf-8")


def _embed_mosaics(qc: pd.DataFrame, paths: dict[str, str]) -> list[dict[str, Any]]:
    """Return one record per scan. Mosaics beyond the size budget are linked, not embedded."""
    table = image_embedding.sort_by_severity(qc)
    table["source"] = [f"{quote(scan)}/qc.jpg" if paths else "" for scan in table["scan"]]
    budgets = image_embedding.allocate_gallery_bytes(len(table)) if paths else []
    for row, max_bytes in zip(table.index, budgets, strict=False):
        with Image.open(paths[f"{table.at[row, 'scan']}/qc"]) as image:
            table.at[row, "source"] = image_embedding.encode_data_uri(image, image.width, max_bytes)
    return list(table.to_dict("records"))
