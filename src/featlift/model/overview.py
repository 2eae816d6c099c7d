"""A short account of a model, which shows itself as text and in notebooks."""

from dataclasses import dataclass
from html import escape

from featlift.model.words import printable


@dataclass(frozen=True)
class Overview:
    """A table between some lines. Its last column holds names, and each row has an importance."""

    opening: list[str]
    headings: list[str]
    rows: list[list[str]]
    importances: list[float]
    notes: list[str]

    def text(self) -> str:
        rows = [self.headings, *self.rows] if self.rows else []
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
        table = ["  ".join([*map(str.rjust, row, widths, strict=False), row[-1]]) for row in rows]
        return "\n".join(map(printable, [*self.opening, *table, *self.notes]))

    def html(self, title: str) -> str:
        """The classes of the outer tag keep MathJax from reading $...$ in users' names."""
        largest = max(self.importances, default=0) or 1
        meters = [f'<td><meter value="{size / largest:.3f}"></meter></td>' for size in self.importances]
        rows = [f"<th></th>{_cells('th', self.headings)}"] if self.rows else []
        rows += [meter + _cells("td", row) for meter, row in zip(meters, self.rows, strict=True)]
        table = "".join(f"<tr>{row}</tr>" for row in rows)
        opening, notes = ("<br>".join(map(_as_text, lines)) for lines in (self.opening, self.notes))
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><code>{_as_text(title)}</code></p>'
            f"<p>{opening}</p><table>{table}</table><p>{notes}</p></div>"
        )


def _cells(tag: str, texts: list[str]) -> str:
    *figures, name = map(_as_text, texts)
    return (
        "".join(f"<{tag}>{text}</{tag}>" for text in figures)
        + f'<{tag} style="text-align:left">{name}</{tag}>'
    )


def _as_text(text: str) -> str:
    return escape(printable(text))
