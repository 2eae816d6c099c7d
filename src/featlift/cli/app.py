"""The list of commands."""

from typing import Annotated

import typer

import featlift
from featlift.cli.demo import demo
from featlift.cli.evaluate import evaluate
from featlift.cli.explain import explain
from featlift.cli.export import export
from featlift.cli.fit import fit
from featlift.cli.option_groups import GroupedCommand, with_groups
from featlift.cli.predict import predict
from featlift.cli.study import study

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"featlift {featlift.__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Accurate, readable classifiers for tables and signals. Start with: featlift demo"""


for command in (demo, fit, predict, evaluate, explain, export, study):
    app.command(cls=GroupedCommand)(with_groups(command))
