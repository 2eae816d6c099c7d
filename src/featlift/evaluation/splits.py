"""Which cases train and which are scored, by the validation plan: in folds, or forward in time."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from featlift.errors import InputError, require
from featlift.evaluation.cases import Cases
from featlift.signals.layout import Signals

FOLDS = 5
# As shares of the rows: the later half is scored, in three steps.
_ORIGINS = (1 / 2, 2 / 3, 5 / 6, 1)


class Split(NamedTuple):
    training: np.ndarray
    scored: np.ndarray


@dataclass(frozen=True, eq=False)
class Scheme:
    """No case is scored twice. `method` says in words how they are."""

    method: str
    splits: list[Split]

    @property
    def rows(self) -> np.ndarray:
        """All that are scored, split by split."""
        return np.concatenate([split.scored for split in self.splits])


def split_of(cases: Cases, training: np.ndarray, scored: np.ndarray) -> Split:
    """Cases of no weight are neither."""
    has_weight = cases.targets.weights > 0
    return Split(training[has_weight[training]], scored[has_weight[scored]])


def cross_validation(cases: Cases) -> Scheme:
    require(len(cases) > 2, f"Cross-validation needs 3 or more cases, not {len(cases)}.")
    groups = cases.targets.groups
    require(
        cases.plan.units.any(),
        "All cases are copies of one, so none can be left out."
        if groups is None
        else "All rows are in one group, so none can be left out. Give two or more groups, or none.",
    )
    folds, splits = cases.plan.folds(FOLDS, np.random.default_rng(0)), []
    for fold in range(folds.max() + 1):
        left_out = np.flatnonzero(folds == fold)
        is_avoided = cases.X.near(left_out) if isinstance(cases.X, Signals) else folds == fold
        require(
            not is_avoided.all(),
            "Every window is near a left-out one. Use larger groups, or a longer recording.",
        )
        splits.append(split_of(cases, np.flatnonzero(~is_avoided), left_out))
    splits = [split for split in splits if len(split.scored)]
    whole = "" if groups is None else ", with whole groups left out"
    if not whole and cases.plan.units.max() + 1 < len(cases):
        whole = ", with copies left out together"
    return Scheme(f"{len(splits)}-fold cross-validation{whole}", splits)


def forward(cases: Cases) -> Scheme:
    """Each stretch of the later rows is scored by a fit on all rows before it."""
    assert cases.time is not None and cases.inputs.encoder
    times = cases.inputs.encoded[:, cases.time]
    steps = [split_of(cases, *cases.plan.forward(times, start, stop)) for start, stop in pairwise(_ORIGINS)]
    # With few distinct times, steps can start together, and the last of those holds the others.
    splits = list({len(step.training): step for step in steps if len(step.scored)}.values())
    require(splits, "No later row has a weight, so none can be scored.")
    method = f"{len(splits)}-step validation forward in time, by {cases.inputs.encoder.names[cases.time]!r}"
    if cases.targets.groups is not None:
        units = cases.plan.units
        are_seen = any(np.isin(units[split.scored], units[split.training]).any() for split in splits)
        method += ", with groups that earlier rows have too" if are_seen else ", with new groups only"
    return Scheme(method, splits)


def fault_of(cases: Cases, split: Split) -> str:
    """What the training cases lack for a fit, if anything."""
    truth = cases.truth[split.training]
    if not len(truth):
        return "no case"
    if cases.classes is not None and not np.ptp(truth):
        return f"only the class {cases.classes.tolist()[truth[0]]!r}"
    needs_some = cases.targets.durations is not None or cases.targets.loss.takes_exposure
    if needs_some and not truth.any():
        return "only zeros" if cases.targets.durations is None else "no event"
    return ""


def require_fits(cases: Cases, scheme: Scheme) -> None:
    for fault in filter(None, (fault_of(cases, split) for split in scheme.splits)):
        if cases.time is not None:
            raise InputError(f"The earlier half of the rows has {fault}, so the later ones cannot be scored.")
        unit = "cases" if cases.targets.groups is None else "groups"
        raise InputError(
            f"Leaving out a fold leaves {fault}. To cross-validate, other outcomes need 2 or more {unit}."
        )
