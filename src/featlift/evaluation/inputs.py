"""Tables and signals in a form that can be cut into folds, and what a model says that it takes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from featlift.model.model import Model
from featlift.signals.events import labelled_like, signal_targets
from featlift.signals.inputs import as_signals, is_epochs
from featlift.signals.layout import Layout, Signals
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import Table, as_table
from featlift.tables.schema.learning import identified_groups, learn_table

# Longer signals are averaged over neighbouring samples for the linear model.
_MOST_SAMPLES, _LEAST_STRETCHES = 2048, 8


@dataclass(frozen=True, eq=False)
class Inputs:
    """`X` is what the model is given, and `encoded` the same as floats. Only a table has an `encoder`.

    `n_times` is the length of the signals that the model is for.
    """

    X: Any
    encoded: np.ndarray
    encoder: TableEncoder | None = None
    n_times: int = 0

    @cached_property
    def flat(self) -> np.ndarray:
        """(cases, columns), for a linear model."""
        if self.encoder:
            return self.encoded
        values = self.encoded[:, :, : self.n_times]
        count = min(self.n_times, max(_MOST_SAMPLES // values.shape[1], _LEAST_STRETCHES))
        edges = np.arange(count + 1) * self.n_times // count
        whole = int(np.searchsorted(edges[1:], values.shape[2], "right"))  # These signals may be shorter.
        means = np.full((*values.shape[:2], count), np.nan)
        sums = np.add.reduceat(values[:, :, : edges[whole]], edges[:whole], axis=2)
        means[:, :, :whole] = sums / np.diff(edges)[:whole]
        return means.reshape(len(values), -1)

    @property
    def levels(self) -> np.ndarray:
        """The number of codes in each column of `flat` that holds categories, and else 0."""
        return self.encoder.levels if self.encoder else np.zeros(self.flat.shape[1], int)


def parts_of(model: Any) -> list[Any]:
    """The estimators in a pipeline or a search, or the model alone. The one that answers is the last."""
    if hasattr(model, "steps"):
        return [part for _, step in model.steps for part in parts_of(step)]
    is_search = hasattr(model, "refit") and hasattr(model, "estimator")
    return parts_of(model.estimator) if is_search else [model]


def core_of(model: Any) -> Any:
    return parts_of(model)[-1]


def is_ours(model: Any) -> bool:
    return any(kind.__module__.startswith("featlift.") for kind in type(model).__mro__)


def fitted_model(model: Any) -> Model | None:
    """What one of featlift's estimators has learned, if it is fitted."""
    own = getattr(model, "model_", None)
    return own if isinstance(own, Model) else None


def classes_of(model: Any) -> np.ndarray | None:
    """If it is fitted. MNE's events go by name."""
    own = fitted_model(model)
    return own.classes if own else getattr(model, "classes_", None)


def read_inputs(model: Any, X: Any, y: Any, groups: Any, held_out: bool) -> tuple[Inputs, Any, Any]:
    """The inputs, the labels as the model spells them, and the groups that were given or found."""
    if _are_signals(model, X):
        return _read_signals(model, X, y, groups)
    table, own = as_table(X), fitted_model(model)
    known = own.encoder if own and isinstance(own.encoder, TableEncoder) else None
    table = _own_columns(table, known) if known else table
    if known and held_out:
        if groups is None and any(column.is_left_out for column in known.columns):
            groups = identified_groups(table)
        return Inputs(table, known.encode(table), known), y, groups
    is_aligned = groups is not None and np.shape(groups) == (len(table),)  # Others are refused later.
    encoder, encoded, found = learn_table(table, np.asarray(groups) if is_aligned else None)
    return Inputs(table, encoded, encoder.pool_rare(encoded)), y, found if groups is None else groups


def _are_signals(model: Any, X: Any) -> bool:
    first = parts_of(model)[0]
    if is_ours(first):
        return any(kind.__module__.startswith("featlift.signals") for kind in type(first).__mro__)
    return isinstance(X, Signals) or is_epochs(X) or getattr(X, "ndim", 2) > 2


def _own_columns(table: Table, encoder: TableEncoder) -> Table:
    """Only those that the model was fitted on, so that its clones get no others."""
    encoder.matched(table)  # This refuses a table that lacks one.
    if not (encoder.named and isinstance(table, pd.DataFrame)) or list(table.columns) == encoder.names:
        return table
    return table.rename(columns=str).filter(encoder.names)


def _read_signals(model: Any, X: Any, y: Any, groups: Any) -> tuple[Inputs, Any, Any]:
    own: Any = fitted_model(model)
    first = parts_of(model)[0]
    keeps_array = getattr(first, "ndim", 1) > 1 or (not is_ours(first) and isinstance(X, np.ndarray))
    if own and not keeps_array:
        signals, y = labelled_like(X, y, own)
        signals, n_times = _with_axis(signals, own.encoder.layout), own.encoder.layout.n_times
    else:
        signals = as_signals(X)
        n_times = signals.layout.n_times
        if is_classifier(model) and not hasattr(model, "classes_"):
            signals, outcome, targets = signal_targets(X, signals, y, None, None)
            y = outcome.classes[targets.codes]
    inputs = Inputs(np.asarray(X) if keeps_array else signals, signals.values, None, n_times)
    return inputs, signals.labels if y is None else y, signals.groups_or(groups)


def _with_axis(signals: Signals, fitted: Layout) -> Signals:
    """A bare array gets the sampling rate that the model was told, so that its clones know it too."""
    if signals.layout.times is not None or signals.layout.n_times != fitted.n_times:
        return signals
    axis = {name: getattr(fitted, name) for name in ("times", "time_unit", "axis_name")}
    return signals.with_layout(replace(signals.layout, **axis))
