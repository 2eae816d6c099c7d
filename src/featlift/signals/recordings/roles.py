"""What each column of a long table is for."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from featlift.errors import InputError, listed, option, require
from featlift.signals.recordings.clock import is_named_like_time, name_words
from featlift.signals.recordings.recording import Choices

SUBJECT_WORDS = ("subject", "participant", "patient", "person", "user")
RECORDING_WORDS = ("recording", "record", "file", "session", "run", "trial", "series")
_TARGET_WORDS = ("label", "target", "class")


@dataclass(frozen=True)
class Roles:
    """The columns' names, each empty if there is none. Those of the `others` that vary are the channels."""

    recording: str
    subject: str
    time: str
    target: str
    others: tuple[str, ...]

    @classmethod
    def of(cls, names: Sequence[str], dated: Collection[str], choices: Choices) -> Roles:
        """What was not named is known by its name. `dated` are the columns of dates or durations."""
        cutting, fitted = choices.cutting, choices.fitted
        given = [cutting.recording_column, cutting.time_column, cutting.target]
        recording, time, target = (name if name in names or not fitted else "" for name in given)
        for name in filter(None, (recording, time, target, *choices.marks, *choices.channels)):
            _require_column(name, names)
        free = [name for name in names if name not in (*cutting.drop, *choices.channels)]
        target = target or _first_named(_TARGET_WORDS, free)
        is_needed = cutting.offset is not None
        require(target or not is_needed, f"Name the column that marks the events, with {option('target')}.")
        free = [name for name in free if name != target]
        clocks = [name for name in free if name not in (recording, choices.groups)]
        time = time or _time_column(clocks, dated)
        subject = _first_named(SUBJECT_WORDS, free)
        recording = recording or _first_named(RECORDING_WORDS, free)
        taken = (recording, subject, time, choices.groups)
        others = choices.channels or tuple(name for name in free if name not in taken)
        return cls(recording, subject, time, target, others)

    @property
    def keys(self) -> list[str]:
        """The columns that tell recordings apart. Each subject may have a recording 1."""
        return list(dict.fromkeys(filter(None, (self.subject, self.recording))))


def is_named_like_key(name: str) -> bool:
    """Whether a column seems to say which recording or subject a row is of."""
    return bool(_first_named((*SUBJECT_WORDS, *RECORDING_WORDS), [name]))


def _time_column(names: Sequence[str], dated: Collection[str]) -> str:
    """A date may be only the day of the recording, and `t` a temperature, so those come last."""
    clocks = [name for name in names if is_named_like_time(name) or name in dated]
    ranks = {name: (not is_named_like_time(name) or name.lower() == "date", len(name) < 3) for name in clocks}
    return min(clocks, key=ranks.__getitem__, default="")


def named_columns(words: Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns that are named by the words, in their order, perhaps with "id" or the like after them."""
    endings = ("", "id", "no", "nr", "number", "name")
    spelled = {"".join(name_words(name)): name for name in reversed(names)}
    return [spelled[word + end] for word in words for end in endings if word + end in spelled]


def _first_named(words: Sequence[str], names: Sequence[str]) -> str:
    return next(iter(named_columns(words, names)), "")


def _require_column(name: str, names: Sequence[str]) -> None:
    if name not in names:
        near = difflib.get_close_matches(name, names, n=1)
        hint = f"Did you mean {near[0]!r}?" if near else f"The columns are {listed(names, 12)}."
        raise InputError(f"There is no column {name!r}. {hint}")
