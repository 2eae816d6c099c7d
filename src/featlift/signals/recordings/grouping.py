"""Which windows are left out together, since those of one subject or one stretch of time are alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featlift.errors import warn
from featlift.signals.recordings.placing import are_numbers
from featlift.signals.recordings.recording import Recording

# One for each fold, so that as few windows as can be border on another fold.
_STRETCHES = 5


def default_groups(
    recordings: Sequence[Recording], owners: np.ndarray, labels: np.ndarray | None
) -> tuple[np.ndarray, str]:
    """A group for each window, in the order of time, and what the groups are. `owners` number recordings."""
    subjects = np.array([each.subject or each.name for each in recordings], dtype=object)[owners]
    names = np.array([each.name for each in recordings], dtype=object)[owners]
    if len(set(subjects)) > 1 and any(each.subject for each in recordings):
        return subjects, "subject"
    if len(set(names)) > 1:
        return names, "recording"
    return _stretches(labels, len(owners)), "stretch of the recording"


def _stretches(labels: np.ndarray | None, count: int) -> np.ndarray:
    """Consecutive parts of one recording. A run of one label stays whole, or drift would give it away."""
    places = np.arange(count)
    codes = places if labels is None else pd.factorize(labels)[0]
    runs = np.cumsum(np.diff(codes, prepend=codes[0]) != 0)
    sizes = np.bincount(runs)
    firsts = (sizes.cumsum() - sizes)[runs]
    stretches = (firsts + sizes[runs] // 2) * _STRETCHES // count
    if labels is None or are_numbers(labels) or not codes.any():
        return stretches if len(set(stretches)) > 2 else places * _STRETCHES // count
    for groups in (stretches, runs):
        if can_be_left_out(groups, codes):
            return groups
    warn(
        "Most classes come only once in this recording, so a difference between them cannot be told from "
        "a slow drift, and a score may flatter. Record each class more than once."
    )
    return (places - firsts) * _STRETCHES // sizes[runs]


def can_be_left_out(groups: np.ndarray, codes: np.ndarray) -> bool:
    """Whether two classes, and most windows' classes, are still there to learn when any one group is gone."""
    recurs = np.bincount(np.unique([codes, groups], axis=1)[0]) > 1
    return bool(recurs.sum() > 1 and recurs[codes].mean() > 0.5)
