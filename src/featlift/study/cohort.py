"""What is tested together, and how its labels may be shuffled."""

from __future__ import annotations

import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from featlift.errors import InputError, option, require
from featlift.study.trials import Trials

FOLDS = 20
EVERYONE = "all"
_LEAST_UNITS = 3
_LEAST_WHOLE_BLOCKS = 5


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean row of each group, for groups numbered from 0 without a gap."""
    return sparse.csr_array((1 / np.bincount(groups)[groups], (groups, np.arange(len(groups))))) @ values


@dataclass(frozen=True, eq=False)
class Cohort:
    """One subject's trials, or everyone's where the label belongs to the subject.

    A unit is what carries a label: a trial, or a subject. `rows`, `units` and `averaged` have an entry for
    each trial, and `codes` and `blocks` for each unit. `channels` marks those that can be tested.
    """

    name: Any
    rows: np.ndarray
    units: np.ndarray
    averaged: np.ndarray
    codes: np.ndarray
    blocks: np.ndarray
    channels: np.ndarray
    notes: tuple[str, ...]

    @property
    def folds(self) -> np.ndarray:
        """Each unit's fold. They ignore the labels, or a label would have a say in its own verdict.

        Blocks stay whole if there are enough: once centred, the two trials of a pair mirror each other.
        """
        kept_whole = (
            self.blocks if self.blocks.max() + 1 >= _LEAST_WHOLE_BLOCKS else np.arange(len(self.codes))
        )
        return np.random.default_rng(0).permutation(kept_whole.max() + 1)[kept_whole] % FOLDS

    def unit_means(self, values: np.ndarray) -> np.ndarray:
        if len(self.codes) == len(self.rows):
            return values
        return group_means(values[self.averaged], self.units[self.averaged])

    def samples(self, values: np.ndarray, channel: int) -> np.ndarray:
        """A channel's (trials, time) values, less their block's mean, at unit scale."""
        samples = values[self.rows, channel].astype(np.float64)
        samples -= samples[0].copy()  # What all trials share becomes exactly zero, not rounding error.
        samples -= group_means(self.unit_means(samples), self.blocks)[self.blocks[self.units]]
        return samples / (samples.std() or 1)

    def label_sets(self, permutations: int, seed: int) -> np.ndarray:
        """(1 + permutations + FOLDS, units) centred labels: as given, shuffled, and with each fold hidden."""
        # Seeding by name keeps a subject's result the same whoever else is in the study.
        rng = np.random.default_rng([seed, zlib.crc32(str(self.name).encode(errors="replace"))])
        sets = np.empty((1 + permutations + FOLDS, len(self.codes)), np.float32)
        shown = self.folds != np.arange(FOLDS)[:, None]
        for members in pd.Series(self.blocks).groupby(self.blocks).indices.values():
            codes, seen = self.codes[members], shown[:, members]
            centred = (codes - codes.mean()).astype(np.float32)
            sets[0, members] = centred
            sets[1:-FOLDS, members] = rng.permuted(np.tile(centred, (permutations, 1)), axis=1)
            sets[-FOLDS:, members] = (
                codes - (seen @ codes / np.maximum(seen.sum(axis=1), 1))[:, None]
            ) * seen
        sets /= sets[0].std()
        return sets


def form_cohorts(trials: Trials, between_subjects: bool, alpha: float) -> tuple[list[Cohort], dict[Any, str]]:
    """The cohorts that can be tested, and the reason for each subject that is left out."""
    cohorts, whole, skipped = [], [], dict(trials.skipped)
    for name, table in trials.table.groupby("subject", sort=False):
        try:
            _require_finite(trials, table)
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
    if not cohorts:
        name, reason = next(iter(skipped.items()))
        raise InputError(
            reason if len(skipped) == 1 else f"No subject can be tested. Subject {name}: {reason}"
        )
    return cohorts, skipped


def _within_subject(trials: Trials, name: Any, table: pd.DataFrame, alpha: float) -> Cohort:
    require(
        table["code"].nunique() == 2,
        f"The subject has only one condition, {trials.conditions[table['code'].iloc[0]]!r}. If the label "
        f"belongs to the subject, as a diagnosis does, give {option('between_subjects', True)}.",
    )
    return _cohort(trials, name, table.assign(unit=table.index), "trials", alpha)


def _between_subjects(trials: Trials, table: pd.DataFrame, alpha: float) -> Cohort:
    require(
        table["subject"].nunique() > 1, "A study between subjects needs subjects: say whose each trial is."
    )
    # Blocks that group subjects, such as sites, hold them. Runs within a subject move with it.
    are_runs = table.groupby("subject")["block"].nunique().max() > 1
    are_shared = table.groupby("block")["subject"].nunique().max() > 1
    table = table.assign(unit=table["subject"], block=table["block"] if are_shared and not are_runs else 0)
    return _cohort(trials, EVERYONE, table, "subjects", alpha)


def _cohort(trials: Trials, name: Any, table: pd.DataFrame, noun: str, alpha: float) -> Cohort:
    is_mixed = table.groupby("block")["code"].transform("nunique") == 2
    require(
        is_mixed.any() or table["code"].nunique() == 1,
        "No block holds both conditions, so a difference between them cannot be told from one between "
        f"blocks. To ignore the blocks and accept that, give {option('blocks', False)}.",
    )
    notes = []
    if is_mixed.any() and not is_mixed.all():
        notes.append(f"{(~is_mixed).sum()} trials lie in blocks with one condition, and were not used.")
        table = table[is_mixed]
    units, per_unit = pd.factorize(table["unit"])[0], table.drop_duplicates("unit")
    codes, blocks = per_unit["code"].to_numpy(), pd.factorize(per_unit["block"])[0]
    _require_enough(codes, blocks, trials.conditions, noun, alpha)
    if noun == "trials" and np.count_nonzero(np.diff(codes)) == 1:
        notes.append(
            "All trials of one condition come before those of the other. If they were recorded in that "
            "order, slow drift cannot be told from an effect."
        )
    rows, averaged = table.index.to_numpy(), _evened_out(units, codes)
    if spare := (~averaged).sum():
        notes.append(f"So that the groups' averages are equally noisy, they leave out {spare} of the trials.")
    # A spread is NaN for a channel that some recording lacks, and 0 for a flat one.
    channels = np.array([np.ptp(one[rows], axis=0).max() > 0 for one in trials.values.swapaxes(0, 1)])
    require(channels.any(), "Every channel is flat or missing: all trials are alike.")
    if not channels.all():
        unused = ", ".join(np.array(trials.layout.channel_names)[~channels])
        notes.append(f"Flat, bad or missing channels were not tested: {unused}.")
    return Cohort(name, rows, units, averaged, codes, blocks, channels, tuple(notes))


def _evened_out(units: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Which trials to average, so that no subject has more than one of the same rank in the other group.

    A group with fewer trials for each subject has noisier averages, which shuffling takes for an effect.
    """
    counts = pd.Series(np.bincount(units))
    ranks = counts.groupby(codes).rank(method="first") - 0.5
    allowed = np.empty(len(codes))
    for mine in (codes == 0, codes == 1):
        allowed[mine] = np.quantile(counts[~mine], ranks[mine] / mine.sum(), method="inverted_cdf")
    turns = pd.Series(np.random.default_rng(0).random(len(units))).groupby(units).rank()
    return turns.to_numpy() <= allowed[units]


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
    ways = math.prod(map(math.comb, sizes.tolist(), seconds.tolist())) // (
        1 + (sizes == 2 * seconds).all().item()
    )
    if ways < 1 / alpha:
        raise InputError(f"{few} They can be divided in only {ways} ways, so no p-value can reach {alpha:g}.")
