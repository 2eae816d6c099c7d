"""Kinds of outcome: how labels become targets, and how what was fitted to those becomes a model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from featlift.losses.base import Loss, Unit
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.model.block import Block, Encoder
from featlift.model.model import Model
from featlift.training.labels import class_targets, number_targets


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
    value_unit: Unit = field(default_factory=Unit)

    def learned(self, labels: Any, weights: np.ndarray, groups: Any) -> tuple[Self, Targets]:
        targets = number_targets(labels, len(weights), weights, groups)
        value_unit, score_unit = self.loss.units(targets.labels, weights)
        outcome = replace(self, value_unit=value_unit, score_unit=score_unit)
        return outcome, replace(outcome.targets(targets.labels, weights), groups=targets.groups)

    def targets(self, labels: np.ndarray, weights: np.ndarray) -> Targets:
        shift, scale = self.value_unit
        return Targets((number_targets(labels, len(labels)).values - shift) / scale, weights, loss=self.loss)
