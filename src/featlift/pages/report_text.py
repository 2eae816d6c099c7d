"""The report's sentences and tables."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlift.evaluation.comparison import MODEL, Comparison
from featlift.model.drawing import quoted, shortened
from featlift.model.explanation import Explanation
from featlift.model.model import Model
from featlift.pages.score_plots import confusion_counts

_NAMED_CLASSES, _NAMED_INPUTS, _MISTAKES, _RULES = 5, 3, 5, 15
_WHOLE_MODEL = 50


@dataclass(frozen=True)
class Rules:
    note: str
    legend: list[str]
    table: pd.DataFrame


def opening(comparison: Comparison, explanation: Explanation, target: str) -> list[str]:
    """What the model does, how well beside a trivial answer, and by what."""
    leading = explanation.importance().loc[lambda sizes: sizes > 0].index[:_NAMED_INPUTS]
    names = _joined([quoted(name) for name in leading], "and")
    return [
        _purpose(explanation, target and quoted(target)),
        _performance(comparison),
        f"It relies most on {names}." if names else "It gives every case the same answer.",
    ]


def _joined(words: list[str], last: str) -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _purpose(explanation: Explanation, target: str) -> str:
    count, classes = explanation.inputs.shape[1], explanation.classes
    if explanation.is_table:
        source = f"{count:,} column{'s' * (count > 1)}"
    else:
        source = "a signal" + f" with {count:,} channels" * (count > 1)
    if classes is None:
        return f"This model predicts {target or 'a number'} from {source}."
    if len(classes) > _NAMED_CLASSES:
        return f"This model predicts {target or 'the class'}, one of {len(classes):,}, from {source}."
    choices = _joined([quoted(name) for name in classes], "or")
    return f"This model predicts {target or 'the class'} ({choices}) from {source}."


def _performance(comparison: Comparison) -> str:
    cases = comparison.cases
    own, trivial = comparison.measures.values()
    where = f"On {len(cases):,} cases that it was not fitted on ({comparison.method}),"
    if cases.classes is None:
        (error, low, high), baseline, loss = own["mae"].figures, trivial["mae"].figures[0], "rmse"
        sentence = (
            f"{where} it was off by {error} on average (95% interval {low} to {high}). "
            f"Always answering the mean is off by {baseline}."
        )
    else:
        right, loss = own["accuracy"], "log_loss"
        majority = quoted(cases.classes[np.bincount(cases.truth).argmax()])
        sentence = (
            f"{where} it was right {right.value:.1%} of the time (95% interval {right.low:.1%} to "
            f"{right.high:.1%}). Always answering {majority} is right "
            f"{trivial['accuracy'].value:.1%} of the time."
        )
    # With a rare class, a useful model may win no accuracy; it still ranks the cases better than chance.
    is_better = own[loss].high < trivial[loss].value or ("auc" in own and own["auc"].low > 0.5)
    return sentence + " These data do not show that the model is better than that." * (not is_better)


def units(explanation: Explanation) -> str:
    if explanation.classes is None:
        return "A prediction is a base value plus a share for each input."
    score = f"The {explanation.score_name()}" if len(explanation.classes) == 2 else "The score of each class"
    return f"{score} is a base value plus a share for each input. A share of +0.7 doubles the odds."


def mistakes(comparison: Comparison) -> pd.DataFrame:
    """The commonest mix-ups among more than two classes."""
    classes, found = comparison.cases.classes, []
    if classes is not None and len(classes) > 2:
        counts = confusion_counts(comparison.cases.truth, comparison.answers[MODEL])
        wrong = counts - np.diag(counts.diagonal())
        for place in np.argsort(-wrong, axis=None, kind="stable")[:_MISTAKES]:
            true, given = divmod(place, len(classes))
            if count := wrong[true, given]:
                found.append((classes[true], classes[given], f"{count:,} of {counts[true].sum():,}"))
    return pd.DataFrame(found, columns=["class", "taken for", "cases"])


def rules(model: Model) -> Rules:
    """A small model whole, and of a large one its leading features. With many classes, the largest weight."""
    terms = model.terms()
    is_whole = len(terms) <= _WHOLE_MODEL and all(term.weights is not None for term in terms)
    rows = []
    for term in terms if is_whole else terms[:_RULES]:
        weight = ""
        if term.weights is not None:
            largest = int(abs(term.weights).argmax())
            weight = f"{term.weights[largest]:+.4g}"
            if model.classes is not None and len(term.weights) > 1:
                weight += f" for {shortened(model.classes[largest], 14)}"
        rows.append((term.feature, weight, f"{term.importance:.3g}"))
    if is_whole and len(model.bias) == 1:
        note = (
            f"This is the whole model: start from {model.bias[0]:.6g}, and add each feature times its weight."
        )
    else:
        count = sum(len(block.weights) for block in model.blocks)
        note = f"The model weighs {count:,} features." + " These are the leading ones." * (
            len(rows) < len(terms)
        )
    legend = dict.fromkeys(line for block in model.blocks for line in block.notes(model.encoder))
    return Rules(note, list(legend), pd.DataFrame(rows, columns=["feature", "weight", "importance"]))
