"""The study's HTML page."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from featlift import progress
from featlift.atomic import PathLike, require_writable
from featlift.model.scalp import mapped_channels
from featlift.pages.page import Picture, picture, write_page
from featlift.study.reporting import figures, formats, wording
from featlift.study.reporting.figures import draw_difference
from featlift.study.reporting.view import View
from featlift.study.result import UNDECIDED, CohortResult, StudyResult

_MOST_CHANNEL_PICTURES, _MOST_CHANNELS = 24, 4
_MOST_ROWS, _MOST_TRIALS = 20, 40
_HEIGHT = 2.6

_Draw = Callable[[Axes, View, str], None]
_Limits = tuple[float, float] | None


@dataclass(frozen=True)
class Section:
    """What the page shows of one subject with findings."""

    name: object
    notes: list[str]
    intervals: pd.DataFrame
    pictures: list[Picture]
    votes: Picture
    verdicts: list[str]


def write_report(study: StudyResult, path: PathLike) -> None:
    require_writable(path)
    sections, closest, other_notes = [], [], []
    for done, cohort in enumerate(study.cohorts):
        progress.advance("drawing subjects", done, len(study.cohorts))
        view, notes = View.of_cohort(study, cohort), wording.notes(study, cohort)
        if len(view.intervals):
            sections.append(_section(study, cohort, view))
        elif len(study.cohorts) == 1:
            closest, other_notes = _wave_pictures(view, 1), notes
        else:
            closest.append(_drawn(f"Subject {cohort.name}.", draw_difference, view, view.channels[0]))
            other_notes += [f"Subject {cohort.name}: {note}" for note in notes]
    write_page(
        path,
        "study.html",
        title=f"When do “{study.conditions[0]}” and “{study.conditions[1]}” differ?",
        study=study,
        wording=wording,
        counted=formats.counted,
        overview=_overview(study),
        population=_interval_table(study, study.population_intervals),
        shared=_interval_table(study, study.shared_intervals),
        together=_pictures_of_everyone(study) if len(study.cohorts) > 1 else [],
        sections=sections,
        closest=closest,
        other_notes=other_notes,
        most_rows=_MOST_ROWS,
    )


def _section(study: StudyResult, cohort: CohortResult, view: View) -> Section:
    share = _MOST_CHANNEL_PICTURES // study.findings["subject"].nunique()
    pictures = _wave_pictures(view, min(max(share, 1), _MOST_CHANNELS))
    notes, table = wording.notes(study, cohort), _interval_table(study, view.intervals)
    return Section(cohort.name, notes, table, pictures, _vote_picture(view), _verdicts(view, cohort))


def _overview(study: StudyResult) -> pd.DataFrame:
    found = Counter(study.intervals["subject"])
    rows = [
        (
            one.name,
            formats.counted(found[one.name], "interval") if one.name in found else "nothing significant",
            f"{one.counts[0]:,} + {one.counts[1]:,}",
            f"{one.classifiers:,}",
            formats.p_value(one.least_p_value),
        )
        for one in study.cohorts
    ]
    rows += [(name, "left out", "", "", "") for name in study.skipped]
    columns = ["Subject", "Result", wording.units(study).title(), "Tests", "Least p"]
    return pd.DataFrame(rows, columns=columns, dtype=object)


def _interval_table(study: StudyResult, intervals: pd.DataFrame) -> pd.DataFrame:
    layout, intervals = study.layout, formats.clearest_first(intervals)
    rows = list(intervals.itertuples())
    columns = {
        "Channel": list(intervals["channel"]),
        "When": [formats.span(layout, row.start, row.stop) for row in rows],
        "Amplitude": [
            formats.amplitude(layout, row.channel, row.amplitude, row.standard_error) for row in rows
        ],
    }
    if "accuracy" in intervals:
        columns["Accuracy"] = [f"{row.accuracy:.0%}" for row in rows]
    elif "opposed" in intervals:
        columns["Alone"] = [
            f"{row.subjects}" + f", {row.opposed} opposed" * bool(row.opposed) for row in rows
        ]
    else:
        columns["Subjects"] = [f"{row.subjects}" for row in rows]
    return pd.DataFrame(columns | {"p": [formats.p_value(row.p_value) for row in rows]})


def _drawn(caption: str, draw: _Draw, view: View, channel: str, limits: _Limits = None) -> Picture:
    with picture(caption, _HEIGHT) as drawn:
        draw(ax := drawn.figure.subplots(), view, channel)
        if limits:
            ax.set_xlim(limits)
    return drawn


def _wave_pictures(view: View, most_channels: int) -> list[Picture]:
    """The clearest channel in full, and the difference on a few others with findings."""
    first, *others = view.channels[: np.clip(view.intervals["channel"].nunique(), 1, most_channels)]
    difference = f"{first}: the difference, with its 95% band."
    averages = f"{first}: the two averages, with their 95% bands."
    if len(view.intervals):
        difference += " Shading marks the intervals: orange if positive, and blue if negative."
        averages += " The bars below are all findings, from level 1 downwards."
    limits = figures.close_up(view.layout, view.findings[view.findings["channel"] == first])
    return [
        _drawn(difference, draw_difference, view, first),
        *([_drawn(f"{first}: a close-up.", draw_difference, view, first, limits)] if limits else []),
        _drawn(averages, figures.draw_averages, view, first),
        *_scalp_pictures(view, first),
        *(_drawn(f"{name}: the difference.", draw_difference, view, name) for name in others),
    ]


def _scalp_pictures(view: View, channel: str) -> list[Picture]:
    if view.intervals.empty:
        return []
    shown = mapped_channels(view.layout, np.isfinite(view.waves.difference.values[:, 0]))
    caption = (
        f"The mean difference over the clearest interval, on {len(shown)} of {view.layout.n_channels} "
        "channels. White dots have an interval then. The colour between channels is interpolated."
    )
    return [_drawn(caption, figures.draw_map, view, channel)] if len(shown) else []


def _vote_picture(view: View) -> Picture:
    caption = "The vote on each trial. Grey is undecided, and a ring marks one that disagrees with its label."
    with picture(caption, _HEIGHT) as drawn:
        figures.draw_agreement(drawn.figure.subplots(), view)
    return drawn


def _pictures_of_everyone(study: StudyResult) -> list[Picture]:
    pictures = _wave_pictures(View.of_everyone(study), _MOST_CHANNELS - 1)
    if study.findings.empty:
        return pictures
    limits = figures.close_up(study.layout, study.findings)
    caption = (
        "How many subjects have a finding at each time, on any channel: positive upwards, and negative "
        f"downwards. Each level reads twice as far.{' There is none outside the times shown.' * bool(limits)}"
    )
    with picture(caption, max(_HEIGHT, 0.7 + 0.36 * study.method.levels)) as drawn:
        figures.draw_times(ax := drawn.figure.subplots(), study)
        ax.set_xlim(limits)
    return [*pictures, drawn]


def _verdicts(view: View, cohort: CohortResult) -> list[str]:
    trials = view.trials
    agreed, undecided = (
        int((trials["verdict"] == verdict).sum()) for verdict in (trials["label"], UNDECIDED)
    )
    clear = trials[trials["disagrees"]]
    has_origin = "recording" in trials and trials["recording"].nunique() > 1
    numbers = clear["trial"].astype(str) + (" of " + clear["recording"].astype(str) if has_origin else "")
    which = f" By number: {formats.listed(numbers.tolist(), _MOST_TRIALS)}." * bool(len(clear))
    return [
        f"Of {len(trials):,} trials, the vote is for the labelled condition in {agreed:,}, undecided in "
        f"{undecided:,}, and for the other in {len(trials) - agreed - undecided:,}.",
        wording.disagreeing(len(clear), cohort.disagreeing_by_chance) + which,
    ]
