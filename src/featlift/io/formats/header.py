"""Find the header among the first rows of a sheet or a text file, or find that there is none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.tables.schema.encoder import label_key
from featlift.tables.schema.spelling import QUANTITY_GAPS

HEAD_ROWS = 100

Row = Sequence[str]

_COMPARED_COLUMNS = 50  # At each end of a row.
_MOST_EXTRA_ROWS = 3
_QUANTITY = re.compile(r"[^\w]*\d[\d.,:/ '+\-eETZ]*[^\w]*")
_UNSEEN = str.maketrans("", "", " _")
_NUMBERED = re.compile(r"column\d+")


@dataclass(frozen=True)
class Header:
    """`start` is the place of the first row of data. `n_extra` more rows of headings come before it."""

    names: list[str]
    start: int
    is_present: bool = True
    n_extra: int = 0

    @property
    def notes(self) -> list[str]:
        if not self.is_present:
            return [f"It has no header, so its columns are 'column 1' to {self.names[-1]!r}."]
        return [f"Left out {self.n_extra} more row(s) of headings, below the names."] * bool(self.n_extra)


def loose_name(name: str) -> str:
    """A column's name without what retyping it tends to change."""
    return label_key(
        "".join(unicodedata.normalize("NFKC", name).casefold().split()).replace("_", "").lstrip("#")
    )


def count_wanted(row: Row, wanted: Collection[str]) -> int:
    """How many of the `wanted` loose names the row holds. A long row gets a quicker, stricter look."""
    if len(row) > 4 * _COMPARED_COLUMNS and not any(loose_name(cell) in wanted for cell in _ends(row)):
        return len(set("\0".join(row).casefold().translate(_UNSEEN).split("\0")).intersection(wanted))
    return len(set(map(loose_name, row)).intersection(wanted))


def find_header(head: Sequence[Row], wanted: Collection[str], is_absent: bool = False) -> Header:
    """Titles are short, so the header is the first well-filled row, unless another has more wanted names."""
    head = [[cell.strip() for cell in row] for row in head]
    filled = [sum(map(bool, row)) for row in head]
    require(any(filled), "The file is empty.")
    # Signals of unequal length make long rows of numbers, beside which a header may look short.
    usual = np.median([count for count in filled if count])
    candidates = [place for place, count in enumerate(filled) if count > usual / 2]
    place = (
        candidates[0] if is_absent else max(candidates, key=lambda place: count_wanted(head[place], wanted))
    )
    row, below = head[place], head[place + 1 :]
    if is_absent or (not count_wanted(row, wanted) and _is_data(row, below, wanted)):
        names = [f"column {number}" for number in range(1, max(map(len, head)) + 1)]
        return Header(names, place, is_present=False)
    if row[0] == "#" and all(len(other) < len(row) for other in below):  # NumPy's header is a comment.
        row = row[1:]
    names = ["", *row] if _has_row_names(row, below) else list(row)
    n_extra = _count_extra_headings(below) if len(names) == len(row) else 0
    return Header(names, place + 1 + n_extra, n_extra=n_extra)


def _is_data(row: Row, below: Sequence[Row], wanted: Collection[str]) -> bool:
    """Whether the row is like those below. Numbers that rise evenly, as wavelengths do, are names."""
    signs = _signs(row, below)
    if wanted and all(map(_NUMBERED.fullmatch, wanted)):
        return not signs["word"] and signs["alike"] >= signs["new"]
    numbers = [cell for cell in row if _QUANTITY.fullmatch(cell)]
    if _is_axis(numbers) or list(row) == ["0", "1"]:
        return False
    return len(numbers) == sum(map(bool, row)) or (signs["alike"] > 0 and signs.total() == signs["alike"])


def _is_axis(cells: Row) -> bool:
    try:
        steps = np.diff([float(cell.replace(",", ".")) for cell in cells])
    except ValueError:
        return False
    return len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], rtol=0.05, atol=0)


def _signs(row: Row, below: Sequence[Row]) -> Counter[str]:
    """Count cells that are "alike" those below, a "word" above numbers, or "new" among repeating words."""
    signs: Counter[str] = Counter()
    for place in _ends(range(len(row))):
        values = [other[place] for other in below if place < len(other) and not _is_gap(other[place])]
        if _is_gap(cell := row[place]) or not values:
            continue
        if sum(bool(_QUANTITY.fullmatch(value)) for value in values) > 0.8 * len(values):
            signs["alike" if _QUANTITY.fullmatch(cell) else "word"] += 1
        elif cell in values or len(set(values)) <= len(values) / 4:
            signs["alike" if cell in values else "new"] += 1
    return signs


def _count_extra_headings(rows: Sequence[Row]) -> int:
    """Survey tools put each question's text below its name, and laboratories each unit."""
    first = rows[:_MOST_EXTRA_ROWS]
    for place, row in enumerate(first):
        if row and all(cell.startswith('{"ImportId"') for cell in row):  # Qualtrics's last heading.
            return place + 1
    for place in reversed(range(len(first))):
        if all(_is_heading(row, rows[place + 1 :]) for row in first[: place + 1]):
            return place + 1
    return 0


def _is_heading(row: Row, below: Sequence[Row]) -> bool:
    signs, has_question = _signs(row, below), any(cell.endswith("?") and " " in cell for cell in row)
    return signs.total() > 1 and not signs["alike"] and bool(signs["word"] or has_question)


def _has_row_names(header: Row, below: Sequence[Row]) -> bool:
    """R gives the column of row names no heading, so each row has one cell more than the header."""
    rows = [row for row in below if any(row)]
    if not rows or any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    names = [row[0] for row in rows]
    # A decimal comma that splits the first column would look the same, but for not counting from 1.
    is_split = all(name.lstrip("-").isdigit() for name in names) and all(row[1].isdigit() for row in rows)
    return len(set(names)) == len(names) and (names[0] == "1" or not is_split)


def _is_gap(cell: str) -> bool:
    return cell.lower() in QUANTITY_GAPS


def _ends(cells: Sequence[Any]) -> list[Any]:
    return [*cells[:_COMPARED_COLUMNS], *cells[_COMPARED_COLUMNS:][-_COMPARED_COLUMNS:]]
