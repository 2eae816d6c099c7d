"""Any labelled file, of a table or of signals, with an account of what was understood."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.naming import naming
from featlift.io.signals.folders import holds_signals, read_signals
from featlift.io.tables.reading import Reading
from featlift.io.tables.screening import is_named_like_identifier
from featlift.io.tables.table_file import TableFile, is_tsv
from featlift.io.tables.target import REGRESSION
from featlift.io.tables.training_table import IN_MEMORY_BYTES, Request, Rows, TrainingTable

_PLURALS = {
    "number": "numbers",
    "category": "categories",
    "boolean": "true or false",
    "date": "dates",
    "duration": "times",
}
_SHOWN_CLASSES = 8


@dataclass(frozen=True)
class TrainingData:
    """`rows` are all the labelled rows or, if `blocks` is there to give them all, a random sample."""

    rows: Rows
    is_signals: bool
    is_regression: bool
    account: list[str]
    reading: Reading
    blocks: Iterable[Rows] | None = None


def read_training_data(
    path: PathLike, request: Request, in_memory_bytes: float = IN_MEMORY_BYTES
) -> TrainingData:
    is_table = not holds_signals(path) or (is_tsv(path) and bool(request.target))
    is_signals = request.signals or not is_table
    require(not (is_signals and request.task == REGRESSION), "Signals can be classified, but not regressed.")
    if not is_table:
        return _of_signal_file(path, request)
    if not request.target:
        with naming(path):
            names = listed(TableFile(path, request.options).names, 30)
            raise InputError(
                f"Name the column to predict, with {option('target', 'COLUMN')}. It has {names}."
            )
    table = TrainingTable(path, request, np.inf if is_signals else in_memory_bytes)
    is_regression = table.target.task == REGRESSION
    account = [*_table_account(table, is_signals), *_warnings(table)]
    return TrainingData(
        table.sample, is_signals, is_regression, account, table.reading, None if table.is_whole else table
    )


def _of_signal_file(path: PathLike, request: Request) -> TrainingData:
    require(
        not (request.drop or request.categorical or request.numeric),
        f"{path} has no columns for {option('drop')}, "
        f"{option('categorical')} or {option('numeric')} to name.",
    )
    file, grouping = read_signals(path), request.groups
    if (
        not grouping and Path(path).is_dir()
    ):  # Epochs of one recording are alike, which would flatter a score.
        grouping = next((name for name in ("subject", "file") if len(pd.unique(file.column(name))) > 1), "")
    with naming(path):
        y = file.column(request.target) if request.target else file.labels
        require(y is not None, "It holds no labels to learn from.")
        groups = file.column(grouping) if grouping else None
    assert y is not None
    layout = file.signals.layout
    account = [
        f"{path}: {len(y):,} signals, {layout.n_channels:,} channel(s), up to {layout.n_times:,} samples.",
        f"Task: classification, {_classes(y)}.",
        *_group_account(grouping, groups),
    ]
    if layout.channels:
        account.append(f"Channels: {listed(list(layout.channels))}.")
    if groups is None and file.annotations:
        account.append(
            f"The file also holds {listed(list(file.annotations))}. "
            f"Keep those together with {option('groups')}."
        )
    return TrainingData(Rows(file.signals, y, groups), True, False, account, Reading(request.target))


def _table_account(table: TrainingTable, is_signals: bool) -> list[str]:
    _, y, groups = table.sample
    names = [column.name for column in table.types.values()]
    if is_signals:
        lines = [
            f"{table.path}: {table.n_rows:,} signals, {len(names):,} samples: {names[0]!r} to {names[-1]!r}."
        ]
    else:
        lines = [f"{table.path}: {table.n_rows:,} rows and {len(names):,} columns to learn from."]
        by_kind = defaultdict(list)
        for column in table.types.values():
            by_kind[_PLURALS[column.kind]].append(column.name)
        lines += [f"  {kind} ({len(members):,}): {listed(members)}" for kind, members in by_kind.items()]
    if not table.is_whole:
        lines.append(f"The file is read in blocks. The figures below are of a random {len(y):,} rows.")
    if table.target.task == REGRESSION:
        lines.append(
            f"Task: regression of {table.target.name!r}, from {y.min():.6g} to {y.max():.6g}. "
            f"For classes, give {option('task', 'classification')}."
        )
    else:
        lines.append(f"Task: classification of {table.target.name!r}, {_classes(y)}.")
    lines += _group_account(table.request.groups, groups)
    if table.n_unlabelled:
        lines.append(f"Left out {table.n_unlabelled:,} row(s) that have no label: it is empty, ? or NA.")
    if table.identifiers:
        lines.append(table.identifiers_note)
    if table.empty:
        lines.append(f"Left out for being empty: {listed(table.empty)}.")
    if table.spelling.decimal == ",":
        lines.append("Numbers have a decimal comma.")
    if table.spelling.dates:
        lines.append(f"Dates are {table.spelling.dates}.")
    return lines + table.file.notes


def _warnings(table: TrainingTable) -> list[str]:
    lines = []
    if table.giveaways:
        lines.append(
            f"Warning: by itself, {listed(table.giveaways)} gives {table.target.name!r} away. If it is not "
            f"known at the time of predicting, leave it out with {option('drop')}."
        )
    repeating = [column.name for column in table.types.values() if is_named_like_identifier(column.name)]
    if repeating and not table.request.groups:
        lines.append(
            f"Warning: {listed(repeating)} is named like an identifier, and is used as an input. If it marks "
            f"rows that belong together, give it as {option('groups')}."
        )
    return lines


def _classes(y: np.ndarray) -> str:
    counts = pd.Series(y).value_counts()
    shown = ", ".join(f"{str(label)[:40]} ({count:,})" for label, count in counts[:_SHOWN_CLASSES].items())
    return f"{len(counts):,} classes: {shown}" + ", ..." * (len(counts) > _SHOWN_CLASSES)


def _group_account(name: str, groups: np.ndarray | None) -> list[str]:
    return [] if groups is None else [f"Groups: {len(pd.unique(groups)):,}, by {name!r}."]
