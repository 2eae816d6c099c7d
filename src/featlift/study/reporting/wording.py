"""A study in plain words, for the terminal and the page."""

from typing import Any

import pandas as pd

from featlift.model.words import printable
from featlift.study.inference.population import least_subjects
from featlift.study.reporting.formats import amplitude, clearest_first, counted, listed, span
from featlift.study.result import PAPER_ACCURACY, CohortResult, StudyResult

NOT_TESTED = (
    "Only the averages were compared, so only waves that are locked to the trial's start were tested. "
    "Rhythms were not: the conditions may differ in the power of a band, which SignalClassifier can find."
)
_LISTED_INTERVALS, _LISTED_SUBJECTS = 3, 10
_NOTABLE_INFLATION = 1.05


def summarize(study: StudyResult) -> str:
    lines = [
        headline(study),
        *finding_lines(study),
        disagreement(study),
        *(f"Subject {name} was left out. {reason}" for name, reason in study.skipped.items()),
        *cautions(study),
        guarantee(study),
        NOT_TESTED,
    ]
    return "\n".join(map(printable, filter(None, lines)))


def headline(study: StudyResult) -> str:
    (first, second), tested = study.conditions, len(study.cohorts)
    pair, found = f"“{first}” and “{second}”", study.findings["subject"].nunique()
    if not found and (len(study.across_subjects) or len(study.population)):
        return f"{pair} differ when the {tested} subjects are tested together, but in no subject by itself."
    if not found:
        where = f" in any of the {tested} subjects" * (tested > 1)
        return f"Nothing significant: the study found no time at which the averages of {pair} differ{where}."
    where = f" in {found} of {tested} subjects" * (tested > 1)
    if study.method.correction == "paper":
        return f"Classifiers of {pair} pass the paper's uncorrected rule{where}."
    where += ", and in the population" * bool(len(study.population))
    return f"The {'groups' if study.method.between_subjects else 'conditions'} {pair} differ{where}."


def finding_lines(study: StudyResult) -> list[str]:
    """The widest claim that holds comes first."""
    lines, is_shared = _subject_lines(study), bool(len(study.across_subjects) or len(study.population))
    if len(study.cohorts) > 1:
        together = [_population_line(study), _across_line(study), _opposition(study)]
        lines = together + lines if is_shared else lines + together
    return list(filter(None, [*lines, _direction(study) * bool(is_shared or len(study.findings))]))


def _direction(study: StudyResult) -> str:
    first, second = study.conditions
    unit = "" if any(study.layout.channel_units) else ", in the data's own unit"
    return f"An amplitude is the peak of “{second}” minus “{first}”{unit}."


def _subject_lines(study: StudyResult) -> list[str]:
    subjects = study.intervals.groupby("subject", sort=False)
    most = _LISTED_INTERVALS if len(subjects) <= _LISTED_INTERVALS else 1
    lines = [
        f"{f'Subject {name}' if len(study.cohorts) > 1 else 'Where'}: {_places(study, table, most)}."
        for name, table in subjects
    ]
    more = len(lines) - _LISTED_SUBJECTS
    return lines[:_LISTED_SUBJECTS] + [f"And {counted(more, 'more subject')}."] * (more > 0)


def _across_line(study: StudyResult) -> str:
    if study.across_subjects.empty:
        return "Across subjects: no difference is shown to have one sign in two subjects or more."
    return f"Across subjects: two or more share a difference at {_places(study, study.shared_intervals)}."


def _population_line(study: StudyResult) -> str:
    if len(study.population):
        return f"In the population: the mean differs at {_places(study, study.population_intervals)}."
    if is_population_tested(study):
        return "In the population: nothing significant."
    return (
        f"In the population: not tested, as that needs {least_subjects(study.method.alpha)} subjects or more."
    )


def is_population_tested(study: StudyResult) -> bool:
    return len(study.cohorts) >= least_subjects(study.method.alpha)


def _opposition(study: StudyResult) -> str:
    """A place at which two subjects' intervals of opposite sign hold each other's peaks."""
    up, down = (clearest_first(study.intervals[study.intervals["sign"] == sign]) for sign in (1, -1))
    pairs = up.merge(down, on="channel", suffixes=("", "_down"))
    holds_down = pairs["peak_down"].between(pairs["start"], pairs["stop"])
    holds_up = pairs["peak"].between(pairs["start_down"], pairs["stop_down"])
    for pair in pairs[holds_down & holds_up].itertuples():
        place = _place(study, pair.channel, max(pair.start, pair.start_down), min(pair.stop, pair.stop_down))
        return (
            f"Subjects differ in opposite directions: at {place}, subject {pair.subject} is positive and "
            f"subject {pair.subject_down} negative."
        )
    return ""


def _places(study: StudyResult, intervals: pd.DataFrame, most: int = _LISTED_INTERVALS) -> str:
    def described(row: Any) -> str:
        accuracy = f", accuracy {row.accuracy:.0%}" if "accuracy" in intervals else ""
        size = amplitude(study.layout, row.channel, row.amplitude)
        return f"{_place(study, row.channel, row.start, row.stop)} ({size}{accuracy})"

    return listed([described(row) for row in clearest_first(intervals).itertuples()], most, "; ")


def _place(study: StudyResult, channel: str, start: float, stop: float) -> str:
    is_named = study.layout.channels is not None or study.layout.n_channels > 1
    return f"{channel} " * is_named + span(study.layout, start, stop)


def disagreement(study: StudyResult) -> str:
    count = int((study.agreement["disagrees"] & ~study.agreement["is_copy"]).sum())
    return disagreeing(count, sum(one.disagreeing_by_chance for one in study.cohorts)) if count else ""


def disagreeing(count: int, by_chance: float) -> str:
    if not count:
        return "No trial clearly disagrees with its label."
    found = (
        "1 trial disagrees with its label" if count == 1 else f"{count:,} trials disagree with their labels"
    )
    expected = f"About {by_chance:.{int(by_chance < 2)}f}" if by_chance >= 0.1 else "Fewer than 0.1"
    return f"{found}. {expected} would by chance, were every label right."


def cautions(study: StudyResult) -> list[str]:
    """What the reader must know even of a short summary."""
    copies = int(study.agreement["is_copy"].sum())
    inflation = max(one.inflation or 1 for one in study.cohorts)
    lines = [f"Copies of earlier trials were not used: {copies:,}."] * bool(copies)
    return lines + [_runs(study, inflation, len(study.cohorts) > 1)] * (inflation >= _NOTABLE_INFLATION)


def notes(study: StudyResult, cohort: CohortResult) -> list[str]:
    if cohort.inflation is None:
        return list(cohort.notes)
    return [*cohort.notes, _runs(study, cohort.inflation)]


def _runs(study: StudyResult, inflation: float, is_largest: bool = False) -> str:
    if inflation < _NOTABLE_INFLATION:
        return "The conditions come in runs, but no drift was seen."
    return (
        "The conditions come in runs. To allow for drift, the noise's variance was taken to be "
        f"{'up to ' * is_largest}{inflation:,.1f} times as large. If the {units(study)} were sorted, the "
        "order of recording would give more power."
    )


def units(study: StudyResult) -> str:
    return "subjects" if study.method.between_subjects else "trials"


def guarantee(study: StudyResult) -> str:
    method = study.method
    scope = "the study" if method.between_subjects else "each subject"
    in_runs = any(one.inflation is not None for one in study.cohorts)
    proviso = " With conditions in runs, drift that is too faint to see can raise that." * in_runs
    if method.correction == "fwer":
        return (
            f"The family-wise error is controlled within {scope}: the chance of even one false finding "
            f"there, over all channels, times and levels, is at most {method.alpha * 100:g}%.{proviso}"
        )
    if method.correction == "fdr":
        return (
            f"The false discovery rate is controlled within {scope}: on average, at most "
            f"{method.alpha * 100:g}% of the findings there are false.{proviso}"
        )
    return (
        f"The paper's rule keeps a classifier with accuracy of {PAPER_ACCURACY:.0%} or more and an "
        f"uncorrected p-value of {method.alpha:g} or less. It controls no error rate, and with few trials it "
        "finds effects in pure noise."
    )
