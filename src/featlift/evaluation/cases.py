"""Labelled rows or signals, validated for the model that is to be scored on them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from featlift.errors import listed, quietly, require
from featlift.evaluation.inputs import Inputs, classes_of, core_of, read_inputs
from featlift.evaluation.measures.estimates import Scored
from featlift.evaluation.subgroups import Subgroups
from featlift.io.tables.screening import giveaways
from featlift.losses.cox import Cox
from featlift.losses.squared import Squared
from featlift.losses.targets import Targets
from featlift.tables.constraints import time_place
from featlift.tables.schema.categories import near_value, text_of
from featlift.tables.schema.frames import declared_columns
from featlift.training.labels import (
    as_vector,
    class_targets,
    exposures_of,
    factorize,
    number_targets,
    refuse_rows,
    row_weights,
    times_and_events,
)
from featlift.training.outcomes import needs_log_link
from featlift.training.validation import ValidationPlan


@dataclass(frozen=True, eq=False)
class Cases:
    """Cases with all that is known of them.

    Attributes
    ----------
    inputs : Inputs
    targets : Targets
        In the user's own unit.
    classes : ndarray, optional
    exposures : ndarray of shape (cases,), optional
    time : int, optional
        The place of the model's time column.
    subgroups : Subgroups, optional
    warnings : list of str
        What looked wrong about the inputs.
    """

    inputs: Inputs
    targets: Targets
    classes: np.ndarray | None
    exposures: np.ndarray | None
    time: int | None
    subgroups: Subgroups | None
    warnings: list[str]

    @classmethod
    def of(
        cls,
        model: Any,
        X: Any,
        y: Any,
        groups: Any = None,
        weights: Any = None,
        exposure: Any = None,
        by: Any = None,
        *,
        held_out: bool = False,
    ) -> Cases:
        """Unless they are `held_out` from the fitted model, they are read as a fit would read them.

        With no `groups`, windows bring their own, and so does a column that identifies people.
        """
        with quietly() as warnings:
            inputs, y, groups = read_inputs(model, X, y, groups, held_out)
        count = len(inputs.encoded)
        subgroups = None if by is None else Subgroups.of(by, X, count)
        exposures = None if exposure is None else exposures_of(exposure, count)
        classes, targets = _targets(model, y, row_weights(weights, count), exposures, held_out)
        if groups is not None:
            targets = replace(targets, groups=factorize(as_vector(groups, count, "groups"), "group")[0])
        time, column = None, getattr(core_of(model), "time_column", None)
        if column is not None and inputs.encoder and not held_out:
            time = time_place(inputs.encoder, inputs.encoded, column)
        warnings += _giveaway_warnings(inputs, targets)
        return cls(inputs, targets, classes, exposures, time, subgroups, warnings)

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def X(self) -> Any:
        return self.inputs.X

    @cached_property
    def truth(self) -> np.ndarray:
        """Each case's class number, its target, or whether it had the event."""
        return self.targets.labels

    def take(self, rows: np.ndarray) -> Any:
        return self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]

    def labels(self, rows: np.ndarray) -> np.ndarray:
        """As `fit` takes them."""
        if self.targets.durations is not None:
            columns = [self.truth[rows] > 0, self.targets.durations[rows]]
            return np.asarray(np.rec.fromarrays(columns, dtype=[("event", bool), ("time", float)]))
        return self.truth[rows] if self.classes is None else self.classes[self.truth[rows]]

    @cached_property
    def plan(self) -> ValidationPlan:
        """Groups, and copies of a case, stay together."""
        groups = self.targets.groups
        if groups is not None and not groups.any():
            return ValidationPlan.settled(self.targets)
        return ValidationPlan.of(self.inputs.encoded, self.targets)

    def scored(self, rows: np.ndarray) -> Scored:
        return Scored(self.targets[rows], self.plan.units[rows])


def _targets(
    model: Any, y: Any, weights: np.ndarray, exposures: np.ndarray | None, held_out: bool
) -> tuple[np.ndarray | None, Targets]:
    count, core = len(weights), core_of(model)
    loss = core._outcome().loss if hasattr(core, "_outcome") else Squared()
    require(exposures is None or loss.takes_exposure, needs_log_link())
    if is_classifier(model):
        return _class_targets(y, weights, classes_of(model), held_out)
    if isinstance(loss, Cox):
        durations, events = times_and_events(y, count)
        require(weights @ events > 0, "No row has an event, so nothing can be scored. Is the event inverted?")
        loss = Cox.fitted(durations, events, weights, np.zeros(count))
        return None, Targets(events[:, None], weights, None, loss, loss.offsets(durations, events), durations)
    targets = number_targets(y, count, weights)
    is_bad, reason = loss.refusal(targets.labels)
    refuse_rows(is_bad, reason, "The target")
    return None, replace(
        targets, loss=loss, offsets=None if exposures is None else np.log(exposures)[:, None]
    )


def _class_targets(
    y: Any, weights: np.ndarray, known: np.ndarray | None, held_out: bool
) -> tuple[np.ndarray, Targets]:
    """Numbered by a fitted model's classes. Cases that are held out may all be of one."""
    if held_out:
        codes, given = factorize(as_vector(y, len(weights), "y"), "label")
    else:
        given, targets = class_targets(y, len(weights), weights)
        if known is None:
            return given, targets
        codes = targets.codes
    assert known is not None
    near = {near_value(text_of(label)): place for place, label in enumerate(known.tolist())}
    exact = {label: place for place, label in enumerate(known.tolist())}
    near = near if len(near) == len(known) else {}
    places = np.array(
        [exact.get(label, near.get(near_value(text_of(label)), -1)) for label in given.tolist()]
    )
    unknown, names = (list(map(str, labels)) for labels in (given[places < 0], known))
    require(not unknown, f"y holds {listed(unknown)}, but the model's classes are {listed(names, 20)}.")
    return known, Targets.of_classes(places[codes], len(known), weights)


def _giveaway_warnings(inputs: Inputs, targets: Targets) -> list[str]:
    """A file's reader has looked for these already."""
    if inputs.encoder is None or declared_columns(inputs.X):
        return []
    labels = targets.labels if targets.durations is None else targets.durations
    tells = giveaways(inputs.encoded, inputs.encoder.levels > 0, labels, not targets.has_classes)
    if not tells.any():
        return []
    names = listed([inputs.encoder.names[place] for place in np.flatnonzero(tells)])
    return [
        f"By itself, {names} gives the outcome away. If it is not known at the time of predicting, drop it."
    ]
