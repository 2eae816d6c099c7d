"""What stands beside pictures on a page. These are HTML, so that a long name wraps and stays whole."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featlift.pages.page import Key, Picture


class Mark(NamedTuple):
    """A bar's start and length, as shares of its track."""

    start: float
    length: float
    colour: str


class Bar(NamedTuple):
    name: str
    marks: list[Mark]
    figure: str
    note: str


@dataclass(frozen=True)
class Bars:
    """Named rows of bars, which all start from the place `zero` of their track."""

    title: str
    caption: str
    rows: list[Bar]
    zero: float
    legend: list[Key] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        title: str,
        caption: str,
        sizes: pd.DataFrame | pd.Series,
        colours: Any,
        *,
        figures: Sequence[str] = (),
        notes: Sequence[str] = (),
        limits: tuple[float, float] = (0, 0),
        legend: Sequence[Key] = (),
    ) -> Bars:
        """A row for each of the `sizes`, with a bar for each column. The track spans the `limits` too."""
        values = pd.DataFrame(sizes).to_numpy(float)
        low, high = values.min(initial=min(0, limits[0])), values.max(initial=max(0, limits[1]))
        width, rows = (high - low) or 1, []
        starts, lengths = (np.minimum(values, 0) - low) / width, abs(values) / width
        colours = np.broadcast_to(colours, values.shape)
        for row, name in enumerate(sizes.index):
            marks = list(map(Mark, starts[row], lengths[row], colours[row], strict=True))
            rows.append(Bar(str(name), marks, figures[row] if figures else "", notes[row] if notes else ""))
        return cls(title, caption, rows, -low / width, list(legend))


@dataclass(frozen=True, eq=False)
class Table:
    """The `frame` holds ready text. Its first `text` columns are words, and each row may have a colour."""

    title: str
    frame: pd.DataFrame
    caption: str = ""
    text: int = 1
    colours: Sequence[str] = ()


type Panel = Picture | Bars | Table
