"""`featlift evaluate`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from featlift.cli import options as given
from featlift.cli.terminal import show, working

if TYPE_CHECKING:
    from featlift.evaluation.comparison import Comparison


def evaluate(
    data: given.Data,
    options: given.TrainingOptions,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Cross-validate a model, beside two baselines."""
    from featlift.cli.training import prepare
    from featlift.evaluation.cases import Cases
    from featlift.evaluation.comparison import compare
    from featlift.io.naming import naming

    with working():
        read, estimator = prepare(data, options)
        with naming(data):
            cases = Cases.of(*read.rows[:4], is_regression=read.is_regression)
            comparison = compare(estimator, cases, read.is_signals, options.outcome.positive or None)
    if as_json:
        print(json.dumps(_as_json(comparison), indent=2))
    else:
        show(*comparison.lines())


def _as_json(comparison: Comparison) -> dict[str, Any]:
    """The model's own measures stand at the top, and those of each baseline under its name."""
    own, *baselines = (
        {name: estimate.value for name, estimate in measures.items()}
        | {"intervals": {name: [estimate.low, estimate.high] for name, estimate in measures.items()}}
        for measures in comparison.measures.values()
    )
    return own | {
        "baselines": dict(zip(list(comparison.measures)[1:], baselines, strict=True)),
        "method": comparison.method,
        "rows": len(comparison.cases),
        "positive": comparison.positive_name,
    }
