"""Files that hold signals with their own labels: UCR .tsv, .ts, .npz and MNE's -epo.fif."""

from __future__ import annotations

import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from featlift.atomic import PathLike
from featlift.errors import InputError, import_extra, option, require
from featlift.io.text import open_text, plain_suffix
from featlift.signals.inputs import as_signals
from featlift.signals.layout import Signals, is_monotonic

_GAPS = frozenset({"", "?", "na", "n/a", "#n/a", "null"})
_SUMS = frozenset({"total", "sum", "mean", "average"})
_NPZ_AXES = frozenset({"X", "y", "times", "channels", "classes", "sfreq"})


@dataclass(frozen=True, eq=False)
class SignalFile:
    """`labels` are the classes as the file names them. `annotations` hold one value per signal."""

    signals: Signals
    labels: np.ndarray | None
    annotations: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of_epochs(cls, signals: Signals, metadata: Any) -> SignalFile:
        """Labels are the events' names, and annotations are the columns of the epochs' metadata."""
        assert signals.labels is not None and signals.label_names is not None
        labels = np.array([signals.label_names.get(code, str(code)) for code in signals.labels.tolist()])
        columns = () if metadata is None else metadata.items()
        return cls(signals, labels, {str(name): column.to_numpy() for name, column in columns})

    def column(self, name: str) -> np.ndarray:
        """The annotation of that name, such as `subject` or `run`."""
        held = ", ".join(map(repr, self.annotations)) or "none"
        require(name in self.annotations, f"The file has no {name!r} for its signals; it has {held}.")
        return self.annotations[name]


def is_signal_file(path: PathLike) -> bool:
    """Whether the name is that of a signal file. A .tsv with a header is a table instead."""
    return plain_suffix(Path(path)) in _READERS


def read_signal_file(path: PathLike) -> SignalFile:
    """Read a file by its suffix. All but .npz may be gzipped."""
    try:
        require(is_signal_file(path), f"Signal files end in one of {', '.join(_READERS)}.")
        return _READERS[plain_suffix(Path(path))](Path(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from None


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not blank."""
    with open_text(path) as text:
        for number, line in enumerate(text.lines(), 1):
            if line.strip():
                yield number, line.rstrip("\n")


def _bare(cell: str) -> str:
    """Without the spaces and quotes that a spreadsheet may add."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"').strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def _folded(word: str) -> str:
    return unicodedata.normalize("NFC", word.lower())


def _samples(cells: list[str], line: int) -> np.ndarray:
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError:
        return np.array([_sample(_bare(cell), line) for cell in cells])


def _sample(cell: str, line: int) -> float:
    try:
        return np.nan if cell.lower() in _GAPS else float(cell.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise InputError(
            f"Line {line} holds {cell[:30]!r}, which is not a number. Samples have a decimal point, and "
            f"gaps are NaN or ?. For a table with a header, name its label column with {option('target')}."
        ) from None


def _labels(words: list[str]) -> np.ndarray:
    """Whole numbers where that changes no label's spelling, so that 10 sorts after 9. None marks a gap."""
    text = np.array(words)
    if (unknown := np.isin(text, ["?", "NaN", "nan"])).any():
        return np.where(unknown, np.array(None), text)
    try:
        numbers = text.astype(np.int64)
    except (ValueError, OverflowError):
        return text
    return numbers if (numbers.astype(str) == text).all() else text


def _read_ucr(path: Path) -> SignalFile:
    """One signal a line, separated by tabs, with its label first."""
    words, rows = [], []
    for number, line in _lines(path):
        label, *cells = line.rstrip("\t ").split("\t")
        require(cells, f"Line {number} has no tab. Each line is a label, then its samples, between tabs.")
        require(label.strip(), f"Line {number} has no label in its first column.")
        words.append(_bare(label))
        rows.append(_samples(cells, number))
    require(rows, "The file holds no signals.")
    require(
        len(rows) < 2
        or len(rows[0]) < 4
        or words.count(words[0]) > 1
        or not is_monotonic(rows[0])
        or is_monotonic(rows[1]),
        f"The first line looks like a header. Name the label column with {option('target')}, "
        "or remove that line.",
    )
    require(
        words[-1].lower() not in _SUMS or words.count(words[-1]) > 1,
        f"The last line, {words[-1][:30]!r}, looks like a sum of the others. Remove it.",
    )
    require(
        len(rows) < 3 or len(rows[-1]) >= len(rows[0]) or len({len(row) for row in rows[:-1]}) > 1,
        "Only the last line is short, as if the file were cut off. If it is whole, pad that line with NaN.",
    )
    return SignalFile(as_signals(rows), _labels(words))


def _read_ts(path: Path) -> SignalFile:
    """The format of the UEA archive: @ headers, then channels between colons, then the label."""
    lines = ((number, line) for number, line in _lines(path) if not line.startswith(("#", "%")))
    header = {}
    for number, line in lines:
        key, *values = line.split()
        require(key.startswith("@"), f"Line {number} comes before @data, and is no @ header.")
        if key.lower() == "@data":
            break
        header[key.lower()] = values
    switched_on = {key for key, values in header.items() if values and values[0].lower() == "true"}
    require("@timestamps" not in switched_on, "Time stamps are not supported. Resample to even steps.")
    require("@targetlabel" not in switched_on, "The file holds a numeric target, not classes.")
    has_labels = "@classlabel" in switched_on
    declared = {_folded(word) for word in header.get("@classlabel", [])[1:]}
    words, rows = [], []
    for number, line in lines:
        channels = line.split(":")
        if has_labels:
            words.append(channels.pop().strip())
            require(channels and words[-1], f"Line {number} does not end in a colon and a label.")
            known = not declared or _folded(words[-1]) in declared
            require(known, f"Line {number} ends in {words[-1][:30]!r}, which @classLabel does not list.")
        samples = [_samples(channel.split(","), number) for channel in channels]
        require(len(set(map(len, samples))) == 1, f"The channels on line {number} differ in length.")
        rows.append(np.stack(samples) if len(samples) > 1 else samples[0])
    require(rows, "The file holds no signals after @data.")
    return SignalFile(as_signals(rows), _labels(words) if has_labels else None)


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
    ".tsv": _read_ucr,
    ".ts": _read_ts,
    ".npz": _read_npz,
    ".fif": _read_epochs,
}
