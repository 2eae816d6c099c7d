"""A long table, with one sample a row, as recordings. It is read once, a block of rows at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featlift.errors import InputError, listed, option, require
from featlift.signals.recordings.clock import Clock, Stored, stamp_values
from featlift.signals.recordings.recording import Choices, Marks, Recording
from featlift.signals.recordings.roles import Roles, is_named_like_key

Store = Callable[[np.ndarray], Stored]

GAP_WORDS = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
# A column that turns back in under this share of its changes counts something, such as rows or trials.
_COUNTER_SHARE = 0.01


def in_memory(array: np.ndarray) -> Stored:
    return lambda: array


@dataclass
class _Pieces:
    """One recording's rows so far. `ends` count them, piece by piece, from 0."""

    ends: list[int] = field(default_factory=lambda: [0])
    samples: list[Stored] = field(default_factory=list)
    stamps: list[Stored] = field(default_factory=list)
    marks: dict[str, list[Marks]] = field(default_factory=lambda: defaultdict(list))

    def rows(self, start: int, stop: int) -> np.ndarray:
        first, last = np.searchsorted(self.ends, [start, stop - 1], side="right") - 1
        parts = [self.samples[piece]() for piece in range(first, last + 1)]
        joined = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return joined[start - self.ends[first] : stop - self.ends[first]]

    def joined_marks(self, name: str) -> Marks:
        parts = self.marks[name]
        if len(parts) == 1:
            return parts[0]
        starts = [part.starts + end for part, end in zip(parts, self.ends, strict=False)]
        return Marks.of(np.concatenate([part.values for part in parts]), np.concatenate(starts))

    def reordered(self, order: np.ndarray) -> _Pieces:
        """The recording as one piece in memory, with its rows in that order."""
        stamps = np.concatenate([piece() for piece in self.stamps])
        marks = {name: [Marks.of(self.joined_marks(name).at(order))] for name in self.marks}
        return _Pieces(
            [0, len(order)], [in_memory(self.rows(0, len(order))[order])], [in_memory(stamps[order])], marks
        )


class LongTable:
    """`blocks` are frames with the `roles`' columns. Samples go to the `store`, which may be a file.
    Messages name a row by the `row_word` and its number in the frame's index.

    `left_out` are the other columns that are no channels: text, counters, and what is fixed in a recording.
    """

    def __init__(
        self,
        blocks: Iterable[pd.DataFrame],
        roles: Roles,
        choices: Choices,
        store: Store = in_memory,
        row_word: str = "row",
    ) -> None:
        self.roles, self._choices, self._store = roles, choices, store
        self._row_word = row_word
        self._target = roles.target if choices.needs_labels else ""
        self._pieces: dict[tuple[str, ...], _Pieces] = defaultdict(_Pieces)
        self._numeric: list[str] = []
        self._unit = ""
        # Among neighbouring rows of one label: how often each column changes, and rises.
        self._steps = np.zeros((2, 0))
        require(
            roles.time or choices.expected_rate,
            f"The table has no column of time stamps. Name it with {option('time_column')}, or give the "
            f"sampling rate with {option('sfreq')}.",
        )
        for block in blocks:
            self._add(block)
        require(self._pieces, "The table has no rows.")
        self.channels = self._channels()
        self.left_out = [name for name in roles.others if name not in self.channels]

    def recordings(self, name: str) -> list[Recording]:
        """The `name` is for a table that is a single recording."""
        lasts = [key[-1:] for key in self._pieces]
        are_distinct = len(set(lasts)) == len(lasts)
        names = ["/".join(key[-1:] if are_distinct else key) or name for key in self._pieces]
        return [self._recording(own, key) for own, key in zip(names, self._pieces, strict=True)]

    def _add(self, block: pd.DataFrame) -> None:
        if not self._pieces:
            self._numeric = [name for name in self.roles.others if block[name].dtype.kind in "iuf"]
            self._steps = np.zeros((2, len(self._numeric)))
        block = self._complete(block)
        samples = block[self._numeric].to_numpy(np.float64, na_value=np.nan)
        marks = {name: block[name].to_numpy() for name in filter(None, (self._target, *self._choices.marks))}
        stamps, self._unit = stamp_values(block[self.roles.time]) if self.roles.time else (samples[:, :0], "")
        for key, rows in self._rows_by_recording(block).items():
            pieces, own = self._pieces[key], samples[rows]
            pieces.ends.append(pieces.ends[-1] + len(rows))
            pieces.samples.append(self._store(own))
            pieces.stamps.append(self._store(stamps[rows]))
            for name, values in marks.items():
                pieces.marks[name].append(Marks.of(values[rows]))
            if not self._choices.channels:
                self._count_steps(own, stamps[rows], marks[self._target][rows] if self._target else None)

    def _complete(self, block: pd.DataFrame) -> pd.DataFrame:
        """Without the rows that have neither a time nor a sample. Any other must say where it belongs."""
        if self.roles.time and block[self.roles.time].hasnans:
            block = block.dropna(how="all", subset=[self.roles.time, *self._numeric])
        for name in filter(None, (*self.roles.keys, self.roles.time)):
            if block[name].hasnans:
                raise InputError(
                    f"Column {name!r}, {self._row_word} {block[name].isna().idxmax():,}: the cell is empty. "
                    f"Fill it, or leave the column out with {option('drop')}."
                )
        return block

    def _rows_by_recording(self, block: pd.DataFrame) -> dict[tuple[str, ...], np.ndarray]:
        if not self.roles.keys:
            return {(): np.arange(len(block))}
        found = block.groupby(self.roles.keys, sort=False, observed=True).indices
        in_order = sorted(found.items(), key=lambda item: item[1][0])
        return {tuple(map(str, key if isinstance(key, tuple) else [key])): rows for key, rows in in_order}

    def _count_steps(self, samples: np.ndarray, stamps: np.ndarray, labels: np.ndarray | None) -> None:
        if stamps.ndim == 1 and (np.diff(stamps) < 0).any():
            order = np.argsort(stamps)
            samples, labels = samples[order], None if labels is None else labels[order]
        steps = np.diff(samples, axis=0)
        if labels is not None and (is_same := np.diff(pd.factorize(labels)[0]) == 0).sum() > len(steps) / 2:
            steps = steps[is_same]
        self._steps += [(abs(steps) > 0).sum(axis=0), (steps > 0).sum(axis=0)]

    def _channels(self) -> tuple[str, ...]:
        if self._choices.channels:
            texts = [name for name in self._choices.channels if name not in self._numeric]
            require(not texts, f"A channel must hold numbers, unlike {listed(texts)}.")
            return self._choices.channels
        changes, rises = self._steps
        is_signal = np.minimum(rises, changes - rises) > _COUNTER_SHARE * changes
        varying = [name for name, varies in zip(self._numeric, is_signal, strict=True) if varies]
        chosen = {*(name for name in varying if not is_named_like_key(name)), *self._choices.numeric}
        channels = tuple(name for name in self._numeric if name in chosen)
        keys = listed(self.roles.keys) or "no column"
        require(
            channels,
            "No column can be a channel: each is text, only counts up, or does not change within a "
            f"recording. The table has {len(self._pieces):,} recording(s), told apart by {keys}.",
        )
        return channels

    def _recording(self, name: str, key: tuple[str, ...]) -> Recording:
        pieces, sfreq = self._pieces[key], self._choices.expected_rate
        if self.roles.time and pieces.ends[-1] > 1:
            place = f"in {self.roles.time!r}" + f" of recording {name!r}" * bool(key)
            if (order := Clock(pieces.stamps, self._unit, place).order()) is not None:
                pieces = pieces.reordered(order)
            sfreq = Clock(pieces.stamps, self._unit, place).rate(pieces.ends[-1], sfreq)
        places = np.array([self._numeric.index(channel) for channel in self.channels])

        def read(start: int, stop: int, picks: Sequence[int]) -> np.ndarray:
            return pieces.rows(start, stop)[:, places[list(picks)]].T

        labels = (
            _without(pieces.joined_marks(self._target), self._choices.cutting.drop) if self._target else None
        )
        return Recording(
            name=name,
            subject=key[0] if self.roles.subject else None,
            sfreq=sfreq or np.nan,
            n_samples=pieces.ends[-1],
            channels=self.channels,
            read=read,
            dtype=np.float64,
            labels=labels if self._choices.labelled else None,
            marks={mark: pieces.joined_marks(mark) for mark in pieces.marks},
            events=None if self._choices.cutting.offset is None else labels,
        )


def _without(labels: Marks, dropped: Sequence[str]) -> Marks:
    if not dropped:
        return labels
    is_dropped = [label_text(label) in dropped for label in labels.values.tolist()]
    return Marks(labels.starts, np.where(is_dropped, np.array(None), labels.values))


def label_text(label: object) -> str:
    """A column of whole numbers that has gaps is read as floats."""
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def typed_frame(frame: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """A frame in which a few gaps, such as "?", made a channel text, with that channel as numbers."""
    for name in [name for name in roles.others if frame[name].dtype.kind == "O"]:
        head = frame[name].dropna().iloc[:1000]
        if not len(head) or pd.to_numeric(head.astype(object), errors="coerce").notna().mean() <= 0.5:
            continue
        cells = frame[name].astype(object)
        numbers = pd.to_numeric(cells, errors="coerce")
        words = cells[numbers.isna() & cells.notna()].astype(str)
        if len(words := words[~words.str.strip().str.lower().isin(GAP_WORDS)]):
            raise InputError(
                f"Column {name!r} holds {words.iloc[0][:40]!r} among its numbers. Mend the cell."
            )
        frame = frame.assign(**{name: numbers})
    return frame
