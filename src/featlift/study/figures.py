"""The paper's Figures 5 to 7, each on given axes."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from featlift.errors import require
from featlift.model.drawing import COLOURS, GREY, label
from featlift.signals.layout import Layout
from featlift.study.result import UNDECIDED, EvokedStudy, Portrait

_KINDS = ("averages", "times", "agreement")
_FOUND = COLOURS[2]
_MOST_VECTOR_DOTS = 400


def plot_study(study: EvokedStudy, kind: str, subject: Any, channel: str | None, ax: Axes | None) -> Axes:
    require(kind in _KINDS, f"kind must be one of {_KINDS}, not {kind!r}.")
    portraits = {portrait.name: portrait for portrait in study.portraits}
    require(subject is None or subject in portraits, f"The tested subjects are {list(portraits)}.")
    portrait = portraits.get(subject, study.portraits[0])
    require(
        channel is None or channel in portrait.averages, f"The tested channels are {[*portrait.averages]}."
    )
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    if kind == "averages":
        draw_averages(ax, study, portrait, channel or next(iter(portrait.averages)))
    elif kind == "times":
        draw_times(ax, study)
    else:
        draw_agreement(ax, study, portrait)
    return ax


def draw_averages(ax: Axes, study: EvokedStudy, portrait: Portrait, channel: str) -> None:
    """The two conditions' averages. Shading marks the intervals, and bars below each level's findings."""
    times, factor = _time_axis(ax, study.layout)
    for average, condition, colour in zip(
        portrait.averages[channel], study.conditions, COLOURS, strict=False
    ):
        ax.plot(times, average, color=colour, label=label(condition, 18))
    for row in _of(study.intervals, portrait, channel).itertuples():
        ax.axvspan(row.start * factor, row.stop * factor, color=_FOUND, alpha=0.18, linewidth=0)
    findings = _of(study.findings, portrait, channel)
    low, high = ax.get_ylim()
    step = (high - low) / 30
    for level, table in findings.groupby("level"):
        covered = np.where(_covered(study.layout, table), low - level * step, np.nan)
        ax.plot(times, covered, color=_FOUND, linewidth=2, solid_capstyle="butt")
    ax.set_ylabel("average")
    ax.ticklabel_format(axis="y", scilimits=(-3, 4))
    ax.set_title(label(channel, 16), loc="right", fontweight="bold")
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.22), ncols=2, borderaxespad=0, frameon=False)


def draw_times(ax: Axes, study: EvokedStudy) -> None:
    """A histogram for each level: the number of subjects with a finding that covers each time."""
    times, levels = _time_axis(ax, study.layout)[0], study.method.levels
    counts = np.zeros((levels, len(times)))
    for (level, _), table in study.findings.groupby(["level", "subject"], sort=False):
        counts[level - 1] += _covered(study.layout, table)
    height = max(counts.max(), 1) * 1.3
    for row, count in enumerate(counts):
        floor = -row * height
        steps = np.flatnonzero(np.diff(count, prepend=-1))
        ax.stairs(floor + count[steps], [*times[steps], times[-1]], baseline=floor, fill=True, color=_FOUND)
        ax.axhline(floor, color=GREY, linewidth=0.5)
    names = [f"level {row + 1}\npeak {count.max():.0f}" for row, count in enumerate(counts)]
    ax.set_yticks((0.4 - np.arange(levels)) * height, names)
    ax.set_ylim((1 - levels) * height, height)
    ax.tick_params(axis="y", length=0)


def draw_agreement(ax: Axes, study: EvokedStudy, portrait: Portrait) -> None:
    """A dot for each trial, with the first condition left of the line, coloured by its verdict."""
    trials = trials_of(study, portrait)
    is_second = np.array([name == study.conditions[1] for name in trials["label"]])
    trials, firsts = trials.iloc[np.argsort(is_second, kind="stable")], int((~is_second).sum())
    # Each condition gets half of the width, so that a rare one can be seen.
    places = np.concatenate(
        [np.linspace(-0.97, -0.03, firsts), np.linspace(0.03, 0.97, len(trials) - firsts)]
    )
    votes, is_crowded = trials["agreement"].to_numpy(), len(trials) > _MOST_VECTOR_DOTS
    for verdict, colour in zip((*study.conditions, UNDECIDED), (*COLOURS[:2], GREY), strict=True):
        mine = np.array([name == verdict for name in trials["verdict"]])
        size = 3 if is_crowded else 12
        ax.scatter(places[mine], votes[mine], size, colour, linewidths=0, rasterized=is_crowded)
    wrong = trials["likely_wrong"].to_numpy()
    ax.scatter(places[wrong], votes[wrong], 55, "none", edgecolors="black", linewidths=0.8)
    ax.axvline(0, color="black", linewidth=0.8)
    first, second = (label(condition, 14) for condition in study.conditions)
    ax.set_xticks([-0.5, 0.5], [f"labelled\n{first}", f"labelled\n{second}"])
    ax.set_yticks([-1, 0, 1], [f"all vote\n{first}", "split", f"all vote\n{second}"])
    ax.set(xlim=(-1.02, 1.02), ylim=(-1.1, 1.1))
    ax.tick_params(axis="x", length=0)


def close_up(study: EvokedStudy, findings: pd.DataFrame) -> tuple[float, float] | None:
    """Limits for the time axis around findings that fill only a small part of a trial."""
    if findings.empty:
        return None
    times, start, stop = study.layout.sample_times, findings["start"].min(), findings["stop"].max()
    low, high = np.clip([start - (stop - start) / 3, stop + (stop - start) / 3], times[0], times[-1])
    factor = _time_factor(study.layout)
    return (low * factor, high * factor) if high - low < (times[-1] - times[0]) / 3 else None


def trials_of(study: EvokedStudy, portrait: Portrait) -> pd.DataFrame:
    trials = study.agreement
    if study.method.between_subjects:
        return trials[~trials["subject"].isin(list(study.skipped))]
    return trials[trials["subject"] == portrait.name]


def _of(table: pd.DataFrame, portrait: Portrait, channel: str) -> pd.DataFrame:
    return table[(table["subject"] == portrait.name) & (table["channel"] == channel)]


def _covered(layout: Layout, findings: pd.DataFrame) -> np.ndarray:
    """Whether each sample lies in any of the findings."""
    begun = np.searchsorted(np.sort(findings["start"]), layout.sample_times, side="right")
    return begun > np.searchsorted(np.sort(findings["stop"]), layout.sample_times)


def _time_factor(layout: Layout) -> int:
    return 1000 if layout.time_unit == "s" else 1


def _time_axis(ax: Axes, layout: Layout) -> tuple[np.ndarray, int]:
    """Name the axis, and return the samples' places on it and the factor from the user's times."""
    factor = _time_factor(layout)
    times = layout.sample_times * factor
    ax.set_xlabel("sample" if layout.times is None else "time (ms)" if layout.time_unit else "time")
    ax.set_xlim(times[0], times[-1])
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if times[0] < 0 < times[-1]:
        ax.axvline(0, color=GREY, linewidth=0.6, linestyle=":")
    return times, factor
