"""How a table model's score moves along its leading columns and pairs, as values to draw."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from featlift.model.drawing import COLOURS, quoted
from featlift.pages.page import Key
from featlift.pages.report.columns import SLIGHT
from featlift.pages.report.privacy import LEAST_CROWD
from featlift.pages.report.subject import Subject
from featlift.tables.block import TableBlock, encoder_of
from featlift.tables.calendar import CALENDAR
from featlift.tables.curves.frames import HALF_WIDTH, curves_of
from featlift.tables.curves.layout import table_scores
from featlift.tables.curves.table import Table
from featlift.tables.partial_dependence import mean_scores
from featlift.tables.wording import Wording

_COLUMNS, _PAIRS, _LINES = 6, 3, 4
_POINTS, _FEW_VALUES, _TAIL, _DIGITS = 150, 12, 0.01, 6
# Of a pair's categories. They are not those of two classes.
_LEVEL_COLOURS = COLOURS[2:]


@dataclass(frozen=True, eq=False)
class Span:
    """Encoded `points` that cover a column, or a part of a date. A gap is the last, if there are gaps."""

    place: int
    wording: Wording
    points: np.ndarray

    @classmethod
    def of(cls, subject: Subject, place: int, part: str) -> Span:
        """A quantity's range leaves out the most extreme values, each of which is one case's."""
        wording = Wording.of(encoder_of(subject.view), place, part)
        known = wording.usual[~np.isnan(wording.usual)]
        if part or wording.column.kind in ("category", "boolean"):
            count = len(CALENDAR[part] if part else wording.column.categories)
            points = np.arange(2.0 if wording.column.kind == "boolean" else count)
        elif len(points := np.unique(known)) > _FEW_VALUES:
            tail = np.clip(LEAST_CROWD / len(subject.cases), _TAIL, 0.1)
            ends = np.quantile(known, [tail, 1 - tail])
            low, high = ends if np.ptp(ends) else points[[0, -1]]
            points = np.linspace(low, high, _POINTS)
        return cls(place, wording, np.append(points, [np.nan] * wording.has_gaps))

    @property
    def has_levels(self) -> bool:
        is_named = self.wording.part in ("weekday", "month") or self.wording.column.kind in (
            "category",
            "boolean",
        )
        return is_named or np.isfinite(self.points).sum() <= 2

    @property
    def labels(self) -> list[str]:
        column = self.wording.column
        show = self.wording.value if self.wording.part else partial(column.show, digits=_DIGITS)
        gap = "(missing)" if "missing" in column.categories else "missing"
        return [gap if np.isnan(point) else show(point) for point in self.points]


@dataclass(frozen=True, eq=False)
class Effect:
    """(points, lines) `values` along a span, and how far their band reaches. Several lines have `keys`.

    For a pair of quantities, the lines are the points of a `second` span.
    """

    title: str
    caption: str
    span: Span
    values: np.ndarray
    reach: np.ndarray | float = 0.0
    keys: tuple[Key, ...] = ()
    second: Span | None = None


def leading_effects(subject: Subject, columns: pd.DataFrame) -> list[Effect]:
    """`columns` are the subject's `columns_of`."""
    encoder, least = encoder_of(subject.view), SLIGHT * columns.importance.max()
    dates = [place for place, column in enumerate(encoder.columns) if column.kind == "date"]
    keys = {Wording.of(encoder, place, part).name: (place, part) for place in dates for part in CALENDAR}
    keys |= {name: (place, "") for place, name in enumerate(encoder.names)}
    leading = columns[(columns.importance >= least) & (columns.direction != "depends")].index[:_COLUMNS]
    found = [_main_effect(subject, Span.of(subject, *keys[name])) for name in leading]
    curves = curves_of(subject.view)
    pairs = [own for own in curves.leading if own.is_pair and own.spread >= least] if curves else []
    return found + [_pair_effect(subject, pair) for pair in pairs[:_PAIRS]]


def _main_effect(subject: Subject, span: Span) -> Effect:
    """Against the effect's mean over the training rows."""
    model, key = subject.view, (span.place, span.wording.part)
    if span.wording.part:
        cycles = [block.cycles() for block in model.blocks if isinstance(block, TableBlock)]
        values = usual = np.sum([own[key] for own in cycles if key in own], axis=0)
    else:
        scores = mean_scores(model, span.place, np.append(span.points, span.wording.usual))
        values, usual = np.split(scores, [len(span.points)])
    values, reach = values - usual.mean(axis=0), np.zeros_like(values)
    if (curves := curves_of(model)) and (curve := curves.curves.get(key)):
        reach = HALF_WIDTH * _at(replace(curve, values=curve.errors), span.points)
    if values.shape[1] == 1:
        return Effect(span.wording.name, "", span, values, reach)
    lines = _widest(values)
    keys = tuple(Key(subject.classes[line], subject.colours[line]) for line in lines)
    caption = f"The {len(lines)} classes that it moves most." * (len(lines) < values.shape[1])
    return Effect(span.wording.name, caption, span, values[:, lines], reach[:, lines], keys)


def _pair_effect(subject: Subject, pair: Table) -> Effect:
    first, second = (Span.of(subject, *axis.key) for axis in pair.axes)
    grid = np.meshgrid(first.points, second.points, indexing="ij")
    surfaces = _at(pair, *(own.ravel() for own in grid))
    output = int(surfaces.std(axis=0).argmax())
    values = surfaces[:, output].reshape(grid[0].shape)
    if first.has_levels and (not second.has_levels or len(first.points) < len(second.points)):
        first, second, values = second, first, values.T
    title = f"{first.wording.name} with {second.wording.name}"
    caption = "What the two add beyond their own effects"
    caption += f", for {quoted(subject.classes[output])}." if surfaces.shape[1] > 1 else "."
    if not second.has_levels:
        return Effect(title, caption, first, values, second=second)
    lines = _widest(values)
    names = [f"{second.wording.name}: {second.labels[line]}" for line in lines]
    caption += f" The {len(lines)} values with the largest effects." * (len(lines) < values.shape[1])
    return Effect(
        title, caption, first, values[:, lines], keys=tuple(map(Key, names, _LEVEL_COLOURS, strict=False))
    )


def _at(table: Table, *points: np.ndarray) -> np.ndarray:
    """(points, outputs), at one vector of a span's points for each axis."""
    axes = tuple(replace(axis, column=place, part="") for place, axis in enumerate(table.axes))
    return table_scores(axes, table.values, np.column_stack(points))


def _widest(values: np.ndarray) -> np.ndarray:
    return np.sort(np.argsort(-abs(values).max(axis=0), kind="stable")[:_LINES])
