"""Pictures of how well a model answers. They show counts and means, never single cases."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from featlift.evaluation.comparison import MODEL, Comparison
from featlift.model.drawing import COLOURS, GREY, label
from featlift.pages.page import Picture, picture

_MOST_CLASSES, _MOST_NUMBERED, _MOST_NAMED = 30, 8, 6
_ROC_POINTS = 300


def score_pictures(comparison: Comparison) -> list[Picture]:
    truth, answers, classes = comparison.cases.truth, comparison.answers[MODEL], comparison.cases.classes
    if classes is None:
        return [_agreement(truth, answers), _errors(truth, answers)]
    return [
        _confusion(truth, answers, classes),
        _roc(truth, answers, classes, comparison.positive),
        _calibration(truth, answers, classes, comparison.positive),
    ]


def confusion_counts(truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """(true class, predicted class) counts."""
    count = answers.shape[1]
    return np.bincount(truth * count + answers.argmax(axis=1), minlength=count**2).reshape(count, count)


def commonest(truth: np.ndarray, most: int) -> np.ndarray:
    """The numbers of the largest classes, in their own order."""
    codes, sizes = np.unique(truth, return_counts=True)
    return np.sort(codes[np.argsort(-sizes, kind="stable")[:most]])


def _confusion(truth: np.ndarray, answers: np.ndarray, classes: np.ndarray) -> Picture:
    counts = confusion_counts(truth, answers)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    is_cut = len(classes) > _MOST_CLASSES
    shown = commonest(truth, _MOST_CLASSES) if is_cut else np.arange(len(classes))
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


def _roc(truth: np.ndarray, answers: np.ndarray, classes: np.ndarray, positive: int | None) -> Picture:
    codes = commonest(truth, _MOST_CLASSES) if positive is None or positive not in truth else [positive]
    caption = "ROC curve: cases found against false alarms, as the threshold moves. The diagonal is guessing."
    with picture(caption + " Each line is one class against the rest." * (len(codes) > 1), 3.1) as drawn:
        ax = _unit_square(drawn, "false alarms (1 - specificity)", "found (sensitivity)")
        for code in codes:
            curve = np.column_stack(roc_curve(truth == code, answers[:, code])[:2])
            points = curve[np.unique(np.linspace(0, len(curve) - 1, _ROC_POINTS).astype(int))]
            if len(codes) > _MOST_NAMED:
                ax.plot(*points.T, color=COLOURS[0], linewidth=0.8, alpha=0.4)
            else:
                ax.plot(*points.T, label=label(classes[code], 22))
        if len(codes) <= _MOST_NAMED:
            ax.legend(loc="lower right")
    return drawn


def _calibration(
    truth: np.ndarray, answers: np.ndarray, classes: np.ndarray, positive: int | None
) -> Picture:
    chosen = answers.argmax(axis=1) if positive is None else np.full(len(truth), positive)
    chances = answers[np.arange(len(truth)), chosen]
    whose = "the predicted class" if positive is None else label(classes[positive], 22)
    caption = "Calibration: on the diagonal, a probability means what it says. Bars are 95% intervals."
    with picture(caption, 3.1) as drawn:
        ax = _unit_square(drawn, f"probability given to {whose}", "how often that was the class")
        steps = int(np.clip(len(truth) // 40, 3, 10))
        bins = (chances * steps).astype(int).clip(0, steps - 1)
        sizes = np.bincount(bins)
        given, found = (
            np.bincount(bins, part)[sizes > 0] / sizes[sizes > 0] for part in (chances, truth == chosen)
        )
        sizes = sizes[sizes > 0] + 4  # Agresti and Coull's interval.
        middle = (found * (sizes - 4) + 2) / sizes
        reach = 1.96 * np.sqrt(middle * (1 - middle) / sizes)
        ax.vlines(given, (middle - reach).clip(0), (middle + reach).clip(0, 1), color=COLOURS[0], alpha=0.4)
        ax.plot(given, found, marker="o", markersize=4)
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
