"""Any labelled file, of a table or of signals, with an account of what was understood."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.naming import naming
from featlift.io.signals.folders import holds_signals, read_signals
from featlift.io.tables.account import classes_account, groups_account, table_account
from featlift.io.tables.reading import Reading
from featlift.io.tables.table_file import TableFile, is_table_folder, is_tsv
from featlift.io.tables.target import REGRESSION
from featlift.io.tables.training_table import IN_MEMORY_BYTES, Request, Rows, TrainingTable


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
    is_table = not holds_signals(path) or is_table_folder(path) or (is_tsv(path) and bool(request.target))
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
    account = table_account(table)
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
        weights = file.column(request.weights) if request.weights else None
    assert y is not None
    layout = file.signals.layout
    account = [
        f"{path}: {len(y):,} signals, {layout.n_channels:,} channel(s), up to {layout.n_times:,} samples.",
        f"Task: classification, {classes_account(y)}.",
        *groups_account(grouping, groups),
    ]
    if layout.channels:
        account.append(f"Channels: {listed(list(layout.channels))}.")
    if groups is None and file.annotations:
        account.append(
            f"The file also holds {listed(list(file.annotations))}. "
            f"Keep those together with {option('groups')}."
        )
    return TrainingData(Rows(file.signals, y, groups, weights), True, False, account, Reading(request.target))
