"""The columns that are time in disguise."""

import numpy as np

_SAMPLED_ROWS = 3000
# A column is a clock if it steps back no more often than this, for each step ahead.
_MOST_STEPS_BACK = 0.02


def clocks(inputs: np.ndarray, levels: np.ndarray, time: int) -> np.ndarray:
    """The places of the time and of what only moves with it, such as a year or a running number.

    Later rows have values there that training never saw. `inputs` are shuffled already.
    """
    rows = inputs[:_SAMPLED_ROWS]
    rows = rows[np.argsort(rows[:, time], kind="stable")[: np.count_nonzero(~np.isnan(rows[:, time]))]]
    steps = np.diff(rows, axis=0)
    back, ahead = np.sort([(steps < 0).sum(axis=0), (steps > 0).sum(axis=0)], axis=0)
    is_clock = (ahead + back >= 2) & np.where(
        levels > 0, ahead + back < levels, back <= _MOST_STEPS_BACK * ahead
    )
    is_clock[time] = True
    return np.flatnonzero(is_clock)
