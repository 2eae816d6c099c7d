"""What is asked of a labelled file, and the rows that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from featlift.io.formats.source import FileOptions


@dataclass(frozen=True)
class Request:
    """What the user said of a file's columns. `task` is empty, "classification" or "regression".

    With an `event` column the target is a time, and `event_value` may say which of its values is the event.
    The `time` stays an input, and so does the column that the measures are given `by`.
    """

    target: str = ""
    groups: str = ""
    drop: Sequence[str] = ()
    categorical: Sequence[str] = ()
    numeric: Sequence[str] = ()
    task: str = ""
    signals: bool = False
    options: FileOptions = field(default_factory=FileOptions)
    weights: str = ""
    loss: str = ""
    exposure: str = ""
    event: str = ""
    event_value: str = ""
    time: str = ""
    by: str = ""


class Rows(NamedTuple):
    """In the order in which `fit_blocks` takes a block. It has no use for `by`."""

    X: Any
    y: np.ndarray
    groups: np.ndarray | None
    weights: np.ndarray | None = None
    exposures: np.ndarray | None = None
    by: Any = None
