"""How recordings are cut. A model keeps this, and cuts new recordings in the same way."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from featlift.errors import option, require


@dataclass(frozen=True)
class Cutting:
    """Windows of `length` seconds, one every `step` or, with an `offset`, one that long after each event.

    With no length, each recording is one signal. The columns are a long table's, and may be empty.
    `drop` names the channels and labels that are left out.
    """

    length: float
    step: float
    offset: float | None = None
    target: str = ""
    recording_column: str = ""
    time_column: str = ""
    drop: tuple[str, ...] = ()

    @classmethod
    def of(cls, length: Any, step: Any, epoch: Any, **names: Any) -> Cutting:
        """From what the user asked for: a `length` and perhaps a `step`, or an `epoch`'s start and stop."""
        require(
            length is None or epoch is None,
            f"Cut either into windows, with {option('length')}, or around events, with {option('epoch')}.",
        )
        if length is None and epoch is None:
            require(step is None, f"{option('step')} needs the windows' {option('length')}.")
            return cls(0.0, 0.0, **names)
        if epoch is None:
            _require_seconds(option("length"), length)
            _require_seconds(option("step"), length if step is None else step)
            return cls(float(length), float(length if step is None else step), **names)
        require(step is None, f"{option('step')} is for windows, but {option('epoch')} cuts at each event.")
        is_pair = np.shape(epoch) == (2,) and all(isinstance(end, Real) for end in epoch)
        require(
            is_pair and -np.inf < epoch[0] < epoch[1] < np.inf,
            f"{option('epoch')} must be a start and a later stop, in seconds from an event, not {epoch!r}.",
        )
        length = float(epoch[1] - epoch[0])
        return cls(length, length, float(epoch[0]), **names)

    @property
    def is_whole(self) -> bool:
        return not self.length

    def __str__(self) -> str:
        if self.is_whole:
            return "whole recordings"
        if self.offset is None:
            return f"windows of {self.length:g} s, one every {self.step:g} s"
        return f"epochs from {self.offset:g} to {self.offset + self.length:g} s around each event"

    def check(self) -> None:
        are_times = np.isfinite([self.length, self.step, self.offset or 0]).all()
        require(are_times and min(self.length, self.step) >= 0, "its windows have no length")


def _require_seconds(name: str, value: Any) -> None:
    is_length = isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < np.inf
    require(is_length, f"{name} must be a positive number of seconds, not {value!r}.")
