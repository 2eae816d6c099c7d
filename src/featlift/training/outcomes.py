"""Kinds of outcome: how labels become targets, and how what was fitted to those becomes a model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from featlift.errors import require
from featlift.losses.base import Loss, Unit
from featlift.losses.cox import Cox
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.model.block import Block, Encoder
from featlift.model.model import Model
from featlift.training.conformal import NoiseFitter, fit_intervals
from featlift.training.labels import (
    amounts_and_exposures,
    class_targets,
    group_codes,
    refuse_rows,
    row_weights,
    times_and_events,
)
from featlift.training.outliers import bulk_range

# A target this many times as far out as any other is a slip or a code, whatever the inputs say.
_WILD_GAP = 30.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome(ABC):
    """It is made from an estimator's settings, and then learns the rest from the training labels."""

    loss: Loss = field(default_factory=Squared)
    classes: np.ndarray | None = None
    score_unit: Unit = field(default_factory=Unit)

    @abstractmethod
    def learned(self, labels: Any, weights: np.ndarray, groups: Any) -> tuple[Self, Targets]:
        """Validate the training labels. Returns an outcome that can read more, and their targets."""

    @abstractmethod
    def targets(self, labels: np.ndarray, weights: np.ndarray) -> Targets:
        """The targets of further rows."""

    def model(self, encoder: Encoder, blocks: tuple[Block, ...], bias: np.ndarray) -> Model:
        """The model, in the labels' own unit, of blocks that were fitted to the targets."""
        shift, scale = self.score_unit
        blocks = blocks if scale == 1 else tuple(block.scaled(scale) for block in blocks)
        return Model(encoder, blocks, bias * scale + shift, self.classes, self.loss)

    def finished(
        self, model: Model, scored: Targets, held_out: np.ndarray, fit_noise: NoiseFitter | None = None
    ) -> Model:
        """The model with all that is learned from its held-out scores, which are in the targets' unit."""
        return model


@dataclass(frozen=True, eq=False, kw_only=True)
class Classes(Outcome):
    """`factors` are what `class_weight` comes to, for each class."""

    class_weight: Any = None
    classes: np.ndarray = field(default_factory=lambda: np.empty(0))
    factors: np.ndarray = field(default_factory=lambda: np.ones(0))

    def learned(self, labels: Any, weights: np.ndarray, groups: Any) -> tuple[Self, Targets]:
        classes, targets = class_targets(labels, len(weights), weights, self.class_weight, groups)
        after, before = (np.bincount(targets.codes, given) for given in (targets.weights, weights))
        return replace(
            self, loss=targets.loss, classes=classes, factors=after / np.maximum(before, 1e-300)
        ), targets

    def targets(self, labels: np.ndarray, weights: np.ndarray) -> Targets:
        codes = pd.Index(self.classes, tupleize_cols=False).get_indexer(labels)
        return Targets.of_classes(codes, len(self.factors), weights * self.factors[codes])


@dataclass(frozen=True, eq=False, kw_only=True)
class Numbers(Outcome):
    """Labels are numbers, or numbers with their exposures.

    One outside the `bounds` is wild, and is cut to them.
    """

    value_unit: Unit = field(default_factory=Unit)
    bounds: tuple[float, float] = (-np.inf, np.inf)
    floor: float | None = None
    wild_gap: float = _WILD_GAP

    def wild_rows(self, labels: Any, weights: np.ndarray) -> np.ndarray:
        """Which rows `learned` cuts to the bounds of the others."""
        amounts = self._read(labels, len(weights))[0]
        return amounts != amounts.clip(*bulk_range(amounts[weights > 0], self.wild_gap))

    def learned(self, labels: Any, weights: np.ndarray, groups: Any) -> tuple[Self, Targets]:
        amounts = self._read(labels, len(weights))[0][row_weights(weights, len(weights)) > 0]
        bounds = bulk_range(amounts, self.wild_gap)
        value_unit, score_unit = self.loss.units(amounts.clip(*bounds), weights[weights > 0])
        floor = 0.0 if amounts.min() >= 0 and not self.loss.takes_exposure else None
        outcome = replace(self, value_unit=value_unit, score_unit=score_unit, bounds=bounds, floor=floor)
        targets = replace(outcome.targets(labels, weights), groups=group_codes(groups, weights))
        # Rows beyond a sample may well reach further than it did.
        reach = _WILD_GAP * (bounds[1] / 2 - bounds[0] / 2)
        return replace(outcome, bounds=(bounds[0] - reach, bounds[1] + reach)), targets

    def targets(self, labels: np.ndarray, weights: np.ndarray) -> Targets:
        (amounts, exposures), (shift, scale) = self._read(labels, len(weights)), self.value_unit
        offsets = None if exposures is None else np.log(exposures)[:, None]
        values = (amounts.clip(*self.bounds)[:, None] - shift) / scale
        return Targets(values, weights, loss=self.loss, offsets=offsets)

    def finished(
        self, model: Model, scored: Targets, held_out: np.ndarray, fit_noise: NoiseFitter | None = None
    ) -> Model:
        shift, scale = self.value_unit
        expected = self.loss.inverse_link(scored.with_offsets(held_out))
        truths, predictions = (values[:, 0] * scale + shift for values in (scored.values, expected))
        n_units = len(scored) if scored.groups is None else len(np.unique(scored.groups))
        intervals = fit_intervals(truths, predictions.clip(self.floor), n_units, fit_noise)
        return replace(model, floor=self.floor, intervals=intervals)

    def _read(self, labels: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray | None]:
        amounts, exposures = amounts_and_exposures(labels, n_rows)
        require(exposures is None or self.loss.takes_exposure, needs_log_link())
        refuse_rows(*self.loss.refusal(amounts), "The target")
        return amounts, exposures


def needs_log_link() -> str:
    return "An exposure multiplies a rate, so it needs a loss with a log link, such as poisson."


@dataclass(frozen=True, eq=False, kw_only=True)
class Survival(Outcome):
    """Labels are times with whether an event ended them."""

    loss: Cox = field(default_factory=Cox)

    def learned(self, labels: Any, weights: np.ndarray, groups: Any) -> tuple[Self, Targets]:
        durations, events = times_and_events(labels, len(weights))
        require(
            weights @ events > 0,
            "No row has an event, so there is no hazard to learn. Is the event inverted?",
        )
        outcome = replace(self, loss=Cox.fitted(durations, events, weights, np.zeros(len(events))))
        return outcome, replace(outcome.targets(labels, weights), groups=group_codes(groups, weights))

    def targets(self, labels: np.ndarray, weights: np.ndarray) -> Targets:
        durations, events = times_and_events(labels, len(weights))
        return Targets(
            events[:, None], weights, None, self.loss, self.loss.offsets(durations, events), durations
        )

    def finished(
        self, model: Model, scored: Targets, held_out: np.ndarray, fit_noise: NoiseFitter | None = None
    ) -> Model:
        return replace(model, loss=scored.profiled(held_out).loss)
