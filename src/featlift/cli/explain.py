"""`featlift explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from featlift.cli import options as given
from featlift.cli.terminal import show, working
from featlift.errors import require

_SAMPLED_ROWS = 300


def explain(
    model: given.ModelPath,
    data: Annotated[Path | None, Argument(metavar="DATA", help="Rows or signals to explain.")] = None,
    row: Annotated[int | None, Option(metavar="N", min=0, help="Explain this row; the first is 0.")] = None,
    top: Annotated[int, Option(metavar="N", min=1, help="The number of reasons to show.")] = 12,
    *,
    recordings: given.RecordingOptions,
    format: given.FormatOptions,
) -> None:
    """Show a model, what matters in a file, or one row's reasons."""
    require(data or row is None, "--row needs the DATA file that holds the row.")
    from featlift.io.model_inputs import read_row, read_sample
    from featlift.io.naming import naming
    from featlift.model.explanation import Explanation
    from featlift.model.explanation_text import importance_lines, reason_lines
    from featlift.persistence.model_file import read_predictor

    saved = read_predictor(model)
    if data is None:
        show(*saved.estimator().summary().splitlines())
        return
    options, cut = format.file_options(), recordings.cut_request()
    with working(), naming(data):
        X = (
            read_sample(data, saved, _SAMPLED_ROWS, options, cut)
            if row is None
            else read_row(data, saved, row, options, cut)
        )
        explanation = Explanation.of(saved.model, X)
    if row is None and len(explanation) > 1:
        show(*importance_lines(explanation, top))
    else:
        show(f"Row {row or 0}: {explanation.verdict(0)}.", *reason_lines(explanation, 0, top))
