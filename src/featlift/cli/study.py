"""`featlift study`."""

import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from featlift.cli.options import require_new_outputs
from featlift.cli.terminal import say, show, working
from featlift.errors import require


class Correction(StrEnum):
    fwer = "fwer"
    fdr = "fdr"
    paper = "paper"


def study(
    epochs: Annotated[
        list[Path], Argument(metavar="EPOCHS...", help="MNE -epo.fif or .npz files, or folders of them.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="PAGE.html", help="The report to write.")],
    csv: Annotated[Path | None, Option(metavar="OUT.csv", help="Also write all findings.")] = None,
    trials_csv: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Also write each trial's verdict.")
    ] = None,
    conditions: Annotated[tuple[str, str] | None, Option(metavar="A B", help="The two to compare.")] = None,
    target: Annotated[str, Option(metavar="COLUMN", help="Holds the conditions, if the events do not.")] = "",
    subjects: Annotated[str, Option(metavar="COLUMN", help="Says whose each trial is.")] = "",
    unit: Annotated[str, Option(metavar="TEXT", help="The unit of a .npz file's values, such as µV.")] = "",
    blocks: Annotated[
        str, Option(metavar="COLUMN", help="Marks runs; conditions are compared within them.")
    ] = "",
    no_blocks: Annotated[bool, Option("--no-blocks", help="Compare across runs and files.")] = False,
    between_subjects: Annotated[
        bool | None,
        Option(
            "--between-subjects/--within-subjects",
            help="Whether the label belongs to the subject. By default, if no subject has both conditions.",
        ),
    ] = None,
    alpha: Annotated[float, Option(metavar="P", help="The error rate within each subject.")] = 0.05,
    permutations: Annotated[int, Option(metavar="N", help="The number of random sign flips.")] = 999,
    correction: Annotated[
        Correction, Option(help="Family-wise error, false discovery rate, or the paper's uncorrected rule.")
    ] = Correction.fwer,
    levels: Annotated[int | None, Option(metavar="N", help="The number of levels of detail.")] = None,
) -> None:
    """Find when two conditions of an evoked-potential experiment differ."""
    require(not (blocks and no_blocks), "Give --blocks or --no-blocks, not both.")
    from featlift.io.signals.folders import recording_files
    from featlift.study.run import study_evoked

    files = recording_files(epochs)
    require_new_outputs([output, csv, trials_csv], files)
    with working(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s)Subject .* is left out")  # The summary says so.
        result = study_evoked(
            files,
            target or None,
            conditions=conditions,
            subjects=subjects or None,
            blocks=False if no_blocks else blocks or None,
            between_subjects=between_subjects,
            alpha=alpha,
            permutations=permutations,
            correction=correction.value,
            levels=levels,
            unit=unit or None,
        )
        result.report(output)
    if between_subjects is None and result.method.between_subjects:
        say("Each subject has only one condition, so whole subjects were compared (--between-subjects).")
    say(f"Wrote the report to {output}.")
    for path, table in ((csv, "findings"), (trials_csv, "agreement")):
        if path:
            result.to_csv(path, table)
            say(f"Wrote the {table} to {path}.")
    show(*result.summary().splitlines())
