"""What a report is about: a model, its cases and its evaluation, and the one class that it speaks of."""

from dataclasses import dataclass, replace
from functools import cached_property
from operator import sub
from typing import Any

import numpy as np
from matplotlib.colors import hsv_to_rgb, to_hex

from featlift.evaluation.cases import Cases
from featlift.evaluation.result import Evaluation
from featlift.losses.classes import Logistic
from featlift.losses.cox import Cox
from featlift.model.block import Block
from featlift.model.drawing import COLOURS, GREY, LOWERS, RAISES, quoted
from featlift.model.model import Model
from featlift.signals.layout import Layout
from featlift.tables.curves.block import CurveBlock
from featlift.tables.rules.block import RuleBlock

# Further classes get hues a golden angle apart, and in turn these saturations and values.
_GOLDEN_TURN, _SHADES = 0.381966, ((0.8, 0.45), (0.45, 0.75), (0.95, 0.7))


@dataclass(frozen=True, eq=False)
class Subject:
    """`model` is the estimator's, without any names of people. `target` is what the outcome is called."""

    estimator: Any
    model: Model
    cases: Cases
    result: Evaluation
    target: str

    @property
    def is_table(self) -> bool:
        return self.cases.inputs.encoder is not None

    @property
    def layout(self) -> Layout:
        """Of a signal model."""
        encoder: Any = self.model.encoder
        return encoder.layout

    @property
    def classes(self) -> list[str]:
        return list(self.result.shares)

    @property
    def positive(self) -> int | None:
        """The place of the class that the page speaks of. With none, it speaks of all."""
        return None if self.result.positive is None else self.classes.index(self.result.positive)

    @cached_property
    def contrast(self) -> np.ndarray:
        """The matrix from the model's scores to those that the page shows.

        For one of many classes, that is its score less the mean of the others'.
        """
        count = len(self.model.bias)
        if self.positive is None:
            return np.eye(count)
        if count == 1:
            return np.array([[1.0 if self.positive else -1.0]])
        return np.where(np.arange(count) == self.positive, 1, -1 / (count - 1))[:, None]

    @cached_property
    def view(self) -> Model:
        """The model with those scores. The class that is spoken of is then the second of two."""
        if self.positive is None:
            return self.model
        others = self.classes[1 - self.positive] if len(self.classes) == 2 else "the others"
        return replace(
            self.model,
            blocks=tuple(_contrasted(block, self.contrast) for block in self.model.blocks),
            bias=self.model.bias @ self.contrast,
            classes=np.array([others, self.result.positive], dtype=object),
            loss=Logistic(),
        )

    @property
    def quantity(self) -> str:
        """What rises with the score."""
        if self.result.positive is not None:
            rival = " against an average other class" * (len(self.classes) > 2)
            return f"the odds of {quoted(self.result.positive)}{rival}"
        if isinstance(self.model.loss, Cox):
            return "the hazard"
        if self.classes:
            return "the classes' odds"
        return f"the predicted {quoted(self.target)}" if self.target else "the prediction"

    @property
    def score_name(self) -> str:
        """Short enough for an axis."""
        if self.classes:
            return "score" if self.positive is None else "log odds"
        return "log of the prediction" if self.result.outcome == "amounts" else self.model.loss.score_name

    @cached_property
    def colours(self) -> list[str]:
        """One for each class. Whatever raises the class that is spoken of has its colour."""
        places = range(len(self.classes) - len(COLOURS))
        more = [hsv_to_rgb(((0.75 + _GOLDEN_TURN * at) % 1, *_SHADES[at % 3])) for at in places]
        colours = [*COLOURS, *(to_hex(tuple(colour)) for colour in more)]
        if self.positive is not None:
            colours.insert(self.positive, colours.pop(colours.index(RAISES)))
        return colours[: len(self.classes)]

    def share_colours(self, output: int) -> tuple[str, str]:
        """Of what lowers a score, and of what raises it."""
        if len(self.classes) <= 2:
            return LOWERS, RAISES
        return GREY, self.colours[output if self.positive is None else self.positive]

    @property
    def colour(self) -> str:
        """Of the model's own line, where there is but one."""
        if self.positive is not None:
            return RAISES
        return "#444b54" if self.classes else LOWERS


def _for_other_class(block: Block) -> Block:
    if isinstance(block, RuleBlock) and block.events:
        block = replace(block, events=tuple(map(sub, block.rows, block.events, strict=True)))
    return block.scaled(-1)


def _contrasted(block: Block, contrast: np.ndarray) -> Block:
    if len(contrast) == 1:
        return block if contrast[0, 0] > 0 else _for_other_class(block)
    weights = np.ascontiguousarray(block.weights @ contrast, block.weights.dtype)
    if isinstance(block, CurveBlock):  # The classes' errors do not give that of their difference.
        return replace(block, weights=weights, errors=np.zeros_like(weights))
    return replace(block, weights=weights)
