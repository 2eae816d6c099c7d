"""The rhythms, places and shapes that a signal model looks for, drawn over the averages of its classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.signal import welch

from featlift.evaluation.measures.estimates import equal_bins
from featlift.model.drawing import GREY, LOWERS, RAISES, label, quoted, time_axis
from featlift.model.words import short
from featlift.pages.numbers import plain_ticks, shown_unit
from featlift.pages.page import Key, Picture, picture
from featlift.pages.panels import Panel
from featlift.pages.report.explained import Explained
from featlift.pages.report.privacy import LEAST_CROWD, is_crowd, people_of
from featlift.pages.report.signal_plots import SLIGHT
from featlift.pages.report.subject import Subject
from featlift.signals.findings.record import Finding, Place, Rhythm
from featlift.signals.findings.summary import finding_words
from featlift.signals.frequencies import Frequencies
from featlift.signals.layout import Signals
from featlift.signals.spatial import strongest

_SHAPES, _FINDINGS, _CLASSES, _MOST_AVERAGED = 4, 3, 4, 2000
_HEIGHT = 2.6
# A spectrum is smoothed as far as leaves this many points in the band.
_POINTS_IN_BAND, _LEAST_SEGMENT = 2, 64


@dataclass(frozen=True, eq=False)
class _Cohorts:
    """The signals of each class, or of each third of a number: their `rows` by their entry in a legend."""

    subject: Subject
    rows: dict[Key, np.ndarray]
    people: np.ndarray

    @classmethod
    def of(cls, subject: Subject) -> _Cohorts:
        truth, people = subject.cases.truth, people_of(subject.cases)
        if subject.classes:
            keys = list(map(Key, subject.classes, subject.colours, strict=False))
            parts = [np.flatnonzero(truth == code) for code in range(len(keys))]
        else:
            parts = equal_bins(truth, 3)
            names = [f"{subject.target or 'outcome'} around {short(truth[rows].mean())}" for rows in parts]
            keys = list(map(Key, names, [LOWERS, GREY, RAISES], strict=False))
        spread = [rows[:: 1 + len(rows) // _MOST_AVERAGED] for rows in parts]
        return cls(
            subject,
            {key: rows for key, rows in zip(keys, spread, strict=True) if is_crowd(people[rows])},
            people,
        )

    def leading(self, favoured: object = None) -> list[Key]:
        """The largest few, with the favoured class and the one that the page speaks of."""
        wanted = (str(favoured), self.subject.result.positive)
        chosen = sorted(self.rows, key=lambda key: (key.name not in wanted, -len(self.rows[key])))[:_CLASSES]
        return [key for key in self.rows if key in chosen]

    def traces(self, key: Key, channel: int) -> np.ndarray:
        layout = self.subject.layout
        return (
            self.subject.cases.X.values[self.rows[key], channel]
            * shown_unit(layout, layout.channel_names[channel])[0]
        )

    def average(self, key: Key, channel: int) -> np.ndarray:
        """It stops where too few people's signals go on."""
        traces, people = (
            self.traces(key, channel),
            np.unique(self.people[self.rows[key]], return_inverse=True)[1],
        )
        is_known, has_sample = ~np.isnan(traces), np.zeros((people.max() + 1, traces.shape[1]), bool)
        np.logical_or.at(has_sample, people, is_known)
        counts = np.where(has_sample.sum(axis=0) >= LEAST_CROWD, is_known.sum(axis=0), np.nan)
        return np.nansum(traces, axis=0) / counts


def shape_panels(subject: Subject, explained: Explained, findings: list[Finding]) -> list[Panel]:
    """A model that names none gets the averages of its leading channel, and one of images nothing."""
    if not isinstance(subject.cases.X, Signals) or not (cohorts := _Cohorts.of(subject)).rows:
        return []
    rhythms = [own for own in findings if isinstance(own, Rhythm)][:_FINDINGS]
    places = [own for own in findings if isinstance(own, Place) and own.pattern.any()][:_FINDINGS]
    panels: list[Panel] = [
        *(_spectrum(cohorts, own) for own in rhythms),
        *(_place(cohorts, own) for own in places),
    ]
    listed = (
        subject.estimator.shapes(2 * _SHAPES).itertuples() if hasattr(subject.estimator, "shapes") else ()
    )
    spans = {(own.first, own.last) for own in findings if isinstance(own, Place)}
    shapes = [own for own in listed if (own.first, own.last) not in spans]
    least = SLIGHT * max((own.importance for own in [*shapes, *findings]), default=0)
    shapes = sorted((own for own in shapes if own.importance >= least), key=lambda own: -own.importance)
    panels += [_shape(cohorts, shape) for shape in shapes[:_SHAPES]]
    if panels:
        return panels
    explanation = explained.explanation
    channel = int(explanation.relevance().reshape(len(explanation.names), -1).sum(axis=1).argmax())
    with picture(_on(subject, channel).strip(), _HEIGHT, title="The average signals") as drawn:
        _draw_averages(drawn, drawn.figure.subplots(), cohorts, channel)
    return [drawn]


def _on(subject: Subject, channel: int) -> str:
    return f" The channel is {quoted(subject.layout.channel_names[channel])}." * (
        subject.layout.n_channels > 1
    )


def _spectrum(cohorts: _Cohorts, rhythm: Rhythm) -> Picture:
    subject, channel = cohorts.subject, int([*strongest(rhythm.pattern), 0][0])
    layout = subject.layout
    low, high = Frequencies(rhythm.low, rhythm.high).in_unit(layout)
    caption = f"The mean spectra, with the band shaded.{_on(subject, channel)}"
    with picture(caption, _HEIGHT, title=finding_words(rhythm, subject.view)) as drawn:
        ax, end = drawn.figure.subplots(), max(2 * high, (layout.sfreq or 1) / 8)
        length = int(min(layout.n_times, max(_POINTS_IN_BAND / (rhythm.high - rhythm.low), _LEAST_SEGMENT)))
        for key in cohorts.leading():
            traces = cohorts.traces(key, channel)
            traces = np.nan_to_num(traces - np.nanmean(traces, axis=1, keepdims=True))
            frequencies, powers = welch(traces, layout.sfreq or 1, nperseg=min(length, traces.shape[1]))
            is_shown = (frequencies > 0) & (frequencies <= end)
            decibels = 10 * np.log10(powers[:, is_shown].clip(1e-300)).mean(axis=0)
            drawn.line(ax, frequencies[is_shown], decibels, key.colour, key.name, linewidth=1.1)
        ax.axvspan(low, high, color=GREY, alpha=0.2, linewidth=0)
        ax.set(xlabel=f"frequency ({'Hz' if layout.sfreq else 'cycles a sample'})", ylabel="power (dB)")
        plain_ticks(ax.xaxis, ax.yaxis)
    return drawn


def _place(cohorts: _Cohorts, place: Place) -> Picture:
    subject, channel = cohorts.subject, int(strongest(place.pattern)[0])
    output = int(abs(place.slopes).argmax())
    caption = f"The average signals, with that stretch shaded.{_on(subject, channel)}"
    with picture(caption, _HEIGHT, title=finding_words(place, subject.view)) as drawn:
        ax = drawn.figure.subplots()
        _draw_averages(
            drawn, ax, cohorts, channel, subject.classes[output] if len(place.slopes) > 1 else None
        )
        _shade(ax, subject.layout.axis_values(), place.first, place.last)
    return drawn


def _shade(ax: Axes, times: np.ndarray, first: int, last: int) -> None:
    """Its edge shows a stretch of one sample."""
    ax.axvspan(times[first], times[last], color=GREY, alpha=0.15)


def _shape(cohorts: _Cohorts, shape: Any) -> Picture:
    subject = cohorts.subject
    layout = subject.layout
    channel = layout.channel_names.index(shape.channel)
    caption = f"{_direction(subject, shape.favours)} Its importance is {short(shape.importance, 2)}."
    caption += _on(subject, channel)
    with picture(caption, _HEIGHT, title=shape.feature) as drawn:
        if len(shape.curve) < layout.n_times / 6:
            ax, beside = drawn.figure.subplots(ncols=2, width_ratios=[4, 1])
            beside.plot(shape.curve, color="black", marker="." * (len(shape.curve) < 16))
            beside.set(title="enlarged", ylim=(-2, 2))
            beside.set_axis_off()
        else:
            ax = drawn.figure.subplots()
        _draw_averages(drawn, ax, cohorts, channel, shape.favours)
        low, high = ax.get_ylim()
        start = max(0, (shape.first + shape.last + 1 - len(shape.curve)) // 2)
        times = time_axis(layout, max(layout.n_times, start + len(shape.curve)))[0]
        _shade(ax, times, shape.first, shape.last)
        curve = (low + high) / 2 + (high - low) / 4 * shape.curve
        drawn.line(
            ax, times[start : start + len(curve)], curve, "black", "the shape", marker="." * (len(curve) < 3)
        )
        drawn.legend.append(Key("where it is looked for", GREY, "area"))
    return drawn


def _direction(subject: Subject, favoured: object) -> str:
    if len(subject.classes) > 2:
        return f"More of it speaks for {quoted(favoured)}."
    raises = str(favoured) == (subject.result.positive if subject.classes else "higher")
    return f"More of it {'raises' if raises else 'lowers'} {subject.quantity}."


def _draw_averages(
    drawn: Picture, ax: Axes, cohorts: _Cohorts, channel: int, favoured: object = None
) -> None:
    layout = cohorts.subject.layout
    times, name = time_axis(layout, cohorts.subject.cases.X.values.shape[2])
    for key in cohorts.leading(favoured):
        drawn.line(ax, times, cohorts.average(key, channel), key.colour, key.name, linewidth=1.1)
    unit = shown_unit(layout, layout.channel_names[channel])[1]
    ax.set(xlabel=name, ylabel="mean signal" + f" ({label(unit, 12)})" * bool(unit))
    plain_ticks(ax.xaxis, ax.yaxis)
