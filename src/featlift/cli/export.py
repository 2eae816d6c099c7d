"""`featlift export`."""

import sys
from typing import Annotated

from typer import Option

from featlift.cli import options as given
from featlift.cli.terminal import show


def export(
    model: given.ModelPath,
    table: Annotated[str, Option(metavar="NAME", help="The table or view that has the model's columns.")],
    dialect: Annotated[str, Option(metavar="D", help="duckdb, sqlite, postgres and so on.")] = "duckdb",
    keep: Annotated[
        given.Columns, Option(metavar="COLUMN", help="Carry a column through. Repeatable.")
    ] = None,
    exposure: Annotated[str, Option(metavar="COLUMN", help="Multiply a predicted rate by this.")] = "",
    at: Annotated[
        list[float] | None, Option(metavar="TIME", help="Add the chance of survival to then. Repeatable.")
    ] = None,
) -> None:
    """Print a small or additive table model as a SQL query."""
    from featlift.io.tables.reading import Reading
    from featlift.model.decision import Decision
    from featlift.persistence.model_file import read_predictor
    from featlift.tables.export import model_as_sql

    saved = read_predictor(model)
    remembered = saved.reading or Reading()
    decision = Decision.of(saved.model.classes, remembered.positive or None, remembered.threshold)
    exposure = exposure or remembered.exposure
    query = model_as_sql(saved.model, table, dialect, keep or [], exposure, at or [], decision)
    if sys.stdout.isatty():
        show(*query.split("\n"))
    else:  # A file must get a category's own characters, whatever they are.
        sys.stdout.buffer.write(f"{query}\n".encode())
