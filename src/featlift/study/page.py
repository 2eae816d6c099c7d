"""The study's HTML page."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from featlift import progress
from featlift.atomic import PathLike, require_writable
from featlift.pages.page import Picture, picture, write_page
from featlift.study import wording
from featlift.study.figures import close_up, draw_agreement, draw_averages, draw_times, trials_of
from featlift.study.result import UNDECIDED, EvokedStudy, Portrait

_MOST_PICTURES, _MOST_CHANNELS = 48, 5
_MOST_ROWS, _MOST_TRIALS = 20, 40


@dataclass(frozen=True)
class Section:
    """What the page shows of one subject."""

    portrait: Portrait
    pictures: list[Picture]
    intervals: pd.DataFrame
    verdicts: list[str]


def write_report(study: EvokedStudy, path: PathLike) -> None:
    require_writable(path)
    sections = []
    for done, portrait in enumerate(study.portraits):
        progress.advance("drawing subjects", done, len(study.portraits))
        sections.append(_section(study, portrait))
    shared = study.shared_intervals
    write_page(
        path,
        "study.html",
        title=f"When do “{study.conditions[0]}” and “{study.conditions[1]}” differ?",
        study=study,
        wording=wording,
        overview=_overview(study),
        sections=sections,
        times=[_times_picture(study)] if len(study.findings) else [],
        shared=_interval_table(study, shared, {"Subjects that show it alone": shared["subjects"]}),
        most_rows=_MOST_ROWS,
    )


def _overview(study: EvokedStudy) -> pd.DataFrame:
    found, noun = (
        Counter(study.findings["subject"]),
        "Subjects" if study.method.between_subjects else "Trials",
    )
    rows = [
        (
            one.name,
            wording.counted(found[one.name], "finding") if one.name in found else "nothing significant",
            f"{one.counts[0]:,}+{one.counts[1]:,}",
            f"{one.classifiers:,}",
            f"{one.least_p_value:.2g}",
        )
        for one in study.portraits
    ]
    rows += [(name, "left out", "", "", "") for name in study.skipped]
    return pd.DataFrame(rows, columns=["Subject", "Result", noun, "Tests", "Least p"], dtype=object)


def _section(study: EvokedStudy, portrait: Portrait) -> Section:
    intervals = study.intervals[study.intervals["subject"] == portrait.name]
    found = set(intervals["channel"])
    channels = [name for name in portrait.averages if name in found] or list(portrait.averages)[:1]
    pictures: list[Picture] = []
    for channel in channels[: min(_MOST_CHANNELS, max(1, _MOST_PICTURES // len(study.portraits)))]:
        caption = (
            "Shading marks the narrowest findings. The bars below show all of them, from level 1 downwards."
            if found
            else "The channel that came closest. Its differences are no larger than shuffled labels give."
        )
        with picture(f"{channel}: the two averages. {caption if not pictures else ''}") as drawn:
            draw_averages(drawn.figure.subplots(), study, portrait, channel)
        pictures.append(drawn)
    if limits := close_up(study, intervals[intervals["channel"] == channels[0]]):
        with picture(f"{channels[0]}: a close-up of the findings.") as drawn:
            draw_averages(ax := drawn.figure.subplots(), study, portrait, channels[0])
            ax.set_xlim(limits)
        pictures.insert(1, drawn)
    if found:
        with picture(
            "The vote on each trial. Grey is undecided, and a ring marks a likely wrong label."
        ) as drawn:
            draw_agreement(drawn.figure.subplots(), study, portrait)
        pictures.append(drawn)
    table = _interval_table(study, intervals, {"Accuracy": intervals["accuracy"].map("{:.0%}".format)})
    return Section(portrait, pictures, table, _verdicts(study, portrait) if found else [])


def _times_picture(study: EvokedStudy) -> Picture:
    caption = "How many subjects have a finding at each time, on any channel. Each level reads twice as far."
    limits = close_up(study, study.findings)
    caption += " There is none outside the times shown." if limits else ""
    with picture(caption, 0.9 + 0.42 * study.method.levels) as drawn:
        draw_times(ax := drawn.figure.subplots(), study)
        ax.set_xlim(limits)
    return drawn


def _interval_table(study: EvokedStudy, table: pd.DataFrame, more: dict[str, pd.Series]) -> pd.DataFrame:
    """The clearest intervals come first."""
    when = [wording.span(study, row.start, row.stop) for row in table.itertuples()]
    shown = pd.DataFrame({"Channel": table["channel"], "When": when, **more, "p": table["p_value"]})
    shown = shown.sort_values(["p", *more], ascending=[True, False])
    return shown.assign(p=shown["p"].map("{:.2g}".format))


def _verdicts(study: EvokedStudy, portrait: Portrait) -> list[str]:
    trials = trials_of(study, portrait)
    undecided, wrong = trials[trials["verdict"] == UNDECIDED], trials[trials["likely_wrong"]]
    agreed = int((trials["verdict"] == trials["label"]).sum())
    origin = "recording" if "recording" in trials and trials["recording"].nunique() > 1 else None

    def numbers(some: pd.DataFrame) -> str:
        names = some["trial"].astype(str) + (" of " + some[origin].astype(str) if origin else "")
        return wording.listed(names.tolist(), _MOST_TRIALS) or "none"

    return [
        f"Of {len(trials):,} trials, the vote agrees with the label in {agreed:,}, goes against it in "
        f"{len(trials) - agreed - len(undecided):,}, and is undecided in {len(undecided):,}.",
        f"Likely wrong labels: {numbers(wrong)}.",
        f"Undecided trials: {numbers(undecided)}.",
    ]
