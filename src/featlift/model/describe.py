"""A model's terms as a frame and as text."""

from __future__ import annotations

import numpy as np
import pandas as pd

from featlift.model.model import Model

_SUMMARY_ROWS = 30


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
    """The most important terms, each with its weight; with many classes, its largest weight."""
    terms = model.terms()
    count = sum(len(block.weights) for block in model.blocks)
    if model.classes is None:
        score = "The prediction"
    elif len(model.bias) == 1:
        score = f"The log odds of {printable(model.classes[1])} against {printable(model.classes[0])}"
    else:
        score = f"The score of each of {len(model.classes)} classes"
    lines = [f"{score}: a bias plus {count:,} weighted features.", "importance      weight  feature"]
    for term in terms[:_SUMMARY_ROWS]:
        weight, whose = "", ""
        if term.weights is not None:
            largest = int(np.abs(term.weights).argmax())
            weight = f"{term.weights[largest]:+.4g}"
            if model.classes is not None and len(model.bias) > 1:
                whose = f"  (for {model.classes[largest]})"
        lines.append(f"{term.importance:10.3g}  {weight:>10}  {printable(term.feature + whose)}")
    if len(terms) > _SUMMARY_ROWS:
        lines.append(f"... and {len(terms) - _SUMMARY_ROWS:,} more rows in describe().")
    return "\n".join(lines)
