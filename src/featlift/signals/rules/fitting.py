"""Fit a small model by distillation (Hinton et al. 2015): it imitates the default one.

Twenty signals cannot choose among 25,000 features, but the default model can label as many blends
of two signals as the choice needs.
"""

from __future__ import annotations

import numpy as np

from featlift import progress
from featlift.linear.blend import blend
from featlift.linear.forward import select_features
from featlift.linear.glm import fit_glm
from featlift.losses.base import Loss
from featlift.losses.targets import Targets
from featlift.model.model import Model
from featlift.signals.block import moments
from featlift.signals.encoder import equal_lengths
from featlift.signals.rules.block import ProbeBlock, probe_values
from featlift.signals.rules.candidates import Candidates
from featlift.signals.rules.probe import Probe
from featlift.signals.training import SignalTraining
from featlift.training.validation import ValidationPlan

_LEAST_EXAMPLES, _MOST_CHANNELS, _MOST_TERMS = 600, 6, 100
_MOST_EXAMPLE_VALUES = 2**26
_ROWS_FOR_CHANNELS, _VALUES_FOR_ROUNDING = 48, 2**13
# Per example. A firm penalty makes the choice prefer several good features to one perfect fit.
_CHOICE_PENALTY, _SWAPS = 0.1, 5
_LEAST_ROWS_FOR_TRIAL, _SAFE_ROWS_PER_TERM = 45, 200
# A pull under which a blend moves only its bias.
_FIXED = 1e9
_DIGITS = 3


def fit_small(training: SignalTraining, max_terms: int, teacher: Model, held_out: np.ndarray) -> Model:
    """`held_out` are the teacher's scores for the first signals, from fits that did not see them."""
    real, count, rng = training.scored, min(max_terms, _MOST_TERMS), training.rng("rules")
    signals, channels = training.inputs[: len(real)], _leading_channels(training, teacher)

    def imitate(rows: np.ndarray | slice) -> tuple[tuple[Probe, ...], np.ndarray]:
        examples, weights = _with_blends(signals[rows], real.weights[rows], rng)
        distilled = _soft_targets(real.loss, teacher.scores_of_encoded(examples), weights)
        probes = _choose(training, channels, examples, distilled, count, rng)
        values = probe_values(probes, examples)
        spreads = values.std(axis=0)
        return probes, fit_glm(values / spreads, distilled).weights / spreads[:, None]

    probes, slopes = imitate(slice(None))
    values, honest = probe_values(probes, signals), _soft_targets(real.loss, held_out, real.weights)
    means, spreads = moments(values)
    # On signals that it has seen the teacher is too sure, so the pupil gets its confidence on unseen ones.
    scores = [(values - means) @ slopes]
    calibration = blend(scores, honest)
    if _LEAST_ROWS_FOR_TRIAL <= len(real) <= _SAFE_ROWS_PER_TERM * count:
        # The pupil may have learned these signals by heart. One that never saw a third of them tells.
        unseen = ValidationPlan.settled(real).folds(3, rng) == 0
        trial_probes, trial_slopes = imitate(~unseen)
        trial = blend([probe_values(trial_probes, signals[unseen]) @ trial_slopes], honest[unseen])
        calibration = blend(scores, honest, np.minimum(calibration.weights, trial.weights), _FIXED)
    factor, bias = calibration.weights[0], calibration.bias
    rounded = np.vectorize(lambda value: float(f"{value:.{_DIGITS}g}"), otypes=[float])(slopes * factor)
    blocks = (ProbeBlock(rounded, means, spreads, probes),) if rounded.any() else ()
    return Model(
        training.encoder, blocks, (bias - means @ rounded).round(_DIGITS), teacher.classes, teacher.loss
    )


def _soft_targets(loss: Loss, scores: np.ndarray, weights: np.ndarray) -> Targets:
    return Targets(loss.inverse_link(scores), weights / weights.mean(), loss=loss)


def _with_blends(
    signals: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The signals, then some that are moved up to half way towards another, with their weights."""
    count = max(0, min(_LEAST_EXAMPLES, _MOST_EXAMPLE_VALUES // signals[0].size) - len(signals))
    own, other = rng.integers(len(signals), size=(2, count))
    steps = np.nan_to_num(signals[other] - signals[own]) * rng.random((count, 1, 1), np.float32) / 2
    return np.vstack([signals, signals[own] + steps]), np.concatenate([weights, weights[own]])


def _leading_channels(training: SignalTraining, teacher: Model) -> np.ndarray:
    live = np.flatnonzero(training.encoder.gain)
    if len(live) <= _MOST_CHANNELS:
        return live
    shares = teacher.attributions(training.inputs[:_ROWS_FOR_CHANNELS]).values.sum(axis=2)
    return live[np.argsort(-shares.var(axis=0).sum(axis=1)[live], kind="stable")[:_MOST_CHANNELS]]


def _choose(
    training: SignalTraining,
    channels: np.ndarray,
    examples: np.ndarray,
    distilled: Targets,
    count: int,
    rng: np.random.Generator,
) -> tuple[Probe, ...]:
    """The best of each channel, and then the best of those."""
    penalty, probes = _CHOICE_PENALTY * len(examples), []
    example = next(equal_lengths(examples, _VALUES_FOR_ROUNDING))[1]
    for done, channel in enumerate(channels.tolist()):
        progress.advance("choosing features", done, len(channels))
        candidates = Candidates.drawn(training, channel, rng)
        columns = select_features(candidates.values(examples), distilled, count, penalty, _SWAPS)
        probes += [candidates.probe(column, example) for column in columns]
    if not probes:
        return ()
    chosen = select_features(
        probe_values(tuple(probes), examples), distilled, min(count, len(probes)), penalty
    )
    return tuple(probes[place] for place in chosen)
