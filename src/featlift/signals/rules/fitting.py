"""Fit a small model whose features have earned their place.

The search is also run without a third of the signals at a time. What its first few features do on the third
that it did not see decides how many are kept, if any, and how sure of itself the model may be.
"""

from dataclasses import replace

import numpy as np

from featlift.linear.blend import blend
from featlift.linear.ridge.held_out import squared_error
from featlift.losses.targets import Targets
from featlift.model.block import Block
from featlift.model.model import Model
from featlift.signals.findings.record import Findings
from featlift.signals.rules.probe import rounded
from featlift.signals.rules.search import Examples, Selection, blocks_of, choose
from featlift.signals.scanning.significance import significance
from featlift.signals.training import SignalTraining
from featlift.training.stacking import Candidate
from featlift.training.validation import ValidationPlan

_MOST_TERMS = 100
_SIZES = (1, 2, 3, 5, 8, 12, 20, 32, 50)
# No further third is left out once this many signals have been.
_ENOUGH_UNSEEN = 400
# In standard errors. The default model has shown already that there is something to find. On several channels
# more is asked, since the choice of channels and bands has seen every signal.
_SIGNIFICANCE_ON_ONE_CHANNEL, _SIGNIFICANCE_ON_SEVERAL = 1.5, 2.5
# A pull under which a blend moves only its bias.
_FIXED = 1e9
_DIGITS = 3


def fit_small(training: SignalTraining, max_terms: int, teacher: Candidate, findings: Findings) -> Model:
    """`teacher` is the default model, with its `findings`."""
    real, rng = training.scored, training.rng("rules")
    if not findings.has_skill:
        return _constant(training)
    examples, thirds = Examples.of(training, teacher, rng), ValidationPlan.settled(real).folds(3, rng)
    left_out = [thirds == third for third in np.unique(thirds)]
    left_out = left_out[: 1 + np.searchsorted(np.sum(left_out, axis=1).cumsum(), _ENOUGH_UNSEEN)]
    allowed = [np.ones(len(real), bool), *(~is_out for is_out in left_out)]
    whole, *trials = choose(training, teacher, findings, examples, allowed, min(max_terms, _MOST_TERMS))
    if not all(choice.features for choice in (whole, *trials)):
        return _constant(training)
    unseen = [examples.among(is_out) for is_out in left_out]
    sizes = [size for size in _SIZES if size < len(whole.features)] + [len(whole.features)]
    tried = [_unseen_scores(trials, unseen, size, examples) for size in sizes]
    # On signals that it has seen the teacher is too sure, so its answers for unseen ones temper the labels.
    honest = replace(real, values=real.loss.inverse_link(teacher.held_out))
    answers = np.vstack([(honest.values + real.values) / 2, examples.answers.values[len(real) :]])
    judged = np.concatenate(unseen)
    wanted = replace(examples.answers, values=answers)[judged]
    best = int(np.argmin([_error(scores, wanted) for scores in tried]))
    rows, held_out = judged[judged < len(real)], tried[best][judged < len(real)]
    least = _SIGNIFICANCE_ON_SEVERAL if training.inputs.shape[1] > 1 else _SIGNIFICANCE_ON_ONE_CHANNEL
    if significance(held_out, real[rows]) < least:
        return _constant(training)
    weights, scores = whole.fitted(sizes[best], examples.answers)
    trial = blend([held_out], honest[rows])
    slope = np.minimum(blend([scores[: len(real)]], honest).weights, trial.weights)
    values = whole.values[: len(real), : sizes[best]]
    model = _printable(training, whole, weights * slope, values, honest)
    return training.outcome.finished(model, real[rows], held_out * trial.weights + trial.bias)


def _unseen_scores(
    trials: list[Selection], unseen: list[np.ndarray], size: int, examples: Examples
) -> np.ndarray:
    pairs = zip(trials, unseen, strict=True)
    return np.vstack([trial.fitted(size, examples.answers)[1][rows] for trial, rows in pairs])


def _error(scores: np.ndarray, targets: Targets) -> float:
    """The squared error of calibrated answers. A log loss would hang on a few signals."""
    fit = blend([scores], targets)
    return squared_error(targets.loss.inverse_link(scores * fit.weights + fit.bias), targets)


def _printable(
    training: SignalTraining, choice: Selection, weights: np.ndarray, values: np.ndarray, honest: Targets
) -> Model:
    """The model in the labels' unit, with its numbers rounded as they are printed."""
    shift, scale = training.outcome.score_unit
    weights = rounded(weights * scale, _DIGITS + (not honest.has_classes))
    scores = values @ weights / scale
    centre = scores.mean(axis=0)
    bias = (blend([scores - centre], honest, np.ones(1), _FIXED).bias - centre) * scale + shift
    blocks = blocks_of(choice.features[: len(weights)], weights, values) if weights.any() else ()
    return _model(training, blocks, bias)


def _constant(training: SignalTraining) -> Model:
    (shift, scale), scored = training.outcome.score_unit, training.scored
    model = _model(training, (), scored.constant() * scale + shift)
    return training.outcome.finished(model, scored, np.tile(scored.constant(), (len(scored), 1)))


def _model(training: SignalTraining, blocks: tuple[Block, ...], bias: np.ndarray) -> Model:
    outcome = training.outcome
    decimals = _DIGITS - int(np.floor(np.log10(outcome.score_unit.scale)))
    printed = np.array([round(value, decimals) for value in bias.tolist()])
    return Model(training.encoder, blocks, printed, outcome.classes, outcome.loss)
