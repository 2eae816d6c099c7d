"""A small or additive model as tables from which its answers can be worked out, and any other in outline."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featlift.losses.cox import Cox
from featlift.model import words
from featlift.model.block import Term
from featlift.model.drawing import quoted
from featlift.model.model import Model
from featlift.model.small_summary import count_notes, is_small, link_words, ratio_notes, row_counts
from featlift.pages.numbers import signed
from featlift.pages.panels import Table
from featlift.pages.report.subject import Subject
from featlift.tables.block import encoder_of
from featlift.tables.curves.axis import Axis
from featlift.tables.curves.block import CurveBlock
from featlift.tables.curves.table import Table as CurveTable

_LEADING_TERMS, _BASELINE_TIMES = 8, 10
_SLIGHT = 0.01  # Of the leading feature's importance.
# Figures side by side that fit on a printed page. A wider table is cut into several.
_ACROSS = 6
# Of a curve's entries, counted from the largest of all.
_DIGITS = 6
_HOW_TO_LOOK_UP = [
    "Between two listed values, the entry goes in a straight line; in a table of two columns, along both.",
    "Past a value marked ≤ or ≥ it stays level. Past an unmarked end, the line through the last two goes on.",
    "“(other)” is for any category that the table does not list. A column with no table changes nothing.",
]


@dataclass(frozen=True)
class Listing:
    """`steps` lead from the tables to an answer. Several `narrow` tables fit beside one another."""

    title: str
    steps: list[str]
    wide: list[Table]
    narrow: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    is_of_curves: bool = False


def listing(subject: Subject) -> Listing:
    """One of many classes has a probability only beside the others, so all of those are listed."""
    model = subject.view if len(subject.classes) == 2 else subject.model
    names = subject.classes if len(model.bias) > 1 else []
    if len(model.blocks) == 1 and isinstance(block := model.blocks[0], CurveBlock):
        return _curves(subject, model, block, names)
    terms = model.terms()
    if not is_small(model, terms):
        return _outline(subject, terms)
    each = " for each class" * bool(names)
    steps = [f"Take the start{each}, and add each feature times its weight.", *_last_steps(subject, model)]
    notes = [*ratio_notes(model, terms), *count_notes(model, terms)]
    notes += [note for block in model.blocks for note in block.notes(model.encoder)]
    return Listing(
        "The whole model",
        steps,
        list(_weights(model, terms, names)),
        _baseline(subject, model),
        list(dict.fromkeys(notes)),
    )


def _last_steps(subject: Subject, model: Model) -> list[str]:
    steps = [*words.floor_words(model), *link_words(model)] or ["The sum is the prediction."]
    if isinstance(model.loss, Cox):
        return [
            *steps,
            "The chance of no event up to a time is the baseline survival, to the power of exp(sum).",
        ]
    if (threshold := subject.result.threshold) is not None:
        return [
            *steps,
            f"The answer is {subject.result.positive} from a probability of {threshold:g} up, "
            "and else the most probable other class.",
        ]
    return steps + ["The answer is the most probable class."] * bool(subject.classes)


def _weights(model: Model, terms: list[Term], names: list[str]) -> Iterator[Table]:
    weights = np.array([model.bias, *(term.weights for term in terms)])
    frame = pd.DataFrame(weights, ["(start)", *(term.feature for term in terms)], names or ["weight"]).map(
        _exact
    )
    facts = {}
    if ratio_notes(model, terms):
        facts[model.loss.ratio_name] = ["", *map(words.ratio, weights[1:, 0])]
    facts |= {heading: ["", *map("{:,}".format, counts)] for heading, counts in row_counts(terms).items()}
    for place, table in enumerate(_cut("", frame, "feature")):
        for name, cells in facts.items() if not place else ():
            table.frame.insert(table.frame.shape[1], name, cells, allow_duplicates=True)
        yield table


def _exact(number: float) -> str:
    """With all its digits, and no exponent."""
    return np.format_float_positional(number + 0.0, 15, fractional=False, trim="-", sign=bool(number))


def _cut(title: str, frame: pd.DataFrame, corner: str, caption: str = "") -> Iterator[Table]:
    """Tables of about equal width, each with the frame's index as its first column."""
    for places in np.array_split(np.arange(frame.shape[1]), -(-frame.shape[1] // _ACROSS)):
        yield Table(title, frame.iloc[:, places].reset_index(names=corner, allow_duplicates=True), caption)


def _curves(subject: Subject, model: Model, block: CurveBlock, names: list[str]) -> Listing:
    size = abs(block.weights).max() or 1
    decimals = max(0, _DIGITS - 1 - int(np.floor(np.log10(size))))
    start = pd.DataFrame([model.bias], ["(start)"], names or ["add"]).map(f"{{:+z.{decimals}f}}".format)
    curves, pairs = list(_cut("", start, "")), list[Table]()
    for table in block.leading:
        (pairs if table.is_pair else curves).extend(_entries(model, table, names, decimals))
    each = " for each class" * bool(names)
    steps = [
        f"Take the start{each}, and add the case's entry in each table.",
        *_HOW_TO_LOOK_UP,
        *_last_steps(subject, model),
    ]
    if len(names) > _ACROSS // 2:
        return Listing("The whole model", steps, curves + pairs, is_of_curves=True)
    return Listing("The whole model", steps, pairs, curves + _baseline(subject, model), is_of_curves=True)


def _entries(model: Model, table: CurveTable, names: list[str], decimals: int) -> Iterator[Table]:
    (first, *second), form = table.names(encoder_of(model)), f"{{:+z.{decimals}f}}".format
    down, *across = (_slots(model, axis) for axis in table.axes)
    if not table.is_pair:
        yield from _cut("", pd.DataFrame(table.values, down, names or ["add"]).map(form), first)
        return
    for output, name in enumerate(names or [""]):
        title = f"{first} with {second[0]}" + f", for {name}" * bool(names)
        frame = pd.DataFrame(table.grid[:, :, output], down, across[0]).map(form)
        yield from _cut(title, frame, first, f"Across is {quoted(second[0])}.")


def _slots(model: Model, axis: Axis) -> list[str]:
    labels = axis.labels(encoder_of(model))
    if len(axis.knots) == 1:
        labels[0] = "any value"
    elif axis.knots and encoder_of(model).columns[axis.column].kind != "boolean":
        for place, mark, goes_on in zip((0, -2), "≤≥", axis.goes_on, strict=True):
            labels[place] = f"{mark} " * (not goes_on) + labels[place]
    return labels


def _baseline(subject: Subject, model: Model) -> list[Table]:
    """At round times, as those at which it steps are single cases'."""
    if not isinstance(model.loss, Cox) or subject.result.horizon is None:
        return []
    times = np.array(
        [float(f"{time:.6g}") for time in np.linspace(0, subject.result.horizon, _BASELINE_TIMES + 1)[1:]]
    )
    chances = model.loss.survival(np.zeros((1, 1)), times)[0]
    cells = {
        "time": [words.short(time, 6) for time in times],
        "baseline survival": [f"{own:.6f}" for own in chances],
    }
    return [Table("", pd.DataFrame(cells))]


def _outline(subject: Subject, terms: list[Term]) -> Listing:
    """With many classes, a feature's weight is its largest."""
    rows, names = [], subject.classes
    for term in terms[:_LEADING_TERMS]:
        if term.importance < _SLIGHT * terms[0].importance:
            break
        weight = ""
        if term.weights is not None:
            shown = term.weights @ subject.contrast
            largest = int(abs(shown).argmax())
            weight = signed(shown[largest]) + (f" for {names[largest]}" if len(shown) > 1 else "")
        rows.append((term.feature, term.family, weight, words.short(term.importance, 2)))
    count = sum(map(len, subject.model.blocks))
    steps = [
        f"The model adds up {count:,} weighted features, of which these lead. Importance is the standard "
        "deviation of what each adds. Features that mean nothing singly share a row, and show no weight."
    ]
    frame = pd.DataFrame(rows, columns=["feature", "family", "weight", "importance"])
    return Listing("What it is made of", steps, [Table("", frame, text=3)], notes=words.notes(subject.model))
