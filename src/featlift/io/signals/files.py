"""Files that hold signals with their own labels: the archives' formats, .npz and MNE's -epo.fif."""

import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from featlift.atomic import PathLike
from featlift.errors import InputError, import_extra, require
from featlift.io.signals.archives import is_relational, read_relational, read_ts, read_ucr
from featlift.io.signals.signal_file import SignalFile as SignalFile
from featlift.io.text import plain_suffix
from featlift.signals.inputs import as_signals

_NPZ_AXES = frozenset({"X", "y", "times", "channels", "classes", "sfreq"})


def is_signal_file(path: PathLike) -> bool:
    """Whether this is a signal file, by its name or, for ARFF, its header. A .tsv may be a table instead."""
    suffix = plain_suffix(Path(path))
    return is_relational(Path(path)) if suffix == ".arff" else suffix in _READERS


def read_signal_file(path: PathLike) -> SignalFile:
    """Read a file by its suffix. All but .npz may be gzipped."""
    try:
        require(plain_suffix(Path(path)) in _READERS, f"Signal files end in one of {', '.join(_READERS)}.")
        return _READERS[plain_suffix(Path(path))](Path(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def _read_npz(path: Path) -> SignalFile:
    """`X`, and optionally `y`, `classes`, `channels`, `times` in seconds or `sfreq`, and annotations."""
    with path.open("rb") as file:
        require(zipfile.is_zipfile(file), "This is not a whole .npz file, as numpy.savez writes it.")
        file.seek(0)
        try:
            arrays = {name: np.asarray(array) for name, array in np.load(file).items()}
        except Exception as error:  # A damaged header can make NumPy raise almost anything.
            raise InputError(f"Its arrays must be whole, and hold only numbers or text: {error}") from None
    arrays = {
        name: np.strings.decode(a, "utf-8", "replace") if a.dtype.kind == "S" else a
        for name, a in arrays.items()
    }
    require("X" in arrays, f"The signals must be saved as X, but the file holds {sorted(arrays)}.")
    signals = as_signals(arrays["X"], arrays.get("times"), arrays.get("channels"))
    if "times" not in arrays and "sfreq" in arrays:
        rate = arrays["sfreq"]
        require(
            rate.size == 1 and rate.dtype.kind in "iuf" and rate > 0, "sfreq must be one positive number."
        )
        signals = as_signals(signals, np.arange(signals.layout.n_times) / rate.item())
    if signals.layout.times is not None:
        signals = replace(signals, layout=replace(signals.layout, time_unit="s"))
    per_signal = {
        name: a for name, a in arrays.items() if name not in _NPZ_AXES and a.shape == (len(signals),)
    }
    return SignalFile(signals, _npz_labels(arrays, len(signals)), per_signal)


def _npz_labels(arrays: dict[str, np.ndarray], count: int) -> np.ndarray | None:
    if "y" not in arrays:
        return None
    y, classes = arrays["y"], arrays.get("classes")
    require(y.shape in ((count,), (count, 1)), f"y has shape {y.shape}, but X holds {count} signals.")
    if classes is None or y.dtype.kind not in "iub" or np.isin(y, classes).all():
        return y.ravel()
    require(classes.ndim == 1 and 0 <= y.min() <= y.max() < len(classes), "y must index classes, from 0.")
    return classes[y.ravel().astype(np.intp)]


def _read_epochs(path: Path) -> SignalFile:
    mne = import_extra("mne", "mne")
    path.stat()
    try:
        # A projection that was not applied before saving stays so, as it does for epochs in memory.
        epochs = mne.read_epochs(path, proj=False, verbose="error")
    except Exception as error:  # MNE has no error class of its own for a damaged file.
        raise InputError(f"MNE cannot read epochs from it: {error}") from None
    return SignalFile.of_epochs(as_signals(epochs), epochs.metadata)


_READERS: dict[str, Callable[[Path], SignalFile]] = {
    ".tsv": read_ucr,
    ".ts": read_ts,
    ".arff": read_relational,
    ".npz": _read_npz,
    ".fif": _read_epochs,
}
