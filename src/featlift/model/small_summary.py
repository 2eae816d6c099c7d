"""A small model as text, whole and exactly: the answers can be worked out from it by hand."""

from __future__ import annotations

import numpy as np

from featlift.model import words
from featlift.model.block import Term
from featlift.model.model import Model

_MOST_TERMS, _MOST_DIGITS = 500, 9


def is_small(model: Model, terms: list[Term]) -> bool:
    """Whether every weight has a row, and was rounded to be printed."""
    if len(terms) > _MOST_TERMS or any(term.weights is None for term in terms):
        return False
    return all(float(f"{weight:.{_MOST_DIGITS}g}") == weight for weight in model.weights.ravel().tolist())


def small_summary(model: Model, terms: list[Term]) -> list[str]:
    return [words.title(model), *_table(model, terms), *words.notes(model)]


def _table(model: Model, terms: list[Term]) -> list[str]:
    headings = ["weight"]
    if model.classes is not None and len(model.bias) > 1:
        headings = list(map(words.printable, model.classes))
    rows = [
        ("", model.bias, "(bias)"),
        *((f"{term.importance:.3g}", term.weights, term.feature) for term in terms),
    ]
    cells = [["importance", *headings]]
    cells += [
        [importance, *(f"{weight:+.15g}" for weight in np.asarray(weights))]
        for importance, weights, _ in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    names = ["feature", *(name for _, _, name in rows)]
    return ["  ".join([*map(str.rjust, row, widths), name]) for row, name in zip(cells, names, strict=True)]
