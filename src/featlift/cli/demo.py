"""`featlift demo`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import featlift
from featlift.cli.terminal import say, show, working


def demo(
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="FOLDER", help="Save the table, a model and its report in a new folder."
        ),
    ] = None,
) -> None:
    """Try a table and signals that come with scikit-learn."""
    if output:
        output.mkdir(parents=True)
    say("The first run compiles a few loops, so it is slower than later ones.")
    _tumours(output)
    _digits()
    show("", "Next, on your own file: featlift fit DATA --target COLUMN -o my.featlift --report my.html")


def _tumours(folder: Path | None) -> None:
    from sklearn.datasets import load_breast_cancer

    from featlift.io.output.csv_writer import write_csv

    data = load_breast_cancer(as_frame=True)
    X, y = data.data, data.target_names[data.target]
    show(f"A table: {X.shape[1]} measurements of {len(X)} breast tumours (Wolberg, Street and Mangasarian).")
    model = _try(featlift.SupportFeatureClassifier(), X, y)
    with working():
        small = featlift.SupportFeatureClassifier(max_terms=5).fit(X, y)
    show("", "A model of at most five features (--max-terms 5):", *small.summary().splitlines())
    if folder:
        write_csv(folder / "tumours.csv", X.assign(diagnosis=y))
        featlift.save(model, folder / "tumours.featlift")
        with working():
            featlift.report(model, X, y, folder / "tumours.html", target="diagnosis")
        say(f"Saved tumours.csv, tumours.featlift and tumours.html in {folder}.")


def _digits() -> None:
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    X, y = X[:600], y[:600]
    show(
        "",
        f"Signals: {len(X)} handwritten digits, scanned into 64 samples each (Alpaydin and Kaynak).",
    )
    _try(featlift.SignalClassifier(), X, y)


def _try(estimator: Any, X: Any, y: Any) -> Any:
    """Cross-validate, then explain the first case by a model that did not see it."""
    from featlift.evaluation.sections import as_lines
    from featlift.model.explanation_text import reason_lines

    with working():
        scores, verdict, *_ = featlift.evaluate(estimator, X, y).sections()
        explanation = estimator.fit(X[1:], y[1:]).explain(X[:1])
    show(
        *as_lines([scores, verdict]),
        "",
        f"The first case is {y[0]}. Fitted on the others, the model says {explanation.verdict(0)}:",
    )
    show(*reason_lines(explanation, 0, top=5))
    return estimator
