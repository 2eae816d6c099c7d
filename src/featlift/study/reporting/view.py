"""The part of a result that a plot or a section of the page is about: one subject, or all together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featlift.signals.layout import Layout
from featlift.study.inference.waves import Waves
from featlift.study.reporting.formats import clearest_first, samples
from featlift.study.result import CohortResult, StudyResult


@dataclass(frozen=True, eq=False)
class View:
    """`intervals` come with the clearest first, and `trials` are the rows of the study's `agreement`.

    Channels `of_interest` are shown ahead of the others that have no interval.
    """

    layout: Layout
    conditions: tuple[Any, Any]
    waves: Waves
    findings: pd.DataFrame
    intervals: pd.DataFrame
    trials: pd.DataFrame
    of_interest: tuple[str, ...] = ()

    @classmethod
    def of_cohort(cls, study: StudyResult, cohort: CohortResult) -> View:
        findings, intervals = (
            one[one["subject"] == cohort.name] for one in (study.findings, study.intervals)
        )
        trials = _tested_trials(study)
        trials = trials if study.method.between_subjects else trials[trials["subject"] == cohort.name]
        return cls(study.layout, study.conditions, cohort.waves, findings, clearest_first(intervals), trials)

    @classmethod
    def of_everyone(cls, study: StudyResult) -> View:
        """With the population's findings, or else with those across subjects."""
        assert study.grand_average is not None
        findings, intervals = study.across_subjects, study.shared_intervals
        if len(study.population):
            findings, intervals = study.population, study.population_intervals
        intervals, trials = clearest_first(intervals), _tested_trials(study)
        channels = tuple(clearest_first(study.intervals)["channel"])
        return cls(study.layout, study.conditions, study.grand_average, findings, intervals, trials, channels)

    @property
    def channels(self) -> list[str]:
        """The tested channels, starting with those of the clearest intervals."""
        ranked = [self.layout.channel_names[channel] for channel in self.waves.ranking]
        return list(dict.fromkeys([*self.intervals["channel"], *self.of_interest, *ranked]))

    def clearest_samples(self, channel: str) -> tuple[int, int]:
        """The ends of a channel's clearest interval, or else the sample of its largest difference."""
        for row in self.intervals[self.intervals["channel"] == channel].itertuples():
            return samples(self.layout, row.start, row.stop)
        peak = int(np.abs(self.waves.difference.values[self.layout.channel_names.index(channel)]).argmax())
        return peak, peak


def _tested_trials(study: StudyResult) -> pd.DataFrame:
    trials = study.agreement
    return trials[~trials["subject"].isin(list(study.skipped)) & ~trials["is_copy"]]
