"""Timing and printing, shared by the benchmarks."""

import time
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd


def timed[Result](function: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The shortest wall time of `repeats` calls, in seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def geometric_mean(values: Iterable[float]) -> float:
    return float(np.exp(np.log(list(values)).mean()))


def markdown(frame: pd.DataFrame, digits: int = 3) -> str:
    """A frame with its index as a table for the docs."""
    frame = frame.reset_index()

    def show(cell: object) -> str:
        return "" if pd.isna(cell) else f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell)

    rows = [list(map(str, frame.columns)), ["---"] * frame.shape[1]]
    rows += [list(map(show, row)) for row in frame.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
