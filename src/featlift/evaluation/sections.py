"""Titled tables and sentences, laid out for a terminal or a notebook."""

from dataclasses import dataclass, field
from html import escape

import pandas as pd

from featlift.model.words import printable


@dataclass(frozen=True, eq=False)
class Section:
    """The `table` holds ready text. Its index is not shown."""

    title: str
    table: pd.DataFrame | None = None
    sentences: list[str] = field(default_factory=list)

    def rows(self) -> list[list[str]]:
        """The table's header and rows, safe to show."""
        if self.table is None:
            return []
        return [list(map(printable, row)) for row in (self.table.columns, *self.table.to_numpy())]


def as_lines(sections: list[Section]) -> list[str]:
    lines = []
    for section in sections:
        rows = section.rows()
        widths = [max(map(len, column)) + 3 for column in zip(*rows, strict=True)]
        lines += ["", *[f"{printable(section.title)}:"] * bool(section.title)]
        lines += ["".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
        lines += map(printable, section.sentences)
    return lines[1:]


def as_html(sections: list[Section]) -> str:
    """The classes of the outer tag keep MathJax from reading $...$ in users' names."""
    parts = []
    for section in sections:
        parts += [f"<p><b>{escape(printable(section.title))}</b></p>"] * bool(section.title)
        if rows := section.rows():
            tags = ["th", *["td"] * (len(rows) - 1)]
            parts.append(f"<table>{''.join(map(_html_row, rows, tags, strict=True))}</table>")
        parts += [f"<p>{escape(printable(sentence))}</p>" for sentence in section.sentences]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _html_row(cells: list[str], tag: str) -> str:
    return (
        "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"
    )
