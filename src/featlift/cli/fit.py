"""`featlift fit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from featlift.cli import options as given
from featlift.cli.first_run import prepare_and_compile
from featlift.cli.terminal import say, show, working


def fit(
    data: given.Data,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    options: given.TrainingOptions,
    report: Annotated[Path | None, Option(metavar="PAGE.html", help="Also write a report.")] = None,
) -> None:
    """Fit a model and save it."""
    given.require_new_outputs([output, report], filter(None, [data, options.scoring.test]))
    prepared = prepare_and_compile(data, options)
    from featlift.persistence.model_file import write_model

    with working():
        prepared.fit()
    write_model(prepared.estimator, output, prepared.data.reading)
    say(f"Saved the model to {output}.")
    show(*prepared.estimator.summary().splitlines())
    wants_scores = options.scoring.test or options.scoring.by
    if not (report or wants_scores):
        return
    from featlift.cli.scoring import score

    fits: list[Any] = []
    with working():
        cases, result = score(prepared, fits if report else None)
    if wants_scores:
        show("", *str(result).split("\n"))
    if report:
        from featlift.pages.report.write import write_report

        with working():
            write_report(prepared.estimator, cases, result, fits, report, options.main.target)
        say(f"Wrote the report to {report}.")
