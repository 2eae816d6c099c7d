"""What a small model is fitted to: the default model's answers, which are far less noisy than labels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from featlift.losses.targets import Targets
from featlift.model.block import summed_scores
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate

_LABEL_SHARE = 0.3
_ENOUGH_ROWS, _MOST_VARIANTS = 1600, 3
_SWAPPED_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class DistillationTargets:
    """Encoded rows, the real ones first, and their targets. Those of classes may be probabilities."""

    inputs: np.ndarray
    targets: Targets

    @classmethod
    def taught(cls, training: TableTraining, teacher: Candidate) -> DistillationTargets:
        """The held-out answers with some of the labels mixed in; for a small table, also answers on variants.

        A variant takes a quarter of its cells from another row. That breaks the chance patterns which rules
        would otherwise lean on. Together the variants weigh no more than the real rows.
        """
        labels, rng, n_rows = training.targets, training.rng("variants"), len(training)

        def answers(scores: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
            return labels.loss.inverse_link(labels[rows].with_offsets(scores))

        mixed = _LABEL_SHARE * training.scored.values + (1 - _LABEL_SHARE) * answers(
            teacher.held_out, slice(training.n_scored)
        )
        origins = np.arange(np.clip(_ENOUGH_ROWS - n_rows, 0, _MOST_VARIANTS * n_rows)) % n_rows
        is_swapped = rng.random((len(origins), training.encoder.n_inputs), np.float32) < _SWAPPED_SHARE
        donors = training.inputs[rng.integers(0, n_rows, len(origins))]
        variants = np.where(
            is_swapped[:, np.argsort(training.column_order)], donors, training.inputs[origins]
        )
        imitated = answers(summed_scores(teacher.blocks, teacher.bias, variants), origins)
        values = np.vstack([mixed, labels.values[len(mixed) :], imitated])
        weights = np.append(labels.weights, labels.weights[origins] * n_rows / max(len(origins), n_rows))
        every = labels[np.append(np.arange(n_rows), origins)]
        return cls(np.vstack([training.inputs, variants]), replace(every, values=values, weights=weights))
