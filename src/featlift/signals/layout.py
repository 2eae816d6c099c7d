"""Signals in the one layout that all signal code reads, and what their axes mean."""

import re
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from featlift.errors import InputError, option, require
from featlift.parallel import slices, thread_map
from featlift.signals.cutting import Cutting
from featlift.signals.sensors import Sensor

SECONDS_IN = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0}
# Two sampling rates that are this close are one rate, measured by two clocks.
RATE_TOLERANCE = 0.01

_VALUES_PER_TASK = 2**19
_BY_SIGNAL = ("values", "lengths", "labels", "groups", "recordings", "starts")
_SPELLINGS = {
    **dict.fromkeys(("nanos", "nanoseconds"), "ns"),
    **dict.fromkeys(("us", "μs", "usec", "micros", "microseconds"), "µs"),
    **dict.fromkeys(("msec", "millis", "milliseconds"), "ms"),
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("minute", "minutes"), "min"),
    **dict.fromkeys(("hour", "hours"), "h"),
}
_NAME_AND_UNIT = re.compile(r"(.+?)\s*(?:,\s*([^,]+)|\(([^()]+)\)|\[(.+)\]|\s/\s(.+))")


@dataclass(frozen=True, eq=False)
class Layout:
    """The axes of a set of signals. Fitted models keep one, to name features and check new data.

    `times` are the samples' places along the axis, whether or not that is time. `axis_name` and `time_unit`
    are its name and unit, or empty. `columns` are a frame's labels if they are text, and `column_numbers`
    if they are or spell numbers. `sensors` hold what MNE knew of the channels. `events` pairs the classes
    with their codes, if they were learned from MNE's events. `cutting` made the signals from recordings.
    """

    n_channels: int
    n_times: int
    has_channel_axis: bool
    times: np.ndarray | None = None
    channels: tuple[str, ...] | None = None
    time_unit: str = ""
    columns: tuple[str, ...] | None = None
    axis_name: str = ""
    column_numbers: np.ndarray | None = None
    sensors: tuple[Sensor, ...] = ()
    events: tuple[tuple[str, int], ...] = ()
    cutting: Cutting | None = None

    @property
    def channel_names(self) -> tuple[str, ...]:
        return self.channels or tuple(f"channel {index}" for index in range(self.n_channels))

    @property
    def channel_units(self) -> tuple[str, ...]:
        """Each channel's unit, such as "V", or nothing where it is not known."""
        units = {sensor.name: sensor.unit for sensor in self.sensors}
        return tuple(units.get(name, "") for name in self.channel_names)

    @property
    def positions(self) -> np.ndarray:
        """(channels, 3): where each channel sat, in metres, or NaN where that is not known."""
        known = {sensor.name: sensor.position for sensor in self.sensors}
        return np.array([known.get(name) or (np.nan,) * 3 for name in self.channel_names])

    @property
    def sample_times(self) -> np.ndarray:
        """Each sample's time, or its number where no times were given."""
        return np.arange(self.n_times) if self.times is None else self.times

    @property
    def seconds(self) -> np.ndarray | None:
        """Each sample's time in seconds, if the axis is in a unit of time."""
        if self.times is None or self.time_unit not in SECONDS_IN:
            return None
        return self.times * SECONDS_IN[self.time_unit]

    @property
    def step(self) -> float:
        """The mean distance between samples, in the unit of `sample_times`."""
        return 1.0 if self.times is None else float(abs(self.times[-1] - self.times[0]) / (self.n_times - 1))

    @cached_property
    def sfreq(self) -> float | None:
        """The sampling rate in Hz. None unless the samples are evenly spaced in a unit of time."""
        if self.seconds is None or np.ptp(np.diff(self.sample_times)) > 0.75 * self.step:
            return None
        return float(f"{1 / (self.step * SECONDS_IN[self.time_unit]):.10g}")

    @property
    def axis_noun(self) -> str:
        """The user's name for the axis. Without one it is "time", but a frame's labels may be anything."""
        is_frame = self.column_numbers is not None or self.columns is not None
        return self.axis_name or ("position" if is_frame and self.seconds is None else "time")

    @property
    def extent_noun(self) -> str:
        """What a feature counts a share of: "time", or "samples" along any other axis."""
        return "time" if self.axis_noun == "time" else "samples"

    @property
    def axis_label(self) -> str:
        """For a plot of `axis_values`, such as "wavelength (nm)"."""
        if self.times is None:
            return f"{self.axis_name} (sample)" if self.axis_name else "sample"
        unit = self._shown_unit[1]
        return f"{self.axis_noun} ({unit})" if unit else self.axis_noun

    def axis_values(self, length: int = 0) -> np.ndarray:
        """The samples' places in the unit of `span`. A `length` may go past the last."""
        places, length = self.sample_times * self._shown_unit[0], length or self.n_times
        beyond = places[-1] + (places[-1] - places[-2]) * np.arange(1, length - self.n_times + 1)
        return np.append(places, beyond)[:length]

    @property
    def _shown_unit(self) -> tuple[int, str]:
        """The factor from `times` to what is shown, and its unit. Seconds that nobody chose may become ms."""
        is_fine = self.times is not None and self.time_unit == "s" and self.step < 0.1
        return (1000, "ms") if is_fine and not self.axis_name else (1, self.time_unit)

    def span(self, first: int, last: int) -> str:
        """The samples from `first` to `last`, both included, in the user's units."""
        ends = self.sample_times[[first] if first == last else [first, last]]
        if self.times is None:
            return ("sample " if first == last else "samples ") + " to ".join(map(str, ends))
        factor, unit = self._shown_unit
        decimals = max(0, int(np.ceil(-np.log10(self.step * factor))) + (unit not in SECONDS_IN))
        words = (np.format_float_positional(round(end * factor, decimals) + 0.0, trim="-") for end in ends)
        return f"{'' if unit else self.axis_name} {' to '.join(words)} {unit}".strip()

    def duration(self, samples: int) -> str:
        """A number of samples as a length along the axis, if its unit is known."""
        if self.times is None or not self.time_unit:
            return f"{samples} sample" + "s" * (int(samples) != 1)
        length = samples * self.step
        if self.time_unit == "s" and length < 0.9995 and not self.axis_name:
            return f"{length * 1000:.3g} ms"
        return f"{float(f'{length:.4g}'):g} {self.time_unit}"

    def check(self) -> None:
        require(self.n_channels >= 1, "There are no channels.")
        require(self.n_times >= 2, "A signal needs 2 or more samples, but these have 1 (n_features = 1).")
        require(self.columns is None or len(self.columns) == self.n_times, "The column names do not fit.")
        labels_fit = self.column_numbers is None or self.column_numbers.shape == (self.n_times,)
        require(labels_fit, "The column labels do not fit.")
        require(
            all(len(sensor.position or "xyz") == 3 for sensor in self.sensors), "A position does not fit."
        )
        require(all(list(map(type, pair)) == [str, int] for pair in self.events), "The events do not fit.")
        if self.cutting is not None:
            self.cutting.check()
        if self.channels is not None:
            count = len(self.channels)
            require(count == self.n_channels, f"channels has {count} names for {self.n_channels} channels.")
            require(len(set(self.channels)) == count, "channels must not repeat a name.")
        if self.times is not None:
            require(
                self.times.shape == (self.n_times,),
                f"times has shape {self.times.shape}; it needs one value for each of {self.n_times} samples.",
            )
            require(is_monotonic(self.times), "times must be finite numbers that only rise or only fall.")


def name_and_unit(text: str) -> tuple[str, str]:
    """Take apart "wavelength, nm", "wavelength (nm)", "wavelength [nm]" or "wavelength / nm"."""
    found = _NAME_AND_UNIT.fullmatch(text.strip())
    name, unit = filter(None, found.groups()) if found else (text.strip(), "")
    return name, time_unit(unit.strip()) or unit.strip()


def time_unit(word: str) -> str:
    """The key of `SECONDS_IN` that a word spells, or nothing."""
    return word if word in SECONDS_IN else _SPELLINGS.get(word.lower(), "")


def require_rate(sfreq: Any) -> None:
    is_rate = isinstance(sfreq, Real) and not isinstance(sfreq, bool) and 0 < float(sfreq) < np.inf
    require(is_rate, f"{option('sfreq')} must be a positive number of samples a second, not {sfreq!r}.")


def row_tasks(signals: np.ndarray, values: int = _VALUES_PER_TASK) -> list[slice]:
    """Slices of whole signals that hold about that many values each."""
    return slices(len(signals), max(1, values // (signals.shape[1] * signals.shape[2])))


def is_monotonic(times: np.ndarray) -> bool:
    return bool(np.isfinite(times).all() and abs(np.sign(np.diff(times)).sum()) == len(times) - 1)


@dataclass(frozen=True, eq=False)
class Signals:
    """`values` is (signals, channels, time), float32 or float64, and may be the caller's own memory.

    NaN marks a gap, and pads each signal from its entry in `lengths` up to the longest.
    `labels` are those that came with the data, such as MNE's event codes, which `label_names` names.
    Windows have `groups` that belong together, the names of their `recordings`, and `starts` in seconds.
    An excerpt may be unlike the training signals, since the recording as a whole was found to be like them.
    """

    values: np.ndarray
    lengths: np.ndarray
    layout: Layout
    labels: np.ndarray | None = None
    label_names: dict[int, str] | None = None
    groups: np.ndarray | None = None
    recordings: np.ndarray | None = None
    starts: np.ndarray | None = None
    is_excerpt: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @property
    def shape(self) -> tuple[int, ...]:
        """As the user gave it. With this and indexing, scikit-learn can cut signals into folds."""
        return self.values.shape if self.layout.has_channel_axis else self.values[:, 0].shape

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values.reshape(self.shape), dtype, copy=copy)

    def __getitem__(self, rows: Any) -> Signals:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        by_signal = {name: getattr(self, name) for name in _BY_SIGNAL}
        return replace(self, **{name: own[rows] for name, own in by_signal.items() if own is not None})

    def groups_or(self, given: Any) -> Any:
        """The groups that were given, or else the signals' own, if there are several."""
        has_own = given is None and self.groups is not None and (self.groups != self.groups[0]).any()
        return self.groups if has_own else given

    def near(self, rows: np.ndarray) -> np.ndarray:
        """A mask of the windows that overlap those `rows`, or come within a window's length of them."""
        if self.starts is None or self.recordings is None:
            return np.isin(np.arange(len(self)), rows)
        reach = 2 * self.layout.n_times * self.layout.step * (1 - 1e-6)
        # On one line, each recording lies out of the others' reach.
        places = self.starts + np.unique(self.recordings, return_inverse=True)[1] * (
            self.starts.max() + 2 * reach
        )
        taken = np.sort(places[rows])
        return np.searchsorted(taken, places + reach) > np.searchsorted(taken, places - reach)

    def with_layout(self, layout: Layout) -> Signals:
        """The same values, which need not be scanned again."""
        changed = copy(self)
        object.__setattr__(changed, "layout", layout)
        return changed

    @property
    def extents(self) -> np.ndarray:
        """(2, signals, channels): each trace's least and greatest sample, or NaN if it is all gaps."""
        return self._scan[0]

    @property
    def has_gaps(self) -> bool:
        return self._scan[1]

    @cached_property
    def _scan(self) -> tuple[np.ndarray, bool]:
        """One look at the values serves every check of them."""
        values, extents = self.values, np.empty((2, *self.values.shape[:2]))

        def fill(rows: slice) -> bool:
            # With short traces this is twice as fast as reducing along an axis.
            flat, shape = values[rows].ravel(), (-1, values.shape[1])
            starts = np.arange(0, len(flat), values.shape[2])
            lows = np.minimum.reduceat(flat, starts)
            has_gaps = bool(np.isnan(lows).any())
            extents[0, rows] = (np.fmin.reduceat(flat, starts) if has_gaps else lows).reshape(shape)
            extents[1, rows] = np.fmax.reduceat(flat, starts).reshape(shape)
            return has_gaps

        return extents, any(thread_map(fill, row_tasks(values)))

    def complete(self) -> np.ndarray:
        """The values, for methods that need one length and no gaps."""
        if (uneven := self.lengths != self.lengths[0]).any():
            raise InputError(
                f"Signal {uneven.argmax()} has {self.lengths[uneven.argmax()]} samples and signal 0 has "
                f"{self.lengths[0]}. This method needs one length: crop or resample them."
            )
        if self.has_gaps:
            signal, channel, sample = np.argwhere(np.isnan(self.values))[0]
            raise InputError(
                f"Signal {signal} has a gap (NaN) in {self.layout.channel_names[channel]} at sample "
                f"{sample}. This method needs every sample: fill the gaps or drop the signal."
            )
        return self.values
