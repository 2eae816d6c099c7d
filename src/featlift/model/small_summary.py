"""A small model as text, whole and exactly: the answers can be worked out from it by hand."""

import numpy as np

from featlift.losses.cox import Cox
from featlift.losses.tweedie import Gamma
from featlift.model import words
from featlift.model.block import Term
from featlift.model.model import Model

_MOST_TERMS, _MOST_DIGITS = 500, 9
_NO_RULE = "No rule was earned: none beat a constant on rows that it had not seen."


def is_small(model: Model, terms: list[Term]) -> bool:
    """Whether every weight has a row, and was rounded to be printed."""
    if len(terms) > _MOST_TERMS or any(term.weights is None for term in terms):
        return False
    return all(float(f"{weight:.{_MOST_DIGITS}g}") == weight for weight in model.weights.ravel().tolist())


def small_summary(model: Model, terms: list[Term]) -> list[str]:
    notes = [
        *link_words(model),
        *ratio_notes(model, terms),
        *count_notes(model, terms),
        *words.notes(model),
    ]
    lines = [words.title(model), *_table(model, terms), *notes]
    return lines if terms else [f"{_NO_RULE} Every case gets the same answer.", *lines]


def link_words(model: Model) -> list[str]:
    """How the sum becomes the answer, unless it is that already."""
    if model.classes is not None and len(model.bias) > 1:
        return ["A class's probability is exp(its sum), over the total of those for all classes."]
    if model.classes is not None:
        return [f"The probability of {model.classes[1]} is 1 / (1 + exp(-sum))."]
    if isinstance(model.loss, Cox):
        return ["The hazard is exp(sum) times that of a case whose sum is 0."]
    return ["The prediction is exp(sum), times any exposure."] * model.loss.takes_exposure


def event_words(model: Model) -> str:
    """Which cases are events, if the outcome has such."""
    if model.classes is not None:
        return f"whose class is {model.classes[1]}" if len(model.bias) == 1 else ""
    if isinstance(model.loss, Cox):
        return "that were not censored"
    return "whose target is above 0" * (model.loss.takes_exposure and not isinstance(model.loss, Gamma))


def _table(model: Model, terms: list[Term]) -> list[str]:
    weights = np.array([model.bias, *(term.weights for term in terms)])
    columns = [["importance", "", *(f"{term.importance:.3g}" for term in terms)]]
    headings = ["weight"] if model.classes is None or len(model.bias) == 1 else model.classes.tolist()
    for heading, own in zip(headings, weights.T, strict=True):
        columns.append([words.printable(heading), *(f"{weight:+.15g}" for weight in own)])
    if ratio_notes(model, terms):
        columns.append([model.loss.ratio_name, "", *map(words.ratio, weights[1:, 0])])
    for heading, counts in row_counts(terms).items():
        columns.append([heading, "", *(f"{count:,}" for count in counts)])
    aligned = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    names = ["feature", "(bias)", *(term.feature for term in terms)]
    return ["  ".join(row) for row in zip(*aligned, names, strict=True)]


def ratio_notes(model: Model, terms: list[Term]) -> list[str]:
    has_ratios = terms and model.loss.ratio_name and len(model.bias) == 1
    note = f"Each {model.loss.ratio_name} is for 1 more of its feature, with the other features unchanged."
    return [note] if has_ratios else []


def row_counts(terms: list[Term]) -> dict[str, list[int | None]]:
    counts = {"rows": [term.rows for term in terms], "events": [term.events for term in terms]}
    return {heading: own for heading, own in counts.items() if own and None not in own}


def count_notes(model: Model, terms: list[Term]) -> list[str]:
    counts = row_counts(terms)
    events = f", and events those of them {event_words(model)}" if "events" in counts else ""
    return [f"Rows are the training cases on which a feature is not 0{events}."] if counts else []
