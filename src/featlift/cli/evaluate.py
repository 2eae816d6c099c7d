"""`featlift evaluate`."""

import json
from typing import Annotated

from typer import Option

from featlift.cli import options as given
from featlift.cli.first_run import prepare_and_compile
from featlift.cli.terminal import show, working


def evaluate(
    data: given.Data,
    options: given.TrainingOptions,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Score a model on rows that it was not fitted on, beside two baselines."""
    prepared = prepare_and_compile(data, options)
    from featlift.cli.scoring import score

    with working():
        if prepared.test:
            prepared.fit()
        _, result = score(prepared)
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
    else:
        show(*str(result).split("\n"))
