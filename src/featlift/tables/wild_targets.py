"""A wild target is one that stands far from all others, and that its row does nothing to explain."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from featlift.tables.families.additive.design import Design
from featlift.tables.families.additive.straight import fit_line
from featlift.tables.training import TableTraining
from featlift.training.outliers import bulk_range, largest_tame

# How many times further out than the next one its value lies, and its residual.
_VALUE_GAP, _RESIDUAL_GAP = 1.5, 4.0


def tamed(training: TableTraining) -> TableTraining:
    """With each wild target moved in, to where the largest of the other residuals would put it."""
    targets = training.targets
    if targets.has_classes or targets.durations is not None:
        return training
    values = targets.values[:, 0]
    low, high = bulk_range(values, _VALUE_GAP)
    if not (is_far := (values < low) | (values > high)).any():
        return training
    # The other rows alone say what a far one should be.
    others = replace(
        targets, weights=np.where(is_far, 1e-12, targets.weights), values=values.clip(low, high)[:, None]
    )
    design = Design.of(replace(training, targets=others))
    expected = targets.loss.inverse_link(targets.with_offsets(fit_line(design, len(training)).held_out))[:, 0]
    largest = largest_tame(np.abs(values - expected), _RESIDUAL_GAP)
    is_wild = is_far & (np.abs(values - expected) > largest)
    moved = values.clip(expected - largest, expected + largest).clip(low, high)
    return replace(training, targets=replace(targets, values=np.where(is_wild, moved, values)[:, None]))
