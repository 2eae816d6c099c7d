"""Sliding and pooling in array operations, for NumPy and PyTorch alike.

Signals here are of one length, with no padding. This is what a GPU runs.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from featlift.device import Device
from featlift.signals.encoder import equal_lengths
from featlift.signals.families.convolutions.banks import (
    GROUPS,
    INTERVALS,
    LEAST_RESPONSE,
    NEAR_TIE,
    RIVALS,
    SHAPES,
    TAPS,
    VALUE,
    Banks,
    steps_of,
)

_CPU = Device()


def order_sums(signals: Any, order: int, device: Device = _CPU) -> Any:
    """The (n, channels, time + 1) running sums of the values or of their slopes."""
    xp, traces = device.xp, device.put(signals, "float64")
    sums = xp.cumsum(traces, -1) if order == VALUE else traces - traces[..., :1]
    return xp.concatenate([xp.zeros_like(traces[..., :1]), sums], axis=-1)


def window_starts(length: int, scale: int, width: int) -> np.ndarray:
    """(positions, TAPS): the first sample of the window under each tap. `width` is at most `length`."""
    step = steps_of(scale)
    centres = np.arange(0, length, step) + step // 2
    return (centres[:, None] + (np.arange(TAPS) - TAPS // 2) * scale - width // 2).clip(0, length - width)


def windows(sums: Any, scale: int, width: int, device: Device = _CPU) -> Any:
    """(n, positions, TAPS) float32 means under the taps, from the (n, time + 1) running sums of a trace."""
    length = sums.shape[1] - 1
    width = min(int(width), length)
    means = device.put((sums[:, width:] - sums[:, :-width]) / width, "float32")
    return means[:, device.put(window_starts(length, scale, width))]


def bank_responses(banks: Banks, signals: Any, device: Device = _CPU) -> Iterator[Any]:
    """Each bank's (n, positions, SHAPES) responses."""
    sums = {order: order_sums(signals, order, device) for order in set(banks.orders)}
    mixes, filters = device.put(banks.mixes, "float64"), device.put(banks.filters)
    for bank, order in enumerate(banks.orders):
        yield (
            windows(mixes[bank] @ sums[order], banks.scales[bank], banks.widths[bank], device) @ filters[bank]
        )


def quarters(count: int) -> list[slice]:
    """Of fewer than four positions, some serve more than one quarter."""
    edges = [part * count // 4 for part in range(5)]
    return [slice(edges[part], max(edges[part + 1], edges[part] + 1)) for part in range(4)]


def interval_means(count: int) -> np.ndarray:
    """(INTERVALS, positions) weights that average each quarter, and then an interval's quarters."""
    means = np.zeros((4, count), np.float32)
    for mean, part in zip(means, quarters(count), strict=True):
        mean[part] = 1 / (part.stop - part.start)
    return np.array([means[first:stop].mean(axis=0) for first, stop in INTERVALS])


def interval_slices(count: int) -> list[slice]:
    parts = quarters(count)
    return [slice(parts[first].start, parts[stop - 1].stop) for first, stop in INTERVALS]


def events(responses: Any, thresholds: Any, device: Device = _CPU) -> list[Any]:
    """What each position adds to the share, the wins and the losses; each is shaped like `responses`."""
    xp, rivals = device.xp, responses.reshape(*responses.shape[:2], RIVALS, GROUPS)
    wins = rivals > (xp.amax(rivals, 2) * NEAR_TIE).clip(min=LEAST_RESPONSE)[:, :, None]
    losses = rivals < (xp.amin(rivals, 2) * NEAR_TIE).clip(max=-LEAST_RESPONSE)[:, :, None]
    parts = responses > thresholds, rivals * wins, losses
    return [device.put(part, "float32").reshape(responses.shape) for part in parts]


def features_on(device: Device, banks: Banks, signals: np.ndarray, samples: int = 2**20) -> Any:
    """The (n, features) matrix of `pooled_features`, made and left on the device."""
    xp, thresholds = device.xp, device.put(banks.thresholds)
    features = xp.empty((len(signals), *banks.feature_shape), dtype=xp.float32, device=device.place)
    for rows, batch in equal_lengths(signals, samples // (1 + signals.shape[1] * 8 // SHAPES)):
        for bank, responses in enumerate(bank_responses(banks, device.put(batch), device)):
            count = responses.shape[1]
            means = device.put(interval_means(count))
            share, wins, losses = (means @ part for part in events(responses, thresholds[bank], device))
            peak = xp.stack([xp.amax(responses[:, part], 1) for part in interval_slices(count)], 1)
            features[device.put(rows), :, bank] = xp.stack([share, peak, xp.sqrt(wins), xp.sqrt(losses)], 2)
    return features.reshape(len(signals), -1)
