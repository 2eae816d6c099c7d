"""What is tested together: one subject's trials, or all subjects where the label belongs to them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import InputError, option, require
from featlift.study.design.contrast import Contrast, group_means
from featlift.study.design.trials import Trials

FOLDS = 20
EVERYONE = "all"
_LEAST_UNITS = 3
_LEAST_WHOLE_BLOCKS = 5


@dataclass(frozen=True, eq=False)
class Cohort:
    """One subject's trials, or everyone's where the label belongs to the subject.

    A unit is what carries a label: a trial, or a subject, as `noun` says. `rows` and `units` have an entry
    for each trial, and the `contrast` for each unit. `channels` marks those that can be tested.
    """

    name: Any
    noun: str
    rows: np.ndarray
    units: np.ndarray
    contrast: Contrast
    channels: np.ndarray
    notes: tuple[str, ...]

    @cached_property
    def folds(self) -> np.ndarray:
        """Each unit's fold. They ignore the labels, or a label would have a say in its own verdict.

        Blocks stay whole if there are enough: once centred, the two trials of a pair mirror each other.
        """
        blocks = self.contrast.blocks
        kept_whole = blocks if blocks.max() + 1 >= _LEAST_WHOLE_BLOCKS else np.arange(len(blocks))
        return np.random.default_rng(0).permutation(kept_whole.max() + 1)[kept_whole] % FOLDS

    def unit_means(self, values: np.ndarray) -> np.ndarray:
        return values if len(self.contrast) == len(self.rows) else group_means(values, self.units)

    def adjusted_units(self, values: np.ndarray, channel: int) -> np.ndarray:
        """A channel's (units, time) values, less their block's mean and their trends."""
        return self.contrast.adjusted(self.unit_means(self._samples(values, channel)))

    def adjusted_trials(self, values: np.ndarray, channel: int) -> np.ndarray:
        """The same for each trial, which keeps its distance from its unit's mean."""
        if len(self.contrast) == len(self.rows):
            return self.adjusted_units(values, channel)
        samples = self._samples(values, channel)
        means = self.unit_means(samples)
        return samples - (means - self.contrast.adjusted(means))[self.units]

    def _samples(self, values: np.ndarray, channel: int) -> np.ndarray:
        """Less the first trial, so that what all trials share is exactly zero, and not rounding error."""
        return np.subtract(values[self.rows, channel], values[self.rows[0], channel], dtype=np.float64)


def form_cohorts(trials: Trials, between_subjects: bool, alpha: float) -> tuple[list[Cohort], dict[Any, str]]:
    """The cohorts that can be tested, and the reason for each subject that is left out."""
    cohorts, whole, skipped = [], [], dict(trials.skipped)
    for name, table in trials.table.groupby("subject", sort=False):
        try:
            _require_finite(trials, table)
            require(_is_original(table).any(), "All of its trials are copies of another subject's.")
            if between_subjects:
                require(
                    table["code"].nunique() == 1,
                    "It has trials of both conditions, so the label does not belong to the subject.",
                )
                whole.append(table)
            else:
                cohorts.append(_within_subject(trials, name, table, alpha))
        except InputError as error:
            skipped[name] = str(error)
    if whole:
        cohorts.append(_between_subjects(trials, pd.concat(whole), alpha))
    require_a_subject(cohorts, skipped)
    return cohorts, skipped


def require_a_subject(cohorts: list[Cohort], skipped: dict[Any, str]) -> None:
    if not cohorts:
        name, reason = next(iter(skipped.items()))
        raise InputError(
            reason if len(skipped) == 1 else f"No subject can be tested. Subject {name}: {reason}"
        )


def _within_subject(trials: Trials, name: Any, table: pd.DataFrame, alpha: float) -> Cohort:
    require(
        table["code"].nunique() == 2,
        f"The subject has only one condition, {trials.conditions[table['code'].iloc[0]]!r}. If the label "
        f"belongs to the subject, as a diagnosis does, give {option('between_subjects', True)}.",
    )
    return _cohort(trials, name, table, table.index.to_numpy(), "trials", alpha)


def _between_subjects(trials: Trials, table: pd.DataFrame, alpha: float) -> Cohort:
    require(
        table["subject"].nunique() > 1, "A study between subjects needs subjects: say whose each trial is."
    )
    # Blocks that group subjects, such as sites, hold them. Runs within a subject move with it.
    are_runs = table.groupby("subject")["block"].nunique().max() > 1
    are_shared = table.groupby("block")["subject"].nunique().max() > 1
    table = table if are_shared and not are_runs else table.assign(block=0)
    return _cohort(trials, EVERYONE, table, table["subject"].to_numpy(), "subjects", alpha)


def _cohort(
    trials: Trials, name: Any, table: pd.DataFrame, owners: np.ndarray, noun: str, alpha: float
) -> Cohort:
    """`owners` names each trial's unit."""
    rows, codes, blocks = table.index.to_numpy(), table["code"].to_numpy(), pd.factorize(table["block"])[0]
    channels, notes = _testable_channels(trials, rows)
    is_original = _is_original(table)
    if copies := np.count_nonzero(~is_original):
        notes.append(f"Copies of earlier trials are no new evidence, and were not used: {copies:,}.")
    is_mixed = np.isin(blocks, np.intersect1d(*(blocks[is_original & (codes == code)] for code in (0, 1))))
    require(
        is_mixed.any() or not np.ptp(codes[is_original]),
        "No block holds both conditions, so a difference between them cannot be told from one between "
        f"blocks. To ignore the blocks and accept that, give {option('blocks', False)}.",
    )
    kept = np.flatnonzero(is_original & (is_mixed | ~is_mixed.any()))
    if unmixed := len(rows) - copies - len(kept):
        notes.append(f"{unmixed} trials lie in blocks with one condition, and were not used.")
    kept = kept[np.argsort(blocks[kept], kind="stable")]
    units = pd.factorize(owners[kept])[0]
    firsts = kept[np.unique(units, return_index=True)[1]]
    codes, blocks = codes[firsts], pd.factorize(blocks[firsts])[0]
    _require_enough(codes, blocks, trials.conditions, f"distinct {noun}" if copies else noun, alpha)
    return Cohort(name, noun, rows[kept], units, Contrast.of(codes, blocks), channels, tuple(notes))


def _testable_channels(trials: Trials, rows: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """A mask, and a note on the others."""
    # A spread is NaN for a channel that some recording lacks, and 0 for a flat one.
    channels = np.array([np.ptp(one[rows], axis=0).max() > 0 for one in trials.values.swapaxes(0, 1)])
    require(channels.any(), "Every channel is flat or missing: all trials are alike.")
    unused = ", ".join(np.array(trials.layout.channel_names)[~channels])
    return channels, [f"Flat, bad or missing channels were not tested: {unused}."] * (not channels.all())


def _is_original(table: pd.DataFrame) -> np.ndarray:
    return table["original"].to_numpy() == table.index.to_numpy()


def _require_finite(trials: Trials, table: pd.DataFrame) -> None:
    """A channel may be missing as a whole, but not in part, nor may every channel."""
    for row, trial in table["trial"].items():
        values = trials.values[row]
        if np.isfinite(values).all():
            continue
        is_absent = np.isnan(values).all(axis=1)
        is_broken = ~np.isfinite(values).all(axis=1) & (~is_absent | is_absent.all())
        require(
            not is_broken.any(),
            f"Trial {trial} has a gap (NaN) or infinity in "
            f"{trials.layout.channel_names[is_broken.argmax()]}. Mend it or drop the trial.",
        )


def _require_enough(
    codes: np.ndarray, blocks: np.ndarray, conditions: tuple[Any, Any], noun: str, alpha: float
) -> None:
    counts = np.bincount(codes, minlength=2)
    few = f"Too few {noun}: {counts[0]} of {conditions[0]!r} and {counts[1]} of {conditions[1]!r}."
    require(counts.min() >= _LEAST_UNITS, f"{few} Each condition needs {_LEAST_UNITS} or more.")
    sizes, seconds = np.bincount(blocks), np.bincount(blocks[codes == 1])
    # Where the conditions are equally common, swapping them gives the same statistic.
    ways = math.prod(map(math.comb, sizes.tolist(), seconds.tolist(), strict=True)) // (
        1 + (sizes == 2 * seconds).all().item()
    )
    if ways < 1 / alpha:
        raise InputError(f"{few} They can be divided in only {ways} ways, so no p-value can reach {alpha:g}.")
