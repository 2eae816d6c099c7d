"""Arrays, MNE epochs and files, one or several, as named recordings."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from featlift.errors import InputError, require
from featlift.io.signals.files import SignalFile, read_signal_file
from featlift.io.signals.folders import BIDS_SUBJECT, recording_files
from featlift.signals.inputs import as_signals, is_epochs
from featlift.signals.layout import Signals

_FILE_ENDING = re.compile(r"([-_]epo)?\.(fif|npz|tsv|ts)(\.gz)?$", re.IGNORECASE)


def named_sources(X: Any) -> dict[Any, Any]:
    """Each recording by its key in a dict, its file's name, or its number from 1."""
    if isinstance(X, Mapping) and X and all(map(_is_recording, X.values())):
        return dict(X)
    is_several = isinstance(X, list | tuple) and len(X) > 0 and all(map(_is_recording, X))
    sources = list(X) if is_several else [X]
    if not all(map(_is_path, sources)):
        return dict(enumerate(sources, 1))
    sources = recording_files(sources)
    places = [Path(path).resolve() for path in sources]
    for path, place in zip(sources, places, strict=True):
        require(place.exists(), f"Cannot read {path}: there is no such file.")
        require(places.count(place) == 1, f"{path} is given twice. Give each recording once.")
    stems = [_FILE_ENDING.sub("", Path(path).name) for path in sources]
    return dict(zip(stems if len(set(stems)) == len(stems) else map(str, sources), sources, strict=True))


def subject_of(name: Any, source: Any) -> Any:
    """A recording is one subject, except that files named as in BIDS, sub-01_run-2, share theirs."""
    found = BIDS_SUBJECT.search(name) if _is_path(source) and isinstance(name, str) else None
    return found.group() if found else name


def read_recordings(
    sources: dict[Any, Any], times: Any, channels: Any
) -> tuple[dict[Any, SignalFile], dict[Any, str]]:
    """The recordings that can be read, and why the others cannot."""
    recordings, unreadable = {}, {}
    for name, source in sources.items():
        try:
            recordings[name] = _read(source, times, channels)
        except InputError as error:
            unreadable[name] = str(error)
    if not recordings:
        raise InputError(next(iter(unreadable.values())))
    return recordings, unreadable


def _read(source: Any, times: Any, channels: Any) -> SignalFile:
    if _is_path(source):
        file = read_signal_file(source)
        return SignalFile(as_signals(file.signals, times, channels), file.labels, file.annotations)
    if isinstance(source, np.ndarray) and source.dtype.kind == "f" and source.ndim in (2, 3) and source.size:
        # Gaps and infinities cost only their own subject, so they are looked for later.
        layout = as_signals(np.zeros((1, *source.shape[1:])), times, channels).layout
        values = np.ma.filled(source, np.nan).reshape(-1, layout.n_channels, layout.n_times)
        return SignalFile(Signals(values, np.full(len(values), layout.n_times), layout), None)
    signals = as_signals(source, times, channels)
    if is_epochs(source):
        return SignalFile.of_epochs(signals, source.metadata)
    if np.ptp(signals.lengths):
        signals.complete()
    return SignalFile(signals, None)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_recording(source: Any) -> bool:
    return _is_path(source) or is_epochs(source)
