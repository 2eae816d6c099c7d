"""Soft windows along a line or around a circle."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require


@dataclass(frozen=True, eq=False)
class Knots:
    """Window k is 1 at `places[k]`, and falls in a straight line to 0 at its neighbours.

    With a `period` the windows repeat; with 0, the first and last stay at 1 beyond their places.
    """

    places: np.ndarray
    period: float

    @classmethod
    def over(cls, values: np.ndarray, count: int, period: float = 0.0) -> Knots:
        """One window for each cluster of equal values if they are few, and else evenly spaced ones."""
        values = values % period if period else values
        low, high = (0.0, period) if period else np.quantile(values, [0.005, 0.995])
        ordered, tolerance = np.sort(values), 1e-3 * (high - low)
        places = ordered[np.diff(ordered, prepend=ordered[-1] - period if period else -np.inf) > tolerance]
        if not 2 <= len(places) <= count:
            places = np.linspace(low, high if high > low else low + 1, count, endpoint=not period)
        return cls(places, period)

    def __len__(self) -> int:
        return len(self.places)

    def windows(self, values: np.ndarray) -> np.ndarray:
        """(values, windows); each row sums to 1."""
        lower, upper, part, _ = self._locate(values)
        windows, rows = np.zeros((len(values), len(self))), np.arange(len(values))
        windows[rows, lower], windows[rows, upper] = 1 - part, part
        return windows

    def slopes(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The derivative of `windows(values) @ weights`."""
        lower, upper, part, width = self._locate(values)
        return (weights[upper] - weights[lower]) * ((part > 0) * (part < 1) / width)[:, None]

    def _locate(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each value's two windows, how far it is from the lower to the upper, and their distance."""
        places = self.places
        if self.period:
            values = places[0] + (values - places[0]) % self.period
            places = np.append(places, places[0] + self.period)
        lower = np.searchsorted(places[1:-1], values, side="right")
        width = places[lower + 1] - places[lower]
        return lower, (lower + 1) % len(self), np.clip((values - places[lower]) / width, 0, 1), width

    def check(self) -> None:
        is_valid = self.places.ndim == 1 and len(self) > 1 and (np.diff(self.places) > 0).all()
        require(is_valid and self.period >= 0, "its windows are not in order")
