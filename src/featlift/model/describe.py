"""A model's terms as a frame and as text."""

from __future__ import annotations

import numpy as np
import pandas as pd

from featlift.model.block import Term
from featlift.model.model import Model

_SUMMARY_ROWS = 30
_WHOLE_ROWS, _WHOLE_DIGITS = 500, 9


def printable(text: object) -> str:
    """Users' text with its control characters spelled out, so that a terminal only shows it."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def _weight_names(model: Model) -> list[str]:
    if model.classes is None or len(model.bias) == 1:
        return ["weight"]
    return [f"weight[{label}]" for label in model.classes]


def terms_frame(model: Model) -> pd.DataFrame:
    """Columns `feature`, `family`, `importance`, and `weight` or one `weight[class]` per class."""
    terms = model.terms()
    shared = np.full(len(model.bias), np.nan)
    weights = np.array([shared if term.weights is None else term.weights for term in terms], dtype=float)
    return pd.DataFrame(
        {
            "feature": [term.feature for term in terms],
            "family": [term.family for term in terms],
            "importance": np.array([term.importance for term in terms], dtype=float),
            **dict(zip(_weight_names(model), weights.reshape(-1, len(shared)).T, strict=True)),
        }
    )


def summarize(model: Model) -> str:
    """A small model whole and exactly; of any other, the most important terms."""
    terms = model.terms()
    count = sum(len(block.weights) for block in model.blocks)
    if model.classes is None:
        score = f"The {model.loss.score_name}"
    elif len(model.bias) == 1:
        score = f"The log odds of {model.classes[1]} against {model.classes[0]}"
    else:
        score = f"The score of each of {len(model.classes)} classes"
    title = f"{score}: a bias plus {count:,} weighted feature{'s' * (count != 1)}."
    body = _whole(model, terms) if _is_small(model, terms) else _highlights(model, terms)
    notes = dict.fromkeys(note for block in model.blocks for note in block.notes(model.encoder))
    floor = [] if model.floor is None else [f"A sum below {model.floor:g} is raised to {model.floor:g}."]
    return "\n".join(map(printable, [title, *body, *floor, *notes]))


def _is_small(model: Model, terms: list[Term]) -> bool:
    """Whether every weight has a row, and was rounded to be printed."""
    if len(terms) > _WHOLE_ROWS or any(term.weights is None for term in terms):
        return False
    return all(float(f"{weight:.{_WHOLE_DIGITS}g}") == weight for weight in model.weights.ravel().tolist())


def _whole(model: Model, terms: list[Term]) -> list[str]:
    headings = (
        ["weight"] if model.classes is None or len(model.bias) == 1 else list(map(printable, model.classes))
    )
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


def _highlights(model: Model, terms: list[Term]) -> list[str]:
    """With many classes, each term shows its largest weight."""
    lines = ["importance      weight  feature"]
    for term in terms[:_SUMMARY_ROWS]:
        weight, whose = "", ""
        if term.weights is not None:
            largest = int(np.abs(term.weights).argmax())
            weight = f"{term.weights[largest]:+.4g}"
            if model.classes is not None and len(model.bias) > 1:
                whose = f"  (for {model.classes[largest]})"
        lines.append(f"{term.importance:10.3g}  {weight:>10}  {term.feature}{whose}")
    if len(terms) > _SUMMARY_ROWS:
        lines.append(f"... and {len(terms) - _SUMMARY_ROWS:,} more rows in describe().")
    return lines
