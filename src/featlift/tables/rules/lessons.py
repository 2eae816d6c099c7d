"""What rules are fitted to: the labels, or by distillation the default model's far less noisy answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from featlift.losses.targets import Targets
from featlift.model.block import summed_scores
from featlift.tables.rules.grid import Grid, Rule
from featlift.tables.rules.limits import LEAST_ROWS, Form, Support, events_of
from featlift.tables.rules.noise import LEAST_NOISE_SHARE, Huber, noise_of, robust, winsorised
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate

# Of a real row's target. It falls as variants come in, whose answers have learned the labels already.
_LABEL_SHARE = 0.3
# Variants fill a table up to so many rows. The others are for each real row.
_ENOUGH_ROWS, _MOST_VARIANTS, _MOST_VARIANT_WEIGHT, _NEIGHBOURS = 3000, 12, 3, 10
_SEARCHED_CELLS, _LEAST_SEARCHED_ROWS, _MOST_SEARCHED_ROWS = 400_000, 4000, 20_000
_MOST_COLUMNS = 300
_AMPLE_LEAD, _MOST_MARKUP = 25.0, 8.0


class Prices(NamedTuple):
    """What detail costs, in nats.

    `luck` is for each nat of the number of conditions that one was picked from, and `weight` is the
    penalty on squared weights.
    """

    rule: float
    further_condition: float
    luck: float
    odd_threshold: float
    weight: float

    def times(self, factor: float) -> Prices:
        return Prices(*(factor * price for price in self))

    def of(self, rule: Rule, grid: Grid) -> float:
        price = self.rule + self.further_condition * (len(rule) - 1)
        for choice in rule:
            price += self.luck * grid.luck(choice) + self.odd_threshold * (choice.threshold < np.inf)
        return price


# On labels a condition must pay for having been picked. Imitating leaves little noise to fit.
_LABEL_PRICES = Prices(rule=1.5, further_condition=3.0, luck=1.0, odd_threshold=3.0, weight=0.02)
_PRICE_OF_A_CLASS = 0.75
_TAUGHT_PRICES = Prices(rule=0.1, further_condition=0.4, luck=0.04, odd_threshold=0.6, weight=0.02)


@dataclass(frozen=True, eq=False)
class Lesson:
    """Encoded rows and their targets, which for classes may be probabilities.

    Each is the training row at its `origin`, or after the first `n_real` a variant of that. `noise` is the
    labels' own, where the targets are not labels.
    """

    training: TableTraining
    inputs: np.ndarray
    targets: Targets
    origins: np.ndarray
    n_real: int
    prices: Prices
    noise: float | None = None

    @classmethod
    def of_labels(cls, training: TableTraining) -> Lesson:
        """Of a large table, a sample that keeps rare events, and whose other rows weigh more to make up."""
        targets, count = training.targets, len(training)
        most = int(np.clip(_SEARCHED_CELLS // targets.n_outputs, _LEAST_SEARCHED_ROWS, _MOST_SEARCHED_ROWS))
        prices = _LABEL_PRICES._replace(
            rule=_LABEL_PRICES.rule + _PRICE_OF_A_CLASS * max(targets.n_outputs - 2, 0)
        )
        if count <= most + most // 8:
            return cls(training, training.inputs, targets, np.arange(count), count, prices)
        is_event = events_of(targets)
        rows = np.flatnonzero((np.arange(count) < most) | (is_event & (is_event.cumsum() <= most // 8)))
        factors = np.where(
            is_event[rows], 1, (rows[-1] + 1 - is_event[rows].sum()) / max((~is_event[rows]).sum(), 1)
        )
        sample = replace(targets[rows], weights=targets.weights[rows] * factors)
        return cls(training, training.inputs[rows], sample, rows, len(rows), prices)

    @classmethod
    def taught(cls, training: TableTraining, teacher: Candidate, lead: float) -> Lesson:
        """The held-out answers with some of the labels mixed in; for a small table, also answers on variants.

        `lead` is the teacher's over rules on the labels, in nats. Where it is small, much of the teacher's
        detail is its own noise, so prices rise.
        """
        count, n_scored = len(training), training.n_scored
        origins, variants = _variants(training)
        inputs, origins = np.vstack([training.inputs, variants]), np.append(np.arange(count), origins)
        scores = np.vstack([teacher.held_out, summed_scores(teacher.blocks, teacher.bias, inputs[n_scored:])])
        labels = training.targets.profiled(scores[:count])
        every, tame = labels[origins], robust(labels[:n_scored], teacher.held_out)
        values = labels.loss.inverse_link(every.with_offsets(scores))
        bend = tame.loss.bend if isinstance(tame.loss, Huber) else np.inf
        label_share = _LABEL_SHARE * count / len(inputs)
        values[:count] += label_share * (labels.values - values[:count]).clip(-bend, bend)
        every.weights[count:] /= max(len(variants) / (_MOST_VARIANT_WEIGHT * count), 1)
        noise = max(noise_of(tame, teacher.held_out), least_noise(labels))
        prices = _TAUGHT_PRICES.times(np.clip(_AMPLE_LEAD / lead, 1, _MOST_MARKUP))
        return cls(training, inputs, replace(every, values=values), origins, count, prices, noise)

    @cached_property
    def form(self) -> Form:
        training = self.training
        columns = {place: training.encoder.columns[place] for place in _shortlist(training)}
        return Form.of(Grid(self.inputs, columns, training.signs), training.settings)

    @cached_property
    def support(self) -> Support:
        is_event = events_of(self.training.targets)[self.origins]
        return Support(np.arange(len(self.origins)) < self.n_real, is_event, self.targets.groups)

    @property
    def is_taught(self) -> bool:
        return self.noise is not None

    @property
    def has_moving_targets(self) -> bool:
        """Whether `at` changes them."""
        return not (self.is_taught or self.targets.has_classes)

    def at(self, targets: Targets, scores: np.ndarray) -> tuple[Targets, float]:
        """The targets and their noise at a search's scores, which show the baseline hazard or the bend."""
        if self.noise is not None:
            return targets, self.noise
        targets = robust(replace(targets, values=self.targets.values).profiled(scores), scores)
        targets = winsorised(targets, scores, LEAST_ROWS // 2)
        return targets, max(noise_of(targets, scores), self._least_noise)

    @cached_property
    def _least_noise(self) -> float:
        return least_noise(self.targets)


def least_noise(labels: Targets) -> float:
    noise = noise_of(labels, labels.constant())
    return max(min(noise, 1) if labels.has_classes else LEAST_NOISE_SHARE * noise, 1e-12)


def _variants(training: TableTraining) -> tuple[np.ndarray, np.ndarray]:
    """Origins, and rows that take half of their cells from a neighbour: MUNGE (Bucila et al. 2006).

    They break the chance patterns that rules would otherwise lean on, and still look like real rows.
    """
    rng, count, inputs = training.rng("variants"), len(training), training.inputs
    origins = np.arange(np.clip(_ENOUGH_ROWS - count, 0, _MOST_VARIANTS * count)) % count
    if not len(origins):
        return origins, inputs[:0]
    points = training.codes[:, training.column_order].astype(np.float32)
    points = (points - points.mean(axis=0)) / (points.std(axis=0) + 1e-6)
    distances = np.einsum("nd,nd->n", points, points) - 2 * points[: len(origins)] @ points.T
    neighbours = np.argsort(distances, axis=1, kind="stable")[:, 1 : 1 + _NEIGHBOURS]
    donors = inputs[neighbours[origins, rng.integers(0, neighbours.shape[1], len(origins))]]
    is_swapped = rng.random(donors.shape, np.float32) < 0.5
    return origins, np.where(is_swapped[:, np.argsort(training.column_order)], donors, inputs[origins])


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
