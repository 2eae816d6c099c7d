"""Samples that each come with a time stamp, as in a .ts file, put on one grid."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from featlift.errors import InputError, require
from featlift.signals.inputs import as_signals
from featlift.signals.layout import Signals
from featlift.signals.recordings.clock import stamp_values

# How far a stamp may be from the grid, in steps, and how many places the grid may have for each stamp.
_SLACK, _SPARSEST = 0.25, 10


class Stamped(NamedTuple):
    """One channel of one signal. The `unit` is "s" where the stamps were dates."""

    stamps: np.ndarray
    unit: str
    values: np.ndarray
    line: int


def parse_stamps(cells: list[str], line: int) -> tuple[np.ndarray, str]:
    try:
        stamps, unit = np.array(cells, dtype=np.float64), ""
    except ValueError:
        stamps, unit = stamp_values(pd.Series([cell.strip() for cell in cells], name=f"line {line}"))
    require(np.isfinite(stamps).all(), f"Line {line} lacks a time stamp.")
    require(len(np.unique(stamps)) == len(stamps), f"The time stamps on line {line} are repeated.")
    return stamps, unit


def on_one_grid(signals: list[list[Stamped]]) -> Signals:
    """Stamps that all signals share are the axis. Otherwise each starts at its first, and skips are gaps."""
    traces = [trace for signal in signals for trace in signal]
    shared, unit = np.sort(traces[0].stamps), traces[0].unit
    if all(np.array_equal(np.sort(trace.stamps), shared) for trace in traces):
        rows = [[trace.values[np.argsort(trace.stamps)] for trace in signal] for signal in signals]
        return _with_axis(list(map(np.array, rows)), shared - shared[0] * bool(unit), unit)
    steps = np.concatenate([np.diff(np.sort(trace.stamps)) for trace in traces])
    require(len(steps), "A signal needs 2 or more samples.")
    step = steps[steps < 1.5 * np.quantile(steps, 0.25)].mean()
    placed = [_placed(signal, step) for signal in signals]
    return _with_axis(placed, step * np.arange(max(row.shape[1] for row in placed)), unit)


def _placed(signal: list[Stamped], step: float) -> np.ndarray:
    start = min(trace.stamps.min() for trace in signal)
    places = [(trace.stamps - start) / step for trace in signal]
    length = max(own.max() for own in places) + 1
    is_even = all((abs(own - own.round()) <= _SLACK).all() for own in places)
    is_even = is_even and all(len(np.unique(own.round())) == len(own) for own in places)
    if not is_even or length > _SPARSEST * max(map(len, places)):
        raise InputError(
            f"The time stamps on line {signal[0].line} are uneven: the usual step is {step:.4g}. "
            "Resample the signals to even steps."
        )
    values = np.full((len(signal), round(length)), np.nan)
    for row, own, trace in zip(values, places, signal, strict=True):
        row[own.round().astype(np.intp)] = trace.values
    return values


def _with_axis(rows: list[np.ndarray], times: np.ndarray, unit: str) -> Signals:
    are_counted = not unit and np.array_equal(times, np.arange(len(times)))
    signals = as_signals([row[0] if len(row) == 1 else row for row in rows], None if are_counted else times)
    return signals.with_layout(replace(signals.layout, time_unit=unit))
