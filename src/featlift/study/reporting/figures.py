"""A study's plots, each on given axes. The averages, times and votes are Jakuczun's Figures 5 to 7."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from featlift.errors import require
from featlift.model.drawing import COLOURS, GREY, LOWERS, RAISES, label, time_axis
from featlift.model.scalp import draw_scalp, mapped_channels
from featlift.pages.numbers import shown_unit
from featlift.signals.layout import Layout
from featlift.study.design.cohort import EVERYONE
from featlift.study.inference.waves import Wave
from featlift.study.reporting.formats import samples
from featlift.study.reporting.view import View
from featlift.study.result import UNDECIDED, StudyResult

_KINDS = ("averages", "difference", "scalp", "times", "agreement")
_SIGN_COLOURS = {1: RAISES, -1: LOWERS}
_TIGHT_LEGEND = {"borderaxespad": 0, "handlelength": 1, "handletextpad": 0.5, "columnspacing": 1}
_MOST_VECTOR_DOTS = 400


def plot_study(study: StudyResult, kind: str, subject: Any, channel: str | None, ax: Axes | None) -> Axes:
    require(kind in _KINDS, f"kind must be one of {_KINDS}, not {kind!r}.")
    require(subject is None or subject in study.waves, f"The tested subjects are {list(study.waves)}.")
    cohort = {one.name: one for one in study.cohorts}.get(subject, study.cohorts[0])
    view = View.of_everyone(study) if subject == EVERYONE != cohort.name else View.of_cohort(study, cohort)
    require(channel is None or channel in view.channels, f"The tested channels are {view.channels}.")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    if kind == "times":
        draw_times(ax, study)
    elif kind == "agreement":
        draw_agreement(ax, view)
    else:
        draw = {"averages": draw_averages, "difference": draw_difference, "scalp": draw_map}[kind]
        draw(ax, view, channel or view.channels[0])
    return ax


def draw_averages(ax: Axes, view: View, channel: str) -> None:
    """The two conditions' averages. Shading marks the intervals, and bars below each level's findings."""
    for wave, condition, colour in zip(view.waves.averages, view.conditions, COLOURS, strict=False):
        _draw_wave(ax, view.layout, wave, channel, colour, label(condition, 16))
    times = _frame_waves(ax, view, channel, "average")
    low, high = ax.get_ylim()
    for (level, sign), table in view.findings[view.findings["channel"] == channel].groupby(["level", "sign"]):
        covered = np.where(_covered(view.layout, table), low - (level - sign / 5) * (high - low) / 16, np.nan)
        ax.plot(times, covered, color=_SIGN_COLOURS[sign], linewidth=1.8, solid_capstyle="butt")
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, **_TIGHT_LEGEND)


def draw_difference(ax: Axes, view: View, channel: str) -> None:
    """The second condition less the first, with the intervals shaded by their sign."""
    _draw_wave(ax, view.layout, view.waves.difference, channel, "black")
    ax.axhline(0, color=GREY, linewidth=0.8)
    _frame_waves(ax, view, channel, "difference")
    first, second = (label(condition, 16) for condition in view.conditions)
    ax.set_title(f"{second} minus {first}", loc="right")


def draw_map(ax: Axes, view: View, channel: str) -> None:
    """The mean difference over a channel's clearest interval. Channels with an interval there are ringed."""
    layout, (first, last) = view.layout, view.clearest_samples(channel)
    values = view.waves.difference.values[:, first : last + 1].mean(axis=1)
    shown, (start, stop) = mapped_channels(layout, np.isfinite(values)), layout.sample_times[[first, last]]
    factor, unit = shown_unit(layout, layout.channel_names[shown[0]] if len(shown) else channel)
    during = view.intervals[(view.intervals["start"] <= stop) & (view.intervals["stop"] >= start)]
    image = draw_scalp(ax, values * factor, layout, np.isin(layout.channel_names, list(during["channel"])))
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label=_with_unit("difference", unit))
    ax.set_title(label(layout.span(first, last), 32))


def draw_times(ax: Axes, study: StudyResult) -> None:
    """For each level, the number of subjects with a finding at each time: positive up, and negative down."""
    times, levels = _time_axis(ax, study.layout), study.method.levels
    counts = np.zeros((levels, 2, len(times)))
    for (level, sign, _), table in study.findings.groupby(["level", "sign", "subject"], sort=False):
        counts[level - 1, int(sign < 0)] += _covered(study.layout, table)
    above, below = counts.max(axis=(0, 2))
    gap = max(above + below, 1) * 0.3
    height = max(above + below, 1) + gap
    for row, both in enumerate(counts):
        floor = -row * height
        for sign, count in zip((1, -1), both, strict=True):
            steps = np.flatnonzero(np.diff(count, prepend=-1))
            edges = [*times[steps], times[-1]]
            ax.stairs(
                floor + sign * count[steps], edges, baseline=floor, fill=True, color=_SIGN_COLOURS[sign]
            )
        ax.axhline(floor, color=GREY, linewidth=0.5)
    names = [f"level {row + 1}\npeak {count.max():.0f}" for row, count in enumerate(counts)]
    ax.set_yticks(-np.arange(levels) * height, names)
    ax.set_ylim((1 - levels) * height - below - gap, above + gap)
    ax.tick_params(axis="y", length=0)


def draw_agreement(ax: Axes, view: View) -> None:
    """A dot for each trial, with the first condition left of the line, coloured by its verdict."""
    is_second = np.array([name == view.conditions[1] for name in view.trials["label"]])
    trials, firsts = view.trials.iloc[np.argsort(is_second, kind="stable")], int((~is_second).sum())
    # Each condition gets half of the width, so that a rare one can be seen.
    places = np.concatenate(
        [np.linspace(-0.97, -0.03, firsts), np.linspace(0.03, 0.97, len(trials) - firsts)]
    )
    votes, is_crowded = trials["agreement"].to_numpy(), len(trials) > _MOST_VECTOR_DOTS
    for verdict, colour in zip((*view.conditions, UNDECIDED), (*COLOURS[:2], GREY), strict=True):
        mine = np.array([name == verdict for name in trials["verdict"]])
        size = 3 if is_crowded else 12
        ax.scatter(places[mine], votes[mine], size, colour, linewidths=0, rasterized=is_crowded)
    ringed = trials["disagrees"].to_numpy()
    ax.scatter(places[ringed], votes[ringed], 55, "none", edgecolors="black", linewidths=0.8, clip_on=False)
    ax.axvline(0, color="black", linewidth=0.8)
    first, second = (label(condition, 14) for condition in view.conditions)
    ax.set_xticks([-0.5, 0.5], [f"labelled\n{first}", f"labelled\n{second}"])
    ax.set_yticks([-1, 0, 1], [f"all vote\n{first}", "split", f"all vote\n{second}"])
    ax.set(xlim=(-1.02, 1.02), ylim=(-1.1, 1.1))
    ax.tick_params(axis="x", length=0)


def close_up(layout: Layout, findings: pd.DataFrame) -> tuple[float, float] | None:
    """Limits for the time axis around findings that fill only a small part of a trial."""
    if findings.empty:
        return None
    times = layout.axis_values()
    start, stop = times[list(samples(layout, findings["start"].min(), findings["stop"].max()))]
    low, high = np.clip([start - (stop - start) / 3, stop + (stop - start) / 3], times[0], times[-1])
    return (low, high) if 0 < high - low < (times[-1] - times[0]) / 5 else None


def _draw_wave(
    ax: Axes, layout: Layout, wave: Wave, channel: str, colour: str, name: str | None = None
) -> None:
    times, place, factor = (
        layout.axis_values(),
        layout.channel_names.index(channel),
        shown_unit(layout, channel)[0],
    )
    low, high = wave.band(place)
    ax.plot(times, wave.values[place] * factor, color=colour, linewidth=1.1, label=name)
    ax.fill_between(times, low * factor, high * factor, color=colour, alpha=0.18, linewidth=0)


def _frame_waves(ax: Axes, view: View, channel: str, quantity: str) -> np.ndarray:
    """Name the axes and shade the intervals. Returns the samples' places."""
    times = _time_axis(ax, view.layout)
    for row in view.intervals[view.intervals["channel"] == channel].itertuples():
        start, stop = times[list(samples(view.layout, row.start, row.stop))]
        ax.axvspan(start, stop, color=_SIGN_COLOURS[row.sign], alpha=0.2, linewidth=0, zorder=0)
    ax.set_ylabel(f"{label(channel, 24)}\n{_with_unit(quantity, shown_unit(view.layout, channel)[1])}")
    ax.yaxis.set_major_formatter("{x:g}")
    return times


def _with_unit(quantity: str, unit: str) -> str:
    return f"{quantity} ({label(unit, 12)})" if unit else quantity


def _covered(layout: Layout, findings: pd.DataFrame) -> np.ndarray:
    """Whether each sample lies in any of the findings."""
    begun = np.searchsorted(np.sort(findings["start"]), layout.sample_times, side="right")
    return begun > np.searchsorted(np.sort(findings["stop"]), layout.sample_times)


def _time_axis(ax: Axes, layout: Layout) -> np.ndarray:
    """Name the axis, and return the samples' places on it."""
    times, name = time_axis(layout, layout.n_times)
    ax.set(xlabel=name, xlim=(times[0], times[-1]))
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if times[0] < 0 < times[-1]:
        ax.axvline(0, color=GREY, linewidth=0.6, linestyle=":")
    return times
