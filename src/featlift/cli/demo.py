"""`featlift demo`."""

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
    """Try a real table and some simulated signals."""
    if output:
        output.mkdir(parents=True)
    say("The first run compiles a few loops, so it is slower than later ones.")
    _tumours(output)
    _shapes()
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


def _shapes() -> None:
    from featlift.datasets import make_cylinder_bell_funnel

    X, codes = make_cylinder_bell_funnel(150)
    y = [("level", "rising", "falling")[code] for code in codes]
    show(
        "",
        f"Signals: {len(X)} simulated ones, with a level, rising or falling pulse at a random time (Saito).",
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
