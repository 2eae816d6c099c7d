"""12% is 12 in a CSV, and 0.12 in a workbook. The training values show which of the two a model expects.

The readings differ by a factor of 100, so a factor of 10 from the training values' median parts them.
"""

import numpy as np

from featlift.errors import warn

_SURE_CELLS = 5


def from_bare_numbers(name: str, values: np.ndarray, usual: np.ndarray | None) -> np.ndarray:
    """Numbers with no sign, for a column that had a % in training."""
    given, known = _sizes(values), _sizes(usual)
    if not len(known) or not (given % 1).any():
        return values
    middle = np.median(given)
    if middle > np.median(known) / 10 or middle * 100 > known.max() * 1.1:
        return values
    if len(given) < _SURE_CELLS and middle >= known.min() / 3:  # It could be a small percentage.
        warn(f"Column {name!r} was in percent in training, so {middle:g} is read as {middle * 100:g}%.")
    return np.round(values * 100, 12)  # 0.07 * 100 is not quite 7.


def as_in_training(percents: np.ndarray, usual: np.ndarray | None) -> np.ndarray:
    """Numbers that have a %, for a column that had none in training."""
    given, known = _sizes(percents), _sizes(usual)
    if not len(known) or not len(given):
        return percents
    are_fractions = known.max() <= 1 or np.median(given) > np.median(known) * 10
    return np.round(percents / 100, 14) if are_fractions else percents


def _sizes(values: np.ndarray | None) -> np.ndarray:
    return np.empty(0) if values is None else abs(values[np.isfinite(values) & (values != 0)])
