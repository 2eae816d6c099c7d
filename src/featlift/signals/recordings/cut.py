"""`cut_windows`: signals, with their labels and groups, from long frames or MNE's `Raw`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featlift.errors import listed, option, require
from featlift.parallel import slices
from featlift.signals.cutting import Cutting
from featlift.signals.layout import Layout, Signals, require_rate
from featlift.signals.recordings.long_table import LongTable, label_text, typed_frame
from featlift.signals.recordings.raw import droppable, is_raw, raw_recording
from featlift.signals.recordings.recording import Choices, Recording
from featlift.signals.recordings.roles import Roles
from featlift.signals.recordings.windows import VALUES_PER_PIECE, WindowSet


class Windows(NamedTuple):
    """What `cut_windows` gives.

    Attributes
    ----------
    X : Signals
        Every signal estimator takes it, and it is indexed by window. `X.values` is the
        (n_windows, n_channels, n_samples) array. `X.recordings` and `X.starts` give each window's recording,
        and the seconds from that recording's first sample to its own.
    y : ndarray of shape (n_windows,) or None
        The labels, if there are any.
    groups : ndarray of shape (n_windows,)
        Marks the windows that are left out together.
    """

    X: Signals
    y: np.ndarray | None
    groups: np.ndarray


def cut_windows(
    recording: Any,
    length: float | None = None,
    step: float | None = None,
    *,
    epoch: tuple[float, float] | None = None,
    target: str | None = None,
    recording_column: str | None = None,
    time_column: str | None = None,
    groups: str | None = None,
    channels: Sequence[str] | None = None,
    drop: Sequence[Any] = (),
    sfreq: float | None = None,
    labelled: bool = True,
) -> Windows:
    """Cut recordings into windows, or around their events.

    A model that is fitted on the windows leaves their groups out together, and remembers how they were cut:
    its methods then take whole recordings too.

    Parameters
    ----------
    recording : DataFrame or mne.io.Raw, or a list or dict of them
        A frame has one sample a row, and may hold many recordings. A dict's keys name them.
    length : float, optional
        The length of a window in seconds. Each lies within one run of a label. With neither this nor
        `epoch`, each recording is one signal.
    step : float, optional
        The seconds from the start of one window to the next. By default `length`.
    epoch : (float, float), optional
        Instead of `length`: the start and stop in seconds from each annotation, or each start of a label.
    target : str, optional
        A frame's column of classes or numbers. By default one named "label", "target" or "class".
        The labels of a `Raw` are its annotations.
    recording_column : str, optional
        The column that tells recordings apart. By default one named "recording" or the like.
    time_column : str, optional
        The column of time stamps. By default one named "time" or the like, or an index of dates.
    groups : str, optional
        A column that marks rows that belong together. By default the subject, or else the recording, or
        else stretches of the only recording.
    channels : list of str, optional
        By default a frame's numbers that vary within a recording, and the good data channels of a `Raw`.
    drop : list, optional
        Columns, channels and labels to leave out.
    sfreq : float, optional
        The sampling rate in Hz, for a frame without time stamps.
    labelled : bool, default=True
        False cuts the whole recording at even steps, whatever its labels, as `predict` does.

    Returns
    -------
    Windows
        The named tuple `(X, y, groups)`.

    Examples
    --------
    >>> import numpy as np, pandas as pd, featlift
    >>> frame = pd.DataFrame({"time": np.arange(600) / 50, "ax": np.sin(np.arange(600))})
    >>> frame["label"] = np.repeat(["rest", "walk"] * 2, 150)
    >>> X, y, groups = featlift.cut_windows(frame, 2, step=1)
    >>> X.shape, X.starts[:3].tolist(), y[:3].tolist()
    ((8, 1, 100), [0.0, 1.0, 3.0], ['rest', 'rest', 'walk'])
    """
    columns = {"target": target, "recording_column": recording_column, "time_column": time_column}
    names = {role: "" if name is None else str(name) for role, name in columns.items()}
    cutting = Cutting.of(length, step, epoch, drop=_texts(drop), **names)
    if sfreq is not None:
        require_rate(sfreq)
    grouping = "" if groups is None else str(groups)
    signals = _cut(recording, Choices(cutting, labelled, _texts(channels), grouping, sfreq=sfreq))
    assert signals.groups is not None
    return Windows(signals, signals.labels, signals.groups)


def are_recordings(X: Any, fitted: Layout | None) -> bool:
    """Whether `X` is whole recordings. A frame is taken for them only by a model that was fitted on such."""
    several = X.values() if isinstance(X, Mapping) else X if isinstance(X, list | tuple) else [X]
    first: Any = next(iter(several), None)
    if not (fitted and fitted.cutting and hasattr(first, "columns") and len(first)):
        return is_raw(first)
    named = [column for column in first.columns if str(column) in fitted.channel_names]
    return not np.ndim(next(iter(first[named[0]]))) if named else fitted.n_channels > 1


def cut_like(X: Any, fitted: Layout | None, labelled: bool = False) -> Signals:
    """Cut recordings as those were that a model was fitted on."""
    require(
        fitted and fitted.cutting, "This is a whole recording. Cut it up with featlift.cut_windows first."
    )
    assert fitted is not None
    return _cut(X, replace(Choices.like(fitted), labelled=labelled))


def remembering(choices: Choices, roles: Roles) -> Choices:
    """With the columns that were found by their names, for the model to keep."""
    cutting = replace(
        choices.cutting, target=roles.target, recording_column=roles.recording, time_column=roles.time
    )
    return replace(choices, cutting=cutting)


def table_names(names: Collection[str], recordings: Sequence[Recording], target: str) -> set[str]:
    """The columns and labels of a table, which leaving out could refer to."""
    labels = (each.marks[target].values.tolist() for each in recordings if target in each.marks)
    return {*names, *(label_text(label) for own in labels for label in own)}


def require_dropped(choices: Choices, known: Collection[str]) -> None:
    unknown = [name for name in choices.cutting.drop if name not in known]
    require(not unknown, f"{option('drop')} names {listed(unknown)}, which is no column, channel or label.")


def _cut(X: Any, choices: Choices) -> Signals:
    recordings, known, kept = list[Recording](), set[str](), choices
    sources = _sources(X)
    require(sources, "There is no recording to cut.")
    is_checked = bool(choices.cutting.drop) and choices.labelled and not choices.fitted
    for name, source in sources.items():
        if is_raw(source):
            recordings.append(raw_recording(source, name, choices))
            known |= droppable(source) if is_checked else set()
            continue
        frame = _as_frame(source)
        roles = Roles.of(list(frame), [name for name in frame if frame[name].dtype.kind in "mM"], choices)
        frame, kept = typed_frame(frame, roles), remembering(choices, roles)
        blocks = (frame.iloc[rows] for rows in slices(len(frame), 1 + VALUES_PER_PIECE // frame.shape[1]))
        own = LongTable(blocks, roles, choices).recordings(name)
        is_one_of_many = len(sources) > 1 and roles.keys
        recordings += [replace(each, name=f"{name}/{each.name}") for each in own] if is_one_of_many else own
        known |= table_names(list(frame), own, roles.target) if is_checked else set()
    if is_checked:
        require_dropped(choices, known)
    return WindowSet(recordings, kept).whole()


def _sources(X: Any) -> dict[str, Any]:
    """Each by its key, its file's name or its number."""
    if isinstance(X, Mapping):
        return {str(name): source for name, source in X.items()}
    sources = X if isinstance(X, list | tuple) else [X]
    files = [Path(each.filenames[0]).name for each in sources if is_raw(each) and each.filenames[0]]
    return dict(
        zip(files if len(set(files)) == len(sources) else map(str, range(len(sources))), sources, strict=True)
    )


def _as_frame(source: Any) -> pd.DataFrame:
    """A pandas frame whose columns have text for names, and include any index that means something."""
    kind = type(source).__name__
    is_frame = isinstance(source, pd.DataFrame) or hasattr(source, "to_pandas")
    require(is_frame, f"A recording is a frame with one sample a row, or MNE's Raw, not a {kind}.")
    frame = source if isinstance(source, pd.DataFrame) else source.to_pandas()
    if frame.index.dtype.kind in "mM" and frame.index.name is None and "time" not in frame:
        frame = frame.rename_axis("time")
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = (frame.reset_index(levels) if levels else frame).rename(columns=str)
    require(frame.columns.is_unique, "Two columns have the same name. Rename one.")
    require(frame.size, "The frame is empty.")
    return frame.reset_index(drop=True)


def _texts(names: Any) -> tuple[str, ...]:
    return () if names is None else tuple(map(label_text, [names] if np.ndim(names) == 0 else names))
