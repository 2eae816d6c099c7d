"""The roundest value in a range: the one that a person would say."""

import numpy as np
from numpy.typing import ArrayLike

from featlift.tables.schema.columns import Column

_SECONDS_PER_DAY = 86_400
_DATE_UNITS = ("s", "m", "h", "D", "M", "Y")


def roundest_of(column: Column, low: ArrayLike, high: ArrayLike) -> np.ndarray:
    return (roundest_dates if column.kind == "date" else roundest)(np.asarray(low), np.asarray(high))


def roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A number of few digits in each range from `low` up to, but not including, `high`."""
    finest = np.abs(low) * 1e-17 + 1e-300  # A float has no more digits.
    exponents = np.floor(np.log10(np.maximum(high / 2 - low / 2, finest)) + np.log10(2.000001))
    # Dividing by a power of ten gives the float that the printed decimal is read as.
    up, down = 10 ** np.maximum(exponents, 0), 10 ** np.maximum(-exponents, 0)
    middles = (low / 2 + high / 2) / up * down
    best = low
    for step in (1, 5, 10):
        nearest = np.rint(middles / step)
        for count in (nearest - 1, nearest):
            value = count * step * up / down
            best = np.where((low <= value) & (value < high), value, best)
    return best + 0.0


def roundest_dates(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The same for days since 1970: the start of a year if one fits, else of a month, down to a second."""
    middles = np.rint((low + high) / 2 * _SECONDS_PER_DAY).astype("datetime64[s]")
    best = middles.astype(np.int64) / _SECONDS_PER_DAY
    for unit in _DATE_UNITS:
        starts = middles.astype(f"datetime64[{unit}]")
        for start in ((starts.astype(np.int64) + 1).astype(starts.dtype), starts):
            value = start.astype("datetime64[s]").astype(np.int64) / _SECONDS_PER_DAY
            best = np.where((low <= value) & (value < high), value, best)
    return best


def to_digits(values: np.ndarray, scale: float, digits: int) -> np.ndarray:
    """Round to the decimal place that shows `scale` with so many digits, exactly as printing does."""
    decimals = digits - 1 - int(np.floor(np.log10(scale)))
    return np.array([round(value, decimals) + 0.0 for value in values.ravel().tolist()]).reshape(values.shape)
