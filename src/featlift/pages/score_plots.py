"""Pictures of how well a model answers. They show counts and means, never single cases."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from featlift.evaluation.result import Evaluation
from featlift.model.drawing import COLOURS, GREY, label
from featlift.pages.page import Picture, picture

_MOST_CLASSES, _MOST_NUMBERED, _MOST_NAMED = 30, 8, 6


def score_pictures(result: Evaluation) -> list[Picture]:
    if result.outcome == "survival":
        return [] if result.risk_groups is None else [_risk_groups(result.risk_groups)]
    if result.outcome != "classes":
        truth, predicted = result.answers.truth.to_numpy(), result.answers.prediction.to_numpy()
        return [_agreement(truth, predicted), _errors(truth, predicted)]
    return [
        _confusion(result.confusion),
        _roc(result.curves),
        _calibration(result.calibration, result.positive),
    ]


def commonest(truth: np.ndarray, most: int) -> np.ndarray:
    """The numbers of the largest classes, in their own order."""
    codes, sizes = np.unique(truth, return_counts=True)
    return np.sort(codes[np.argsort(-sizes, kind="stable")[:most]])


def _confusion(confusion: pd.DataFrame) -> Picture:
    counts, classes = confusion.to_numpy(), confusion.index.to_numpy()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    is_cut = len(classes) > _MOST_CLASSES
    shown = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[:_MOST_CLASSES])
    counts, shares = counts[np.ix_(shown, shown)], shares[np.ix_(shown, shown)]
    caption = "Confusion matrix: what each class was taken for. Darker is a larger share of the row."
    is_many = len(shown) > _MOST_NUMBERED
    with picture(
        caption + f" Only the {len(shown)} largest classes." * is_cut, 3.9 if is_many else 3.1
    ) as drawn:
        ax = drawn.figure.subplots()
        ax.imshow(shares**0.5, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
        names = [label(name, 14) for name in classes[shown]]
        is_crowded = max(map(len, names)) * len(names) > (30 if is_many else 32)
        ax.set_xticks(range(len(names)), names, rotation=90 * is_crowded)
        ax.set_yticks(range(len(names)), names)
        ax.tick_params(length=0, labelsize=6.5 if len(shown) > 16 else 8.5)
        ax.set(xlabel="predicted class", ylabel="true class")
        for (row, column), count in np.ndenumerate(counts if not is_many else []):
            colour = "white" if shares[row, column] > 0.35 else "black"
            ax.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
    return drawn


def _roc(curves: pd.DataFrame) -> Picture:
    by_class = curves.groupby("class", sort=False)
    caption = "ROC curve: cases found against false alarms, as the threshold moves. The diagonal is guessing."
    with picture(caption + " Each line is one class against the rest." * (len(by_class) > 1), 3.1) as drawn:
        ax = _unit_square(drawn, "false alarms (1 - specificity)", "found (sensitivity)")
        for name, curve in by_class:
            points = 1 - curve.specificity, curve.sensitivity
            if len(by_class) > _MOST_NAMED:
                ax.plot(*points, color=COLOURS[0], linewidth=0.8, alpha=0.4)
            else:
                ax.plot(*points, label=label(name, 22))
        if len(by_class) <= _MOST_NAMED:
            ax.legend(loc="lower right")
    return drawn


def _calibration(bins: pd.DataFrame, positive: str | None) -> Picture:
    whose = "the predicted class" if positive is None else label(positive, 22)
    caption = "Calibration: on the diagonal, a probability means what it says. Bars are 95% intervals."
    with picture(caption, 3.1) as drawn:
        ax = _unit_square(drawn, f"probability given to {whose}", "how often that was the class")
        ax.vlines(bins.predicted, bins.low, bins.high, color=COLOURS[0], alpha=0.4)
        ax.plot(bins.predicted, bins.observed, marker="o", markersize=4)
        end = min(1, 1.2 * np.nanmax(bins[["predicted", "high"]].to_numpy(float), initial=0.01))
        ax.set(xlim=(-0.02 * end, 1.02 * end), ylim=(-0.02 * end, 1.02 * end))
    return drawn


def _risk_groups(curves: pd.DataFrame) -> Picture:
    caption = (
        "Survival by risk group, from 1 for the lowest: Kaplan-Meier's curves, and dashed the predicted."
    )
    with picture(caption, 3.1) as drawn:
        ax = drawn.figure.subplots()
        for colour, (group, curve) in zip(COLOURS, curves.groupby("group"), strict=False):
            ax.plot(curve.time, curve.observed, color=colour, label=group)
            ax.plot(curve.time, curve.predicted, color=colour, linestyle="--")
        ax.set(xlabel="time", ylabel="no event so far")
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.legend()
    return drawn


def _unit_square(drawn: Picture, across: str, up: str) -> Axes:
    ax = drawn.figure.subplots()
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    ax.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return ax


def _agreement(truth: np.ndarray, predicted: np.ndarray) -> Picture:
    caption = (
        "True against predicted values: their mean, and a band around eight in ten. The diagonal is right."
    )
    with picture(caption, 3.1) as drawn:
        bins = np.array_split(predicted.argsort(), np.clip(len(truth) // 20, 1, 20))
        middles = [predicted[rows].mean() for rows in bins]
        ax = drawn.figure.subplots()
        ax.fill_between(
            middles, *np.array([np.quantile(truth[rows], [0.1, 0.9]) for rows in bins]).T, alpha=0.2
        )
        ax.plot(middles, [truth[rows].mean() for rows in bins], marker="o", markersize=4)
        ax.axline((middles[0], middles[0]), slope=1, color=GREY, linewidth=0.8, linestyle="--")
        ax.locator_params(nbins=5)
        ax.set(xlabel="predicted", ylabel="true")
    return drawn


def _errors(truth: np.ndarray, predicted: np.ndarray) -> Picture:
    with picture("The errors, beside those of always answering the mean.", 3.1) as drawn:
        errors, trivial = predicted - truth, truth.mean() - truth
        edges = np.histogram_bin_edges(np.quantile([errors, trivial], [0.005, 0.995]), 30).tolist()
        ax = drawn.figure.subplots()
        ax.hist(trivial, edges, histtype="step", color=GREY, label="the mean")
        ax.hist(errors, edges, alpha=0.7, color=COLOURS[0], label="the model")
        ax.locator_params(nbins=5)
        ax.set(xlabel="predicted - true", ylabel="cases")
        ax.legend()
    return drawn
