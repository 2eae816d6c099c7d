"""Count the training rows and events that each rule rests on. The fit saw only a sample, or no copies."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from featlift.errors import numbering_rows, quietly
from featlift.model.model import Model
from featlift.model.small_summary import event_words
from featlift.tables.rules.block import RuleBlock
from featlift.tables.streaming.sources import LocalSource, Part, Source
from featlift.training.outcomes import Outcome


def with_rows_counted(model: Model, rows: Part | Source, outcome: Outcome) -> Model:
    if not model.blocks:
        return model
    (block,) = model.blocks
    assert isinstance(block, RuleBlock)
    source = LocalSource(rows.pieces, len(rows)) if isinstance(rows, Part) else rows
    counts, events = map(tuple, source.reduce(partial(_counts, model, outcome), add, len(block)).tolist())
    block = replace(block, rows=counts, events=events if event_words(model) else ())
    return replace(model, blocks=(block,))


def _counts(model: Model, outcome: Outcome, part: Part) -> np.ndarray:
    """(2, rules): the rows, and those of them whose target is above zero."""
    with numbering_rows(part.numbers), quietly():
        is_met = (model.features(part.table) != 0) & (part.weights > 0)[:, None]
        is_event = outcome.targets(part.labels, part.weights).labels > 0
    return np.array([is_met.sum(axis=0), is_met[is_event].sum(axis=0)])
