"""How well a model predicts numbers, counts and survival, and how it fares over time."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from featlift.evaluation.measures.calibration import prediction_bins
from featlift.evaluation.measures.estimates import equal_bins
from featlift.model.drawing import COLOURS, GREY, RAISES, quoted
from featlift.model.words import short
from featlift.pages.numbers import date_ticks, plain_ticks
from featlift.pages.page import Key, Picture, picture
from featlift.pages.panels import Panel, Table
from featlift.pages.report.privacy import LEAST_CROWD
from featlift.pages.report.subject import Subject
from featlift.tables.constraints import column_place

_ERROR_BINS, _PERIODS, _CASES_PER_PERIOD = 30, 24, 20
_RISKS = {
    1: ["all"],
    2: ["lower risk", "higher risk"],
    3: ["low risk", "middle risk", "high risk"],
    4: ["lowest risk", "low risk", "high risk", "highest risk"],
}
_RISK_COLOURS = {1: [0], 2: [0, 1], 3: [0, 2, 1], 4: [0, 2, 4, 1]}


def number_panels(subject: Subject) -> list[Panel]:
    bins, answers = subject.result.calibration, subject.result.answers
    if bins is None or bins.empty:
        return []
    panels: list[Panel] = [_agreement(subject, bins)]
    if subject.result.outcome == "amounts":
        panels += [_concentration(subject, answers)] if answers.truth.any() else []
    else:
        panels.append(_errors(subject, answers))
    return panels + ([_coverage(subject, answers)] if "low" in answers else [])


def _agreement(subject: Subject, bins: pd.DataFrame) -> Picture:
    caption = (
        f"Each dot is the mean of about {bins.cases.mean():,.0f} cases, with its 95% interval. "
        "On the diagonal, the predictions are right on average."
    )
    with picture(caption, title="Observed against predicted") as drawn:
        ax, colour = drawn.figure.subplots(), subject.colour
        ax.fill_between(
            bins.predicted, bins.first_decile, bins.last_decile, color=colour, alpha=0.15, linewidth=0
        )
        ax.vlines(bins.predicted, bins.low, bins.high, color=colour, alpha=0.5)
        drawn.line(ax, bins.predicted, bins.observed, colour, "mean outcome", marker="o", markersize=4)
        drawn.legend.append(Key("eight in ten outcomes", colour, "area"))
        ax.axline((bins.predicted[0],) * 2, slope=1, color=GREY, linewidth=0.8, linestyle="--")
        ax.set(xlabel="predicted", ylabel="observed")
        plain_ticks(ax.xaxis, ax.yaxis)
    return drawn


def _errors(subject: Subject, answers: pd.DataFrame) -> Picture:
    errors, trivial = answers.prediction - answers.truth, answers.truth.mean() - answers.truth
    with picture(
        "The narrower the heap, the better. The rarest errors are not shown.", title="Errors"
    ) as drawn:
        edges = np.histogram_bin_edges(np.quantile([errors, trivial], [0.005, 0.995]), _ERROR_BINS).tolist()
        ax = drawn.figure.subplots()
        ax.hist(errors, edges, alpha=0.7, color=subject.colour)
        ax.hist(trivial, edges, histtype="step", color=GREY)
        drawn.legend += [Key("this model", subject.colour), Key("always answering the mean", GREY)]
        ax.set(xlabel="predicted less observed", ylabel="cases")
        plain_ticks(ax.xaxis)
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return drawn


def _concentration(subject: Subject, answers: pd.DataFrame) -> Picture:
    """The ordered Lorenz curve (Frees, Meyers and Cummings 2011), by the predicted rate."""
    exposures = subject.cases.exposures
    sizes = np.ones(len(answers)) if exposures is None else exposures[answers.index]
    parts = np.column_stack([sizes, answers.truth, answers.prediction]) * answers.weight.to_numpy()[:, None]
    bins = prediction_bins(-answers.prediction.to_numpy() / sizes)
    totals = np.cumsum([np.zeros(3), *(parts[rows].sum(axis=0) for rows in bins)], axis=0) / parts.sum(axis=0)
    caption = "How much of the total lies in the cases that are rated highest. The diagonal is guessing."
    with picture(caption, title="Where the total lies") as drawn:
        ax = drawn.figure.subplots()
        ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
        drawn.line(ax, totals[:, 0], totals[:, 1], subject.colour, "observed", marker="o", markersize=4)
        drawn.line(ax, totals[:, 0], totals[:, 2], RAISES, "predicted", "dashed")
        what = "cases" if exposures is None else "exposure"
        ax.set(xlabel=f"share of the {what}, highest rate first", ylabel="share of the total")
        plain_ticks(ax.xaxis, ax.yaxis, are_shares=True)
    return drawn


def _coverage(subject: Subject, answers: pd.DataFrame) -> Picture:
    """Counts can lie on a bound, so more than 90% may be inside."""
    outside = answers.assign(below=answers.truth < answers.low, above=answers.truth > answers.high)
    means = _bin_means(
        outside[["prediction", "below", "above", "weight"]], prediction_bins(answers.prediction.to_numpy())
    )
    caption = "The outcomes that fell outside the model's 90% bounds. On each side that should be 5% or less."
    with picture(caption, title="Prediction intervals") as drawn:
        ax = drawn.figure.subplots()
        drawn.line(
            ax, means.prediction, means.above, RAISES, "above the upper bound", marker="o", markersize=4
        )
        drawn.line(
            ax, means.prediction, means.below, subject.colour, "below the lower", marker="o", markersize=4
        )
        ax.axhline(0.05, color=GREY, linewidth=0.8, linestyle="--")
        top = max(0.2, 1.1 * means[["below", "above"]].max(axis=None))
        ax.set(xlabel="predicted", ylabel="share of the outcomes", ylim=(-0.02 * top, top))
        plain_ticks(ax.xaxis)
        plain_ticks(ax.yaxis, are_shares=True)
    return drawn


def _bin_means(frame: pd.DataFrame, bins: list[np.ndarray]) -> pd.DataFrame:
    values, weights = frame.to_numpy(float), frame.weight.to_numpy()
    return pd.DataFrame([np.average(values[rows], 0, weights[rows]) for rows in bins], columns=frame.columns)


def survival_panels(subject: Subject) -> list[Panel]:
    if (curves := subject.result.risk_groups) is None:
        return []
    groups = [curve for _, curve in curves.groupby("group")]
    names, colours = _RISKS[len(groups)], [COLOURS[place] for place in _RISK_COLOURS[len(groups)]]
    caption = "Solid lines are the Kaplan-Meier curves, with 95% bands. Dashed lines are the predicted ones."
    with picture(caption, title="Survival by risk group") as drawn:
        ax = drawn.figure.subplots()
        for name, colour, curve in zip(names, colours, groups, strict=True):
            ax.fill_between(curve.time, curve.low, curve.high, color=colour, alpha=0.12, linewidth=0)
            drawn.line(ax, curve.time, curve.observed, colour, name)
            drawn.line(ax, curve.time, curve.predicted, colour, style="dashed")
        ax.set(xlabel="time", ylabel="no event so far")
        plain_ticks(ax.xaxis)
        plain_ticks(ax.yaxis, are_shares=True)
    shown = [curve.iloc[:: max(1, len(curve) // 5)] for curve in groups]
    rows = [[name, *map("{:,}".format, curve.at_risk)] for name, curve in zip(names, shown, strict=True)]
    at_risk = pd.DataFrame(rows, columns=["at time", *map(short, shown[0].time)])
    return [drawn, _at_horizon(names, colours, groups), Table("Still followed", at_risk, colours=colours)]


def _at_horizon(names: list[str], colours: list[str], groups: list[pd.DataFrame]) -> Picture:
    ends = pd.DataFrame([curve.iloc[-1] for curve in groups])
    caption = "Each risk group's chance of an event by then, with its 95% interval. The diagonal is right."
    with picture(caption, title=f"Calibration at time {short(ends.time.max())}") as drawn:
        ax = drawn.figure.subplots()
        ax.axline((0, 0), slope=1, color=GREY, linewidth=0.8, linestyle="--")
        ax.vlines(1 - ends.predicted, 1 - ends.high, 1 - ends.low, colors=colours, alpha=0.5)
        for name, colour, end in zip(names, colours, ends.itertuples(), strict=True):
            drawn.line(ax, [1 - end.predicted], [1 - end.observed], colour, name, marker="o")
        ax.set(xlabel="predicted risk", ylabel="observed risk (Kaplan-Meier)")
        plain_ticks(ax.xaxis, ax.yaxis, are_shares=True)
    return drawn


def time_panels(subject: Subject) -> list[Panel]:
    """For dated rows: the mean outcome and the mean answer, period by period."""
    cases, result = subject.cases, subject.result
    encoder, later = cases.inputs.encoder, result.later
    name = later.column if later else getattr(subject.estimator, "time_column", None)
    if encoder is None or name is None or result.outcome == "survival":
        return []
    place = column_place(encoder, name, "in the model")
    times = cases.inputs.encoded[:, place]
    scored, forward = (_periods(subject, own, times) for own in (result.answers, later and later.answers))
    if len(scored) < 2:
        return []
    what = "share of right answers" if subject.positive is None and subject.classes else "mean outcome"
    what = what if subject.positive is None else f"share of {quoted(result.positive)}"
    with picture(
        f"The {what} along {quoted(encoder.names[place])}, beside what was predicted.", title="Over time"
    ) as drawn:
        ax = drawn.figure.subplots()
        drawn.line(ax, scored.time, scored.observed, "black", "observed", marker=".")
        drawn.line(
            ax,
            scored.time,
            scored.predicted,
            GREY if later else subject.colour,
            "predicted" + " in random folds" * bool(later),
        )
        if len(forward):
            drawn.line(
                ax,
                forward.time,
                forward.predicted,
                subject.colour,
                "predicted from the earlier rows",
                marker=".",
            )
        (date_ticks if encoder.columns[place].kind == "date" else plain_ticks)(ax.xaxis)
        plain_ticks(ax.yaxis, are_shares=bool(subject.classes))
    return [drawn]


def _periods(subject: Subject, answers: pd.DataFrame | None, times: np.ndarray) -> pd.DataFrame:
    """Periods are of about the same number of cases, whichever of them the `answers` are for."""
    if answers is None:
        return pd.DataFrame()
    observed, predicted = answers.truth, answers.prediction
    if subject.positive is not None:
        observed = subject.cases.truth[answers.index] == subject.positive
        predicted = answers[f"probability_{subject.result.positive}"]
    elif subject.classes:
        observed, predicted = observed == predicted, answers.filter(regex="^probability_").max(axis=1)
    columns = {
        "time": times[answers.index],
        "observed": observed,
        "predicted": predicted,
        "weight": answers.weight,
    }
    frame = pd.DataFrame(columns).dropna()
    size = max(_CASES_PER_PERIOD, subject.result.n_cases / _PERIODS)
    bins = equal_bins(frame.time.to_numpy(), max(1, round(len(frame) / size)))
    return _bin_means(frame, [rows for rows in bins if len(rows) >= LEAST_CROWD])
