"""`featlift fit`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from featlift.cli import options as given
from featlift.cli.terminal import say, show, working


def fit(
    data: given.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    target: given.Target = "",
    signals: given.Signals = False,
    groups: given.Groups = "",
    max_terms: given.MaxTerms = None,
    report: Annotated[Path | None, Option(metavar="PAGE.html", help="Also write a report.")] = None,
    drop: given.Drop = None,
    categorical: given.Categorical = None,
    numeric: given.Numeric = None,
    positive: given.Positive = "",
    task: given.TaskChoice = None,
    memory: given.Memory = "",
    device: given.Device = "cpu",
    encoding: given.Encoding = "",
    separator: given.Separator = "",
    sheet: given.Sheet = "",
    decimal: given.Decimal = None,
    dates: given.Dates = None,
) -> None:
    """Fit a model and save it."""
    given.require_new_outputs([output, report], [data])
    from featlift.cli.training import prepare
    from featlift.io.table_file import naming
    from featlift.io.training_table import Request
    from featlift.persistence.model_file import write_model

    options = given.file_options(encoding, separator, sheet, decimal, dates)
    request = Request(
        target, groups, drop or (), categorical or (), numeric or (), task or "", signals, options
    )
    with working():
        read, estimator = prepare(data, request, positive, max_terms, device, memory)
        with naming(data):
            if read.blocks is None:
                estimator.fit(read.rows.X, read.rows.y, groups=read.rows.groups)
            else:
                estimator.fit_blocks(read.blocks)
    write_model(estimator, output, read.reading)
    say(f"Saved the model to {output}.")
    if report:
        from featlift.pages.report import report as write_report

        X, y, row_groups = read.rows
        with working():
            write_report(estimator, X, y, report, groups=row_groups, positive=positive or None, target=target)
        say(f"Wrote the report to {report}.")
    show(*estimator.summary().splitlines())
