"""How a table model's score moves with each of its leading columns."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from featlift.model.drawing import GREY, label, quoted
from featlift.model.explanation import Explanation
from featlift.pages.page import Picture, picture

_COLUMNS, _CLASSES, _CATEGORIES = 5, 4, 12


def effect_pictures(model: Any, explanation: Explanation) -> list[Picture]:
    if not hasattr(model, "effect_curve"):
        return []
    sizes, columns = explanation.importance(), set(explanation.encoder.names)
    names = [name for name, size in sizes.items() if size > 0 and name in columns]
    return [_effect_picture(model.effect_curve(name), explanation) for name in names[:_COLUMNS]]


def _effect_picture(curve: pd.DataFrame, explanation: Explanation) -> Picture:
    caption = f"The mean effect of {quoted(curve.index.name)}."
    if curve.shape[1] > _CLASSES:
        curve = curve.iloc[:, np.sort(np.argsort(-np.ptp(curve.to_numpy(), axis=0))[:_CLASSES])]
        caption += f" Only the {_CLASSES} classes that it moves most."
    is_category = curve.index.dtype.kind not in "fM"
    if is_category and len(curve) > _CATEGORIES:
        curve = curve.iloc[[*range(_CATEGORIES - 1), -1]]  # A gap comes last.
        caption += " Only some of its categories."
    effect = label(explanation.score_name(), 26) if curve.shape[1] == 1 else "score"
    with picture(caption, max(2.6, 0.8 + 0.19 * len(curve) * is_category)) as drawn:
        ax = drawn.figure.subplots()
        lines = (_draw_categories if is_category else _draw_quantity)(ax, curve, f"effect on {effect}")
        if len(lines) > 1:
            names = [label(name, 44 // len(lines)) for name in curve.columns]
            drawn.figure.legend(
                lines, names, loc="outside upper right", ncols=4, handlelength=1, columnspacing=1
            )
    return drawn


def _draw_categories(ax: Axes, curve: pd.DataFrame, effect: str) -> list[Any]:
    places = np.arange(len(curve))
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(places, [label(name, 20) for name in curve.index])
    ax.set(ylabel=label(curve.index.name), ylim=(len(curve) - 0.5, -0.5))
    ax.set_xlabel(effect, loc="right")
    ax.grid(axis="y", alpha=0.3)
    ax.locator_params(axis="x", nbins=5)
    return ax.plot(curve.to_numpy(), places, "o", markersize=5)


def _draw_quantity(ax: Axes, curve: pd.DataFrame, effect: str) -> list[Any]:
    """A gap has no place on the axis, so its effect is a dotted level."""
    gaps, present = curve[curve.index.isna()].to_numpy(), curve[curve.index.notna()]
    ax.axhline(0, color=GREY, linewidth=0.8)
    lines = ax.plot(present.index.to_numpy(), present.to_numpy(), marker="." * (len(present) <= _CATEGORIES))
    for line, level in zip(lines, gaps.ravel(), strict=False):
        ax.axhline(level, color=line.get_color(), linestyle=":")
    ax.set(xlabel=label(curve.index.name, 30) + "  (dotted: missing)" * len(gaps), ylabel=effect)
    if curve.index.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        ax.locator_params(nbins=5)
    return lines
