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
    options: given.TrainingOptions,
    report: Annotated[Path | None, Option(metavar="PAGE.html", help="Also write a report.")] = None,
) -> None:
    """Fit a model and save it."""
    given.require_new_outputs([output, report], [data])
    from featlift.cli.training import fit_on, prepare
    from featlift.io.naming import naming
    from featlift.persistence.model_file import write_model

    with working():
        read, estimator = prepare(data, options)
        with naming(data):
            fit_on(estimator, read)
    write_model(estimator, output, read.reading)
    say(f"Saved the model to {output}.")
    if report:
        from featlift.pages.report import report as write_report

        X, y, groups, weights, *_ = read.rows
        positive, target = options.outcome.positive or None, options.main.target
        with working():
            write_report(
                estimator,
                X,
                y,
                report,
                groups=groups,
                sample_weight=weights,
                positive=positive,
                target=target,
            )
        say(f"Wrote the report to {report}.")
    show(*estimator.summary().splitlines())
