"""What was understood of a table file, in lines for whoever is about to fit on it."""

from collections import defaultdict

import numpy as np
import pandas as pd

from featlift.errors import listed, option
from featlift.io.tables.labelled_table import LabelledTable
from featlift.io.tables.training_table import TrainingTable
from featlift.tables.schema.identifiers import FEWEST_PEOPLE
from featlift.tables.schema.names import names_a_category, names_an_identifier

WARNING = "Warning: "

_PLURALS = {
    "number": "numbers",
    "category": "categories",
    "boolean": "true or false",
    "date": "dates",
    "duration": "times",
}
_SHOWN_CLASSES = 8


def table_account(table: TrainingTable) -> list[str]:
    return [*_inputs(table), *_task(table), *_left_out(table), *_spelling(table), *_warnings(table)]


def held_out_account(table: LabelledTable) -> list[str]:
    return [f"{table.path}: {table.n_rows:,} rows to test on.", *_unlabelled(table), *table.file.notes]


def classes_account(y: np.ndarray) -> str:
    counts = pd.Series(y).value_counts()
    shown = ", ".join(f"{str(label)[:40]} ({count:,})" for label, count in counts[:_SHOWN_CLASSES].items())
    return f"{len(counts):,} classes: {shown}" + ", ..." * (len(counts) > _SHOWN_CLASSES)


def groups_account(name: str, groups: np.ndarray | None) -> list[str]:
    return [] if groups is None else [f"Groups: {len(pd.unique(groups)):,}, by {name!r}."]


def _inputs(table: TrainingTable) -> list[str]:
    names = [column.name for column in table.columns.values()]
    if table.request.signals:
        return [
            f"{table.path}: {table.n_rows:,} signals, {len(names):,} samples: {names[0]!r} to {names[-1]!r}."
        ]
    by_kind = defaultdict(list)
    for column in table.columns.values():
        by_kind[_PLURALS[column.kind]].append(column.name)
    return [
        f"{table.path}: {table.n_rows:,} rows and {len(names):,} columns to learn from.",
        *(f"  {kind} ({len(members):,}): {listed(members)}" for kind, members in by_kind.items()),
    ]


def _task(table: TrainingTable) -> list[str]:
    y, name, lines = table.sample.y, table.target.name, []
    if not table.is_whole:
        lines.append(
            f"The file is read in blocks. These figures are estimated from a random {len(y):,} rows."
        )
    if table.events:
        events, others = (listed(values) or "none" for values in table.event_spellings)
        lines += [
            f"Task: survival, with times in {name!r} {_range(y['time'])}.",
            f"Events: {y['event'].sum():,}, where {table.events.name!r} is {events}. Censored: {others}.",
        ]
    elif table.request.loss:
        lines.append(f"Task: regression of {name!r}, {_range(y)}, under the {table.request.loss} loss.")
    elif table.target.number:
        cure = option("task", "classification")
        lines.append(f"Task: regression of {name!r}, {_range(y)}. For classes, give {cure}.")
    else:
        lines.append(f"Task: classification of {name!r}, {classes_account(y)}.")
    if (weights := table.sample.weights) is not None:
        lines.append(f"Weights: {_range(weights)}.")
    if (exposures := table.sample.exposures) is not None:
        lines.append(f"Exposure: {table.name_of('exposure')!r}, {_range(exposures)}.")
    if table.time_name:
        lines.append(f"Time: {table.time_name!r}. The model is for later rows.")
    return lines + groups_account(table.name_of("groups"), table.sample.groups)


def _range(values: np.ndarray) -> str:
    return f"from {values.min():.6g} to {values.max():.6g}"


def _unlabelled(table: LabelledTable) -> list[str]:
    count = table.n_unlabelled
    return [f"Left out {count:,} row(s) that have no label: it is empty, ? or NA."] if count else []


def _left_out(table: TrainingTable) -> list[str]:
    found, lines = table.findings, _unlabelled(table)
    cure = f" To use one, give {option('numeric')} or {option('categorical')}."
    for reason, names, advice in (
        ("being free text or only identifying rows", found.of_rows, cure),
        ("identifying people, with a few rows each", found.of_people, cure),
        ("being empty", found.empty, ""),
        ("holding bytes or lists", found.unreadable, ""),
    ):
        if names:
            lines.append(f"Left out for {reason}: {listed(names)}.{advice}")
    if found.counters:
        lines.append(
            f"Kept {listed(found.counters)}. If it only numbers the rows, give it as {option('drop')}."
        )
    return lines


def _spelling(table: TrainingTable) -> list[str]:
    lines = ["Numbers have a decimal comma."] if table.spelling.decimal == "," else []
    if table.spelling.dates:
        lines.append(f"Dates are {table.spelling.dates}.")
    return lines + table.file.notes


def _warnings(table: TrainingTable) -> list[str]:
    lines = []
    if telling := table.findings.giveaways:
        lines.append(
            f"{WARNING}by itself, {listed(telling)} gives {table.target.name!r} away. If it is not "
            f"known at the time of predicting, leave it out with {option('drop')}."
        )
    names = [column.name for column in table.columns.values()]
    named = [name for name in names if names_an_identifier(name) and not names_a_category(name)]
    repeating = [name for name in named if table.sample.X[name].nunique() >= FEWEST_PEOPLE]
    if repeating and table.sample.groups is None:
        lines.append(
            f"{WARNING}{listed(repeating)} is named like an identifier, and is used as an input. If it marks "
            f"rows that belong together, give it as {option('groups')}."
        )
    return lines
