"""`study_evoked`: from trials to findings."""

import math
import warnings
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import InputError, InputWarning, require
from featlift.model.estimator import require_count
from featlift.parallel import thread_map, using_threads
from featlift.study.conclusion import agreement_table, conclude
from featlift.study.design.cohort import Cohort, form_cohorts, require_a_subject
from featlift.study.design.trials import Trials, gather_trials
from featlift.study.evoked_study import EvokedStudy
from featlift.study.inference.across_subjects import shared_effects
from featlift.study.inference.drift import drift_inflation, shared_inflation
from featlift.study.inference.findings import tabulate
from featlift.study.inference.population import population_effects
from featlift.study.inference.scan import scan_cohorts
from featlift.study.inference.waves import Waves
from featlift.study.inference.windows import Windows
from featlift.study.result import PAPER_ALPHA, Method

_CORRECTIONS = ("fwer", "fdr", "paper")
_MAX_FLIPPED_SIGNS = 2**28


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
    unit: str | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> EvokedStudy:
    """Find when, where and in which direction two conditions differ: in each subject, and in all of them.

    Parameters
    ----------
    X : array, Epochs, path, or a list or dict of Epochs or paths
        (trials, time) or (trials, channels, time), in the order of recording. A path names a .npz or
        -epo.fif file, or a folder of them. Each recording is one subject.
    y : array or str, optional
        A label for each trial or for each recording, or the name of an array in the .npz or of a column of
        the epochs' metadata. By default the events.
    conditions : pair, optional
        The two labels to compare; differences are the second less the first. MNE's tags work.
    subjects : array or str, optional
        Whose each trial is, given like `y`. By default `subject`, or else the recording.
    blocks : array, str or False, optional
        The conditions are compared only within blocks. By default the recording with its `session`, `run`
        and `block`. False ignores them.
    between_subjects : bool or None, default=False
        The label belongs to the subject, so whole subjects are compared and left out. None chooses that
        if no subject has both conditions.
    times : array, optional
        Each sample's time.
    channels : list of str, optional
        Each channel's name.
    alpha : float, default=0.05
        The error rate that `correction` keeps within each subject.
    permutations : int, default=999
        The number of random sign flips.
    correction : {"fwer", "fdr", "paper"}, default="fwer"
        Bound the chance of any false finding, or their expected share, or use Jakuczun's uncorrected rule:
        accuracy of 0.75 or more and p of 0.1 or less.
    levels : int, optional
        The number of halvings. By default all whose classifiers read at most half of a trial.
    time_unit : {"s", "ms"}, optional
        By default bare times less than 0.02 apart are seconds.
    unit : str, optional
        The unit of the values, such as "µV". MNE's epochs bring their own.
    random_state : int or Generator, default=0
        Seeds the flips.
    n_jobs : int, optional
        The number of threads. By default all that are allowed.

    Returns
    -------
    EvokedStudy
        The findings, with their summary, plots and report.

    References
    ----------
    W. Jakuczun, "Classifying Signals With Local Classifiers".

    Examples
    --------
    >>> import numpy as np
    >>> from featlift import study_evoked
    >>> X, y = np.random.default_rng(0).normal(size=(60, 64)), np.arange(60) % 2
    >>> study_evoked(X, y).findings.empty
    True
    """
    alpha = _checked_alpha(alpha, permutations, correction)
    with using_threads(n_jobs):
        trials = gather_trials(X, y, conditions, subjects, blocks, times, channels, time_unit, unit)
        if between_subjects is None:
            between_subjects = trials.table.groupby("subject")["code"].nunique().max() == 1
        windows = Windows.of(trials.layout.n_times, levels)
        method = Method(correction, alpha, permutations, windows.levels, bool(between_subjects))
        inflations, skipped = _testable(trials, method)
        for name, reason in skipped.items():
            warnings.warn(f"Subject {name} is left out. {reason}", InputWarning, stacklevel=2)
        seed = int(np.random.default_rng(random_state).integers(2**32))
        return _study(trials, inflations, skipped, windows, method, seed)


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


def _testable(trials: Trials, method: Method) -> tuple[dict[Cohort, float], dict[Any, str]]:
    """The cohorts that can be tested, each with its allowance for drift, and why the others cannot."""
    cohorts, skipped = form_cohorts(trials, method.between_subjects, method.alpha)
    units = sum(len(cohort.contrast) for cohort in cohorts)
    require(
        units * method.permutations <= _MAX_FLIPPED_SIGNS,
        f"Too many permutations: {units:,} labels allow {_MAX_FLIPPED_SIGNS // units:,} (2 GB).",
    )
    inflations = {}
    for cohort in cohorts:
        try:
            inflations[cohort] = drift_inflation(trials.values, cohort)
        except InputError as error:
            if method.between_subjects:
                raise
            skipped = {cohort.name: str(error)} | skipped
    require_a_subject(list(inflations), skipped)
    return inflations, skipped


def _study(
    trials: Trials,
    inflations: dict[Cohort, float],
    skipped: dict[Any, str],
    windows: Windows,
    method: Method,
    seed: int,
) -> EvokedStudy:
    values, cohorts, flips = trials.values, list(inflations), method.permutations
    plain, maxima = scan_cohorts(values, cohorts, windows, flips, seed, pools=method.correction == "fdr")
    own = thread_map(lambda scan: conclude(trials, scan.inflated(inflations[scan.cohort]), method), plain)
    together = shared_inflation(values, cohorts)
    scans = [scan.inflated(max(inflations[scan.cohort], together)) for scan in plain]
    alpha = method.alpha if len(cohorts) > 1 else 0
    shared = shared_effects(scans, maxima, np.array([one.signs for one in own]), alpha)
    differences = np.array([scan.differences for scan in scans])
    general = population_effects(differences, windows, flips, seed, alpha, together)
    across = tabulate(shared, windows, trials.layout, is_one_wave=False)
    population = tabulate(general, windows, trials.layout)
    return EvokedStudy(
        findings=pd.concat([one.tables.findings for one in own], ignore_index=True),
        intervals=pd.concat([one.tables.intervals for one in own], ignore_index=True),
        across_subjects=across.findings,
        shared_intervals=across.intervals,
        population=population.findings,
        population_intervals=population.intervals,
        agreement=agreement_table(trials, cohorts, [one.votes for one in own]),
        skipped=skipped,
        conditions=trials.conditions,
        method=method,
        layout=trials.layout,
        cohorts=tuple(one.result for one in own),
        grand_average=Waves.averaged([one.result.waves for one in own]) if len(own) > 1 else None,
    )
