"""`featlift predict`."""

import gc
import os
import sys
from pathlib import Path
from typing import Annotated, BinaryIO

from typer import Option

from featlift.cli import options as given
from featlift.cli.terminal import say, show, working


def predict(
    model: given.ModelPath,
    data: given.Data,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Carry a column through. Repeatable.")
    ] = None,
    threshold: given.Threshold = None,
    positive: given.Positive = "",
    reasons: Annotated[
        int, Option(metavar="N", min=0, max=1000, help="Add each row's N leading reasons.")
    ] = 0,
    interval: Annotated[
        float | None,
        Option(metavar="LEVEL", help="Add bounds that hold this share of outcomes, such as 0.9."),
    ] = None,
    exposure: Annotated[
        str, Option(metavar="COLUMN", help="Another exposure than in training: a column, or one number.")
    ] = "",
    at: Annotated[
        list[float] | None, Option(metavar="TIME", help="Add the chance of survival to then. Repeatable.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.csv", help="Write here, not to standard output.")
    ] = None,
    *,
    recordings: given.RecordingOptions,
    format: given.FormatOptions,
) -> None:
    """Write a prediction and the probabilities for each row or window, as CSV."""
    given.require_new_outputs([output], [model, data])
    gc.disable()  # Searching the libraries for garbage as they load takes a fifth of a short run.
    from featlift.atomic import writing
    from featlift.io.model_inputs import read_inputs
    from featlift.io.output.predictions import Predictions, Wishes
    from featlift.persistence.model_file import read_predictor
    from featlift.tables.schema.drift import checking_once

    saved = read_predictor(model)
    options = format.file_options()
    kept, times = list(dict.fromkeys(keep or ())), list(dict.fromkeys(at or ()))
    predictions = Predictions(saved, Wishes(kept, threshold, positive, interval, exposure, times, reasons))
    blocks = read_inputs(data, saved, kept, options, recordings.cut_request(), predictions.exposure_column)
    to_terminal = output is None and sys.stdout.isatty()
    destination = writing(output) if output else _standard_output()
    with checking_once(), working(bar=not to_terminal), destination as file:
        for inputs in blocks:
            text = predictions.csv(inputs, data)
            if to_terminal:
                show(*text.decode().splitlines())
            else:
                file.write(text)
            if not gc.isenabled():
                gc.freeze()
                gc.enable()
    say(*inputs.notes, *predictions.notes())


def _standard_output() -> BinaryIO:
    """With PYTHONUNBUFFERED set, `sys.stdout.buffer` may write part of a block and report no error."""
    return os.fdopen(sys.stdout.fileno(), "wb", closefd=False)
