"""How well a model tells classes apart. These show counts and means, never single cases."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from featlift.evaluation.baseline import LINEAR
from featlift.model.drawing import GREY, quoted
from featlift.pages.numbers import chance, plain_ticks
from featlift.pages.page import Picture, picture
from featlift.pages.panels import Panel, Table
from featlift.pages.report.subject import Subject

_MOST_TABULATED, _MOST_DRAWN, _MOST_TICKS, _MOST_KEYS = 4, 100, 20, 8


def class_panels(subject: Subject) -> list[Panel]:
    result = subject.result
    assert result.confusion is not None and result.curves is not None and result.calibration is not None
    has_both = result.curves.sensitivity.notna().any() and result.curves.specificity.notna().any()
    panels: list[Panel] = [_roc(subject, result.curves)] if has_both else []
    if has_both and result.positive is not None:
        panels.insert(0 if result.has_rare_class else 1, _precision(subject, result.curves))
    if len(result.calibration):
        panels.append(_calibration(subject, result.calibration))
    if has_both and result.decision_curve is not None:
        panels.append(_decision_curve(subject, result.decision_curve))
    if _MOST_TABULATED < len(result.confusion) <= _MOST_DRAWN:
        panels.append(_confusion_picture(result.confusion.to_numpy()))
    return panels


def confusion_table(subject: Subject, confusion: pd.DataFrame) -> Table:
    """Of a few classes, all counts. Of many, how often each is found, and its commonest mistake."""
    names, counts = subject.classes, confusion.to_numpy()
    if len(names) <= _MOST_TABULATED:
        rows = [[name, *map("{:,}".format, own)] for name, own in zip(names, counts, strict=True)]
        frame = pd.DataFrame(rows, columns=["true class", *(f"taken for {name}" for name in names)])
        threshold = subject.result.threshold
        caption = "Each case is taken for its most probable class."
        if threshold is not None:
            name = quoted(subject.result.positive)
            caption = f"A case is taken for {name} from a probability of {threshold:g} up."
        return Table("Confusion matrix", frame, caption, colours=subject.colours)
    wrong, sizes = counts - np.diag(counts.diagonal()), counts.sum(axis=1)
    columns = {
        "class": [f"{number}. {name}" for number, name in enumerate(names, 1)],
        "most often mistaken for": [
            f"{names[own.argmax()]} ({own.max():,})" * bool(own.any()) for own in wrong
        ],
        "cases": list(map("{:,}".format, sizes)),
        "found": [
            chance(hits / size) if size else "-" for hits, size in zip(counts.diagonal(), sizes, strict=True)
        ],
    }
    return Table("Class by class", pd.DataFrame(columns), text=2, colours=subject.colours)


def _confusion_picture(counts: np.ndarray) -> Picture:
    caption = "Darker is a larger share of the row. The classes go by their numbers in the table."
    with picture(caption, title="Confusion matrix") as drawn:
        ax, count = drawn.figure.subplots(), len(counts)
        shares, edges = counts / counts.sum(axis=1, keepdims=True).clip(1), (0.5, count + 0.5)
        ax.imshow(
            shares**0.5,
            "Greys",
            vmin=0,
            vmax=1.1,
            aspect="auto",
            interpolation="none",
            extent=(*edges, *edges[::-1]),
        )
        ticks = range(1, count + 1, 1 if count <= _MOST_TICKS else -(-count // 14))
        ax.set(xticks=ticks, yticks=ticks, xlabel="predicted class", ylabel="true class")
        ax.tick_params(length=0, labelsize=8.5 if count <= 12 else 7)
    return drawn


def _roc(subject: Subject, curves: pd.DataFrame) -> Picture:
    by_class = curves.groupby("class", sort=False)
    caption = "The cases found against the false alarms, as the threshold moves. The diagonal is guessing."
    if subject.positive is None:
        caption += " Each line is one class against the rest, in that class's colour."
        count = sum(share > 0 for share in subject.result.shares.values())
        caption += f" Only the {len(by_class)} largest." * (len(by_class) < count)
    with picture(caption, title="ROC curve") as drawn:
        ax = _square(drawn, "false alarms (1 - specificity)", "found (sensitivity)")
        for name, curve in by_class:
            colour = subject.colours[subject.classes.index(str(name))]
            key = str(name) * (len(by_class) <= _MOST_KEYS)
            drawn.line(ax, 1 - curve.specificity, curve.sensitivity, colour, key)
    return drawn


def _precision(subject: Subject, curve: pd.DataFrame) -> Picture:
    name = str(subject.result.positive)
    caption = f"How many of the flagged cases are {quoted(name)}, as the threshold falls and more are found."
    with picture(caption, title="Precision and recall") as drawn:
        ax = _square(drawn, "found (sensitivity)", "right among the flagged (precision)", has_diagonal=False)
        found = curve[curve.sensitivity > 0]
        drawn.line(ax, found.sensitivity, found.precision, subject.colour, name, drawstyle="steps-pre")
        drawn.line(ax, [0, 1], [subject.result.shares[name]] * 2, GREY, "guessing", "dashed")
    return drawn


def _calibration(subject: Subject, bins: pd.DataFrame) -> Picture:
    whose = "the predicted class" if subject.positive is None else quoted(subject.result.positive)
    caption = (
        f"On the diagonal, the probability of {whose} means what it says. Each dot is about "
        f"{bins.cases.mean():,.0f} cases, with its 95% interval."
    )
    end = min(1, 1.1 * np.nanmax(bins[["predicted", "observed", "high"]].to_numpy(float), initial=0.005))
    with picture(caption, title="Calibration") as drawn:
        ax = _square(drawn, "predicted probability", "observed share", end)
        ax.vlines(bins.predicted, bins.low, bins.high, color=subject.colour, alpha=0.4)
        ax.plot(bins.predicted, bins.observed, color=subject.colour, marker="o", markersize=4)
    return drawn


def _decision_curve(subject: Subject, curve: pd.DataFrame) -> Picture:
    caption = (
        f"What it gains to flag {quoted(subject.result.positive)} from a probability up: hits in 100 cases, "
        "less false alarms at that threshold's odds. The model is of use where its line is on top."
    )
    thresholds, benefits = curve.threshold, 100 * curve.drop(columns="threshold")
    with picture(caption, title="Decision curve") as drawn:
        ax = drawn.figure.subplots()
        drawn.line(ax, thresholds, benefits.iloc[:, 0], subject.colour, "this model", zorder=3)
        if LINEAR in benefits:
            drawn.line(ax, thresholds, benefits[LINEAR], "black", "linear model", "dashed", linewidth=1)
        drawn.line(ax, thresholds, benefits["all"], GREY, "flag all")
        drawn.line(ax, thresholds, 0 * thresholds, GREY, "flag none", "dotted")
        top = 100 * subject.result.shares[str(subject.result.positive)]
        ax.set(
            xlabel="threshold",
            ylabel="net benefit",
            xlim=(0, thresholds.max()),
            ylim=(-0.15 * top, 1.05 * top),
        )
        plain_ticks(ax.xaxis, are_shares=True)
        plain_ticks(ax.yaxis)
    return drawn


def _square(drawn: Picture, across: str, up: str, end: float = 1, has_diagonal: bool = True) -> Axes:
    ax, limits = drawn.figure.subplots(), (-0.02 * end, 1.02 * end)
    if has_diagonal:
        ax.plot([0, end], [0, end], color=GREY, linewidth=0.8, linestyle="--")
    ax.set(xlabel=across, ylabel=up, xlim=limits, ylim=limits)
    plain_ticks(ax.xaxis, ax.yaxis, are_shares=True)
    return ax
