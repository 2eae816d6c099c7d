"""From raw rows, in memory or not, to a fitted table model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import numbering_rows
from featlift.linear.targets import Targets
from featlift.model.labels import MAX_CLASSES, class_targets, number_targets
from featlift.model.model import Model
from featlift.tables.default import fit_default
from featlift.tables.rules.fit import fit_small
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.settings import Settings
from featlift.tables.streaming.refinement import Reader, Stream
from featlift.tables.streaming.sample import take_sample
from featlift.tables.streaming.sources import LocalSource, Part, Source
from featlift.tables.training import Training


@dataclass(frozen=True)
class Task:
    """Classes with their weights, or a numeric target."""

    are_classes: bool
    class_weight: Any = None


def fit_table(rows: Part | Source, task: Task, settings: Settings) -> Model:
    """Fit on all rows if the budget holds them; else on a sample, refined by one pass over all."""
    training, reader, source = _prepare(rows, task, settings)
    targets = training.targets
    standard = replace(
        training, targets=replace(targets, values=(targets.values - reader.shift) / reader.scale)
    )
    if settings.max_terms:
        return fit_small(
            standard,
            settings.max_terms,
            settings.families,
            reader.classes,
            teach=lambda: fit_default(standard, settings, reader.classes, None),
            unit=(reader.shift, reader.scale),
        )
    model = fit_default(standard, settings, reader.classes, Stream(source, reader) if source else None).model
    if task.are_classes:
        return model
    blocks = tuple(block.scaled(reader.scale) for block in model.blocks)
    return replace(model, blocks=blocks, bias=model.bias * reader.scale + reader.shift)


def _prepare(rows: Part | Source, task: Task, settings: Settings) -> tuple[Training, Reader, Source | None]:
    """The training rows, how to read others like them, and their source if there are others."""
    head, n_rows = (rows, len(rows)) if isinstance(rows, Part) else (rows.head(), rows.n_rows)
    n_outputs = min(len(pd.unique(head.labels)), MAX_CLASSES) if task.are_classes else 1
    size = settings.budget.rows(head.table, n_outputs, n_rows)
    if isinstance(rows, Part) and len(rows) <= size:
        return *_encode(rows, rows.weights, task, settings), None
    source = LocalSource(rows.pieces, n_rows) if isinstance(rows, Part) else rows
    sample = take_sample(source, size, task.are_classes, settings.seed)
    part, is_whole = sample.joined(), sample.n_rows <= size
    sample.pieces.clear()
    weights = part.weights if is_whole else part.weights * sample.corrections(part)
    return *_encode(part, weights, task, settings), None if is_whole else source


def _encode(part: Part, weights: np.ndarray, task: Task, settings: Settings) -> tuple[Training, Reader]:
    classes, factors, shift, scale = None, np.ones(1), 0.0, 1.0
    with numbering_rows(part.numbers):
        if task.are_classes:
            classes, targets = class_targets(part.labels, len(part), weights, task.class_weight, part.groups)
            totals = [np.bincount(targets.codes, given) for given in (targets.weights, weights)]
            factors = totals[0] / np.maximum(totals[1], 1e-300)
        else:
            targets = number_targets(part.labels, len(part), weights, part.groups)
            shift, scale = _mean_and_spread(targets)
        encoder = TableEncoder.of(part.table)
        training = Training.of(encoder, encoder.encode(part.table), targets, settings.seed, part.weights)
    scored = training.origins[: len(training.folds)]
    held = part.numbers[scored] if part.groups is None else pd.unique(part.groups[scored])
    return replace(training, device=settings.device), Reader(
        training.encoder, held, classes, factors, shift, scale
    )


def _mean_and_spread(targets: Targets) -> tuple[float, float]:
    mean = float(targets.mean(targets.values[:, 0]))
    size = float(np.abs(targets.values - mean).max()) or 1.0  # Squares must not overflow.
    return mean, size * float(np.sqrt(targets.mean(((targets.values[:, 0] - mean) / size) ** 2))) or 1.0
