"""Pictures of a table model's effects, all on one scale, so that a small one looks small."""

import numpy as np
import pandas as pd
from matplotlib.axis import Axis

from featlift.model.drawing import GREY, quoted
from featlift.model.explanation_plots import diverging
from featlift.pages.numbers import date_ticks, plain_ticks, signed
from featlift.pages.page import Key, Picture, picture
from featlift.pages.panels import Bars, Panel
from featlift.pages.report.effects import Effect, Span
from featlift.pages.report.subject import Subject

_BARS, _FEW_POINTS = 12, 24
_HEIGHT = 2.4

_Limits = tuple[float, float]


def effect_panels(subject: Subject, effects: list[Effect]) -> list[Panel]:
    ends = [own.values + side * own.reach * (not own.span.has_levels) for own in effects for side in (-1, 1)]
    limits = min((own.min() for own in ends), default=0), max((own.max() for own in ends), default=0)
    draws = [_bars if own.span.has_levels else _surface if own.second else _curve for own in effects]
    return [draw(subject, own, limits) for draw, own in zip(draws, effects, strict=True)]


def _bars(subject: Subject, effect: Effect, limits: _Limits) -> Bars:
    """Categories go by their effects, and those with the largest are the ones shown."""
    values, span, caption = effect.values, effect.span, effect.caption
    most = _BARS if span.wording.part or not effect.keys else _BARS // 2
    rows = np.sort(np.argsort(-abs(values).max(axis=1), kind="stable")[:most])
    if len(rows) < len(values):
        caption += f" The {len(rows)} of its {len(values):,} values with the largest effects."
    if span.wording.column.is_category:
        rows = rows[np.argsort(-values[rows, 0], kind="stable")]
    sizes = pd.DataFrame(values[rows], np.array(span.labels, dtype=object)[rows])
    if effect.keys:
        colours = [key.colour for key in effect.keys]
        caption += f" The scale runs from {signed(limits[0])} to {signed(limits[1])}."
        return Bars.of(effect.title, caption, sizes, colours, limits=limits, legend=effect.keys)
    reaches = np.broadcast_to(effect.reach, values.shape)[rows, 0]
    lowers, raises = subject.share_colours(0)
    figures = [signed(size, reach) for size, reach in zip(sizes[0], reaches, strict=True)]
    return Bars.of(
        effect.title, caption, sizes, np.where(sizes > 0, raises, lowers), figures=figures, limits=limits
    )


def _curve(subject: Subject, effect: Effect, limits: _Limits) -> Picture:
    """A gap has no place on the axis, so its effect is a dotted level."""
    is_known = ~np.isnan(effect.span.points)
    points, reaches = (
        effect.span.points[is_known],
        np.broadcast_to(effect.reach, effect.values.shape)[is_known],
    )
    with picture(effect.caption, _HEIGHT, title=effect.title) as drawn:
        ax = drawn.figure.subplots()
        ax.axhline(0, color=GREY, linewidth=0.8)
        for key, values, reach in zip(
            effect.keys or [Key("", subject.colour)], effect.values.T, reaches.T, strict=True
        ):
            known = values[is_known]
            drawn.line(ax, points, known, key.colour, key.name, marker="." * (len(points) <= _FEW_POINTS))
            if reach.any():
                ax.fill_between(
                    points, known - reach, known + reach, color=key.colour, alpha=0.15, linewidth=0
                )
            for level in values[~is_known]:
                ax.axhline(level, color=key.colour, linestyle=":")
        drawn.legend += [Key("missing", GREY if effect.keys else subject.colour, "dotted")] * (
            not is_known.all()
        )
        margin = 0.05 * (limits[1] - limits[0]) or 1
        ax.set(ylabel=f"effect on the {subject.score_name}", ylim=(limits[0] - margin, limits[1] + margin))
        _set_ticks(ax.xaxis, effect.span)
        plain_ticks(ax.yaxis)
    return drawn


def _surface(subject: Subject, effect: Effect, limits: _Limits) -> Picture:
    across, up = effect.span, effect.second
    assert up is not None
    columns, rows = (~np.isnan(span.points) for span in (across, up))
    caption = (
        f"{effect.caption} Across is {quoted(across.wording.name)}, and up is {quoted(up.wording.name)}."
    )
    with picture(caption, _HEIGHT, title=effect.title) as drawn:
        ax, values = drawn.figure.subplots(), effect.values[columns][:, rows].T
        size = max(map(abs, limits)) or 1
        mesh = ax.pcolormesh(
            across.points[columns],
            up.points[rows],
            values,
            cmap=diverging(*subject.share_colours(0)),
            vmin=-size,
            vmax=size,
            rasterized=True,
        )
        _set_ticks(ax.xaxis, across)
        _set_ticks(ax.yaxis, up)
        plain_ticks(drawn.figure.colorbar(mesh, ax=ax, aspect=30).ax.yaxis)
    return drawn


def _set_ticks(axis: Axis, span: Span) -> None:
    is_date = span.wording.column.kind == "date" and not span.wording.part
    (date_ticks if is_date else plain_ticks)(axis)
    axis.set_label_text("days" * (span.wording.column.kind == "duration"))
