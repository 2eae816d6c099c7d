"""Fit a model of a few readable rules.

Rules chosen on a small table's labels fit their noise, so they are chosen to imitate the default model.
Only where a handful of rules on the labels beats that model outright are those taken instead: the truth
is then simple, and imitation would blur it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from featlift.linear.glm import fit_glm
from featlift.losses.targets import Targets
from featlift.model.model import Model
from featlift.parallel import thread_map
from featlift.tables.rounding import to_digits
from featlift.tables.rules.block import RuleBlock
from featlift.tables.rules.conditions import Condition, Products
from featlift.tables.rules.distillation import DistillationTargets
from featlift.tables.rules.grid import Grid
from featlift.tables.rules.search import Prices, Search, State
from featlift.tables.schema.columns import Column
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate

_MOST_RULES, _MOST_CONDITIONS, _MOST_COLUMNS = 100, 4, 300
_TAUGHT_ROWS, _SEARCHED_ROWS, _WEIGHED_CELLS = 8000, 20_000, 400_000
_LEAST_SEARCHED_ROWS = 4000
_HANDFULS = (1, 2, 5)
_PENALTY = 0.1
# Imitating leaves little noise to fit, so prices are low. On labels a condition must pay for its choice.
_TAUGHT_PRICES = Prices(rule=0.3, further_condition=0.6, odd_threshold=0.6, ramp=0.0, weight=_PENALTY)
_LABEL_PRICES = Prices(rule=7.0, further_condition=7.0, odd_threshold=3.0, ramp=3.5, weight=_PENALTY / 20)
# Shares of a numeric target's variance.
_LEAST_NOISE, _LEAST_SEARCHED_NOISE, _GUESSED_NOISE = 1e-4, 0.05, 0.25

Rules = list[tuple[Condition, ...]]


def fit_small(training: TableTraining, teach: Callable[[], Candidate]) -> Model:
    """At most `max_terms` rules. `teach` fits the default model, which large tables do without."""
    settings, outcome = training.settings, training.outcome
    is_additive = not settings.wants("boxes") and settings.wants("columns", "windows")
    columns = {place: training.encoder.columns[place] for place in _shortlist(training)}
    plan = _Plan(
        training, columns, min(settings.max_terms or 0, _MOST_RULES), 1 if is_additive else _MOST_CONDITIONS
    )
    lesson, rules = plan.untaught() if len(training) > _TAUGHT_ROWS else plan.taught(teach())
    rows = slice(max(_SEARCHED_ROWS, _WEIGHED_CELLS // lesson.targets.n_outputs))
    features = Products(rules).values(lesson.inputs[rows])
    weights, bias = _weigh(features, lesson.targets[rows], outcome.score_unit)
    kept = np.flatnonzero(weights.any(axis=1))
    spreads = features[: min(len(training), _SEARCHED_ROWS)].std(axis=0)  # The real rows come first.
    block = RuleBlock(weights[kept], tuple(rules[place] for place in kept), spreads[kept])
    return Model(training.encoder, (block,) if len(kept) else (), bias, outcome.classes, outcome.loss)


@dataclass(frozen=True, eq=False)
class _Plan:
    """Each way of searching returns the rules, and what their weights should fit."""

    training: TableTraining
    columns: dict[int, Column]
    size: int
    most_conditions: int

    @property
    def _labels(self) -> DistillationTargets:
        return DistillationTargets(self.training.inputs, self.training.targets)

    @property
    def _handfuls(self) -> list[int]:
        return sorted({min(self.size, few) for few in _HANDFULS})

    def _search(self, lesson: DistillationTargets, prices: Prices, noise: float) -> Search:
        # Squared errors are nats only once they are divided by the variance of the noise.
        prices = prices if lesson.targets.has_classes else prices.times(max(noise, _LEAST_SEARCHED_NOISE))
        rows = slice(
            np.clip(_WEIGHED_CELLS // lesson.targets.n_outputs, _LEAST_SEARCHED_ROWS, _SEARCHED_ROWS)
        )
        grid, targets = Grid(lesson.inputs[rows], self.columns), lesson.targets[rows]
        return Search(grid, targets, prices, self.most_conditions, self.training.rng("rules"))

    def untaught(self) -> tuple[DistillationTargets, Rules]:
        search = self._search(self._labels, _LABEL_PRICES._replace(weight=_PENALTY), _GUESSED_NOISE)
        search.run([*self._handfuls, self.size])
        return self._labels, search.rules

    def taught(self, teacher: Candidate) -> tuple[DistillationTargets, Rules]:
        lesson = DistillationTargets.taught(self.training, teacher)
        loss, noise = (
            measure(teacher.held_out)
            for measure in (self.training.scored.mean_loss, self.training.scored.dispersion)
        )
        pupil, plain = (
            self._search(lesson, _TAUGHT_PRICES, noise),
            self._search(self._labels, _LABEL_PRICES, noise),
        )
        runs = [partial(pupil.run, [self.size]), partial(plain.run, self._handfuls)]
        if not _is_the_truth(thread_map(call, runs)[1], self.training.targets, loss):
            return lesson, pupil.rules
        plain.run([self.size])
        return self._labels, plain.rules


def _is_the_truth(simple: State, labels: Targets, teacher_loss: float) -> bool:
    """Whether rules beat the teacher even with their prices paid, or explain every label at a low price."""
    labels = labels[: len(simple.fit.residuals)]  # With many classes, fewer rows are searched.
    total = labels.weights.sum()
    misses = np.abs(simple.fit.residuals).max(axis=1) / labels.weights
    is_flawless = misses.max() < (0.5 if labels.has_classes else np.sqrt(_LEAST_NOISE))
    baseline = labels.mean_loss(labels.constant())
    return bool(simple.rules) and simple.cost < total * max(teacher_loss, is_flawless * baseline / 2)


def _shortlist(training: TableTraining) -> list[int]:
    """The columns to search, in an order that their content sets; of very many, the most correlated."""
    order = training.column_order
    if len(order) <= _MOST_COLUMNS:
        return order.tolist()
    codes, targets = training.codes[:2000].astype(np.float32), training.targets[:2000]
    codes -= codes.mean(axis=0)
    products = (targets.values - targets.values.mean(axis=0)).T.astype(np.float32) @ codes
    strengths = (products**2).sum(axis=0) / (np.einsum("nd,nd->d", codes, codes) + 1)
    return order[np.argsort(-strengths[order], kind="stable")[:_MOST_COLUMNS]].tolist()


def _weigh(
    features: np.ndarray, targets: Targets, unit: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the weights and bias, and round them to what is printed."""
    shift, scale = unit
    fit, precision = fit_glm(features, targets, _PENALTY, tolerance=0.01), 1.0
    if not targets.loss.ratio_name:  # The less noise there is, the less should be shrunk, and rounded.
        noise = max(targets.dispersion(features @ fit.weights + fit.bias), _LEAST_NOISE)
        fit, precision = fit_glm(features, targets, _PENALTY * noise), 10 * scale * np.sqrt(noise)
    return to_digits(fit.weights * scale, precision, 3), to_digits(fit.bias * scale + shift, precision, 3)
