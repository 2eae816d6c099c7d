"""Pictures of an `Explanation`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from featlift.model.drawing import GREY, LOWERS, RAISES, label, time_axis

if TYPE_CHECKING:
    from featlift.model.explanation import Explanation

_FOR_AND_AGAINST = LinearSegmentedColormap.from_list("shares", [LOWERS, "white", RAISES])
_SIZES = LinearSegmentedColormap.from_list("sizes", ["white", LOWERS])


def plot_explanation(
    explanation: Explanation,
    row: int | None,
    of_class: Any,
    top: int,
    ax: Axes | None,
    with_values: bool = True,
) -> Axes:
    """Without values, the picture shows a row's shares but not the row."""
    output = 0 if row is None else explanation.output(row, of_class)
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(layout="constrained")[1]
    if row is None:
        meaning = "mean size of the share"
    else:
        meaning = f"share in the {label(explanation.score_name(output), 32)}"
    if not explanation.is_table:
        _plot_channels(ax, explanation, row, output, top, meaning, with_values)
    elif row is None:
        _plot_bars(ax, explanation.importance().iloc[:top], meaning, GREY)
    else:
        _plot_bars(ax, explanation.reasons(row, of_class, top=top, with_values=with_values), meaning)
    return ax


def _plot_bars(ax: Axes, shares: pd.Series, meaning: str, colour: str = "") -> None:
    places = np.arange(len(shares))
    ax.barh(places, shares, color=colour or np.where(shares > 0, RAISES, LOWERS))
    ax.set_yticks(places, map(label, shares.index), usetex=False)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    ax.invert_yaxis()
    ax.set_xlabel(meaning, loc="right", usetex=False)


def _plot_channels(
    ax: Axes,
    explanation: Explanation,
    row: int | None,
    output: int,
    top: int,
    meaning: str,
    with_values: bool,
) -> None:
    """A band for each leading channel, coloured by the shares. One signal is drawn over it."""
    shares = (
        abs(explanation.shares).mean(axis=(0, 3)) if row is None else explanation.shares[row, ..., output]
    )
    channels = np.sort(np.argsort(-abs(shares).sum(axis=1))[:top])
    times, ax_name = time_axis(explanation.encoder.layout, shares.shape[1])
    ax.set_xlabel(ax_name)
    if len(channels) == 1 and (row is None or not with_values):
        ax.fill_between(
            times, shares[channels[0]].clip(0), color=GREY if row is None else RAISES, linewidth=0
        )
        ax.fill_between(times, shares[channels[0]].clip(None, 0), color=LOWERS, linewidth=0)
        ax.set_ylabel(meaning, usetex=False)
        return
    # A peak has its whole share in one sample, which would leave all the others white.
    limit = float(np.quantile(abs(shares[channels]), 0.99) or abs(shares).max() or 1)
    mesh = ax.pcolormesh(
        *(times, np.arange(len(channels)), shares[channels])
        if len(channels) > 1
        else (times, [-0.25, 0.25], shares[[*channels] * 2]),
        cmap=_SIZES if row is None else _FOR_AND_AGAINST,
        vmin=0 if row is None else -limit,
        vmax=limit,
        rasterized=True,
    )
    if row is not None and with_values:
        for place, signal in enumerate(explanation.inputs[row, channels]):
            low, high = np.nanmin(signal), np.nanmax(signal)
            ax.plot(
                times, place + 0.45 - 0.9 * (signal - low) / ((high - low) or 1), color="black", linewidth=1
            )
    names = [label(explanation.names[channel], 14) for channel in channels] * (len(explanation.names) > 1)
    ax.set_yticks(range(len(names)), names, usetex=False)
    ax.invert_yaxis()
    ax.figure.colorbar(mesh, ax=ax, aspect=30).set_label(meaning, usetex=False)
