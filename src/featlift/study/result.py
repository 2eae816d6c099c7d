"""`EvokedStudy`: what a study found."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featlift.atomic import PathLike
from featlift.errors import require
from featlift.signals.layout import Layout

UNDECIDED = "undecided"
PAPER_ACCURACY, PAPER_ALPHA = 0.75, 0.1
_TABLES = ("findings", "intervals", "agreement", "across_subjects", "shared_intervals")


@dataclass(frozen=True)
class Method:
    correction: str
    alpha: float
    permutations: int
    levels: int
    between_subjects: bool


@dataclass(frozen=True, eq=False)
class Portrait:
    """A tested subject, or all of them in a study between subjects.

    `counts` are the trials, or subjects, of each condition. `averages` holds each tested channel's
    (2, time) condition means, starting with the channel where they differ most clearly.
    """

    name: Any
    counts: tuple[int, int]
    blocks: int
    classifiers: int
    least_p_value: float
    averages: dict[str, np.ndarray]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class EvokedStudy:
    """The result of `study_evoked`. `start` and `stop` are in the unit of `times`, and both included.

    findings : the significant local classifiers, with `subject`, `channel`, `level`, `start`, `stop`,
        the balanced `accuracy` on trials left out, and the corrected `p_value`.
    agreement : each trial's votes for the first and second of the `conditions`, their `agreement`
        from -1 to 1, the `verdict`, and whether the trial's label is `likely_wrong`.
    across_subjects : the local classifiers whose effect holds in two or more subjects, by a test of
        its own. `subjects` counts those in which the classifier is a finding by itself.
    skipped : the reason for each subject that could not be tested.
    """

    findings: pd.DataFrame
    agreement: pd.DataFrame
    across_subjects: pd.DataFrame
    skipped: dict[Any, str]
    conditions: tuple[Any, Any]
    method: Method
    layout: Layout
    portraits: tuple[Portrait, ...]

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """The findings in short: the narrowest ones, merged, with their best accuracy and p-value."""
        return narrowest(self.findings, ["subject", "channel"], {"accuracy": "max", "p_value": "min"})

    @cached_property
    def shared_intervals(self) -> pd.DataFrame:
        """The same for `across_subjects`."""
        return narrowest(self.across_subjects, ["channel"], {"subjects": "max", "p_value": "min"})

    def summary(self) -> str:
        """What was found and what was tested, in a few sentences."""
        from featlift.study.wording import summarize

        return summarize(self)

    def __repr__(self) -> str:
        return self.summary()

    def report(self, path: PathLike) -> None:
        """Write one self-contained HTML page."""
        from featlift.study.page import write_report

        write_report(self, path)

    def to_csv(self, path: PathLike, table: str = "findings") -> None:
        """Write one of the frames, by name, as CSV that is safe to open in a spreadsheet."""
        from featlift.io.output.csv_writer import write_csv

        require(table in _TABLES, f"table must be one of {_TABLES}, not {table!r}.")
        write_csv(path, getattr(self, table))

    def plot(
        self, kind: str = "averages", subject: Any = None, channel: str | None = None, ax: Any = None
    ) -> Any:
        """Draw the paper's Figure 5 ("averages"), 6 ("times") or 7 ("agreement"). Returns Matplotlib's axes.

        The default is the first subject, on the channel where its conditions differ most clearly.
        """
        from featlift.study.figures import plot_study

        return plot_study(self, kind, subject, channel, ax)


def narrowest(findings: pd.DataFrame, keys: list[str], summaries: dict[str, str]) -> pd.DataFrame:
    """A wide window is significant if it holds a narrow effect, so it is kept only where it holds none."""
    rows = []
    for names, table in findings.groupby(keys, sort=False):
        kept = table[:0]
        for _, level in table.groupby("level"):
            starts, stops = (level[[end]].to_numpy() for end in ("start", "stop"))
            overlaps = (starts <= kept["stop"].to_numpy()) & (stops >= kept["start"].to_numpy())
            kept = pd.concat([kept, level[~overlaps.any(axis=1)]])
        kept = kept.sort_values("start")
        is_first = kept["start"] > kept["stop"].cummax().shift()
        for _, run in kept.groupby(is_first.cumsum()):
            best = (run[name].agg(how) for name, how in summaries.items())
            rows.append((*names, run["start"].min(), run["stop"].max(), *best))
    return pd.DataFrame(rows, columns=[*keys, "start", "stop", *summaries])
