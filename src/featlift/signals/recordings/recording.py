"""One recording, whatever its source: samples that are read on demand, and what is known of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import require
from featlift.signals.cutting import Cutting
from featlift.signals.layout import Layout
from featlift.signals.sensors import Sensor


@dataclass(frozen=True, eq=False)
class Marks:
    """A value for every sample, stored where it changes. `starts` rise from 0, and None or NaN is a gap."""

    starts: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, starts: np.ndarray | None = None) -> Marks:
        """From each sample's value or, with `starts`, from runs of which neighbours may be alike."""
        changes = np.flatnonzero(np.diff(pd.factorize(values)[0], prepend=-2))
        return cls(changes if starts is None else starts[changes], values[changes])

    @classmethod
    def constant(cls, value: Any) -> Marks:
        return cls(np.zeros(1, np.intp), np.array([value], dtype=object))

    def at(self, samples: np.ndarray) -> np.ndarray:
        return self.values[np.searchsorted(self.starts, samples, side="right") - 1]

    def runs(self, n_samples: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The start, the stop and the value of each run that is no gap."""
        known = ~pd.isna(self.values)
        return self.starts[known], np.append(self.starts[1:], n_samples)[known], self.values[known]


@dataclass(frozen=True, eq=False)
class Recording:
    """`read(start, stop, picks)` gives the (channels, samples) of the `channels` at the places `picks`.

    `labels` are what is to be learned, if anything, and `marks` whatever else was asked for, by name.
    Where epochs are to be cut, each run of `events` starts at one.
    `spoiled` is (2, spans): the starts and stops of stretches that must not be learned from.
    """

    name: str
    subject: str | None
    sfreq: float
    n_samples: int
    channels: tuple[str, ...]
    read: Callable[[int, int, Sequence[int]], np.ndarray]
    dtype: type
    labels: Marks | None = None
    marks: dict[str, Marks] = field(default_factory=dict)
    events: Marks | None = None
    sensors: tuple[Sensor, ...] = ()
    spoiled: np.ndarray = field(default_factory=lambda: np.empty((2, 0), np.intp))


@dataclass(frozen=True)
class Choices:
    """All that is asked of a reader of recordings. Names are empty where they are left to it.

    Only `labelled` windows lie within a label and avoid bad stretches. `keep` names more marks to read,
    and `numeric` columns that are channels however they vary.
    With a model's `fitted` layout, a column that the `cutting` remembers may be missing.
    """

    cutting: Cutting
    labelled: bool = True
    channels: tuple[str, ...] = ()
    groups: str = ""
    keep: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    sfreq: float | None = None
    fitted: Layout | None = None

    @classmethod
    def like(cls, fitted: Layout, cutting: Cutting | None = None) -> Choices:
        """To cut new recordings as a model's were, or by a `cutting` that gives signals like its own."""
        cutting = cutting or fitted.cutting
        assert cutting is not None
        if (own := fitted.cutting) is not None:
            is_alike = np.allclose([own.length, own.offset or 0], [cutting.length, cutting.offset or 0])
            require(is_alike, f"The model was fitted on {own}, so it cannot read {cutting}.")
            columns = {name: getattr(cutting, name) or getattr(own, name) for name in _REMEMBERED}
            cutting = replace(cutting, **columns)
        return cls(cutting, labelled=False, channels=fitted.channels or (), fitted=fitted)

    @property
    def marks(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.groups, *self.keep))))

    @property
    def needs_labels(self) -> bool:
        """Epochs are cut at the labels, even to predict."""
        return self.labelled or self.cutting.offset is not None

    @property
    def expected_rate(self) -> float | None:
        return self.sfreq or (self.fitted.sfreq if self.fitted else None)


_REMEMBERED = ("target", "recording_column", "time_column", "drop")
