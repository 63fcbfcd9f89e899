"""Export of tables and figures, in the format given by each output path's suffix."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from morphovote.io.tsv import write_tsv
from morphovote.reporting.formatting import THIS_RUN, Captions, replace_task_titles
from morphovote.reporting.tables.rendering import Table

RENDERERS = {".md": Table.to_markdown, ".tex": Table.to_latex, ".html": Table.to_html}


def apply_captions(table: Table, captions: Captions) -> Table:
    """Return `table` with the protocol note, the task titles and the simulated-data labels."""
    caption = f"{table.caption} {captions['note']}".strip() if table.appends_note else table.caption
    is_simulated = captions["simulated"] and not table.is_published

    def mark_simulated(text: str) -> str:
        for label in (THIS_RUN, THIS_RUN.lower()) if is_simulated else ():
            if text == label or text.startswith(f"{label}, "):
                return text.replace(label, f"{label}, simulated", 1)
        return text

    # A TSV has no caption, so its headings or cells need the label too, unless they are published.
    columns = [(mark_simulated(group), name) for group, name in table.columns]
    sections = [[list(map(mark_simulated, row)) for row in rows] for rows in table.sections]
    if is_simulated and (columns, sections) == (table.columns, table.sections):
        columns[0] = ("", f"{columns[0][1]} (simulated data)")
    sections = [[[replace_task_titles(c, captions) for c in row] for row in s] for s in sections]
    caption = f"Simulated data. {caption}" if is_simulated else caption
    return replace(table, caption=caption, columns=columns, sections=sections)


def save_tables(tables: Mapping[str, Table], paths: list[str], captions: Captions) -> None:
    for path in map(Path, paths):
        table = apply_captions(tables[path.stem], captions)
        if path.suffix == ".tsv":
            write_tsv(table.to_frame(), path)
        else:
            path.write_text(RENDERERS[path.suffix](table), encoding="utf-8")


def save_figures(figures: Mapping[str, Any], paths: list[str], captions: Captions) -> None:
    for path in map(Path, paths):
        figure = figures[path.stem]
        for axis in figure.axes:
            axis.title.set_text(replace_task_titles(axis.get_title(), captions))
        if captions["simulated"]:
            figure.suptitle("Simulated data", fontweight="bold")
        # Omitting the date makes a PDF reproducible byte for byte.
        figure.savefig(path, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)
