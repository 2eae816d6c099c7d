"""A study in plain words, for the terminal and the page."""

from __future__ import annotations

import numpy as np
import pandas as pd

from featlift.model.words import printable
from featlift.study.result import PAPER_ACCURACY, EvokedStudy

_LISTED_INTERVALS, _LISTED_SUBJECTS = 3, 10


def span(study: EvokedStudy, start: float, stop: float) -> str:
    first, last = np.searchsorted(study.layout.sample_times, [start, stop]).tolist()
    return study.layout.span(first, last)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(words: list[str], most: int) -> str:
    return ", ".join(words[:most]) + f" and {len(words) - most:,} more" * (len(words) > most)


def headline(study: EvokedStudy) -> str:
    (first, second), tested = study.conditions, len(study.portraits)
    pair, found = f"“{first}” and “{second}”", study.findings["subject"].nunique()
    if not found and len(study.across_subjects):
        return f"{pair} differ when the {tested} subjects are tested together, but in no subject by itself."
    if not found:
        where = f" in any of the {tested} subjects" * (tested > 1)
        return f"Nothing significant: the study found no time at which {pair} differ{where}."
    where = f" in {found} of {tested} subjects" * (tested > 1)
    if study.method.correction == "paper":
        return f"Classifiers of {pair} pass the paper's uncorrected rule{where}."
    return f"The {'groups' if study.method.between_subjects else 'conditions'} {pair} differ{where}."


def subject_lines(study: EvokedStudy) -> list[str]:
    """Where each subject with findings shows them best."""
    best = study.findings.groupby("subject", sort=False)["accuracy"].max().to_dict()
    lines = [
        f"{f'Subject {name}' if len(study.portraits) > 1 else 'Where'}: "
        f"{_places(study, table.sort_values('accuracy', ascending=False))} (accuracy up to {best[name]:.0%})."
        for name, table in study.intervals.groupby("subject", sort=False)
    ]
    more = len(lines) - _LISTED_SUBJECTS
    return lines[:_LISTED_SUBJECTS] + [f"And {counted(more, 'more subject')}."] * (more > 0)


def across_line(study: EvokedStudy) -> str:
    if len(study.portraits) == 1:
        return ""
    if study.across_subjects.empty:
        return "Across subjects: no interval is shown to hold a difference in more than one subject."
    places = _places(study, study.shared_intervals.sort_values("p_value", kind="stable"))
    return f"Across subjects, by a test of its own: two or more subjects share a difference at {places}."


def _places(study: EvokedStudy, table: pd.DataFrame) -> str:
    """The first few intervals of a table, in the order of time."""
    table = pd.concat([table[:_LISTED_INTERVALS].sort_values("start"), table[_LISTED_INTERVALS:]])
    is_named = study.layout.channels is not None or study.layout.n_channels > 1
    places = [f"{row.channel} " * is_named + span(study, row.start, row.stop) for row in table.itertuples()]
    return listed(places, _LISTED_INTERVALS)


def guarantee(study: EvokedStudy) -> str:
    method = study.method
    scope = "the study" if method.between_subjects else "each subject"
    if method.correction == "fwer":
        return (
            f"The family-wise error is controlled within {scope}: the chance of even one false finding "
            f"there, over all channels, times and levels, is at most {method.alpha * 100:g}%."
        )
    if method.correction == "fdr":
        return (
            f"The false discovery rate is controlled within {scope}: on average, at most "
            f"{method.alpha * 100:g}% of the findings there are false."
        )
    return (
        f"The paper's rule keeps a classifier with accuracy of {PAPER_ACCURACY:.0%} or more and an "
        f"uncorrected p-value of {method.alpha:g} or less. It controls no error rate, and with few trials it "
        "finds effects in pure noise."
    )


def summarize(study: EvokedStudy) -> str:
    wrong = int(study.agreement["likely_wrong"].sum())
    lines = [
        headline(study),
        *subject_lines(study),
        across_line(study),
        f"The label is likely wrong for {counted(wrong, 'trial')}." * (wrong > 0),
        *(f"Subject {name} was left out. {reason}" for name, reason in study.skipped.items()),
        guarantee(study),
    ]
    return "\n".join(map(printable, filter(None, lines)))
