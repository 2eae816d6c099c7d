"""The probes of one channel that a small model chooses from, valued many at a time."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.parallel import slices, thread_map
from featlift.signals.families.convolutions.banks import (
    INTERVALS,
    PEAK,
    SHAPES,
    SHARE,
    VALUE,
    Banks,
    draw_banks,
    scales_for,
)
from featlift.signals.families.convolutions.sliding import pooled_features, with_thresholds
from featlift.signals.families.convolutions.words import trimmed
from featlift.signals.rules.probe import Probe, responses_of
from featlift.signals.training import SignalTraining

# A level, a rise and a bump, each tied to one time.
_PLAIN_SHAPES = ((1,), (-1, 0, 1), (-1, 2, -1))
_MOST_PLACES = 256
_ROWS_PER_TASK = 32


@dataclass(frozen=True, eq=False)
class ProbePool:
    """The shares and peaks of the `banks`, and then each of the `plain` probes at each of its places."""

    template: Probe
    banks: Banks
    plain: tuple[tuple[Probe, np.ndarray], ...]

    @classmethod
    def drawn(cls, training: SignalTraining, channel: int, rng: np.random.Generator) -> ProbePool:
        encoder, traces, length = training.encoder, training.inputs[:, channel, None], training.usual_length
        centre, unit = float(encoder.centre[channel]), float(1 / encoder.gain[channel])
        template = Probe(channel, VALUE, 1, 1, (1,), 0, 1, encoder.any_length, centre, unit)
        banks = with_thresholds(draw_banks(np.ones(1, bool), length, rng), traces, rng)
        plain = tuple(
            (replace(template, scale=scale, width=scale, taps=taps), np.arange(0, length, step))
            for scale in ([] if encoder.any_length else scales_for(4 * length).tolist())
            for step in [max(1, scale // 2, length // _MOST_PLACES)]
            for taps in _PLAIN_SHAPES
        )
        return cls(template, banks, plain)

    @property
    def _pooled_shape(self) -> tuple[int, ...]:
        return len(INTERVALS), len(self.banks), 2, SHAPES

    def values(self, signals: np.ndarray) -> np.ndarray:
        """Near enough to choose by: the banks skip positions, which the probes do not."""
        count = np.prod(self._pooled_shape) + sum(len(places) for _, places in self.plain)
        values = np.empty((len(signals), count), np.float32)

        def fill(rows: slice) -> None:
            traces = signals[rows, self.template.channel]
            pooled = pooled_features(self.banks, traces[:, None]).reshape(-1, *self.banks.feature_shape)
            plain = (
                responses_of(traces, VALUE, p.scale, p.width, p.taps)[:, places] for p, places in self.plain
            )
            values[rows] = np.hstack([pooled[:, :, :, [SHARE, PEAK]].reshape(len(traces), -1), *plain])

        thread_map(fill, slices(len(signals), _ROWS_PER_TASK))
        return values

    def probe(self, column: int, example: np.ndarray) -> Probe:
        """A column of `values`. Its threshold is rounded by how far the responses of `example` vary."""
        if column < (pooled := int(np.prod(self._pooled_shape))):
            interval, bank, is_peak, shape = map(int, np.unravel_index(column, self._pooled_shape))
            return self._pooled_probe(interval, bank, is_peak, shape, example=example)
        placed = [(probe, int(place)) for probe, places in self.plain for place in places]
        probe, place = placed[column - pooled]
        return replace(probe, first=place, stop=place + 1)

    def _pooled_probe(
        self, interval: int, bank: int, is_peak: int, shape: int, *, example: np.ndarray
    ) -> Probe:
        banks, (first, stop) = self.banks, INTERVALS[interval]
        order, scale, width = (int(array[bank]) for array in (banks.orders, banks.scales, banks.widths))
        taps = tuple(trimmed(banks.taps[bank, shape].tolist()))
        probe = replace(self.template, order=order, scale=scale, width=width, taps=taps)
        probe = replace(probe, first=first, stop=stop, by_quarters=True)
        if not self.template.by_quarters:
            samples = probe.interval(example.shape[2])
            probe = replace(probe, first=samples.start, stop=samples.stop, by_quarters=False)
        if is_peak:
            return probe
        exact = probe.in_own_unit(float(banks.thresholds[bank, shape]) * np.linalg.norm(taps))
        spread = probe.responses(example).std() or probe.unit
        return replace(probe, threshold=round(float(exact), 1 - int(np.floor(np.log10(spread)))) + 0.0)
