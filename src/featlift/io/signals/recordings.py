"""Whole recordings in files, cut into windows: long tables, what MNE reads, and folders of either."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from featlift.atomic import PathLike
from featlift.errors import InputError, import_extra, option, require
from featlift.io.formats.source import FileOptions
from featlift.io.naming import naming
from featlift.io.signals.files import is_signal_file
from featlift.io.signals.folders import BIDS_SUBJECT, files_below, is_epochs_file, without_later_parts
from featlift.io.signals.long_tables import LongFile, Spool
from featlift.io.tables.reading import Reading
from featlift.io.tables.table_file import is_table_folder
from featlift.io.text import plain_suffix
from featlift.signals.cutting import Cutting
from featlift.signals.layout import Layout, require_rate
from featlift.signals.recordings.cut import require_dropped, table_names
from featlift.signals.recordings.raw import droppable, raw_recording
from featlift.signals.recordings.recording import Choices, Recording
from featlift.signals.recordings.windows import WindowSet

_RAW_SUFFIXES = (".edf", ".bdf", ".vhdr")
_RAW_FIF = re.compile(r"(raw|sss|meg|eeg)(-\d+)?\.fif(\.gz)?$", re.IGNORECASE)
_TABLE_SUFFIXES = (".csv", ".tsv")


@dataclass(frozen=True)
class CutRequest:
    """What the user said of how to cut, in seconds. It is false if that is nothing."""

    length: float | None = None
    step: float | None = None
    epoch: tuple[float, float] | None = None
    recording_column: str = ""
    time_column: str = ""
    sfreq: float | None = None

    def __post_init__(self) -> None:
        if self.sfreq is not None:
            require_rate(self.sfreq)

    def __bool__(self) -> bool:
        return (self.length, self.step, self.epoch, self.recording_column) != (None, None, None, "")

    def cutting(self, **names: Any) -> Cutting:
        columns = {"recording_column": self.recording_column, "time_column": self.time_column}
        return Cutting.of(self.length, self.step, self.epoch, **columns, **names)

    def like(self, fitted: Layout) -> Choices:
        """For a model: what is left unsaid is as it was in training."""
        request, own = self, fitted.cutting
        if own and not own.is_whole and self.epoch is None:
            if own.offset is None:
                request = replace(self, length=self.length or own.length, step=_first(self.step, own.step))
            elif self.length is None:
                request = replace(self, epoch=(own.offset, own.offset + own.length))
        return replace(Choices.like(fitted, request.cutting()), sfreq=self.sfreq)


def _first(given: float | None, otherwise: float) -> float:
    return otherwise if given is None else given


@dataclass
class Source:
    """The `recordings` of a file or folder, with the `choices` filled in and what was learned in reading.

    `names` are all that leaving out could refer to, and `table` is the last long table that was read.
    """

    choices: Choices
    recordings: list[Recording] = field(default_factory=list)
    names: set[str] = field(default_factory=set)
    task: str = ""
    as_typed: bool = False
    left_out: list[str] = field(default_factory=list)
    table: LongFile | None = None

    def windows(self) -> WindowSet:
        if not self.choices.fitted:
            require_dropped(self.choices, self.names)
        return WindowSet(self.recordings, self.choices)


def holds_recordings(path: PathLike, request: CutRequest | None, fitted: Layout | None = None) -> bool:
    """Whether to cut what is at the path. A table is cut only if the request or a model says so."""
    path, is_expected = Path(path), bool(request or (fitted and fitted.cutting))
    if path.is_dir():
        has_raw, has_epochs = (bool(files_below(path, test)) for test in (_is_raw_file, is_epochs_file))
        holds = (has_raw and is_expected) if has_epochs else (has_raw or is_expected)
    else:
        is_cut = is_epochs_file(path) or (is_signal_file(path) and plain_suffix(path) not in (".tsv", ".fif"))
        holds = _is_raw_file(path) or (is_expected and not is_cut)
    require(
        holds or not request,
        f"{path}: Its signals are cut already. Leave out {option('length')} and the like.",
    )
    return holds


def _is_raw_file(path: Path) -> bool:
    """By its name, as MNE's conventions have it."""
    return path.suffix.lower() in _RAW_SUFFIXES or bool(_RAW_FIF.search(path.name))


@contextmanager
def open_recordings(
    path: PathLike,
    choices: Choices,
    options: FileOptions,
    earlier: Reading | None = None,
    task: str = "",
    as_typed: bool = False,
) -> Iterator[Source]:
    """The recordings can be read until the context ends. `task` and `as_typed` are for a table's target."""
    root, source = Path(path), Source(choices, task=task, as_typed=as_typed)
    with tempfile.TemporaryFile() as file:
        for each in _recording_files(root):
            name = each.name if each == root else each.relative_to(root).as_posix()
            facts = {"file": name, "folder": each.resolve().parent.name}
            facts |= {"subject": found[0]} if (found := BIDS_SUBJECT.search(name)) else {}
            with naming(each):
                if _is_raw_file(each) or plain_suffix(each) == ".fif":
                    raw = _read_raw(each)
                    source.recordings.append(raw_recording(raw, name, choices, **facts))
                    source.names |= droppable(raw) if choices.cutting.drop and not choices.fitted else set()
                else:
                    source.table = LongFile(each, choices, options, earlier or Reading(), facts)
                    _add_table(source, source.table, Spool(file), facts, each != root)
        yield source


def _add_table(source: Source, file: LongFile, spool: Spool, facts: dict[str, str], is_part: bool) -> None:
    table = file.table(spool, source.task, source.as_typed)
    recordings = table.recordings(facts["file"])
    for each in recordings:
        name = f"{facts['file']}/{each.name}" if is_part and file.roles.keys else each.name
        source.recordings.append(replace(each, name=name, subject=each.subject or facts.get("subject")))
    source.choices = file.choices
    source.left_out = [name for name in file.roles.others if name not in table.channels]
    if file.choices.cutting.drop:
        source.names |= table_names(file.places, recordings, file.roles.target)


def _recording_files(path: Path) -> Sequence[Path]:
    if not path.is_dir() or is_table_folder(path):
        return [path]
    files = files_below(path, _is_raw_file) or files_below(
        path, lambda file: plain_suffix(file) in _TABLE_SUFFIXES
    )
    require(files, f"The folder {path} holds no EDF, BDF, BrainVision, raw FIF, CSV or TSV file.")
    return without_later_parts(files)


def _read_raw(path: Path) -> Any:
    mne = import_extra("mne", "mne")
    path.stat()
    try:
        return mne.io.read_raw(path, verbose="error")
    except Exception as error:  # MNE has no error class of its own for a damaged file.
        raise InputError(f"MNE cannot read a recording from it: {error}") from None
