"""Signals and images for methods that are tied to position, and so need every sample."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.signals.inputs import as_signals, as_signals_like
from featlift.signals.layout import Layout, Signals
from featlift.signals.ranges import Ranges


@dataclass(frozen=True, eq=False)
class GridEncoder:
    """Gives (n, channels, time) float64 arrays. The rows of an image count as its channels.

    `shape` is that of one signal or image as the user gave it. With `any_length`, training signals
    had unequal lengths: each is aligned at its start, and its last value is held up to the longest.
    """

    layout: Layout
    shape: tuple[int, ...]
    is_image: bool
    any_length: bool
    ranges: Ranges | None = None

    @classmethod
    def fitted(cls, signals: Signals, image_shape: tuple[int, ...] | None) -> tuple[GridEncoder, np.ndarray]:
        """The encoder and the encoded training data. An image's rows are no channels, so it has no ranges."""
        shape, any_length = image_shape or signals.shape[1:], bool(np.ptp(signals.lengths))
        encoder = cls(signals.layout, shape, bool(image_shape), any_length)
        signals = encoder._filled(signals)
        ranges, values = (None, signals.values) if image_shape else Ranges.fitted(signals)
        return replace(encoder, ranges=ranges), _as_doubles(values)

    @property
    def n_inputs(self) -> int:
        return self.shape[0]

    @property
    def given_names(self) -> tuple[str, ...] | None:
        return self.layout.columns

    @property
    def height(self) -> int:
        """The number of channels that make one plane of an image; 1 for signals."""
        return self.shape[-2] if self.is_image else 1

    def encode(self, X: Any) -> np.ndarray:
        if self.is_image:
            rows, shape = _as_rows(X), np.shape(X)[1:]
            require(
                shape == self.shape, f"These images are {shape}, but the model was fitted on {self.shape}."
            )
            X = rows
        signals = self._filled(as_signals_like(X, self.layout, self.any_length))
        return _as_doubles(self.ranges.admitted(signals, self.layout) if self.ranges else signals.values)

    def _filled(self, signals: Signals) -> Signals:
        if self.any_length:
            held = np.minimum(np.arange(self.layout.n_times), signals.lengths[:, None, None] - 1)
            values = np.take_along_axis(signals.values, held, axis=2)
            signals = replace(signals, values=values, lengths=np.full(len(values), values.shape[2]))
        signals.complete()
        return signals

    def place(self, top: int, bottom: int, first: int, last: int) -> str:
        """A rectangle of channels and samples, ends included, in words."""
        if not self.is_image:
            is_named = self.layout.channels or self.layout.n_channels > 1
            channel = self.layout.channels[top] if self.layout.channels else f"channel {top}"
            return f"{channel}, " * bool(is_named) + self.layout.span(first, last)
        plane = f"channel {top // self.height}, " * (len(self.shape) == 3)
        return f"{plane}rows {top % self.height} to {bottom % self.height}, columns {first} to {last}"

    def check(self) -> None:
        self.layout.check()
        if self.ranges:
            self.ranges.check(self.layout.n_channels)
        sizes = np.prod(self.shape[:-1]), *self.shape[-1:]
        fits = sizes == (self.layout.n_channels, self.layout.n_times) and min(self.shape) > 0
        require(fits and len(self.shape) - self.is_image in (1, 2), "its shape does not match its layout")


def signals_or_images(X: Any, ndim: int, **axes: Any) -> tuple[Signals, tuple[int, ...] | None]:
    """Training data as signals and, if it was images, the shape of one. `axes` go to `as_signals`."""
    require(ndim in (1, 2), f"ndim must be 1 for signals or 2 for images, not {ndim!r}.")
    if ndim == 1:
        return as_signals(X, **axes), None
    require(all(value is None for value in axes.values()), f"Images take none of {', '.join(axes)}.")
    return as_signals(_as_rows(X)), np.shape(X)[1:]


def _as_doubles(values: np.ndarray) -> np.ndarray:
    return np.require(values, np.float64, ["C", "W"])


def _as_rows(images: Any) -> np.ndarray:
    is_list = isinstance(images, list | tuple)
    require(not is_list or len({np.shape(image) for image in images}) <= 1, "Images must all have one size.")
    images = np.asanyarray(images)
    require(
        images.ndim in (3, 4) and images.size,
        f"X has shape {images.shape}. Images are (n, height, width) or (n, channels, height, width).",
    )
    return images.reshape(len(images), -1, images.shape[-1])
