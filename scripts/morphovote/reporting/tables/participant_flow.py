"""The flow of participants, from the input data to each task."""

from collections.abc import Mapping, Sequence

import pandas as pd

from morphovote.reporting.formatting import format_task_title, replace_task_titles
from morphovote.reporting.tables.rendering import Sections, Table, make_columns
from morphovote.studies.summary import StudySummary


def make_flow_table(steps: Sequence[tuple[str, int, int, bool]], unit: str) -> Table:
    """Tabulate `steps` of (title, subject count, scan count, is_exclusion). Totals are bold."""
    sections: Sections = []
    for title, *counts, is_exclusion in steps:
        if not is_exclusion:
            sections.append([])
        cells = (f"{-n:+,}" if is_exclusion and n else f"{n:,}" for n in counts)
        sections[-1].append([title, *cells])
    caption = "The study sample."
    if len(steps) > 1:
        caption = f"Exclusions by reason. A subject is excluded with the last of their {unit}."
    bold_cells = {(i, j) for i, step in enumerate(steps) if not step[3] for j in range(3)}
    columns = make_columns("Step", "Subjects", unit.capitalize())
    return Table(caption, columns, sections, bold_cells=bold_cells)


def make_task_table(
    subject_count: int, studies: Mapping[str, StudySummary], predictions: Mapping[str, pd.DataFrame]
) -> Table:
    sections: Sections = []
    for name, study in studies.items():
        counts = predictions[name].groupby("task")["subject"].nunique()
        sections.append([])
        for task, sizes in study.class_sizes.items():
            total = sum(sizes.values())
            sections[-1].append(
                [study.label, replace_task_titles(format_task_title(task), study.captions)]
                + [
                    ", ".join(f"{n} {c}" for c, n in sizes.items())
                    if len(sizes) > 1
                    else str(total)
                ]
                + [str(n) for n in (subject_count - total, total - counts[task], counts[task])]
            )
    caption = "Subjects per task. Those outside a task have another label, or none."
    columns = make_columns("Study", "Task", "In it", "Outside", "Only trained", "Scored")
    return Table(caption, columns, sections, text_column_count=3)


def make_column_table(columns: Mapping[str, Sequence[tuple[str, str, str, int]]]) -> Table:
    """Tabulate `columns`, which holds (name, role, reason, missing count) by file."""
    sections = [[[file, *map(str, row)] for row in rows] for file, rows in columns.items()]
    caption = "The role of each column of each input table. Only features are model inputs."
    return Table(caption, make_columns("File", "Column", "Role", "Reason", "Missing"), sections, 4)
