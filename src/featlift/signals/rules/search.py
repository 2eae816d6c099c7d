"""Choose a few readable features, and weigh them, to imitate the default model on some of the signals.

Twenty signals cannot choose among 25,000 features, but the default model can label as many blends of two
signals as the choice needs (distillation, Hinton et al. 2015, on mixup's examples, Zhang et al. 2018).
"""

from dataclasses import dataclass

import numpy as np

from featlift import progress
from featlift.linear.forward import select_features
from featlift.linear.glm import fit_glm
from featlift.losses.targets import Targets
from featlift.model.block import summed_scores
from featlift.signals.block import SignalBlock, moments
from featlift.signals.encoder import equal_lengths
from featlift.signals.families.rhythms.bands import Band
from featlift.signals.families.rhythms.block import band_features
from featlift.signals.findings.record import Findings
from featlift.signals.rules.block import ProbeBlock, probe_values
from featlift.signals.rules.pool import ProbePool
from featlift.signals.rules.powers import PowerBlock, readable_bands
from featlift.signals.rules.probe import Probe
from featlift.signals.training import SignalTraining
from featlift.training.stacking import Candidate

Feature = Probe | Band

_LEAST_EXAMPLES, _MOST_CHANNELS = 600, 6
_LEAST_RELEVANCE = 0.1  # Of the leading channel's.
_MOST_EXAMPLE_VALUES = 2**26
_ROWS_FOR_CHANNELS, _VALUES_FOR_ROUNDING = 48, 2**13
# Per example. A firm penalty makes the choice prefer several good features to one perfect fit. A number
# can be nearly free of noise, and then needs features that cancel each other's baselines.
_CHOICE_PENALTY, _CHOICE_PENALTY_FOR_NUMBERS = 0.1, 0.003
_SWAPS = 5


@dataclass(frozen=True, eq=False)
class Examples:
    """Real signals and blends of two, with the teacher's answers. `parents` are (2, examples) scored rows."""

    signals: np.ndarray
    answers: Targets
    parents: np.ndarray

    @classmethod
    def of(cls, training: SignalTraining, teacher: Candidate, rng: np.random.Generator) -> Examples:
        """The scored signals, then some that are moved up to half way towards another."""
        real, signals = training.scored, training.inputs[: training.n_scored]
        count = max(0, min(_LEAST_EXAMPLES, _MOST_EXAMPLE_VALUES // signals[0].size) - len(signals))
        own, other = blended = rng.integers(len(signals), size=(2, count))
        steps = np.nan_to_num(signals[other] - signals[own]) * rng.random((count, 1, 1), np.float32) / 2
        signals = np.vstack([signals, signals[own] + steps])
        parents = np.hstack([np.tile(np.arange(len(real)), (2, 1)), blended])
        answers = real.loss.inverse_link(summed_scores(teacher.blocks, teacher.bias, signals))
        weights = real.weights[parents[0]]
        return cls(signals, Targets(answers, weights / weights.mean(), loss=real.loss), parents)

    def among(self, is_allowed: np.ndarray) -> np.ndarray:
        """The examples that are made of allowed rows alone."""
        return np.flatnonzero(is_allowed[self.parents].all(axis=0))


@dataclass(frozen=True, eq=False)
class Selection:
    """Features, the most useful first, with their values on all examples. It has seen those in `rows`."""

    features: list[Feature]
    values: np.ndarray
    rows: np.ndarray

    def fitted(self, count: int, answers: Targets) -> tuple[np.ndarray, np.ndarray]:
        """The weights of the first so many features, and the scores of all examples."""
        values = self.values[:, :count]
        spreads = values[self.rows].std(axis=0)
        fit = fit_glm(values[self.rows] / spreads, answers[self.rows], 1.0 if answers.has_classes else 0.03)
        weights = fit.weights / spreads[:, None]
        return weights, values @ weights + fit.bias


def choose(
    training: SignalTraining,
    teacher: Candidate,
    findings: Findings,
    examples: Examples,
    allowed: list[np.ndarray],
    count: int,
) -> list[Selection]:
    """One choice for each mask of scored rows: the best of each channel, and then the best of those."""
    rng, channels = training.rng("shapes"), _leading_channels(training, teacher)
    sample = next(equal_lengths(examples.signals, _VALUES_FOR_ROUNDING))[1]
    subsets = [examples.among(is_allowed) for is_allowed in allowed]
    pools: list[list[Feature]] = [[*readable_bands(training, findings, is_allowed)] for is_allowed in allowed]
    for done, channel in enumerate(channels.tolist()):
        progress.advance("choosing features", done, len(channels))
        drawn = ProbePool.drawn(training, channel, rng)
        values = drawn.values(examples.signals)
        for pool, rows in zip(pools, subsets, strict=True):
            columns = _selected(values, examples.answers, rows, count, _SWAPS)
            pool += [drawn.probe(column, sample) for column in columns]
    choices = []
    for pool, rows in zip(pools, subsets, strict=True):
        values = _values(pool, examples.signals)
        best = _selected(values, examples.answers, rows, count, count)
        ranked = best[_selected(values[:, best], examples.answers, rows, count, 0)]
        choices.append(Selection([pool[place] for place in ranked], values[:, ranked], rows))
    return choices


def _selected(values: np.ndarray, answers: Targets, rows: np.ndarray, count: int, swaps: int) -> np.ndarray:
    penalty = len(rows) * (_CHOICE_PENALTY if answers.has_classes else _CHOICE_PENALTY_FOR_NUMBERS)
    own = values if len(rows) == len(values) else values[rows]
    return select_features(own, answers[rows], min(count, values.shape[1]), penalty, swaps)


def _leading_channels(training: SignalTraining, teacher: Candidate) -> np.ndarray:
    """Those whose shares in the teacher's score go most with that score."""
    live, signals = np.flatnonzero(training.encoder.gain), training.inputs[:_ROWS_FOR_CHANNELS]
    if len(live) <= 2:
        return live
    parts = [block.attributions(signals, training.encoder).values.sum(axis=2) for block in teacher.blocks]
    shares = np.sum(parts, axis=0) - np.sum(parts, axis=0).mean(axis=0)
    relevance = np.einsum("nck,nk->c", shares, shares.sum(axis=1))
    leading = live[np.argsort(-relevance[live], kind="stable")[:_MOST_CHANNELS]]
    return leading[relevance[leading] >= _LEAST_RELEVANCE * relevance[leading[0]]]


def _by_kind(features: list[Feature]) -> tuple[tuple[Probe, ...], tuple[Band, ...], np.ndarray]:
    """The probes, the bands, and which features are bands."""
    probes = tuple(feature for feature in features if isinstance(feature, Probe))
    bands = tuple(feature for feature in features if isinstance(feature, Band))
    return probes, bands, np.array([isinstance(feature, Band) for feature in features], bool)


def _values(features: list[Feature], signals: np.ndarray) -> np.ndarray:
    (probes, bands, is_band), values = _by_kind(features), np.empty((len(signals), len(features)))
    values[:, ~is_band] = probe_values(probes, signals)
    if bands:
        values[:, is_band] = band_features(bands, signals)
    return values


def blocks_of(features: list[Feature], weights: np.ndarray, values: np.ndarray) -> tuple[SignalBlock, ...]:
    """From the features' values on the training signals."""
    probes, bands, is_band = _by_kind(features)
    blocks = (
        ProbeBlock(weights[~is_band], *moments(values[:, ~is_band]), probes),
        PowerBlock(weights[is_band], *moments(values[:, is_band]), bands),
    )
    return tuple(block for block in blocks if len(block))
