"""From raw rows, in memory or not, to a fitted table model."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from featlift.errors import numbering_rows
from featlift.losses.targets import Targets
from featlift.model.model import Model
from featlift.parallel import at_most_threads
from featlift.tables.curves.fitting import fit_curves
from featlift.tables.default import fit_default
from featlift.tables.families import stages
from featlift.tables.rules.counting import with_rows_counted
from featlift.tables.rules.fitting import fit_small
from featlift.tables.schema.learning import learn_table
from featlift.tables.settings import Settings
from featlift.tables.streaming.budget import RowBytes
from featlift.tables.streaming.refinement import Reader, Stream
from featlift.tables.streaming.sample import take_sample
from featlift.tables.streaming.sources import LocalSource, Part, Source
from featlift.tables.time.curves import fit_curves_for_later
from featlift.tables.time.fitting import fit_for_later
from featlift.tables.training import TableTraining
from featlift.tables.wild_targets import tamed, unexplained
from featlift.training.fit import fit_stages
from featlift.training.labels import MAX_CLASSES
from featlift.training.outcomes import Classes, Numbers, Outcome
from featlift.training.stacking import Candidate


def fit_table(rows: Part | Source, outcome: Outcome, settings: Settings) -> Model:
    """Fit on all rows if the budget holds them; else on a sample, refined by one pass over all."""
    training = _prepare(rows, outcome, settings)
    with at_most_threads(settings.budget.threads(training.targets.n_outputs)):
        model = _fit_prepared(tamed(training))
    return with_rows_counted(model, rows, training.outcome) if settings.max_terms else model


def _fit_prepared(training: TableTraining) -> Model:
    outcome, settings = training.outcome, training.settings
    if settings.max_terms:
        small = fit_small(training)
        model, training, held_out = small.model, small.judged, small.scores
    elif training.time is None:
        fit = fit_default(training) if settings.interactions is None else fit_curves(training)
        model, held_out = outcome.model(training.encoder, fit.blocks, fit.bias), fit.held_out
    else:
        fit_later = fit_for_later if settings.interactions is None else fit_curves_for_later
        later = fit_later(training, training.time)
        model, held_out = (
            outcome.model(training.encoder, later.fit.blocks, later.fit.bias),
            later.fit.held_out,
        )
        if (
            training.targets.durations is None
        ):  # The latest rows were not followed for long enough to show a hazard.
            training, held_out = later.latest, later.forecasts
    # Columns drift, so which of them went with noise in the latest rows says little about later ones.
    fit_noise = partial(_fit_noise, training) if training.time is None else None
    return outcome.finished(model, training.scored, held_out, fit_noise)


def _fit_noise(training: TableTraining, sizes: Targets) -> Candidate:
    """How the size of the scored rows' residuals follows their columns."""
    return fit_stages(training.scored_rows(sizes), stages.NOISE_STAGES, stages.STACKING)


def _prepare(rows: Part | Source, outcome: Outcome, settings: Settings) -> TableTraining:
    budget, has_classes = settings.budget, isinstance(outcome, Classes)
    head, n_rows = (rows, len(rows)) if isinstance(rows, Part) else (rows.head(), rows.n_rows)
    row_bytes = RowBytes.of(head.table)
    n_outputs = min(len(pd.unique(head.labels)), MAX_CLASSES) if has_classes and head is rows else 1
    del head  # It would keep its whole block in memory.
    budget.require_room(row_bytes, n_outputs, n_rows)
    if isinstance(rows, Part) and len(rows) <= budget.rows(row_bytes, n_outputs):
        return _encode(rows, rows.weights, outcome, settings)
    source = LocalSource(rows.pieces, n_rows) if isinstance(rows, Part) else rows
    sample = take_sample(source, partial(budget.rows, row_bytes), has_classes, settings.seed)
    budget.require_room(row_bytes, max(1, len(sample.totals)), sample.n_rows)
    part = sample.joined()
    sample.pieces.clear()
    if sample.n_rows == len(part):
        return _encode(part, part.weights, outcome, settings)
    training = _encode(
        part, part.weights * sample.corrections(part), outcome, settings, len(part) / sample.n_rows
    )
    scored = training.origins[: training.n_scored]
    held = part.numbers[scored] if part.groups is None else pd.unique(part.groups[scored])
    return replace(training, stream=Stream(source, Reader(training.encoder, training.outcome, held)))


def _encode(
    part: Part, weights: np.ndarray, outcome: Outcome, settings: Settings, share: float = 1.0
) -> TableTraining:
    with numbering_rows(part.numbers):
        encoder, inputs, groups = learn_table(part.table, part.groups, share)

        def training_for(outcome: Outcome) -> TableTraining:
            outcome, targets = outcome.learned(part.labels, weights, groups)
            return TableTraining.of(encoder, inputs, outcome, targets, settings, part.weights)

        training = training_for(outcome)
        if isinstance(outcome, Numbers):
            is_cut = outcome.wild_rows(part.labels, weights)[training.origins]
            if is_cut.any() and not unexplained(is_cut, training).any():
                return training_for(replace(outcome, wild_gap=np.inf))
        return training
