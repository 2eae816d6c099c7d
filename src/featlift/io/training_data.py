"""Any labelled file, of a table or of signals, with an account of what was understood."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.naming import naming
from featlift.io.signals.folders import holds_signals
from featlift.io.signals.recordings import CutRequest, holds_recordings
from featlift.io.signals.training import read_cut_signals, read_windows
from featlift.io.tables.account import held_out_account, table_account
from featlift.io.tables.held_out_table import HeldOutTable
from featlift.io.tables.labelled_table import IN_MEMORY_BYTES
from featlift.io.tables.reading import Reading
from featlift.io.tables.request import Request, Rows
from featlift.io.tables.table_file import TableFile, is_table_folder, is_tsv
from featlift.io.tables.target import CLASSIFICATION, REGRESSION
from featlift.io.tables.training_table import TrainingTable


@dataclass(frozen=True)
class TrainingData:
    """`rows` are all the labelled rows or, if `blocks` is there to give them all, a random sample."""

    path: PathLike
    rows: Rows
    is_signals: bool
    is_regression: bool
    account: list[str]
    reading: Reading
    table: TrainingTable | None = None

    @property
    def blocks(self) -> Iterable[Rows] | None:
        return None if self.table is None or self.table.is_whole else self.table


@dataclass(frozen=True)
class HeldOutData:
    """`rows` are a random sample, if the `table` is not whole."""

    path: PathLike
    rows: Rows
    account: list[str]
    table: HeldOutTable | None = None


def read_training_data(
    path: PathLike, request: Request, in_memory_bytes: float = IN_MEMORY_BYTES, cut: CutRequest | None = None
) -> TrainingData:
    if holds_recordings(path, cut):
        _refuse_for_signals(request)
        rows, is_regression, account, reading = read_windows(
            path, request, CutRequest() if cut is None else cut
        )
        return TrainingData(path, rows, True, is_regression, account, reading)
    is_table = _is_table(path, request)
    is_signals = request.signals or not is_table
    if is_signals:
        _refuse_for_signals(request)
        require(
            not request.time,
            f"{option('time_column')} is for tables, and for a long table that is cut with "
            f"{option('recording_column')} or {option('length')}.",
        )
    if not is_table:
        rows, is_regression, account = read_cut_signals(path, request)
        return TrainingData(path, rows, True, is_regression, account, Reading(request.target))
    if not request.target:
        with naming(path):
            names = listed(TableFile(path, request.options).names, 30)
            raise InputError(
                f"Name the column to predict, with {option('target', 'COLUMN')}. It has {names}."
            )
    table = TrainingTable(path, request, np.inf if is_signals else in_memory_bytes)
    is_regression = table.target.task == REGRESSION
    account = table_account(table)
    return TrainingData(path, table.sample, is_signals, is_regression, account, table.reading, table)


def read_held_out_data(
    path: PathLike, training: TrainingData, request: Request, in_memory_bytes: float, cut: CutRequest
) -> HeldOutData:
    """A file to test on, with the same columns or channels as the `training`."""
    if training.table and _is_table(path, request) and not holds_recordings(path, cut):
        table = HeldOutTable(
            path, training.table, request.by, np.inf if training.is_signals else in_memory_bytes
        )
        return HeldOutData(path, table.sample, held_out_account(table), table)
    require(training.is_signals, f"{path}: It holds signals, but the model is for tables.")
    task = REGRESSION if training.is_regression else CLASSIFICATION
    data = read_training_data(path, replace(request, task=task, signals=True), cut=cut)
    return HeldOutData(path, data.rows, data.account[:1])


def _is_table(path: PathLike, request: Request) -> bool:
    return not holds_signals(path) or is_table_folder(path) or (is_tsv(path) and bool(request.target))


def _refuse_for_signals(request: Request) -> None:
    for_tables = {
        option("event"): request.event,
        option("exposure"): request.exposure,
        option("loss"): request.loss,
    }
    for name, value in for_tables.items():
        require(not value, f"{name} is for tables, not for signals.")
