"""Pictures of shares in a score, drawn from plain arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from featlift.model.drawing import GREY, LOWERS, RAISES, distinct_labels, label, time_axis

if TYPE_CHECKING:
    from featlift.model.explanation import Explanation

_SIZES = LinearSegmentedColormap.from_list("sizes", ["white", "#30363d"])


def diverging(lowers: str = LOWERS, raises: str = RAISES) -> LinearSegmentedColormap:
    return LinearSegmentedColormap.from_list("shares", [lowers, "white", raises])


def new_axes() -> Axes:
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def plot_row(
    explanation: Explanation, row: int, class_: Any, top: int, ax: Axes | None, with_values: bool
) -> Axes:
    output = explanation.output(row, class_)
    ax, meaning = ax or new_axes(), f"share in the {label(explanation.score_name(output), 32)}"
    if explanation.is_table:
        plot_bars(ax, explanation.reasons(row, class_, top=top, with_values=with_values), meaning)
    else:
        signal = explanation.inputs[row] if with_values else None
        plot_channels(
            ax, explanation.shares[row, ..., output], explanation.encoder.layout, meaning, top, signal
        )
    return ax


def plot_importances(explanation: Explanation, sizes: np.ndarray, top: int, ax: Axes | None) -> Axes:
    ax, meaning = ax or new_axes(), explanation.importance_name
    if explanation.is_table:
        plot_bars(ax, explanation.importance().iloc[:top], meaning, are_sizes=True)
    else:
        plot_channels(ax, sizes, explanation.encoder.layout, meaning, top, are_sizes=True)
    return ax


def plot_bars(ax: Axes, shares: pd.Series, meaning: str, are_sizes: bool = False) -> None:
    """Sizes have no sign, unlike one row's shares."""
    places = np.arange(len(shares))
    ax.barh(places, shares, color=GREY if are_sizes else np.where(shares > 0, RAISES, LOWERS))
    ax.set_yticks(places, distinct_labels(shares.index), usetex=False)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)
    ax.invert_yaxis()
    ax.set_xlabel(meaning, loc="right", usetex=False)


def plot_channels(
    ax: Axes,
    shares: np.ndarray,
    layout: Any,
    meaning: str,
    top: int,
    signal: np.ndarray | None = None,
    are_sizes: bool = False,
    colours: tuple[str, str] = (LOWERS, RAISES),
) -> None:
    """A band for each leading channel, coloured by the (channels, time) shares, with the signal over it."""
    channels = np.sort(np.argsort(-(shares if are_sizes else abs(shares)).sum(axis=1))[:top])
    times, ax_name = time_axis(layout, shares.shape[1])
    ax.set_xlabel(ax_name)
    if len(channels) == 1 and signal is None:
        ax.fill_between(
            times, shares[channels[0]].clip(0), color=GREY if are_sizes else colours[1], linewidth=0
        )
        ax.fill_between(times, shares[channels[0]].clip(None, 0), color=colours[0], linewidth=0)
        ax.set_ylabel(meaning, usetex=False)
        return
    # A peak has its whole share in one sample, which would leave all the others white.
    limit = float(np.quantile(abs(shares[channels]), 0.998 if are_sizes else 0.99) or abs(shares).max() or 1)
    mesh = ax.pcolormesh(
        *(times, np.arange(len(channels)), shares[channels])
        if len(channels) > 1
        else (times, [-0.25, 0.25], shares[[*channels] * 2]),
        cmap=_SIZES if are_sizes else diverging(*colours),
        vmin=0 if are_sizes else -limit,
        vmax=limit,
        rasterized=True,
    )
    if signal is not None:
        for place, trace in enumerate(signal[channels]):
            low, high = np.nanmin(trace), np.nanmax(trace)
            ax.plot(
                times, place + 0.45 - 0.9 * (trace - low) / ((high - low) or 1), color="black", linewidth=1
            )
    names = distinct_labels([layout.channel_names[channel] for channel in channels], 14) * (len(shares) > 1)
    ax.set_yticks(range(len(names)), names, usetex=False)
    ax.invert_yaxis()
    ax.figure.colorbar(mesh, ax=ax, aspect=30).set_label(meaning, usetex=False)
