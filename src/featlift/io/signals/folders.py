"""A folder of recordings, read as one set of signals."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from featlift import progress
from featlift.atomic import PathLike
from featlift.errors import require
from featlift.io.naming import naming
from featlift.io.signals.files import SignalFile, is_signal_file, read_signal_file
from featlift.signals.inputs import as_signals_like
from featlift.signals.layout import Layout, Signals

BIDS_SUBJECT = re.compile(r"(?<![A-Za-z0-9])sub-[A-Za-z0-9]+")
# As BIDS numbers them, and as Neuromag does.
_LATER_PART = re.compile(r"(_split-\d+)(?=.*\.fif)|(?<=epo|raw|meg|eeg|sss)-\d+(?=\.fif)")


def recording_files(paths: Iterable[PathLike]) -> list[Path]:
    """The paths, with each folder replaced by the epoch files and .npz files below it."""
    files = []
    for path in map(Path, paths):
        found = files_below(path, is_epochs_file) if path.is_dir() else [path]
        require(found, f"The folder {path} holds no -epo.fif or .npz file.")
        files += found
    return without_later_parts(files)


def without_later_parts(files: list[Path]) -> list[Path]:
    given = set(files)
    return [file for file in files if _first_part(file) == file or _first_part(file) not in given]


def _first_part(path: Path) -> Path:
    """MNE saves a large file in parts, and reads them all when it is given the first."""
    return path.with_name(_LATER_PART.sub(lambda found: "_split-01" if found[1] else "", path.name))


def holds_signals(path: PathLike) -> bool:
    return Path(path).is_dir() or is_signal_file(path)


def read_signals(path: PathLike) -> SignalFile:
    """A signal file, or a folder's recordings on the channels that are good in all of them.

    A folder's signals are annotated with their `file`, and with a `subject` unless the files name their own.
    """
    if not Path(path).is_dir():
        return read_signal_file(path)
    paths, files = recording_files([path]), list[SignalFile]()
    for each in paths:
        progress.advance("reading", len(files), len(paths))
        files.append(read_signal_file(each))
    layout, parts = _shared_layout(files), []
    for each, file in zip(paths, files, strict=True):
        with naming(f"{each} is unlike {paths[0].name}"):
            parts.append(as_signals_like(file.signals, layout))
    names = [each.relative_to(path).as_posix() for each in paths]
    subjects = [found[0] if (found := BIDS_SUBJECT.search(name)) else name for name in names]
    counts = list(map(len, parts))
    annotations = {"file": np.repeat(names, counts), "subject": np.repeat(subjects, counts)} | {
        name: np.concatenate([file.annotations[name] for file in files])
        for name in files[0].annotations
        if all(name in file.annotations for file in files)
    }
    labels = [file.labels for file in files if file.labels is not None]
    values, lengths = np.concatenate([p.values for p in parts]), np.concatenate([p.lengths for p in parts])
    is_labelled = len(labels) == len(files)
    return SignalFile(
        Signals(values, lengths, layout), np.concatenate(labels) if is_labelled else None, annotations
    )


def _shared_layout(files: list[SignalFile]) -> Layout:
    first = files[0].signals.layout
    if not first.channels:
        return first
    named = [set(file.signals.layout.channels or first.channels) for file in files]
    shared = tuple(name for name in first.channels if all(name in names for names in named))
    require(shared, "The recordings have no good channel in common.")
    return replace(first, channels=shared, n_channels=len(shared))


def is_epochs_file(path: Path) -> bool:
    return path.name.lower().endswith(("epo.fif", "epo.fif.gz", ".npz"))


def files_below(folder: Path, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """macOS leaves a hidden ._ file beside each one that it copies."""
    return sorted(file for file in folder.rglob("*") if is_wanted(file) and not file.name.startswith("."))
