"""A wild target is one that stands far from all others, and that its row does nothing to explain."""

from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from featlift.tables.families.additive.design import Design
from featlift.tables.families.additive.straight import fit_line
from featlift.tables.training import TableTraining
from featlift.training.outliers import bulk_range, largest_tame

# How many times further out than the next one its value lies, and its residual.
_VALUE_GAP, _RESIDUAL_GAP = 1.5, 4.0
# The chance that a slip is taken for part of a pattern.
_FALSE_ALARMS = 0.01


def tamed(training: TableTraining) -> TableTraining:
    """With each wild target moved in, to where the largest of the other residuals would put it."""
    targets = training.targets
    if targets.has_classes or targets.durations is not None:
        return training
    values = targets.values[:, 0]
    low, high = bulk_range(values, _VALUE_GAP)
    is_far = unexplained(values < low, training) | unexplained(values > high, training)
    if not is_far.any():
        return training
    # The other rows alone say what a far one should be.
    bulk = values.clip(low, high)
    others = replace(targets, weights=np.where(bulk != values, 1e-12, targets.weights), values=bulk[:, None])
    design = Design.of(replace(training, targets=others))
    expected = targets.loss.inverse_link(targets.with_offsets(fit_line(design, len(training)).held_out))[:, 0]
    largest = largest_tame(np.abs(values - expected)[is_far | (bulk == values)], _RESIDUAL_GAP)
    is_wild = is_far & (np.abs(values - expected) > largest)
    moved = values.clip(expected - largest, expected + largest).clip(low, high)
    return replace(training, targets=replace(targets, values=np.where(is_wild, moved, values)[:, None]))


def unexplained(is_far: np.ndarray, training: TableTraining) -> np.ndarray:
    """The far rows, less those whose bin or end of a column holds more of the others than chance would."""
    far, result = np.flatnonzero(is_far), is_far.copy()
    if len(far) < 2:
        return result
    rate, level = (len(far) - 1) / (len(is_far) - 1), _FALSE_ALARMS / (3 * training.codes.shape[1])
    for codes in training.codes.T:
        counts = np.array([np.bincount(codes[far], minlength=256), np.bincount(codes, minlength=256)])
        for sets in (counts, counts.cumsum(axis=1), counts[:, ::-1].cumsum(axis=1)[:, ::-1]):
            other_far, others = sets[:, codes[far]] - 1
            result[far] &= bdtrc(other_far - 1, others, rate) >= level
    return result
