"""Whether a measure of the signals goes with the target by more than chance."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri, stdtr

from featlift.losses.targets import Targets

# Held-out scores are the best of several, and each has seen the other rows' targets, so their correlation
# with the target scatters more than that of a plain measure. Several channels bring more families to choose
# from. Shuffled labels pass these in one or two fits of a hundred.
_SKILL_ON_ONE_CHANNEL, _SKILL_ON_SEVERAL = 3.0, 4.0
# Groups that differ by more than this share of the target's variance are the cases, and rows only repeats.
_BETWEEN_GROUPS = 0.5


def has_skill(held_out: np.ndarray, targets: Targets, n_channels: int) -> bool:
    return significance(held_out, targets) > (_SKILL_ON_SEVERAL if n_channels > 1 else _SKILL_ON_ONE_CHANNEL)


def bonferroni(tests: int, level: float = 0.05) -> float:
    """The `significance` that the best of so many tests reaches by chance, at most that often."""
    return float(-ndtri(level / tests))


def centred(values: np.ndarray, targets: Targets) -> np.ndarray:
    return values - targets.mean(values)


def significance(values: np.ndarray, targets: Targets) -> float:
    """The correlation of (rows, outputs) values with the targets, as a normal score.

    Its variance is the larger of that under shuffling and the sandwich estimate over groups (Liang and
    Zeger 1986), so neither a few loud rows nor alike rows of one group pass for evidence.
    """
    values, targets = _by_case(values, targets)
    root = np.sqrt(targets.weights)[:, None]
    given, wanted = root * centred(values, targets), root * centred(targets.values, targets)
    products, freedom = (given * wanted).sum(axis=1), len(values) - 2
    sizes = (given**2).sum() * (wanted**2).sum()
    if freedom < 1 or not sizes > 0:
        return 0.0
    unexplained = max(1 - products.sum() ** 2 / sizes, 1e-12)
    shuffled = ((given.T @ given) * (wanted.T @ wanted)).sum() * unexplained / freedom
    errors = ((given - wanted * products.sum() / (wanted**2).sum()) * wanted).sum(axis=1)
    by_group = errors if targets.groups is None else np.bincount(targets.groups, errors)
    statistic = products.sum() / np.sqrt(max(shuffled, errors @ errors, by_group @ by_group, 1e-300))
    tail = stdtr(freedom * max(1, targets.n_outputs - 1), -abs(statistic))
    return float(-np.sign(statistic) * ndtri(max(tail, 1e-300)))


def _by_case(values: np.ndarray, targets: Targets) -> tuple[np.ndarray, Targets]:
    """The groups' means, where the target belongs to the group, as a diagnosis does to a patient."""
    if targets.groups is None:
        return values, targets
    groups, weights = np.unique(targets.groups, return_inverse=True)[1], targets.weights
    totals = np.bincount(groups, weights)

    def means(columns: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(groups, weights * column) / totals for column in columns.T])

    deviations = centred(targets.values, targets)
    between = totals @ (means(deviations) ** 2).sum(axis=1)
    if between < _BETWEEN_GROUPS * weights @ (deviations**2).sum(axis=1):
        return values, replace(targets, groups=groups)
    return means(values), Targets(means(targets.values), totals / totals.mean())
