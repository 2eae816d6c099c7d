"""A model's terms as a frame and as text."""

import numpy as np
import pandas as pd

from featlift.model import words
from featlift.model.block import Term
from featlift.model.model import Model
from featlift.model.overview import Overview
from featlift.model.small_summary import is_small, small_summary

_SUMMARY_ROWS, _OVERVIEW_ROWS = 30, 10


def _weight_names(model: Model) -> list[str]:
    if model.classes is None or len(model.bias) == 1:
        return ["weight"]
    return [f"weight[{label}]" for label in model.classes]


def terms_frame(model: Model) -> pd.DataFrame:
    """Columns `feature`, `family`, `importance`, `weight` or one `weight[class]` per class, and `rows`."""
    terms = model.terms()
    shared = np.full(len(model.bias), np.nan)
    weights = np.array([shared if term.weights is None else term.weights for term in terms], dtype=float)
    return pd.DataFrame(
        {
            "feature": [term.feature for term in terms],
            "family": [term.family for term in terms],
            "importance": np.array([term.importance for term in terms], dtype=float),
            **dict(zip(_weight_names(model), weights.reshape(-1, len(shared)).T, strict=True)),
            "rows": pd.array([term.rows for term in terms], dtype="Int64"),
        }
    )


def summarize(model: Model) -> str:
    """A small model whole and exactly; of any other, the most important terms."""
    if own_summary := getattr(model.encoder, "summary", None):
        return "\n".join(map(words.printable, own_summary(model)))
    terms = model.terms()
    if is_small(model, terms):
        lines = small_summary(model, terms)
    else:
        lines = [words.title(model), *_highlights(model, terms), *words.notes(model)]
    return "\n".join(map(words.printable, lines))


def terms_overview(model: Model) -> Overview:
    """The leading rows of `terms_frame`."""
    terms = model.terms()
    shown, more = terms[:_OVERVIEW_ROWS], len(terms) - _OVERVIEW_ROWS
    rows = [[f"{term.importance:.3g}", term.family, term.feature] for term in shown]
    notes = [f"And {more:,} more rows in describe()."] * (more > 0)
    importances = [term.importance for term in shown]
    return Overview([words.title(model)], ["importance", "family", "feature"], rows, importances, notes)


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
