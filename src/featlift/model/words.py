"""Words that all text about a model shares."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from featlift.model.model import Model


def printable(text: object) -> str:
    """Users' text with its control characters spelled out, so that a terminal only shows it."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def score_words(model: Model) -> str:
    """What the model's score is, to start a sentence with."""
    if model.classes is None:
        return f"The {model.loss.score_name}"
    if len(model.bias) == 1:
        return f"The log odds of {model.classes[1]} against {model.classes[0]}"
    return f"The score of each of {len(model.classes)} classes"


def title(model: Model) -> str:
    count = sum(len(block.weights) for block in model.blocks)
    return f"{score_words(model)}: a bias plus {count:,} weighted feature{'s' * (count != 1)}."


def floor_words(model: Model) -> list[str]:
    return [] if model.floor is None else [f"A sum below {model.floor:g} is raised to {model.floor:g}."]


def notes(model: Model) -> list[str]:
    """How to read the features, and what happens to their sum."""
    return [
        *floor_words(model),
        *dict.fromkeys(note for block in model.blocks for note in block.notes(model.encoder)),
    ]


def short(number: float, digits: int = 3) -> str:
    """With so many digits, and no exponent for what could be a price."""
    return f"{float(f'{number:.{digits}g}'):z,.15g}"


def ratio(weight: float) -> str:
    """What adding this to a score multiplies by. A ratio near 1 gets the digits that tell it from 1."""
    zeros = int(np.clip(-np.log10(abs(weight) + 1e-300), 0, 9))
    factor = np.exp(min(weight, 700))
    return short(factor, 3 + zeros) if factor < 1e7 else f"{factor:.3g}"
