"""`study_evoked`: from trials to findings."""

from __future__ import annotations

import math
import warnings
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import require
from featlift.model.estimator import require_count
from featlift.parallel import thread_map, using_threads
from featlift.signals.layout import Layout
from featlift.signals.lifting.pyramid import Grid, max_levels
from featlift.study.cohort import Cohort, form_cohorts
from featlift.study.permutation import Scan, scan
from featlift.study.result import PAPER_ACCURACY, PAPER_ALPHA, UNDECIDED, EvokedStudy, Method, Portrait
from featlift.study.trials import Trials, gather_trials
from featlift.study.votes import Jury

_CORRECTIONS = ("fwer", "fdr", "paper")
_WINDOW = 4
_MAX_SHUFFLED_LABELS = 2**28
_DECISIVE = 0.5  # Three votes in four.


def study_evoked(
    X: Any,
    y: Any = None,
    *,
    conditions: Any = None,
    subjects: Any = None,
    blocks: Any = None,
    between_subjects: bool | None = False,
    times: Any = None,
    channels: Any = None,
    alpha: float = 0.05,
    permutations: int = 999,
    correction: str = "fwer",
    levels: int | None = None,
    time_unit: str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> EvokedStudy:
    """Find when and on which channels two conditions differ, for each subject.

    Parameters
    ----------
    X : (trials, time) or (trials, channels, time); MNE epochs; the path of a .npz or -epo.fif file;
        or a folder, list or dict of them, each of which is one subject.
    y, subjects, blocks : a value for each trial, a value for each recording, or the name of an array
        in the .npz or of a column of the epochs' metadata. By default the events, `subject`, and the
        recording with its `session`, `run` and `block`. Labels are shuffled only within blocks;
        `blocks=False` ignores them.
    conditions : the two labels to compare, if there are more. MNE's tags, "left" for "visual/left", work.
    between_subjects : the label belongs to the subject, so whole subjects are shuffled and left out.
        None chooses that if no subject has both conditions.
    times, channels : each sample's time and each channel's name.
    alpha : the error rate that `correction` keeps within each subject.
    permutations : the number of shuffles.
    correction : "fwer" for the chance of any false finding, "fdr" for their expected share, or
        "paper" for Jakuczun's uncorrected rule: accuracy of 0.75 or more and p of 0.1 or less.
    levels : the number of halvings; by default all whose classifiers read at most half of a trial.
    time_unit : "s" or "ms". By default bare times less than 0.02 apart are seconds.
    """
    alpha = _checked_alpha(alpha, permutations, correction)
    trials = gather_trials(X, y, conditions, subjects, blocks, times, channels, time_unit)
    if between_subjects is None:
        between_subjects = bool(trials.table.groupby("subject")["code"].nunique().max() == 1)
    grid = _grid(trials.layout.n_times, levels)
    cohorts, skipped = form_cohorts(trials, between_subjects, alpha)
    units = sum(len(cohort.codes) for cohort in cohorts)
    require(
        units * permutations <= _MAX_SHUFFLED_LABELS,
        f"Too many permutations: {units:,} labels allow {_MAX_SHUFFLED_LABELS // units:,} (2 GB).",
    )
    for name, reason in skipped.items():
        warnings.warn(f"Subject {name} is left out. {reason}", stacklevel=2)
    seed = int(np.random.default_rng(random_state).integers(2**32))
    places = _places(grid, trials.layout)
    with using_threads(n_jobs):
        scans, shared = scan(trials.values, cohorts, grid, permutations, seed, pools=correction == "fdr")
        parts = thread_map(
            lambda pair: _conclude(trials, *pair, grid, places, alpha, correction),
            list(zip(cohorts, scans, strict=True)),
        )
    portraits, findings, votes = zip(*parts, strict=True)
    every = pd.concat(findings)
    method = Method(correction, alpha, permutations, grid.levels, bool(between_subjects))
    across = _across(places, shared, every, alpha if len(cohorts) > 1 else 0)
    agreement = _agreement(trials, pd.concat(votes))
    findings_table = every.reset_index(drop=True)
    return EvokedStudy(
        findings_table, agreement, across, skipped, trials.conditions, method, trials.layout, portraits
    )


def _checked_alpha(alpha: Any, permutations: int, correction: str) -> float:
    require(correction in _CORRECTIONS, f"correction must be one of {_CORRECTIONS}, not {correction!r}.")
    require(
        isinstance(alpha, Real) and 0 < float(alpha) < 1, f"alpha must lie between 0 and 1, not {alpha!r}."
    )
    require_count("permutations", permutations)
    alpha = PAPER_ALPHA if correction == "paper" else float(alpha)
    require(
        1 / (permutations + 1) <= alpha,
        f"Too few permutations: with {permutations} the smallest p-value is {1 / (permutations + 1):.2g}, "
        f"above alpha = {alpha:g}. Use {math.ceil(1 / alpha) - 1} or more.",
    )
    return alpha


def _grid(length: int, levels: int | None) -> Grid:
    """A classifier that reads most of a trial cannot say when, so by default none does."""
    if levels is None:
        levels = max(1, (length // (2 * _WINDOW)).bit_length() - 1)
    require_count("levels", levels)
    most = max_levels(length)
    require(levels <= most, f"Too many levels: {length} samples allow {most}, but levels={levels}.")
    return Grid.of(length, [_WINDOW] * levels)


def _places(grid: Grid, layout: Layout) -> pd.DataFrame:
    """A row for each classifier of each channel, in the order of a flattened scan."""
    level, first, last = (one[grid.is_detail] for one in (grid.places()[0], *grid.supports()))
    columns = {"level": level, "start": layout.sample_times[first], "stop": layout.sample_times[last]}
    return pd.DataFrame(
        {
            "channel": np.repeat(np.array(layout.channel_names, dtype=object), len(level)),
            **{name: np.tile(values, layout.n_channels) for name, values in columns.items()},
        }
    )


def _conclude(
    trials: Trials,
    cohort: Cohort,
    scan: Scan,
    grid: Grid,
    places: pd.DataFrame,
    alpha: float,
    correction: str,
) -> tuple[Portrait, pd.DataFrame, pd.DataFrame]:
    """A cohort's portrait, its findings, and its trials' votes."""
    jury, p_values = Jury(trials.values, cohort, grid), scan.p_values(correction)
    chosen = p_values <= alpha
    accuracies = jury.accuracies(chosen)
    if correction == "paper":
        chosen &= accuracies >= PAPER_ACCURACY
    findings = places[chosen.ravel()].assign(accuracy=accuracies[chosen], p_value=p_values[chosen])
    findings.insert(0, "subject", pd.Series([cohort.name]).repeat(len(findings)).array)
    votes = pd.DataFrame({"votes_first": 0, "votes_second": 0, "refuted": False}, index=cohort.rows)
    if chosen.any():
        votes["votes_first"], votes["votes_second"], votes["refuted"] = jury.vote(scan.hidden, chosen.sum())
    return _portrait(trials, cohort, scan, float(p_values.min())), findings, votes


def _portrait(trials: Trials, cohort: Cohort, scan: Scan, least_p_value: float) -> Portrait:
    order = np.argsort(-scan.statistics.max(axis=1), kind="stable")[: cohort.channels.sum()]
    averages = {}
    for channel in order:
        units = cohort.unit_means(trials.values[cohort.rows, channel])
        means = [units[cohort.codes == code].mean(axis=0, dtype=np.float64) for code in (0, 1)]
        averages[trials.layout.channel_names[channel]] = np.array(means)
    first, second = np.bincount(cohort.codes).tolist()
    tested, blocks = int(np.isfinite(scan.statistics).sum()), int(cohort.blocks.max()) + 1
    return Portrait(cohort.name, (first, second), blocks, tested, least_p_value, averages, cohort.notes)


def _across(places: pd.DataFrame, p_values: np.ndarray, findings: pd.DataFrame, alpha: float) -> pd.DataFrame:
    table = places.assign(
        subjects=np.bincount(findings.index, minlength=len(places)), p_value=p_values.ravel()
    )
    return table[table["p_value"] <= alpha].reset_index(drop=True)


def _agreement(trials: Trials, votes: pd.DataFrame) -> pd.DataFrame:
    table = trials.table
    first, second, refuted = (
        column.reindex(table.index, fill_value=column.dtype.type(0)).to_numpy() for _, column in votes.items()
    )
    agreement, codes = (second - first) / np.maximum(first + second, 1), table["code"].to_numpy()
    verdicts = np.where(np.abs(agreement) >= _DECISIVE, agreement > 0, 2)
    names = np.array([*trials.conditions, UNDECIDED], dtype=object)
    origin = ["subject", "recording", "trial"] if table["recording"].nunique() > 1 else ["subject", "trial"]
    return (
        table[origin]
        .assign(label=names[codes], votes_first=first, votes_second=second, agreement=agreement)
        .assign(verdict=names[verdicts], likely_wrong=refuted & (verdicts == 1 - codes))
        .reset_index(drop=True)
    )
