"""A long table's time stamps: their unit, whether they are even, and the sampling rate that they give."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from featlift.errors import InputError, option, require
from featlift.signals.layout import RATE_TOLERANCE, SECONDS_IN, time_unit

# An array that may be on disk.
Stored = Callable[[], np.ndarray]

_TIME_WORDS = {"t", "ts", "time", "times", "timestamp", "timestamps", "stamp", "datetime", "date", "elapsed"}
# Rounding and jitter move a stamp by under a step, and do not add up over this many as a change of rate does.
_STRETCH = 32
# Numbers this large count from 1970, in these units.
_EPOCH_UNITS = ((1e17, "ns"), (1e14, "µs"), (1e11, "ms"))


def name_words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-zµμ]+|\d+", name)]


def is_named_like_time(name: str) -> bool:
    """Such as `time`, `seconds`, `t_ms` or `Timestamp (s)`; but `h` and `min` may be channels."""
    words = name_words(name)
    if len(words) == 1:
        return words[0] in _TIME_WORDS or (time_unit(words[0]) != "" and words[0] not in ("h", "min"))
    return bool(words) and all(
        word in _TIME_WORDS | {"unix", "utc", "in"} or time_unit(word) for word in words
    )


def stamp_values(column: pd.Series) -> tuple[np.ndarray, str]:
    """The stamps as numbers, with their unit if their type or their name tells it."""
    if pd.api.types.is_numeric_dtype(column):
        named = [unit for word in name_words(str(column.name)) if (unit := time_unit(word))]
        return column.to_numpy(np.float64, na_value=np.nan), named[-1] if named else ""
    if column.dtype.kind not in "mM":
        column = _parsed(column)
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    return (column / pd.Timedelta(seconds=1)).to_numpy(np.float64, na_value=np.nan), "s"


def _parsed(column: pd.Series) -> pd.Series:
    with suppress(ValueError, TypeError):
        return pd.to_datetime(column, format="ISO8601", utc=True)
    try:
        require(column.dropna().astype(str).str.contains(":").all(), "")
        return pd.to_timedelta(column.astype(object).map(str, na_action="ignore"))
    except ValueError:
        raise InputError(
            f"The time stamps in {column.name!r} must be numbers, ISO dates or times of day such as "
            f"12:30:00.02, unlike {str(column.dropna().iloc[0])[:40]!r}."
        ) from None


class Clock:
    """The stamps of one recording, in consecutive `pieces`. `place` names them in messages."""

    def __init__(self, pieces: Sequence[Stored], unit: str, place: str) -> None:
        self._pieces, self._unit, self._place = pieces, unit, place

    def order(self) -> np.ndarray | None:
        """What sorts the rows by time, or None if they are in order."""
        if all((np.diff(stamps) >= 0).all() for stamps in self._overlapping()):
            return None
        return np.argsort(np.concatenate([piece() for piece in self._pieces]), kind="stable")

    def rate(self, count: int, expected: float | None) -> float:
        """The rate in Hz of `count` stamps in order. An `expected` one settles a unit that is not known."""
        self._require_even()
        first, last = self._pieces[0]()[0], self._pieces[-1]()[-1]
        step = (last - first) / (count - 1)
        unit = self._unit or next((unit for least, unit in _EPOCH_UNITS if first > least), "")
        if not unit and expected:
            counted = [expected] if step == 1 else []  # The stamps may just number the samples.
            fitting = [1 / (step * SECONDS_IN[unit]) for unit in ("s", "ms", "µs", "ns")] + counted
            rate = next((rate for rate in fitting if abs(rate / expected - 1) <= RATE_TOLERANCE), 1 / step)
        else:
            rate = 1 / (step * SECONDS_IN[unit or "s"])
        is_whole = abs(round(rate) / rate - 1) < min(1e-3, 1 / count)  # Stamps are often rounded.
        return float(round(rate) if is_whole else rate)

    def _overlapping(self) -> Iterator[np.ndarray]:
        stamps = np.empty(0)
        for piece in self._pieces:
            stamps = np.append(stamps[-_STRETCH:], piece())
            yield stamps

    def _require_even(self) -> None:
        """Repeats are looked for first, since they would spoil the usual step."""
        steps = []
        for stamps in self._overlapping():
            if (repeated := np.diff(stamps) == 0).any():
                stamp = self._shown(stamps[repeated.argmax()])
                raise InputError(
                    f"The time stamps {self._place} are repeated: {stamp} comes more than once. If the rows "
                    "are of several recordings, name the column that parts them with "
                    f"{option('recording_column')}. If rows are doubled, remove them. {_rounding_advice()}"
                )
            if lag := min(_STRETCH, len(stamps) // 3 or len(stamps) - 1):
                steps.append(np.median(stamps[lag:] - stamps[:-lag]) / lag)
        step = float(np.median(steps))
        for stamps in self._overlapping():
            self._require_steps(stamps, step, 1, 0.5)
            self._require_steps(stamps, step, _STRETCH, 1.0)

    def _require_steps(self, stamps: np.ndarray, step: float, lag: int, slack: float) -> None:
        errors = abs((stamps[lag:] - stamps[:-lag]) / step - lag)
        if len(errors) and errors.max() > slack:
            before, after = map(self._shown, stamps[errors.argmax() + np.array([0, lag])])
            usual = f"{step:.4g} {self._unit}".strip()
            raise InputError(
                f"The time stamps {self._place} are uneven: the usual step is {usual}, but they go from "
                f"{before} to {after} in {lag} step(s). Resample to even steps, or make each unbroken "
                f"stretch a recording of its own. {_rounding_advice()}"
            )

    def _shown(self, stamp: float) -> str:
        is_date = self._unit == "s" and 1e8 < stamp < 9e9
        return str(pd.Timestamp(round(stamp * 1e6), unit="us")) if is_date else f"{stamp:.15g}"


def _rounding_advice() -> str:
    return (
        f"If the stamps are only imprecise, leave them out with {option('drop')}, and give {option('sfreq')}."
    )
