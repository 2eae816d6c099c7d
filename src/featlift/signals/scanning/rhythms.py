"""The bands that may be worth naming: the screen's best, each with its louder and its quieter source."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from featlift.signals.families.rhythms.csp import common_patterns
from featlift.signals.families.rhythms.screen import BandScreen
from featlift.signals.findings.record import Rhythm
from featlift.signals.frequencies import frequencies_of
from featlift.signals.scanning.leads import Lead
from featlift.signals.training import SignalTraining

_LEAST_EVIDENCE = 3.0
_BANDS, _BANDS_IN_ALL = 3, 12
_SOURCES = 4
# A band that ends below this cosine has too few cycles in a signal to be a rhythm.
_LEAST_STOP = 8


def rhythm_leads(training: SignalTraining) -> Iterator[Lead]:
    screen, contrasts = training.shared(BandScreen.of), training.fold_contrasts
    evidence, rows = screen.evidence[-1] * (screen.edges[:, 1] >= _LEAST_STOP), np.arange(training.n_scored)
    picks = [(output, band) for output, own in enumerate(evidence) for band in _apart(own, screen.edges)]
    for output, band in sorted(picks, key=lambda pick: -evidence[pick])[:_BANDS_IN_ALL]:
        first, stop = screen.edges[band].tolist()
        sources = common_patterns(screen, first, stop, contrasts[:, output], _SOURCES)
        low, high = frequencies_of(first, stop, len(screen.waves))
        for sign in np.unique(np.sign(sources.strengths[-1])):
            leading = (sign * sources.strengths).argmax(axis=1)
            values = sources.logs[training.folds, leading[training.folds], rows]
            finding = partial(Rhythm, pattern=sources.patterns[-1, leading[-1]], low=low, high=high)
            yield Lead(values, output, evidence.size, finding)


def _apart(evidence: np.ndarray, edges: np.ndarray) -> Iterator[int]:
    """The best few bands. One within half a width of a better one is only its shoulder."""
    evidence, (firsts, stops) = evidence.copy(), edges.T
    for _ in range(_BANDS):
        if evidence[best := int(evidence.argmax())] <= _LEAST_EVIDENCE:
            return
        yield best
        margin = max(2, (stops[best] - firsts[best]) // 2)
        evidence[(firsts <= stops[best] + margin) & (stops >= firsts[best] - margin)] = 0
