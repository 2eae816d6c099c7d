"""The shapes that a signal model looks for, drawn over the classes' averages."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from featlift.evaluation.cases import Cases
from featlift.model.drawing import GREY, label, quoted, time_axis
from featlift.model.explanation import Explanation
from featlift.pages.page import Picture, picture
from featlift.pages.score_plots import commonest
from featlift.signals.layout import Signals

_SHAPES, _CLASSES = 5, 4
# The average of fewer signals would all but show them.
_FEWEST_SIGNALS = 3


def shape_pictures(model: Any, cases: Cases, explanation: Explanation) -> list[Picture]:
    """A model that names no shapes gets the averages of its leading channel, and one of images nothing."""
    if not isinstance(cases.X, Signals):
        return []
    layout = model.model_.encoder.layout
    shapes = list(model.shapes(_SHAPES).itertuples()) if hasattr(model, "shapes") else []
    if shapes:
        return [_shape_picture(shape, cases, layout) for shape in shapes]
    channel = int(abs(explanation.shares).sum(axis=(0, 2, 3)).argmax())
    with picture("The average signal of each class.", 2.6) as drawn:
        _draw_averages(
            drawn.figure.subplots(), cases, layout, channel, commonest(cases.truth, _CLASSES).tolist()
        )
    return [drawn]


def _shape_picture(shape: Any, cases: Cases, layout: Any) -> Picture:
    assert cases.classes is not None
    favoured = cases.classes.tolist().index(shape.favours)
    others = [code for code in commonest(cases.truth, _CLASSES).tolist() if code != favoured]
    codes = [favoured, *others[: _CLASSES - 1]]
    caption = f"{shape.feature}. More of it speaks for {quoted(shape.favours)}."
    is_short = len(shape.curve) < layout.n_times / 6
    with picture(caption, 2.6) as drawn:
        if is_short:
            ax, beside = drawn.figure.subplots(ncols=2, width_ratios=[4, 1])
            beside.plot(shape.curve, color="black", marker=".")
            beside.set(title="enlarged", ylim=(-2, 2))
            beside.set_axis_off()
        else:
            ax = drawn.figure.subplots()
        _draw_averages(ax, cases, layout, layout.channel_names.index(shape.channel), sorted(codes))
        low, high = ax.get_ylim()
        start = max(0, (shape.first + shape.last + 1 - len(shape.curve)) // 2)
        times = time_axis(layout, max(layout.n_times, start + len(shape.curve)))[0]
        ax.axvspan(times[shape.first], times[shape.last], color=GREY, alpha=0.15, linewidth=0)
        curve = (low + high) / 2 + (high - low) / 4 * shape.curve
        ax.plot(
            times[start : start + len(curve)],
            curve,
            color="black",
            linewidth=2,
            marker="." * (len(curve) < 3),
        )
    return drawn


def _draw_averages(ax: Axes, cases: Cases, layout: Any, channel: int, codes: list[int]) -> None:
    assert cases.classes is not None
    times, name = time_axis(layout, cases.X.values.shape[2])
    for code in codes:
        signals = cases.X.values[cases.truth == code, channel]
        counts = (~np.isnan(signals)).sum(axis=0)
        average = np.nansum(signals, axis=0) / np.where(counts >= _FEWEST_SIGNALS, counts, np.nan)
        ax.plot(times, average, linewidth=1.1, label=label(cases.classes[code], 44 // len(codes)))
    ax.set(xlabel=name, ylabel=label(layout.channel_names[channel]) if layout.n_channels > 1 else "")
    ax.locator_params(nbins=5)
    ax.figure.legend(loc="outside upper right", ncols=len(codes), handlelength=1, columnspacing=1)
