"""A file's recordings as a fitted model takes them: a few windows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featlift.atomic import PathLike
from featlift.errors import option, require
from featlift.io.formats.source import FileOptions
from featlift.io.signals.recordings import CutRequest, open_recordings
from featlift.persistence.model_file import SavedModel
from featlift.signals.layout import Signals

PLACE_COLUMNS = ("recording", "start")
_CHECKED_WINDOWS = 64


def window_blocks(
    path: PathLike, saved: SavedModel, cut: CutRequest, keep: Sequence[str], options: FileOptions
) -> Iterator[tuple[Signals, dict[str, Any]]]:
    """Each block comes with its windows' places, and the values of the columns to `keep`."""
    encoder: Any = saved.model.encoder
    require(hasattr(encoder, "layout"), "It would be cut into signals, but the model is for tables.")
    require(
        cut or encoder.layout.cutting,
        f"The model was fitted on signals that were cut already. Say how to cut this recording, with "
        f"{option('length')} or {option('epoch')}.",
    )
    require("start" not in keep, f"{option('keep')} 'start' would repeat a column of the output. Rename it.")
    keep = [name for name in keep if name not in PLACE_COLUMNS]
    choices = replace(cut.like(encoder.layout), keep=tuple(keep))
    with open_recordings(path, choices, options, saved.reading) as source:
        windows = source.windows()
        # An hour of rest is unlike the training signals, so the unit is judged on the whole.
        sample = windows.read(np.unique(np.arange(_CHECKED_WINDOWS) * len(windows) // _CHECKED_WINDOWS))[0]
        if len(sample):
            encoder.encode(sample)
        for signals, rows in windows.blocks():
            places = dict(zip(PLACE_COLUMNS, (signals.recordings, signals.starts), strict=True))
            yield (
                replace(signals, is_excerpt=True),
                places | {name: windows.marks(name, rows) for name in keep},
            )
