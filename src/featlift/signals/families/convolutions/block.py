"""The pooled features of all banks, as a block."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.model.block import Term
from featlift.signals.block import Shape, SignalBlock
from featlift.signals.encoder import SignalEncoder
from featlift.signals.families.convolutions.banks import INTERVALS, RECIPE, Banks
from featlift.signals.families.convolutions.sharing import onto_samples
from featlift.signals.families.convolutions.sliding import pooled_features, pooled_scores, position_shares
from featlift.signals.families.convolutions.words import (
    SHAPE_NOTE,
    interval_samples,
    interval_words,
    shape_curve,
    shape_words,
)

_STATISTICS = (
    "how often {} is above its threshold",
    "best fit of {}",
    "how strongly {} fits best among its rivals",
    "how often {} fits worst among its rivals",
)


@dataclass(frozen=True, eq=False)
class PooledBlock(SignalBlock):
    """Four statistics of each shape's responses, over the whole signal, its halves and its quarters.

    They are the share of time above a threshold; the peak; and, from the shape's competition with
    seven rivals, the square roots of its mean winning response and of the share of time that it comes last.
    """

    family = "sliding shapes"

    banks: Banks

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return pooled_features(self.banks, inputs)

    def add_scores(self, inputs: np.ndarray, scores: np.ndarray) -> None:
        scores += pooled_scores(self.banks, inputs, self.weights)

    def shares(self, signals: np.ndarray) -> np.ndarray:
        banks, values = self.banks, np.zeros((*signals.shape, self.weights.shape[1]))
        for bank, shares in enumerate(position_shares(banks, signals, self.means, self.weights)):
            if len(used := np.flatnonzero(banks.mixes[bank])):  # Flat training signals leave none.
                values[:, used] += onto_samples(shares, signals[:, used], banks.scales[bank])
        return values

    def _places(self, encoder: SignalEncoder, bank: int) -> list[str]:
        channels, scale = encoder.channel_words(self.banks.mixes[bank]), self.banks.scales[bank]
        return [channels + interval_words(encoder, scale, interval) for interval in range(len(INTERVALS))]

    def _shapes(self, encoder: SignalEncoder, bank: int) -> list[str]:
        spacing = encoder.layout.duration(self.banks.scales[bank])
        return [
            shape_words(taps, self.banks.orders[bank], spacing) for taps in self.banks.taps[bank].tolist()
        ]

    def feature_names(self, encoder: SignalEncoder) -> list[str]:
        words = [
            (self._places(encoder, bank), self._shapes(encoder, bank)) for bank in range(len(self.banks))
        ]
        return [
            f"{places[interval]}: {statistic.format(shape)}"
            for interval in range(len(INTERVALS))
            for places, shapes in words
            for statistic in _STATISTICS
            for shape in shapes
        ]

    def shapes(self, encoder: SignalEncoder, count: int) -> list[Shape]:
        """Each bank's most important feature, as the shapes of one bank often say the same."""
        sizes = self.importances.reshape(self.banks.feature_shape)
        leading = np.argsort(-sizes.max(axis=(0, 2, 3)), kind="stable")[:count]
        return [self._leading_shape(encoder, int(bank), sizes[:, bank]) for bank in leading]

    def _leading_shape(self, encoder: SignalEncoder, bank: int, sizes: np.ndarray) -> Shape:
        banks, scale = self.banks, self.banks.scales[bank]
        interval, statistic, shape = map(int, np.unravel_index(sizes.argmax(), sizes.shape))
        place, words = self._places(encoder, bank)[interval], self._shapes(encoder, bank)[shape]
        weights = self.weights[np.ravel_multi_index((interval, bank, statistic, shape), banks.feature_shape)]
        term = Term(
            f"{place}: {_STATISTICS[statistic].format(words)}", self.family, float(sizes.max()), weights
        )
        first, last = interval_samples(encoder.layout.n_times, scale, interval)
        curve = shape_curve(banks.taps[bank, shape], banks.orders[bank], scale)
        mix, findings = banks.mixes[bank], (*encoder.findings.places, *encoder.findings.rhythms)
        seen = sum(finding.importance * np.abs(finding.pattern) for finding in findings)
        channel = int((np.abs(mix) * seen + 1e-9 * (mix > 0)).argmax())
        return Shape(term, channel, first, last, curve * (mix[channel] or 1))

    def notes(self, encoder: SignalEncoder) -> list[str]:
        return [SHAPE_NOTE]

    def check(self, encoder: SignalEncoder) -> None:
        require(self.banks.recipe == RECIPE, "its shapes were pooled by other rules than this version has")
        require(
            self.banks.is_valid(encoder.layout.n_channels, encoder.layout.n_times), "its shapes are malformed"
        )
        self._require_count(int(np.prod(self.banks.feature_shape)))
