"""A fitted transform: for each binary subproblem, a lifting along one axis or two."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import InputError, require
from featlift.signals.lifting.encoder import GridEncoder
from featlift.signals.lifting.stage import Stage

_ROUND_TRIP_TOLERANCE = 1e-6


def turned(values: np.ndarray, height: int) -> np.ndarray:
    """Transpose each plane of (n, planes * height, width) values."""
    count, _, width = values.shape
    return np.ascontiguousarray(values.reshape(count, -1, height, width).mT).reshape(count, -1, height)


@dataclass(frozen=True, eq=False)
class Lifting:
    """A square transform. An image is lifted `along` each row, and the result `down` each column."""

    along: Stage
    down: Stage | None = None

    @property
    def stages(self) -> tuple[Stage, ...]:
        return (self.along,) if self.down is None else (self.along, self.down)

    def apply(self, signals: np.ndarray) -> np.ndarray:
        lifted = self.along.apply(signals)
        if self.down is None:
            return lifted
        return turned(self.down.apply(turned(lifted, len(self.down.grid))), len(self.along.grid))

    def invert(self, coefficients: np.ndarray) -> np.ndarray:
        if self.down is not None:
            coefficients = turned(
                self.down.invert(turned(coefficients, len(self.down.grid))), len(self.along.grid)
            )
        return self.along.invert(coefficients)

    def round_trip_error(self) -> float:
        """How far a random signal of the training scale is from itself after `apply` and `invert`."""
        units = self.along.taps[:, :1, 0]
        probe = np.random.default_rng(0).standard_normal((2, *self.along.bias.shape)) / units
        with np.errstate(all="ignore"):
            error = np.abs((self.invert(self.apply(probe)) - probe) * units).max()
        return float(np.nan_to_num(error, nan=np.inf))

    def filters(self, outputs: np.ndarray) -> list[np.ndarray]:
        """For each output, the (taps, channels, samples) weights that make its nodes from its box."""
        length = len(self.along.grid)
        across = self.along.grid.filters(outputs % length)
        if self.down is None:
            return [one[:, None] for one in across]
        vertical = self.down.grid.filters(outputs // length % len(self.down.grid))
        return [
            down[:, :, None] * (self.along.taps[top : bottom + 1, place] @ along)
            for down, along, place, (top, bottom, _, _) in zip(
                vertical, across, outputs % length, self.boxes()[outputs], strict=True
            )
        ]

    def by_output(self, values: np.ndarray) -> np.ndarray:
        """A value for each classifier of the last stage, in the order of the output."""
        return (values if self.down is None else turned(values[None], len(self.along.grid))).ravel()

    def boxes(self) -> np.ndarray:
        """(outputs, 4): the first and last channel, and the first and last sample, that each one reads."""
        channels, length = self.along.bias.shape
        channel, place = np.divmod(np.arange(channels * length), length)
        first, last = (ends[place] for ends in self.along.grid.supports())
        if self.down is None:
            return np.column_stack([channel, channel, first, last])
        row = channel % len(self.down.grid)
        top, bottom = (channel - row + ends[row] for ends in self.down.grid.supports())
        return np.column_stack([top, bottom, first, last])


@dataclass(frozen=True, eq=False)
class LiftingModel:
    """`sides` is (subproblems, classes): the class with 1 against the one, or all those, with -1."""

    encoder: GridEncoder
    classes: np.ndarray
    sides: np.ndarray
    liftings: tuple[Lifting, ...]

    @property
    def signal_shape(self) -> tuple[int, ...]:
        """(channels, time)."""
        return self.liftings[0].along.bias.shape

    @property
    def size(self) -> int:
        """The number of values in a signal, and so in each subproblem's output."""
        return self.liftings[0].along.bias.size

    def apply(self, signals: np.ndarray) -> np.ndarray:
        if len(self.liftings) == 1:
            return self.liftings[0].apply(signals).reshape(len(signals), -1)
        out = np.empty((len(signals), len(self.liftings), *signals.shape[1:]))
        for subproblem, lifting in enumerate(self.liftings):
            out[:, subproblem] = lifting.apply(signals)
        return out.reshape(len(signals), -1)

    def features(self, X: Any) -> np.ndarray:
        return self.apply(self.encoder.encode(X))

    def invert(self, coefficients: np.ndarray) -> np.ndarray:
        """Each subproblem's output holds the whole signal, so take the one that restores it best."""
        subproblem = int(np.argmin([self.round_trip_error(index) for index in range(len(self.liftings))]))
        return self.invert_subproblem(
            subproblem, coefficients[:, subproblem * self.size : (subproblem + 1) * self.size]
        )

    def round_trip_error(self, subproblem: int) -> float:
        lifting = self.liftings[subproblem]
        require(
            not lifting.stages[-1].is_nonlinear_in_even,
            "This transform cannot be inverted: its kernel makes each coefficient a nonlinear function "
            "of the even sample. Fit with variant='unregularized', whose kernel reads only coarse values.",
        )
        return lifting.round_trip_error()

    def require_invertible(self, subproblem: int) -> None:
        lifting = self.liftings[subproblem]
        if self.round_trip_error(subproblem) > _ROUND_TRIP_TOLERANCE:
            stage = min(lifting.stages, key=lambda stage: stage.even_shares.min())
            channel, place = np.unravel_index(stage.even_shares.argmin(), stage.bias.shape)
            level, position, _ = (values[place] for values in stage.grid.places())
            line = "column" if stage is lifting.down else "row" if self.encoder.is_image else "channel"
            raise InputError(
                f"This transform cannot be inverted: the classifier at level {level}, position {position} of "
                f"{line} {channel} gives its even sample next to no weight, as when that sample is constant "
                "in training. Fit with variant='unregularized', which fixes that weight at 1, or with fewer "
                "levels."
            )

    def invert_subproblem(self, subproblem: int, coefficients: np.ndarray) -> np.ndarray:
        self.require_invertible(subproblem)
        signals = self.liftings[subproblem].invert(coefficients.reshape(-1, *self.signal_shape))
        return signals.reshape(-1, *self.encoder.shape)

    def table(self) -> pd.DataFrame:
        """One row for each output: its subproblem, level, position, support and leave-one-out error."""
        lifting, layout, count = self.liftings[0], self.encoder.layout, len(self.liftings)
        top, bottom, first, last = lifting.boxes().T
        channel, place = np.divmod(np.arange(self.size), layout.n_times)
        names = np.array(layout.channel_names, dtype=object)
        if lifting.down is None:
            columns = {"channel": names[channel], **_places(lifting.along, place, "")}
            columns |= {"start": layout.sample_times[first], "stop": layout.sample_times[last]}
        else:
            plane, row = np.divmod(channel, self.encoder.height)
            columns = {"channel": names[plane], **_places(lifting.down, row, "row_")}
            columns |= _places(lifting.along, place, "column_")
            columns |= {"level": np.maximum(columns["row_level"], columns["column_level"])}
            columns |= {
                "top": top - channel + row,
                "bottom": bottom - channel + row,
                "left": first,
                "right": last,
            }
        return pd.DataFrame(
            {
                "contest": np.repeat(
                    [subproblem_name(sides, self.classes) for sides in self.sides], self.size
                ),
                **{name: np.tile(values, count) for name, values in columns.items()},
                "error": np.concatenate([one.by_output(one.stages[-1].errors) for one in self.liftings]),
            }
        )

    def feature_names(self) -> list[str]:
        """Such as `d2[5]: Cz, 250 to 370 ms`: detail 5 of level 2, and its support."""
        lifting = self.liftings[0]
        codes = [_codes(stage) for stage in reversed(lifting.stages)]
        length, height = self.encoder.layout.n_times, self.encoder.height
        names = [
            (f"{codes[0][index // length % height]} x " if lifting.down else "")
            + f"{codes[-1][index % length]}: {self.encoder.place(*box)}"
            for index, box in enumerate(lifting.boxes().tolist())
        ]
        if len(self.sides) == 1:
            return names
        return [f"{name} ({subproblem_name(sides, self.classes)})" for sides in self.sides for name in names]

    def check(self) -> None:
        self.encoder.check()
        require(self.classes.ndim == 1 and self.liftings, "it has no subproblems")
        require(self.sides.shape == (len(self.liftings), len(self.classes)), "its subproblems do not fit")
        channels = self.encoder.layout.n_channels
        length = self.encoder.layout.n_times
        height = self.encoder.height
        for lifting in self.liftings:
            require((lifting.down is not None) == self.encoder.is_image, "its axes do not fit")
            lifting.along.check(channels, length)
            if lifting.down is not None:
                lifting.down.check(channels // height * length, height)


def side_names(sides: np.ndarray, classes: np.ndarray) -> tuple[str, str]:
    """What a negative and a positive score stand for."""
    return str(classes[sides.argmin()]) if (sides < 0).sum() == 1 else "the rest", str(
        classes[sides.argmax()]
    )


def subproblem_name(sides: np.ndarray, classes: np.ndarray) -> str:
    return " against ".join(reversed(side_names(sides, classes)))


def _places(stage: Stage, which: np.ndarray, prefix: str) -> dict[str, np.ndarray]:
    level, position, _ = stage.grid.places()
    kind = np.where(stage.grid.is_detail, "detail", "coarse")
    return {
        f"{prefix}kind": kind[which],
        f"{prefix}level": level[which],
        f"{prefix}position": position[which],
    }


def _codes(stage: Stage) -> list[str]:
    """The paper's names, such as d2[5], with positions counted from 0."""
    levels, positions, _ = stage.grid.places()
    places = zip(stage.grid.is_detail, levels, positions, strict=True)
    return [f"{'d' if is_detail else 'c'}{level}[{position}]" for is_detail, level, position in places]
