"""A few probes, as a block."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.signals.block import Shape, SignalBlock
from featlift.signals.encoder import SignalEncoder, equal_lengths
from featlift.signals.families.convolutions.banks import SLOPE
from featlift.signals.families.convolutions.sharing import under_shapes
from featlift.signals.families.convolutions.words import SHAPE_NOTE, shape_curve
from featlift.signals.rules.probe import Probe

_SAMPLES_PER_BATCH = 2**15


def probe_values(probes: tuple[Probe, ...], signals: np.ndarray) -> np.ndarray:
    values = np.empty((len(signals), len(probes)))
    for rows, batch in equal_lengths(signals, _SAMPLES_PER_BATCH):
        for place, probe in enumerate(probes):
            values[rows, place] = probe.values(batch)
    return values


@dataclass(frozen=True, eq=False)
class ProbeBlock(SignalBlock):
    family = "shapes"

    probes: tuple[Probe, ...]

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return probe_values(self.probes, inputs)

    def feature_names(self, encoder: SignalEncoder) -> list[str]:
        return [probe.words(encoder) for probe in self.probes]

    def notes(self, encoder: SignalEncoder) -> list[str]:
        notes = [
            SHAPE_NOTE,
            "Smoothed over w samples, x(t) is the mean of the w from t - w // 2 on, kept inside the signal.",
        ]
        if any(probe.order == SLOPE for probe in self.probes):
            notes.append("A slope shape reads each sample's rise from the one before, and 0 at the first.")
        return notes

    def shares(self, signals: np.ndarray) -> np.ndarray:
        values = np.zeros((*signals.shape, self.weights.shape[1]))
        for probe, mean, weights in zip(self.probes, self.means, self.weights, strict=True):
            reach = len(probe.taps) // 2 * probe.scale + probe.width // 2
            parts = probe.parts(signals, mean)[:, None]
            values[:, [probe.channel]] += (
                under_shapes(parts, signals[:, [probe.channel]], probe.scale, reach) * weights
            )
        return values

    def shapes(self, encoder: SignalEncoder, count: int) -> list[Shape]:
        terms, found = self.terms(encoder), []
        for place in np.argsort(-self.importances, kind="stable")[:count]:
            probe = self.probes[place]
            interval = probe.interval(encoder.layout.n_times)
            curve = shape_curve(np.array(probe.taps), probe.order, probe.scale)
            found.append(Shape(terms[place], probe.channel, interval.start, interval.stop - 1, curve))
        return found

    def check(self, encoder: SignalEncoder) -> None:
        require(all(probe.is_valid(encoder) for probe in self.probes), "its shapes are malformed")
        self._require_count(len(self.probes))
