"""A table of formatted cells, rendered as Markdown, HTML or LaTeX.

pandas' renderers have no row sections, and their LaTeX escaping omits the characters <>|[]*.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import chain, groupby, islice

import pandas as pd

from morphovote.metrics.summary import get_group_keys
from morphovote.reporting.formatting import MISSING, format_group_title

type Sections = list[list[list[str]]]  # cells by section and row; rules separate the sections

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", MISSING: "--"}
    | {"²": r"\textsuperscript{2}", "[": "{[}", "]": "{]}", "*": "{*}"}
)


@dataclass(frozen=True)
class Table:
    caption: str
    columns: list[tuple[str, str]]  # (group heading or "", column heading)
    sections: Sections
    text_column_count: int = 1  # left-aligned; the remaining columns are numeric
    bold_cells: set[tuple[int, int]] = field(default_factory=set)  # (row, column)
    appends_note: bool = False  # whether the caption ends with the study's protocol note
    is_published: bool = False  # whether all values are quoted from a paper

    @property
    def headings(self) -> list[str]:
        return [f"{group} {name}".strip() for group, name in self.columns]

    @property
    def rows(self) -> list[list[str]]:
        return list(chain(*self.sections))

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows, columns=self.headings)

    def to_markdown(self) -> str:
        alignments = [
            ":--" if i < self.text_column_count else "--:" for i in range(len(self.columns))
        ]
        body = chain(*self._escape_sections(_escape_markdown, "**{}**"))
        rows = [map(_escape_markdown, self.headings), alignments, *body]
        lines = [f"| {' | '.join(row)} |" for row in rows]
        return "\n".join([_escape_markdown(self.caption), "", *lines, ""])

    def to_html(self) -> str:
        def render_row(cells: Iterable[str], tag: str = "td") -> str:
            elements = (
                f"<{tag}{' class="text"' * (index < self.text_column_count)}>{cell}</{tag}>"
                for index, cell in enumerate(cells)
            )
            return f"<tr>{''.join(elements)}</tr>\n"

        head = render_row((escape(name) for _, name in self.columns), "th")
        if any(group for group, _ in self.columns):
            # Copied as text, a cell yields one tab whatever its colspan, so the others are added
            # as invisible text. An empty first cell would yield none.
            groups = "".join(
                f'<th colspan="{width}">{escape(group) or "&nbsp;"}'
                f'<span class="tabs">{"\t" * (width - 1)}</span></th>'
                for group, width in self._list_column_groups()
            )
            head = f"<tr>{groups}</tr>{head}"
        sections = self._escape_sections(escape, "<b>{}</b>")
        body = "".join(f"<tbody>{''.join(map(render_row, rows))}</tbody>" for rows in sections)
        return (
            f'<figure><figcaption>{escape(self.caption)}</figcaption><div class="scroll">'
            f"<table><thead>{head}</thead>{body}</table></div></figure>\n"
        )

    def to_latex(self) -> str:
        """Return a `table` float, which requires the booktabs and adjustbox packages."""
        alignments = ("l" * self.text_column_count).ljust(len(self.columns), "r")
        group_cells, rules, start = [], "", 1
        for group, width in self._list_column_groups():
            group_cells.append(rf"\multicolumn{{{width}}}{{c}}{{{_escape_latex(group)}}}")
            rules += rf"\cmidrule(lr){{{start}-{start + width - 1}}}" if group else ""
            start += width
        lines = [
            r"% Needs \usepackage{booktabs,adjustbox}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_escape_latex(self.caption)}}}",
            r"\smallskip",
            r"\begin{adjustbox}{max width=\linewidth, max totalheight=0.8\textheight}",
            rf"\begin{{tabular}}{{{alignments}}}",
            r"\toprule",
            *([" & ".join(group_cells) + r" \\", rules] if rules else []),
            " & ".join(_escape_latex(name) for _, name in self.columns) + r" \\",
        ]
        for rows in self._escape_sections(_escape_latex, r"\textbf{{{}}}"):
            lines += [r"\midrule", *(" & ".join(row) + r" \\" for row in rows)]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{adjustbox}", r"\end{table}", ""]
        return "\n".join(lines)

    def _list_column_groups(self) -> Iterator[tuple[str, int]]:
        """Yield the heading and the width of each group of adjacent columns."""
        return ((name, len(list(group))) for name, group in groupby(g for g, _ in self.columns))

    def _escape_sections(self, escape_cell: Callable[[str], str], bold_format: str) -> Sections:
        rows = [list(map(escape_cell, row)) for row in self.rows]
        for row, column in self.bold_cells:
            rows[row][column] = bold_format.format(rows[row][column])
        iterator = iter(rows)
        return [list(islice(iterator, len(section))) for section in self.sections]


def make_columns(*names: str, group: str = "") -> list[tuple[str, str]]:
    return [(group, name) for name in names]


def make_sections(frame: pd.DataFrame, format_row: Callable[[pd.Series], list[str]]) -> Sections:
    """Return one section per task and time point, whose title is the first cell of each row."""
    return [
        [[format_group_title(key), *format_row(row)] for _, row in rows.iterrows()]
        for key, rows in frame.groupby(get_group_keys(frame), sort=False)
    ]


def _escape_markdown(text: str) -> str:
    # An underscore inside a word is plain text in Markdown.
    return re.sub(r"([\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", text)


def _escape_latex(text: str) -> str:
    return text.translate(LATEX_ESCAPES)
