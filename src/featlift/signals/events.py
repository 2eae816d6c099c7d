"""Classes that are MNE's events. They go by name, since each recording may code them in its own way.

A `Model` holds the names, so that all that describes it shows them. Estimators answer in codes, as
`epochs.events` has them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.losses.targets import Targets
from featlift.model.estimator import BlockClassifier
from featlift.signals.inputs import as_signals_like, is_epochs
from featlift.signals.inputs.epochs import Coding, coding_of, merged_coding, named_events
from featlift.signals.layout import Signals
from featlift.signals.recordings.cut import are_recordings, cut_like
from featlift.signals.recordings.placing import no_labels_message
from featlift.training.labels import as_vector, row_weights
from featlift.training.outcomes import Classes


def signal_targets(
    X: Any, signals: Signals, y: Any, sample_weight: Any, class_weight: Any, groups: Any = None
) -> tuple[Signals, Classes, Targets]:
    """The signals of `X`, their classes and their targets. `y` defaults to the labels that they bring.

    Where the classes are events, they are named, in the order of their codes, which the layout keeps.
    """
    coding = coding_of(signals)
    are_events = bool(coding) and (y is None or _are_own_events(y, X, signals))
    labels = signals.labels if y is None or are_events else y
    if isinstance(class_weight, dict):
        # The copies that a report fits are given the names, but their weights may go by code.
        keys: dict[Any, Any] = coding if are_events else {code: name for name, code in signals.layout.events}
        class_weight = {keys.get(key, key): weight for key, weight in class_weight.items()}
    require(labels is not None or signals.layout.cutting is None, no_labels_message())
    outcome, targets = Classes(class_weight=class_weight).learned(
        labels, row_weights(sample_weight, len(signals)), signals.groups_or(groups)
    )
    classes = outcome.classes
    names = _names(classes, coding) if are_events else classes
    events = tuple(zip(names.tolist(), classes.tolist(), strict=True)) if are_events else ()
    return (
        signals.with_layout(replace(signals.layout, events=events)),
        replace(outcome, classes=names),
        targets,
    )


def labelled_like(X: Any, y: Any, model: Any) -> tuple[Signals, Any]:
    """New signals for a fitted model, and their labels as it spells its classes."""
    fitted = model.encoder.layout
    if y is None and are_recordings(X, fitted):
        X = cut_like(X, fitted, labelled=True)
    signals = as_signals_like(X, fitted, any_length=True)
    signals = signals.with_layout(replace(signals.layout, events=fitted.events))
    if y is None:
        X, y = signals, signals.labels
    are_named = model.classes is not None and isinstance(model.classes[0], str)
    codings = _codings(X, len(signals), dict(fitted.events))
    if y is None or not are_named or not any(coding for _, coding in codings):
        return signals, y
    labels = as_vector(y, len(signals), "y")
    if labels.dtype.kind not in "iuf":
        return signals, y
    return signals, np.concatenate([_names(labels[rows], coding) for rows, coding in codings])


def public_classes(model: Any) -> np.ndarray:
    """The classes as the user gave them: events are their codes in the training data."""
    events = model.encoder.layout.events
    return np.array([code for _, code in events]) if events else model.classes


def class_named(label: Any, model: Any) -> Any:
    """The model's own word for one of its `public_classes`."""
    return next((name for name, code in model.encoder.layout.events if code == label), label)


class EventClassifier(BlockClassifier):
    """A classifier of signals, whose classes may be events."""

    @property
    def classes_(self) -> np.ndarray:
        """The labels. MNE's events are given by their codes."""
        return public_classes(self._fitted)

    @property
    def event_id_(self) -> dict[str, int]:
        """The names of `classes_`, in order, if they were learned from MNE's events. Otherwise empty."""
        return dict(self._fitted.encoder.layout.events)

    def predict(self, X: Any) -> np.ndarray:
        """Give each signal its most probable class.

        Parameters
        ----------
        X : array-like, DataFrame, list or mne.Epochs
            Signals like those of training.

        Returns
        -------
        ndarray of shape (n_signals,)
            The classes. An event comes in the code that `X` has for its name.
        """
        return self._coded(super().predict(X), X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Measure the accuracy.

        Parameters
        ----------
        X : array-like, DataFrame, list or mne.Epochs
            Signals like those of training.
        y : array-like of shape (n_signals,), optional
            Their classes; events by name, or in the codes of `X`. By default those that `X` brings.
        sample_weight : array-like of shape (n_signals,), optional
            How much each signal counts.

        Returns
        -------
        float
            The share of right answers.
        """
        if y is None or self.event_id_ or _parts(X):
            X, y = labelled_like(X, y, self._fitted)
            y = self._coded(as_vector(y, len(X), "y"), X)
        return super().score(X, y, sample_weight)

    def _coded(self, names: np.ndarray, X: Any) -> np.ndarray:
        if not self.event_id_:
            return names
        codings = _codings(X, len(names), self.event_id_)
        return np.array([coding.get(name, -1) for rows, coding in codings for name in names[rows].tolist()])


def _parts(X: Any) -> Sequence[Any]:
    """The `Epochs` that `X` is made of, if it is."""
    if is_epochs(X):
        return [X]
    return X if isinstance(X, list | tuple) and all(map(is_epochs, X)) else []


def _are_own_events(y: Any, X: Any, signals: Signals) -> bool:
    """Whether `y` only repeats the events' codes. If it joins events of different names, that is meant."""
    codes = np.concatenate([part.events[:, 2] for part in _parts(X)]) if _parts(X) else signals.labels
    assert codes is not None and signals.labels is not None
    is_same = np.shape(y) == codes.shape and np.asarray(y).dtype.kind in "iuf" and np.array_equal(y, codes)
    return is_same and len(np.unique(signals.labels)) <= len(np.unique(codes))


def _codings(X: Any, count: int, trained: Coding) -> list[tuple[slice, Coding]]:
    """The rows of each part of `X`, with its codes for its own events and for the model's."""
    parts = _parts(X)
    if parts:
        own = [named_events(part.event_id) for part in parts]
        ends = np.cumsum([0, *(len(part.events) for part in parts)]).tolist()
    else:
        own, ends = [coding_of(X) if isinstance(X, Signals) else {}], [0, count]
    # A single epoch knows only its own event, so the list as a whole speaks before the training data.
    shared = merged_coding(own)
    if trained and not shared.keys() & trained.keys():  # Such as markers that all say "stimulus".
        return [(slice(0, count), trained)]
    bounds = zip(ends[:-1], ends[1:], own, strict=True)
    return [(slice(start, stop), merged_coding([mine, shared, trained])) for start, stop, mine in bounds]


def _names(codes: np.ndarray, coding: Coding) -> np.ndarray:
    names = {code: name for name, code in coding.items()}
    return np.array([names.get(code, f"{code:.15g}") for code in codes.tolist()], dtype=str)
