"""Run the compiled loops over many signals, on all threads."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from featlift.parallel import slices, thread_map
from featlift.signals.encoder import lengths_of
from featlift.signals.families.convolutions.banks import (
    DRAWN,
    LEAST_RESPONSE,
    NEAR_TIE,
    ORDERS,
    RIVALS,
    SHAPES,
    TAPS,
    Banks,
    steps_of,
)
from featlift.signals.families.convolutions.loops import ROW, pool, running_sums, scratch_size
from featlift.signals.families.convolutions.share_loops import share_out
from featlift.simd import WIDEST

# About a millisecond of work. A signal costs as much as this many more samples, whatever its length.
_SAMPLES_PER_TASK, _OVERHEAD = 2**13, 40
_LINE = 64
_VALUES_FOR_THRESHOLDS = 2**15


def aligned(*shape: int) -> np.ndarray:
    """Empty float32 that starts on a cache line, since a vector across two lines costs double."""
    size = int(np.prod(shape))
    memory = np.empty(size + _LINE // 4, np.float32)
    start = -memory.ctypes.data % _LINE // 4
    return memory[start : start + size].reshape(shape)


def pooled_features(banks: Banks, signals: np.ndarray) -> np.ndarray:
    """The (n, features) matrix, whose columns unfold to `banks.feature_shape`."""
    features = aligned(len(signals), int(np.prod(banks.feature_shape)))
    _run(banks, signals, np.empty((0, 0), np.float32), features)
    return features


def pooled_scores(banks: Banks, signals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`pooled_features(...) @ weights`, without that matrix. Column-major weights need no copy."""
    lanes = np.zeros((len(signals), weights.shape[1] * WIDEST), np.float32)
    _run(banks, signals, np.require(weights.T, np.float32, ["C", "W"]), lanes)
    return lanes.reshape(len(signals), -1, WIDEST).sum(axis=2, dtype=np.float64)


def _even_and_odd(filters: np.ndarray) -> np.ndarray:
    """The even part of each shape up to its middle tap, and the odd part after that."""
    signs = np.sign(TAPS // 2 - np.arange(TAPS, dtype=np.float32))[:, None]
    return np.ascontiguousarray((filters + signs * filters[:, ::-1]) / (1 + np.abs(signs)))


def _bank_arrays(banks: Banks) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mixes, geometry and filters, as the loops take them."""
    geometry = np.column_stack([banks.orders, banks.scales, banks.widths, steps_of(banks.scales)])
    return (
        np.require(banks.mixes, requirements=["C", "W"]),
        geometry,
        _even_and_odd(banks.filters[..., :DRAWN]),
    )


def _sums_of(signals: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    sums = np.empty((*signals.shape[:2], ORDERS, signals.shape[2] + 1))
    running_sums(np.require(signals, np.float32, ["C", "W"]), lengths, sums)
    return sums


def position_shares(
    banks: Banks, signals: np.ndarray, means: np.ndarray, weights: np.ndarray
) -> Iterator[np.ndarray]:
    """Each bank's (n, outputs, positions) parts of `(features - means) @ weights`, for unpadded signals."""
    sums, length = _sums_of(signals, lengths_of(signals)), signals.shape[2]
    means, weights = means.reshape(banks.feature_shape), weights.T.reshape(-1, *banks.feature_shape)
    scratch, responses = aligned(scratch_size(length)), aligned(length * ROW)
    for bank, (mix, geometry, filters) in enumerate(zip(*_bank_arrays(banks), strict=True)):
        parts = banks.thresholds[bank], means[:, bank], weights[:, :, bank]
        thresholds, usual, own = (np.array(part, np.float32, order="C") for part in parts)
        shares = np.zeros((len(signals), len(weights), -(-length // steps_of(banks.scales[bank]))))
        share_out(sums, mix, geometry, filters, thresholds, usual, own, scratch, responses, shares)
        yield shares


def _run(banks: Banks, signals: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    (count, _, length), lengths = signals.shape, lengths_of(signals)
    mixes, geometry, filters = _bank_arrays(banks)
    thresholds = np.require(banks.thresholds, requirements=["C", "W"])

    def work(rows: slice) -> None:
        sums, scratch = _sums_of(signals[rows], lengths[rows]), aligned(scratch_size(length))
        pool(sums, lengths[rows], mixes, geometry, filters, thresholds, weights, scratch, out[rows])

    thread_map(work, slices(count, max(1, _SAMPLES_PER_TASK // (length + _OVERHEAD))))


def with_thresholds(banks: Banks, signals: np.ndarray, rng: np.random.Generator) -> Banks:
    """Give each shape its response at a random place of a random signal, which is a random quantile.

    The signals come in random order.
    """
    examples = signals[: max(RIVALS, _VALUES_FOR_THRESHOLDS // signals[0].size)]
    lengths = lengths_of(examples)
    sums = _sums_of(examples, lengths)
    rows = rng.integers(len(examples), size=(len(banks), SHAPES, 1))
    scales, widths = banks.scales[:, None, None], np.minimum(banks.widths[:, None, None], lengths[rows])
    starts = rng.integers(lengths[rows]) + (np.arange(TAPS) - TAPS // 2) * scales - widths // 2
    starts, means = starts.clip(0, lengths[rows] - widths), np.zeros(banks.taps.shape)
    for bank, channel in np.argwhere(banks.mixes):
        trace, row, start = sums[:, channel, banks.orders[bank]], rows[bank], starts[bank]
        means[bank] += banks.mixes[bank, channel] * (trace[row, start + widths[bank]] - trace[row, start])
    responses = np.einsum("bst,bts->bs", means / widths, banks.filters)
    # Signals of few distinct values repeat their responses, and rounding must not decide on which side.
    margins = LEAST_RESPONSE + (1 - NEAR_TIE) * np.abs(responses)
    return replace(banks, thresholds=(responses + margins).astype(np.float32, order="C"))
