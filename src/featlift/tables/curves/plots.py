"""A panel for each curve and each pair, drawn from the frames of `effect_curve` and `pair_effect`."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from featlift.model.drawing import COLOURS, GREY, label
from featlift.model.explanation_plots import diverging

_ACROSS, _PANEL_INCHES = 3, (3.3, 2.6)
_MOST_CLASSES, _MOST_CATEGORIES, _MOST_TICKS = 4, 12, 7


def plot_effects(curves: list[pd.DataFrame], pairs: list[pd.DataFrame], score_name: str) -> Figure:
    """All curves share one scale, and all pairs another, so that their sizes can be compared."""
    from matplotlib import pyplot

    count = len(curves) + len(pairs)
    down = math.ceil(count / _ACROSS)
    across = math.ceil(count / down)
    figure = pyplot.figure(figsize=np.multiply(_PANEL_INCHES, (across, down)), layout="constrained")
    axes = [figure.add_subplot(down, across, place + 1) for place in range(count)]
    for ax in axes[1 : len(curves)]:
        ax.sharey(axes[0])
    for ax, curve in zip(axes, curves, strict=False):
        draw_curve(ax, curve)
    limit = max((abs(pair.to_numpy()).max() for pair in pairs), default=0)
    for ax, pair in zip(axes[len(curves) :], pairs, strict=True):
        draw_pair(ax, pair, limit)
    figure.supylabel(f"effect on the {label(score_name, 20 * down + 8)}", fontsize="medium")
    return figure


def draw_curve(ax: Axes, curve: pd.DataFrame) -> None:
    """With its band, if it has one. Of many classes, those that it moves most are drawn."""
    has_band = "goes_on" in curve.attrs
    # (rows, the effect and then the band's ends, classes)
    cells = curve.to_numpy().reshape(len(curve), 3 if has_band else 1, -1)
    outputs = np.sort(np.argsort(-np.ptp(cells[:, 0], axis=0))[:_MOST_CLASSES])
    draw = _draw_quantity if curve.index.dtype.kind in "fM" else _draw_categories
    ax.axhline(0, color=GREY, linewidth=0.8)
    ax.spines[["top", "right"]].set_visible(False)
    marks, note = draw(ax, curve.index, cells[:, :, outputs])
    ax.set_xlabel(label(curve.index.name, 30) + note, usetex=False)
    if len(outputs) > 1:
        ax.legend(
            marks, [label(name, 14) for name in curve.columns[outputs]], frameon=False, fontsize="small"
        )


def _draw_quantity(ax: Axes, index: pd.Index, cells: np.ndarray) -> tuple[list[Any], str]:
    """A gap has no place on the axis, so its effect is a dotted level."""
    is_gap, lines = index.isna(), []
    places = index[~is_gap].to_numpy()
    for colour, own in zip(COLOURS, np.moveaxis(cells, 2, 0), strict=False):
        effects, *band = own[~is_gap].T
        lines += ax.plot(places, effects, color=colour, marker="." * (len(places) == 1))
        if band:
            ax.fill_between(places, *band, color=colour, alpha=0.2, linewidth=0)
        for level in own[is_gap, 0]:
            ax.axhline(level, color=colour, linestyle=":")
    if index.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        ax.locator_params(axis="x", nbins=5)
    return lines, " (dotted: missing)" if is_gap.any() else ""


def _draw_categories(ax: Axes, index: pd.Index, cells: np.ndarray) -> tuple[list[Any], str]:
    """The hours of a day are all shown. Of more categories than that, the strongest are."""
    most = len(index) if len(index) <= 25 else _MOST_CATEGORIES
    shown = np.sort(np.argsort(-abs(cells[:, 0]).max(axis=1), kind="stable")[:most])
    n_outputs, dots = cells.shape[2], []
    for output, own in enumerate(np.moveaxis(cells[shown], 2, 0)):
        places = np.arange(len(shown)) + 0.6 * ((output + 0.5) / n_outputs - 0.5)
        effects, *band = own.T
        dots += ax.plot(places, effects, "o", color=COLOURS[output], markersize=4)
        if band:
            ax.vlines(places, *band, color=COLOURS[output], alpha=0.4, linewidth=2.5)
    ax.set_xlim(-0.5, len(shown) - 0.5)
    _set_ticks(ax.xaxis, index[shown])
    return dots, f" ({most} of {len(index):,})" if most < len(index) else ""


def draw_pair(ax: Axes, pair: pd.DataFrame, limit: float) -> None:
    """A cell for each two knots or categories. Of many classes, the one that it moves most is drawn."""
    if isinstance(pair.columns, pd.MultiIndex):
        strongest = pair.columns[abs(pair.to_numpy()).max(axis=0).argmax()][0]
        pair = pair.xs(strongest, axis=1, level=0)
        ax.set_title(f"for {label(strongest)}", fontsize="medium", usetex=False)
    limit = limit or 1
    image = ax.imshow(pair, diverging(), vmin=-limit, vmax=limit, origin="lower", aspect="auto")
    for axis, index in ((ax.xaxis, pair.columns), (ax.yaxis, pair.index)):
        _set_ticks(axis, index)
        axis.set_label_text(label(index.name, 24), usetex=False)
    ax.figure.colorbar(image, ax=ax)


def _set_ticks(axis: Any, index: pd.Index) -> None:
    """Every category is named, and every few knots. The last may be a gap, so it always is."""
    is_quantity = index.dtype.kind in "fM"
    step = math.ceil(len(index) / _MOST_TICKS) if is_quantity else 1
    places = np.arange(len(index))[::-step]
    names = [label(_shown(index[place]), 12) for place in places]
    is_crowded = axis.axis_name == "x" and len(names) * max(map(len, names)) > 26
    size = "xx-small" if len(names) > 14 else "small"
    axis.set_ticks(places, names, rotation=90 * is_crowded, fontsize=size, usetex=False)


def _shown(value: Any) -> str:
    if pd.isna(value):
        return "missing"
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    return f"{value:,.7g}" if isinstance(value, float) else str(value)
