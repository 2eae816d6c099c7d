"""Validate what comes with the rows: labels or numbers, weights and groups."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from featlift.errors import InputError, RowError, require
from featlift.losses.targets import Targets
from featlift.shuffles import require_fixed_order

MAX_CLASSES = 1000
_FOR_SURVIVAL = "y holds times and events, which SupportFeatureSurvival takes."
_AS_DAYS = "Turn them into numbers, such as days from a start"


def class_targets(
    y: Any, n_rows: int, sample_weight: Any = None, class_weight: Any = None, groups: Any = None
) -> tuple[np.ndarray, Targets]:
    """The sorted classes and their targets. Rows of weight zero stay, and so do their classes."""
    labels = as_vector(y, n_rows, "y")
    require(not labels.dtype.names, _FOR_SURVIVAL)
    require(
        not _are_times(labels) or len(pd.unique(labels)) <= min(20, n_rows // 4),
        f"y holds dates or times, too many to be classes. {_AS_DAYS}, and use a regressor.",
    )
    if labels.dtype.kind == "f":
        _require_finite(labels, "y")
        require(
            (labels == np.round(labels)).all() or len(np.unique(labels)) <= min(20, n_rows // 4),
            "Unknown label type: y is continuous. Use a regressor, or turn the numbers into classes.",
        )
    codes, classes = factorize(labels, "label")
    require(
        len(classes) <= MAX_CLASSES,
        f"The target has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}. Is it an identifier?",
    )
    weights = row_weights(sample_weight, n_rows)
    weights = weights * _class_weights(class_weight, classes, np.bincount(codes, weights))[codes]
    present = classes[np.unique(codes[weights > 0])].tolist()
    require(len(present) > 1, f"The target has only one class, {present}; a classifier needs two or more.")
    return classes, Targets.of_classes(codes, len(classes), weights, group_codes(groups, weights))


def number_targets(y: Any, n_rows: int, sample_weight: Any = None, groups: Any = None) -> Targets:
    numbers = _numbers(as_vector(y, n_rows, "y"), "y")
    weights = row_weights(sample_weight, n_rows)
    return Targets(numbers[:, None], weights, group_codes(groups, weights))


def with_exposures(labels: np.ndarray, exposure: Any) -> np.ndarray:
    """Numbers and their exposures as one vector, so that whatever moves rows keeps them together."""
    if exposure is None:
        return labels
    both = np.empty(len(labels), [("amount", float), ("exposure", float)])
    both["amount"], both["exposure"] = _numbers(labels, "y"), exposures_of(exposure, len(labels))
    return both


def exposures_of(exposure: Any, n_rows: int) -> np.ndarray:
    """One positive number for each row, from that or from one for all."""
    given = np.full(n_rows, exposure) if np.isscalar(exposure) else as_vector(exposure, n_rows, "exposure")
    exposures = _numbers(given, "exposure")
    refuse_rows(exposures <= 0, "not above zero, so nothing could happen in it", "The exposure")
    return exposures


def amounts_and_exposures(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray | None]:
    labels = as_vector(y, n_rows, "y")
    if labels.dtype.names == ("amount", "exposure"):
        return labels["amount"], labels["exposure"]
    require(not labels.dtype.names, _FOR_SURVIVAL)
    return number_targets(labels, n_rows).labels, None


def times_and_events(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """From fields named `time` and `event`, or else an event and a time in scikit-survival's order."""
    labels = as_vector(y, n_rows, "y")
    names = labels.dtype.names or ()
    require(len(names) == 2, "y must be a frame with columns 'time' and 'event', or scikit-survival's array.")
    is_time_first = names[0] == "time" or names[1] == "event" or labels.dtype[1].kind == "b"
    events, times = (labels[name] for name in (names[::-1] if is_time_first else names))
    times = times / np.timedelta64(1, "D") if times.dtype.kind == "m" else times
    require(times.dtype.kind != "M", "The time holds dates. Subtract the start of follow-up from them.")
    times, events = _numbers(times, "time"), _numbers(events, "event")
    refuse_rows(times < 0, "negative, but it counts from the start of follow-up", "The time")
    refuse_rows((events != 0) & (events != 1), "neither 1 (it happened) nor 0 (censored)", "The event")
    return times, events


def refuse_rows(is_bad: np.ndarray, reason: str, noun: str) -> None:
    if is_bad.any():
        raise RowError(f"{noun} in row ", int(is_bad.argmax()), f" is {reason}.")


def as_vector(values: Any, n_rows: int, name: str) -> np.ndarray:
    require(values is not None, f"This estimator requires {name} to be passed, but the target y is None.")
    require_fixed_order(values, name)
    if isinstance(values, list | tuple) and _needs_objects(values):
        values = np.fromiter(values, dtype=object)
    if name == "y" and {"time", "event"} <= set(getattr(values, "columns", ())):
        values = pd.DataFrame({field: np.asarray(values[field]) for field in ("event", "time")}).to_records(
            False
        )
    vector = np.asarray(values)
    require(vector.dtype.kind != "c", f"Complex data not supported in {name}.")
    if vector.ndim != 1:
        hint = " For survival, give a frame with the columns 'time' and 'event'." * (name == "y")
        require(
            vector.shape[1:] == (1,), f"{name} should be a 1d array, not one of shape {vector.shape}.{hint}"
        )
        vector = column_or_1d(vector, warn=True)
    require(len(vector) == n_rows, f"X has {n_rows} rows but {name} has {len(vector)}; they must match.")
    return vector


def _needs_objects(values: list[Any] | tuple[Any, ...]) -> bool:
    """NumPy would unpack tuples into rows, and turn numbers among text into text."""
    kinds = set(map(type, values))
    return tuple in kinds or (len(kinds) > 1 and any(issubclass(kind, str) for kind in kinds))


def factorize(values: np.ndarray, noun: str) -> tuple[np.ndarray, np.ndarray]:
    codes, distinct = pd.factorize(values)
    if (codes < 0).any():
        raise RowError(
            "Row ", np.argmax(codes < 0), f" has no {noun} (NaN or None). Fill it or drop the row."
        )
    try:
        order = np.argsort(distinct)
    except TypeError:  # Labels of several types have no order of their own.
        order = np.argsort([repr(value) for value in distinct])
    return np.argsort(order)[codes], distinct[order].astype(values.dtype)


def _are_times(values: np.ndarray) -> bool:
    kind = pd.api.types.infer_dtype(values[:100])
    return kind in ("datetime64", "datetime", "date", "timedelta64", "timedelta", "period", "time")


def _numbers(values: np.ndarray, name: str) -> np.ndarray:
    require(not _are_times(values), f"{name} holds dates or times, not numbers. {_AS_DAYS}.")
    try:
        numbers = np.where(pd.isna(values), np.nan, values).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from None
    _require_finite(numbers, name)
    return numbers


def _require_finite(numbers: np.ndarray, name: str) -> None:
    bad = ~np.isfinite(numbers)
    if bad.any():
        raise RowError(f"Input {name} contains NaN or infinity in row ", bad.argmax(), ". Mend or drop it.")


def row_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = block_weights(sample_weight, n_rows)
    require(weights.any(), "Every sample weight is zero; at least one must be positive.")
    return weights


def block_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """The weights of some of a table's rows, which may all be zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    require_fixed_order(sample_weight, "sample_weight")
    weights = np.asarray(sample_weight)
    weights = np.full(n_rows, weights) if weights.ndim == 0 else weights
    require(weights.shape == (n_rows,), f"sample_weight has shape {weights.shape}; it must be ({n_rows},).")
    weights = _numbers(weights, "sample_weight")
    require((weights >= 0).all(), "sample_weight must not be negative.")
    return weights


def _class_weights(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return totals[totals > 0].mean() / np.where(totals > 0, totals, 1)
    require(isinstance(class_weight, dict), "class_weight must be None, 'balanced' or a dict by class.")
    known = classes.tolist()
    unknown = [label for label in class_weight if label not in known]
    # A training fold may lack a class, so a stray key is an error only while a class has no weight.
    require(
        not unknown or all(label in class_weight for label in known),
        f"class_weight names {unknown}, but the classes are {known}.",
    )
    weights = _numbers(np.array([class_weight.get(label, 1.0) for label in known]), "class_weight")
    require((weights >= 0).all(), "class_weight must not be negative.")
    return weights


def group_codes(groups: Any, weights: np.ndarray) -> np.ndarray | None:
    if groups is None:
        return None
    codes = factorize(as_vector(groups, len(weights), "groups"), "group")[0]
    require(
        np.ptp(codes[weights > 0]) > 0,
        "All rows are in one group, so none can be left out. Give two or more groups, or none.",
    )
    return codes
