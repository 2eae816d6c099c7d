"""The random shapes (dilated kernels, as in ROCKET; Dempster et al. 2020), and how a bank reads a signal.

A bank reads one *trace*: a weighted sum of channels, or of their slopes.
It averages the trace over `width` samples at every `step`, which gives its *level*. A shape is nine
whole numbers, laid on the level `scale` samples apart, and its *response* is their weighted sum.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

TAPS = 9
# As in Hydra, the shapes of a group compete: those whose numbers differ by a multiple of GROUPS.
RIVALS, GROUPS = 8, 16
SHAPES = RIVALS * GROUPS
# The other half are their mirror images, whose responses come almost for free.
DRAWN = SHAPES // 2
# A bank reads the differences of this order.
VALUE, SLOPE = range(ORDERS := 2)
SHARE, PEAK, WINS, LOSSES = range(STATISTICS := 4)
# The first quarter of each interval and the one after its last: the whole, the halves, the quarters.
INTERVALS = ((0, 4), (0, 2), (2, 4), (0, 1), (1, 2), (2, 3), (3, 4))
# Rounding must pick no winner, so near ties all win, and on a flat stretch none does.
NEAR_TIE, LEAST_RESPONSE = 0.9999, 1e-6
POSITIONS_PER_SCALE = 4
# All that the compiled loops take for granted. Banks carry it, so a file from other loops is refused.
RECIPE = (TAPS, RIVALS, GROUPS, STATISTICS, INTERVALS, NEAR_TIE, LEAST_RESPONSE, POSITIONS_PER_SCALE)

_LEAST_BANKS = 12
_MOST_MIXED = 3
_SHAPE_LENGTH = 7.5
_REACHES = (1, 2, 3, 4, 4, 4, 4, 4)


@dataclass(frozen=True, eq=False)
class Banks:
    """`mixes` is (banks, channels); `orders`, `scales` and `widths` are (banks,).

    `drawn` is (banks, DRAWN, TAPS). Responses are divided by the length of their shape, and
    `thresholds`, (banks, SHAPES), apply after that.
    """

    mixes: np.ndarray
    orders: np.ndarray
    scales: np.ndarray
    widths: np.ndarray
    drawn: np.ndarray
    thresholds: np.ndarray
    recipe: tuple = RECIPE

    def __len__(self) -> int:
        return len(self.scales)

    @property
    def feature_shape(self) -> tuple[int, int, int, int]:
        """The axes of a signal's features."""
        return len(INTERVALS), len(self), STATISTICS, SHAPES

    @property
    def taps(self) -> np.ndarray:
        """(banks, SHAPES, TAPS)."""
        return np.hstack([self.drawn, self.drawn[..., ::-1]])

    @property
    def filters(self) -> np.ndarray:
        """(banks, TAPS, SHAPES) shapes of length 1."""
        taps = self.taps.mT.astype(np.float32, order="C")
        return taps / np.sqrt(np.einsum("bts,bts->bs", taps, taps))[:, None]

    def is_valid(self, n_channels: int, n_times: int) -> bool:
        count = len(self)
        expected = (
            (self.mixes, (count, n_channels), np.float32),
            (self.drawn, (count, DRAWN, TAPS), np.int8),
            (self.thresholds, (count, SHAPES), np.float32),
            *((array, (count,), np.int64) for array in (self.orders, self.scales, self.widths)),
        )
        return bool(
            all((a.shape, a.dtype, a.flags.c_contiguous) == (*form, True) for a, *form in expected)
            and np.isin(self.orders, range(ORDERS)).all()
            and np.isin(self.scales, scales_for(n_times)).all()
            and ((self.widths >= 1) & (self.widths <= self.scales)).all()
            and self.drawn.any(axis=2).all()
        )


def steps_of(scales: Any) -> Any:
    """Coarse levels change slowly, so few positions do. That is where the speed comes from."""
    return np.maximum(1, scales // POSITIONS_PER_SCALE)


def scales_for(length: int) -> np.ndarray:
    """1, 2, 4, ... while a shape fits in the signal."""
    return 2 ** np.arange(max(1, ((length - 1) // (TAPS - 1)).bit_length()))


def draw_banks(live: np.ndarray, length: int, rng: np.random.Generator) -> Banks:
    """Random banks, with no thresholds yet, for signals whose `live` channels are not flat."""
    kinds = [
        kind
        for scale in scales_for(length)
        for kind in [(VALUE, scale, -(-scale // 2)), (SLOPE, scale, scale)]
    ]
    count = max(len(kinds), round(_LEAST_BANKS * min(live.sum() ** 0.4, 3)))
    orders, scales, widths = np.resize(kinds[::-1], (count, 3)).T.copy()  # Coarse banks cost least to repeat.
    thresholds = np.zeros((len(scales), SHAPES), np.float32)
    return Banks(
        _draw_mixes(live, len(scales), rng), orders, scales, widths, _draw_taps(len(scales), rng), thresholds
    )


def _draw_mixes(live: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sums and differences of a few channels, dealt out so that all are read about equally often."""
    mixes, channels = np.zeros((count, len(live)), np.float32), np.flatnonzero(live)
    if len(channels) <= 1:
        return mixes + live
    most = min(len(channels), max(_MOST_MIXED, -(-5 * len(channels) // (2 * count))))
    uses = np.zeros(len(channels))
    for mix, size in zip(mixes, rng.permutation(1 + np.arange(count) * most // count), strict=True):
        chosen = np.argsort(uses + rng.random(len(channels)))[:size]
        uses[chosen] += 1
        mix[channels[np.sort(chosen)]] = [1, *rng.choice([-1, 1], size - 1)]
    return mixes


def _draw_taps(count: int, rng: np.random.Generator) -> np.ndarray:
    """Small whole numbers, so that a shape can be printed. Those that sum to zero ignore an offset."""
    shape = (count, DRAWN, TAPS)
    inside = np.abs(np.arange(TAPS) - TAPS // 2) <= rng.choice(_REACHES, shape[:2])[..., None]
    noise = rng.standard_normal(shape) * inside
    means = noise.sum(axis=2, keepdims=True) / inside.sum(axis=2, keepdims=True)
    means[:, ::GROUPS] = 0  # One group in each bank does see the offset.
    noise -= means * inside
    noise *= _SHAPE_LENGTH / np.linalg.norm(noise, axis=2, keepdims=True)
    # Rounding the running sum keeps the total.
    taps = np.diff(noise.cumsum(axis=2).round(), axis=2, prepend=0).astype(np.int8)
    taps[:, 0] = np.arange(TAPS) == TAPS // 2
    taps[:, GROUPS] = -taps[:, 0]
    return taps
