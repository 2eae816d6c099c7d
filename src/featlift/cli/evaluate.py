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
    target: given.Target = "",
    signals: given.Signals = False,
    groups: given.Groups = "",
    max_terms: given.MaxTerms = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as JSON.")] = False,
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
    """Cross-validate a model, beside two baselines."""
    from featlift.cli.training import prepare
    from featlift.evaluation.cases import Cases
    from featlift.evaluation.comparison import compare
    from featlift.io.table_file import naming
    from featlift.io.training_table import Request

    options = given.file_options(encoding, separator, sheet, decimal, dates)
    request = Request(
        target, groups, drop or (), categorical or (), numeric or (), task or "", signals, options
    )
    with working():
        read, estimator = prepare(data, request, positive, max_terms, device, memory)
        with naming(data):
            cases = Cases.of(*read.rows, read.is_regression)
            comparison = compare(estimator, cases, read.is_signals, positive or None)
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
