"""Labelled signals for a fit, from files that hold them cut or from whole recordings, and an account."""

import numpy as np
import pandas as pd
import pyarrow as pa

from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.formats.source import Cells
from featlift.io.naming import naming
from featlift.io.signals.folders import read_signals
from featlift.io.signals.recordings import CutRequest, Source, open_recordings
from featlift.io.signals.signal_file import SignalFile
from featlift.io.tables.account import classes_account, groups_account
from featlift.io.tables.reading import Reading
from featlift.io.tables.request import Request, Rows
from featlift.io.tables.target import CLASSIFICATION, REGRESSION, Target, are_class_numbers, is_quantity
from featlift.signals.recordings.grouping import can_be_left_out
from featlift.signals.recordings.placing import no_labels_message
from featlift.signals.recordings.recording import Choices
from featlift.signals.recordings.roles import RECORDING_WORDS, SUBJECT_WORDS, named_columns
from featlift.signals.recordings.windows import WindowSet
from featlift.tables.schema.inference import infer_column
from featlift.tables.schema.spelling import Spelling
from featlift.training.labels import refuse_rows

_RECORDING, _SUBJECT = "recording", "subject"


def read_cut_signals(path: PathLike, request: Request) -> tuple[Rows, bool, list[str]]:
    """A signal file's or a folder's, whether their target is a number, and the account."""
    require(
        not (request.drop or request.categorical or request.numeric),
        f"{path} has no columns for {option('drop')}, "
        f"{option('categorical')} or {option('numeric')} to name.",
    )
    file = read_signals(path)
    with naming(path):
        means_labels = request.target in ("", "y") and request.target not in file.annotations
        y = file.labels if means_labels else file.column(request.target)
        require(y is not None, "It holds no labels to learn from.")
        assert y is not None
        task = request.task or (REGRESSION if file.is_numeric and means_labels else "")
        y, is_regression = _numbers_or_classes(y, task)
        grouping = request.groups or _default_grouping(file, request.target, y)
        groups = file.column(grouping) if grouping else None
        weights = file.column(request.weights) if request.weights else None
        by = pd.Series(file.column(request.by), name=request.by) if request.by else None
    layout = file.signals.layout
    account = [
        f"{path}: {len(y):,} signals, {layout.n_channels:,} channel(s), up to {layout.n_times:,} samples.",
        _task_account(y, is_regression),
        *groups_account(grouping, groups),
    ]
    if layout.channels:
        account.append(f"Channels: {listed(layout.channels)}.")
    others = [name for name, own in file.annotations.items() if name != request.target and own is not y]
    if groups is None and others:
        account.append(f"The file also holds {listed(others)}. Keep those together with {option('groups')}.")
    return Rows(file.signals, y, groups, weights, by=by), is_regression, account


def _numbers_or_classes(y: np.ndarray, task: str) -> tuple[np.ndarray, bool]:
    """With no `task`, many distinct numbers mean regression, as in a table, unless they number classes."""
    cells = pa.array(list(map(str, y[~pd.isna(y)])), pa.string())
    if task == CLASSIFICATION or (not task and are_class_numbers(cells)):
        return y, False
    if not task and not is_quantity(infer_column("y", cells, Spelling(), is_typed=False), cells, Spelling()):
        return y, False
    numbers = pd.to_numeric(y, errors="coerce").astype(np.float64)
    refuse_rows(~np.isfinite(numbers), "not a number, which regression needs", "The label")
    return numbers, True


def _task_account(y: np.ndarray, is_regression: bool) -> str:
    if not is_regression:
        return f"Task: classification, {classes_account(y)}."
    cure = option("task", CLASSIFICATION)
    return f"Task: regression, from {y.min():.6g} to {y.max():.6g}. For classes, give {cure}."


def _default_grouping(file: SignalFile, target: str, y: np.ndarray) -> str:
    """Signals of one subject or recording are alike, which would flatter a score."""
    whole = {name: own for name, own in file.annotations.items() if name != target and not pd.isna(own).any()}
    codes = {name: pd.factorize(own)[0] for name, own in whole.items()}
    several = [name for name, own in codes.items() if own.any() and own.max() + 1 < len(own)]
    subjects = named_columns(SUBJECT_WORDS, several)
    # A run may be a block of one class, which the file's maker did not mean to be left out.
    labels = pd.factorize(y, use_na_sentinel=False)[0]
    recordings = named_columns(RECORDING_WORDS, several)
    recordings = [name for name in recordings if name == "file" or can_be_left_out(codes[name], labels)]
    return next(iter([*subjects, *recordings]), "")


def read_windows(path: PathLike, request: Request, cut: CutRequest) -> tuple[Rows, bool, list[str], Reading]:
    """The windows, whether their target is a number, the account, and how the file was spelled."""
    require(
        not request.weights, f"{option('sample_weight')} is not for recordings: each window counts alike."
    )
    cutting = cut.cutting(target=request.target, drop=tuple(request.drop))
    is_marked = request.by not in ("", _RECORDING, _SUBJECT)
    keep, numeric = (request.by,) * is_marked, tuple(request.numeric)
    choices = Choices(cutting, groups=request.groups, keep=keep, numeric=numeric, sfreq=cut.sfreq)
    as_typed = bool(request.target) and request.target in request.categorical
    with (
        naming(path),
        open_recordings(path, choices, request.options, None, request.task, as_typed) as source,
    ):
        if source.table and not source.table.roles.target:
            names = listed(source.table.file.names, 30)
            raise InputError(
                f"Name the column to predict, with {option('target', 'COLUMN')}. It has {names}."
            )
        windows = source.windows()
        require(windows.labels is not None, no_labels_message())
        signals, rows = windows.whole_with_numbers()
        by = _subgroups(windows, request.by, rows) if request.by else None
        assert signals.labels is not None
        y, is_regression = _typed(signals.labels, source)
    groups = signals.groups_or(None)
    account = [*_windows_account(path, source, windows, len(y)), _task_account(y, is_regression)]
    if groups is not None:
        account.append(f"Groups: {len(pd.unique(groups)):,}, by {windows.grouping}.")
    reading = source.table.reading if source.table else Reading(request.target)
    return Rows(signals, y, groups, by=by), is_regression, account, reading


def _subgroups(windows: WindowSet, name: str, rows: np.ndarray) -> pd.Series:
    """Of the windows with those numbers. Every recording has a name, and may have a subject."""
    if name not in (_RECORDING, _SUBJECT):
        return pd.Series(windows.marks(name, rows), name=name)
    own = [each.name if name == _RECORDING else each.subject for each in windows.recordings]
    require(any(own), f"The recordings name no subject for {option('by')}.")
    return pd.Series(pd.Categorical(own)[windows.owners[rows]], name=name)


def _typed(labels: np.ndarray, source: Source) -> tuple[np.ndarray, bool]:
    """A table's labels were read as text, unless they were plainly a quantity."""
    if source.table is None or labels.dtype.kind == "f":
        return labels, labels.dtype.kind == "f"
    table, cells = source.table, pa.array(list(map(str, labels)), pa.string())
    target = Target.of(table.roles.target, cells, table.spelling, source.task, source.as_typed)
    y = target.read(table.file, Cells([cells], np.arange(len(cells))), 0, table.spelling)
    return y, bool(target.number)


def _windows_account(path: PathLike, source: Source, windows: WindowSet, count: int) -> list[str]:
    layout, recordings = windows.layout, source.recordings
    seconds = sum(each.n_samples for each in recordings) / windows.sfreq
    lines = [
        f"{path}: {len(recordings):,} recording(s) at {windows.sfreq:.6g} Hz, {seconds:,.0f} s in all.",
        f"Signals: {count:,} {layout.cutting}.",
        f"Channels ({layout.n_channels:,}): {listed(layout.channel_names, 12)}.",
    ]
    if source.table:
        roles = source.table.roles
        found = {"Recordings": roles.recording, "Subjects": roles.subject, "Times": roles.time}
        lines += [f"{role} are in {name!r}." for role, name in found.items() if name]
        lines += source.table.file.notes
    if source.left_out:
        lines.append(
            f"Left out for being text, a count, or fixed within a recording or label: "
            f"{listed(source.left_out)}. To make one a channel, give {option('numeric')}."
        )
    return lines
