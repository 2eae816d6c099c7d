"""Fit a model of a few readable rules.

Rules chosen on a small table's labels fit their noise. So they are chosen to imitate the default model's
held-out scores, mixed with the labels. Only where a handful of rules beats that model outright are they
taken as they are: the truth is then simple, and the imitation would blur it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import numpy as np

from featlift.linear.logistic import fit_logistic
from featlift.linear.loss import constant_scores, mean_loss, probabilities
from featlift.linear.targets import Targets
from featlift.model.model import Model
from featlift.parallel import thread_map
from featlift.tables.small.block import RuleBlock
from featlift.tables.small.conditions import Condition, Products
from featlift.tables.small.grid import Grid
from featlift.tables.small.rounding import to_digits
from featlift.tables.small.search import Prices, Search, State
from featlift.tables.training import Training

_MOST_RULES, _MOST_CONDITIONS = 100, 4
_TAUGHT_ROWS, _SEARCHED_ROWS, _WEIGHED_CELLS = 8000, 20_000, 400_000
_MOST_COLUMNS = 300
_LABEL_SHARE = 0.3
_PENALTY = 0.1
_HANDFULS = (1, 2, 5)
# Imitating leaves little noise to fit, so prices are low. On labels a condition must pay for its choice.
_TAUGHT_PRICES = Prices(rule=0.3, further_condition=0.6, odd_threshold=0.6, ramp=0.0, weight=_PENALTY)
_LABEL_PRICES = Prices(rule=7.0, further_condition=7.0, odd_threshold=2.0, ramp=3.0, weight=_PENALTY / 20)
# Shares of a numeric target's variance.
_LEAST_NOISE = 1e-4
_LEAST_SEARCHED_NOISE, _GUESSED_NOISE = 0.05, 0.25

Teacher = Callable[[], np.ndarray]


def fit_small(
    training: Training,
    max_terms: int,
    families: Collection[str],
    classes: np.ndarray | None,
    teacher: Teacher,
    unit: tuple[float, float],
) -> Model:
    """At most `max_terms` rules. `teacher` gives held-out scores, and large tables do without it.

    Numeric targets are standardised; `unit` is their mean and spread, in which the weights are rounded.
    """
    is_additive = "boxes" not in families and {"columns", "windows"} & set(families)
    grid = Grid(
        training.inputs[:_SEARCHED_ROWS],
        {place: training.encoder.columns[place] for place in _shortlist(training)},
    )
    targets, state = _search(
        training, grid, min(max_terms, _MOST_RULES), 1 if is_additive else _MOST_CONDITIONS, teacher
    )
    rules = [tuple(map(grid.condition, rule)) for rule in state.rules]
    return _weighed(training, rules, targets, classes, unit)


def _search(
    training: Training, grid: Grid, size: int, most_conditions: int, teacher: Teacher
) -> tuple[Targets, State]:
    """The rules, and the targets that their weights should fit."""
    labels, handfuls = training.targets, sorted({min(size, few) for few in _HANDFULS})

    def search(targets: Targets, prices: Prices, noise: float) -> Search:
        # Squared errors are nats only once they are divided by the variance of the noise.
        prices = prices if labels.are_classes else prices.times(max(noise, _LEAST_SEARCHED_NOISE))
        return Search(grid, targets[:_SEARCHED_ROWS], prices, most_conditions, training.rng("rules"))

    if len(training) > _TAUGHT_ROWS:
        return labels, search(labels, _LABEL_PRICES._replace(weight=_PENALTY), _GUESSED_NOISE).run(
            [*handfuls, size]
        )
    held_out = teacher()
    teacher_loss = mean_loss(held_out, training.scored)
    lesson = probabilities(held_out)[:, -labels.n_outputs :] if labels.are_classes else held_out
    mixed = lesson + _LABEL_SHARE * (training.scored.values - lesson)
    taught = replace(labels, values=np.vstack([mixed, labels.values[len(mixed) :]]))
    plain, pupil = search(labels, _LABEL_PRICES, teacher_loss), search(taught, _TAUGHT_PRICES, teacher_loss)
    imitation, simple = thread_map(
        lambda run: run(), [partial(pupil.run, [size]), partial(plain.run, handfuls)]
    )
    return (labels, plain.run([size])) if _is_the_truth(simple, labels, teacher_loss) else (taught, imitation)


def _is_the_truth(simple: State, labels: Targets, teacher_loss: float) -> bool:
    """Whether rules beat the teacher even with their prices paid, or explain every label at a low price."""
    total = labels.weights.sum() / (1 if labels.are_classes else 2)
    misses = np.abs(simple.fit.residuals).max(axis=1) / labels.weights
    is_flawless = misses.max() < (0.5 if labels.are_classes else np.sqrt(_LEAST_NOISE))
    baseline = mean_loss(np.tile(constant_scores(labels), (len(labels), 1)), labels)
    return bool(simple.rules) and simple.cost < total * max(teacher_loss, is_flawless * baseline / 2)


def _shortlist(training: Training) -> list[int]:
    """Of very many columns, those whose bins go most with the targets."""
    if training.encoder.n_inputs <= _MOST_COLUMNS:
        return list(range(training.encoder.n_inputs))
    codes, targets = training.codes[:2000].astype(np.float32), training.targets[:2000]
    codes -= codes.mean(axis=0)
    products = (targets.values - targets.values.mean(axis=0)).T.astype(np.float32) @ codes
    strengths = (products**2).sum(axis=0) / (np.einsum("nd,nd->d", codes, codes) + 1)
    return np.sort(np.argsort(-strengths, kind="stable")[:_MOST_COLUMNS]).tolist()


def _weighed(
    training: Training,
    rules: list[tuple[Condition, ...]],
    targets: Targets,
    classes: np.ndarray | None,
    unit: tuple[float, float],
) -> Model:
    """Fit the weights on the exact features of more rows, and round them to what is printed."""
    rows = slice(max(_SEARCHED_ROWS, _WEIGHED_CELLS // targets.n_outputs))
    features, (shift, scale) = Products(rules).values(training.inputs[rows]), unit
    fit = fit_logistic(features, targets[rows], _PENALTY, tolerance=0.01)
    if not targets.are_classes:  # The less noise there is, the less should be shrunk, and rounded.
        noise = max(mean_loss(features @ fit.weights + fit.bias, targets[rows]), _LEAST_NOISE)
        fit = fit_logistic(features, targets[rows], _PENALTY * noise)
    precision = 1.0 if targets.are_classes else scale * 10 * np.sqrt(noise)
    weights, bias = (
        to_digits(fit.weights * scale, precision, 3),
        to_digits(fit.bias * scale + shift, precision, 3),
    )
    kept = np.flatnonzero(weights.any(axis=1))
    block = RuleBlock(weights[kept], tuple(rules[place] for place in kept), features.std(axis=0)[kept])
    return Model(training.encoder, (block,) if len(kept) else (), bias, classes)
