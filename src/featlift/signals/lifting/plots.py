"""The paper's Figures 1 to 4, for one subproblem and one channel of a fitted transform."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure

from featlift.errors import require
from featlift.model.drawing import COLOURS, GREY, label, time_axis
from featlift.signals.events import labelled_like
from featlift.signals.lifting.pyramid import level_starts, pyramid
from featlift.signals.lifting.stage import Stage
from featlift.signals.lifting.transform import LiftingModel, side_names

_KINDS = ("examples", "levels", "bases", "supports")
_EXAMPLES = 8
_LONGEST_FOR_SUPPORTS = 4096


@dataclass(frozen=True)
class _View:
    """One channel's stage. `signals` are (n, time) examples of the two sides, which `signs` tells apart."""

    stage: Stage
    times: np.ndarray
    time_name: str
    names: tuple[str, str]
    signals: np.ndarray
    signs: np.ndarray

    def details(self, level: int) -> np.ndarray:
        return np.flatnonzero(self.stage.grid.is_detail & (self.stage.grid.places()[0] == level))

    def panels(self, rows: int, columns: int, **sharing: Any) -> tuple[Figure, np.ndarray]:
        size = (0.6 + 3 * columns, 0.5 + 1.9 * rows)
        figure, axes = pyplot.subplots(
            rows, columns, sharex=True, squeeze=False, figsize=size, layout="constrained", **sharing
        )
        for ax in axes[-1]:
            ax.set_xlabel(self.time_name)
        return figure, axes

    def draw_side(self, ax: Any, side: int, times: np.ndarray, values: np.ndarray) -> None:
        mine = values[self.signs == 2 * side - 1]
        ax.plot(times, mine[:_EXAMPLES].T, color=COLOURS[side], alpha=0.35, linewidth=0.8)
        ax.plot(times, mine.mean(axis=0), color=COLOURS[side], linewidth=2.2)


def plot_lifting(
    model: LiftingModel, kind: str, X: Any, y: Any, subproblem: int, channel: int | str
) -> Figure:
    require(kind in _KINDS, f"kind must be one of {_KINDS}, not {kind!r}.")
    require(not model.encoder.is_image, "These plots are for signals. For images, see coefficients_.")
    view = _view(model, X, y, subproblem, channel)
    if kind in ("bases", "supports"):
        require(view.stage.kernel is None, "A transform with a kernel is not linear, so it has no basis.")
        model.require_invertible(subproblem)
    return {"examples": _examples, "levels": _levels, "bases": _bases, "supports": _supports}[kind](view)


def _view(model: LiftingModel, X: Any, y: Any, subproblem: int, channel: int | str) -> _View:
    layout, count = model.encoder.layout, len(model.liftings)
    require(
        subproblem in range(count), f"contest must be a number from 0 to {count - 1}, not {subproblem!r}."
    )
    index = layout.channel_names.index(channel) if channel in layout.channel_names else channel
    require(index in range(layout.n_channels), f"There is no channel {channel!r}.")
    stage, one = model.liftings[subproblem].along, slice(int(index), int(index) + 1)
    kernel = stage.kernel and stage.kernel[one,]
    stage = replace(
        stage, taps=stage.taps[one], bias=stage.bias[one], errors=stage.errors[one], kernel=kernel
    )
    signals, signs = np.empty((0, layout.n_times)), np.empty(0)
    if X is not None:
        given, y = labelled_like(X, y, model)
        signals = model.encoder.encode(given)[:, int(index)]
        require(y is not None and len(y) == len(signals), "Give y too, with a class for each signal of X.")
        sides = dict(zip(model.classes.tolist(), model.sides[subproblem], strict=True))
        signs = np.array([sides.get(name, 0) for name in y])
        require({-1, 1} <= set(signs), "X must hold signals of both sides of the contest.")
    names = side_names(model.sides[subproblem], model.classes)
    return _View(stage, *time_axis(layout, layout.n_times), names, signals[signs != 0], signs[signs != 0])


def _examples(view: _View) -> Figure:
    require(len(view.signals), "Give X and y to show examples.")
    figure, axes = view.panels(1, 2, sharey=True)
    for side, ax in enumerate(axes[0]):
        view.draw_side(ax, side, view.times, view.signals)
        ax.set_title(f"class {label(view.names[side])}")
    return figure


def _levels(view: _View) -> Figure:
    """A column for each level: the coarse signals of each side, if given, over each coefficient's error."""
    stage, has_signals = view.stage, len(view.signals) > 0
    levels, starts = stage.grid.levels, level_starts(len(view.times), stage.grid.levels)
    figure, axes = view.panels(1 + 2 * has_signals, levels, sharey="row")
    node_times, nodes = pyramid(view.times, levels), pyramid(view.signals.T, levels)
    scores = (stage.apply(view.signals[:, None]) + stage.bias)[:, 0]
    for level, column in enumerate(axes.T, 1):
        coarse, details = slice(starts[level], starts[level + 1]), view.details(level)
        places = node_times[coarse][: len(details)]
        column[0].set_title(f"level {level}")
        column[-1].plot(places, stage.errors[0, details], ".-", color=GREY, label="leave-one-out")
        if has_signals:
            errors = (scores[:, details] * view.signs[:, None] <= 0).mean(axis=0)
            column[-1].plot(places, errors, ".-", color="black", label="on the given signals")
            for side in (0, 1):
                view.draw_side(column[side], side, node_times[coarse], nodes[coarse].T)
                axes[side, 0].set_ylabel(f"class {label(view.names[side], 14)}")
    axes[-1, 0].set(ylabel="error", ylim=(0, None))
    axes[-1, -1].legend(frameon=False, fontsize="small")
    return figure


def _bases(view: _View) -> Figure:
    """A row for each level, with the vectors of its best coefficient."""
    stage, grid = view.stage, view.stage.grid
    figure, axes = view.panels(grid.levels, 2)
    for level, (left, right) in enumerate(axes, 1):
        details = view.details(level)
        best = details[stage.errors[0, details].argmin()]
        first, last = (ends[best] for ends in grid.supports())
        analysis = np.zeros(len(grid))
        analysis[first : last + 1] = stage.taps[0, best] @ grid.filters(np.array([best]))[0]
        left.plot(view.times, stage.invert(np.eye(1, len(grid), best)[None]).ravel(), color=COLOURS[2])
        right.plot(view.times, analysis, color=COLOURS[2])
        right.axvspan(view.times[first], view.times[last], color=GREY, alpha=0.15, linewidth=0)
        left.set_ylabel(f"d{level}[{best - details[0]}], error {stage.errors[0, best]:.0%}")
    axes[0, 0].set_title("synthesis")
    axes[0, 1].set_title("analysis")
    return figure


def _supports(view: _View) -> Figure:
    """A row for each basis vector, dark where it is not zero."""
    length = len(view.times)
    require(length <= _LONGEST_FOR_SUPPORTS, f"Supports are drawn for up to {_LONGEST_FOR_SUPPORTS} samples.")
    figure, axes = view.panels(1, 2, sharey=True)
    figure.set_figheight(3.6)
    units = np.eye(length)[:, None]
    firsts = [view.details(level + 1)[0] for level in range(view.stage.grid.levels)]
    bases = {"analysis": view.stage.apply(units)[:, 0].T, "synthesis": view.stage.invert(units)[:, 0]}
    for ax, (name, basis) in zip(axes[0], bases.items(), strict=True):
        is_set = np.abs(basis) > 1e-12 * np.abs(basis).max(axis=1, keepdims=True)
        ax.pcolormesh(view.times, np.arange(length), is_set, cmap="Greys", vmin=0, vmax=1.3, rasterized=True)
        ax.set_title(name)
        ax.set_yticks([0, *firsts], ["coarse", *(f"level {level + 1}" for level in range(len(firsts)))])
    axes[0, 0].invert_yaxis()
    return figure
