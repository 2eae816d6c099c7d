"""Each column's whole effect as a row of a frame: its importance, its direction, and its size."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from featlift.model.model import Model
from featlift.tables.block import encoder_of
from featlift.tables.partial_dependence import mean_scores
from featlift.tables.rounding import roundest_of
from featlift.tables.summary.variances import MainEffect, main_effects
from featlift.tables.wording import Wording

# Of a curve's range: how far it may turn back and still be said to rise or fall.
_MOST_TURN = 0.2
# Above this share in interactions, a column's average effect has no direction worth the name.
_MOSTLY_TOGETHER = 0.9


class _Contrast(NamedTuple):
    """The effect at the `value` is `size` more than at the `reference`."""

    direction: str
    value: str
    reference: str
    size: float


def column_effects(model: Model, count: int = 100) -> pd.DataFrame:
    """Tell what a whole table model does with each column.

    Parameters
    ----------
    model : Model
        The ``model_`` of a table estimator, fitted or loaded.
    count : int, default=100
        The most rows to give. A column that does not move the score has none.

    Returns
    -------
    DataFrame
        By column, or part of a date, the most important first:

        - ``importance``: the standard deviation of all that the column does to the score.
        - ``interactions``: the share of that variance which depends on other columns.
        - ``direction``: "rises", "falls", "peaks", "dips", "varies" or "differs"; or "depends" on others.
        - ``value``, ``reference``, ``size``: the mean score at the one value, less that at the other. They
          are the ends of a curve that rises or falls, and else its highest and its lowest point.
        - ``missing``: the mean score of a gap less that of the known values, if a number has gaps.
        - ``class``, ``rival``: of more than two classes, the two that the column parts most. The score is
          then the log odds of the one against the other.

        ``attrs["interactions"]`` is the share of the whole score's variance that lies in interactions, and
        ``attrs["count"]`` the number of rows before any were cut.

    Examples
    --------
    >>> import pandas as pd
    >>> from featlift import SupportFeatureRegressor
    >>> X = pd.DataFrame({"ward": ["east", "west"] * 50, "age": range(100)})
    >>> fitted = SupportFeatureRegressor().fit(X, 4.0 * (X.ward == "west"))
    >>> column_effects(fitted.model_, 1)[["value", "reference", "size"]].round(1).to_numpy().tolist()
    [['west', 'east', 4.0]]
    """
    effects, share = main_effects(model)
    names = ["column", "importance", "interactions", *_Contrast._fields, "missing"]
    names += ["class", "rival"] * (len(model.bias) > 1)
    frame = pd.DataFrame([_row(model, own) for own in effects[:count]], columns=names).set_index("column")
    frame.attrs = {"interactions": share, "count": len(effects)}
    return frame


def _row(model: Model, main: MainEffect) -> list[Any]:
    wording, is_used = Wording.of(encoder_of(model), *main.key), main.weights > 0
    values, weights = main.values[is_used], main.weights[is_used]
    effects = main.effects[is_used] if wording.part else mean_scores(model, main.key[0], values)
    curve, classes = effects[:, 0], []
    if model.classes is not None and effects.shape[1] > 1:
        curve, places = _sharpest_odds(effects, weights)
        classes = [model.classes[place] for place in places]
    is_gap, missing = np.isnan(values), np.nan
    if wording.part or wording.column.is_category or is_gap.all():
        contrast = _extremes("differs", curve, [wording.value(value) for value in values])
    else:
        contrast = _along(wording, values[~is_gap], curve[~is_gap])
        if is_gap.any():
            missing = curve[is_gap].mean() - np.average(curve[~is_gap], weights=weights[~is_gap])
        if abs(missing) > abs(contrast.size):
            contrast = _Contrast("differs", "missing", "known", missing)
    share = main.together / main.importance**2
    contrast = contrast._replace(direction="depends") if share > _MOSTLY_TOGETHER else contrast
    return [wording.name, main.importance, share, *contrast, missing, *classes]


def _sharpest_odds(effects: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """The log odds of the class that moves most against the one that it moves most against, and the two."""
    moves = (effects - np.average(effects, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    first = int(((moves - moves.mean(axis=1, keepdims=True)) ** 2).sum(axis=0).argmax())
    second = int(((moves - moves[:, [first]]) ** 2).sum(axis=0).argmax())
    return effects[:, first] - effects[:, second], [first, second]


def _extremes(direction: str, curve: np.ndarray, labels: list[str]) -> _Contrast:
    highest, lowest = curve.argmax(), len(curve) - 1 - curve[::-1].argmin()
    return _Contrast(direction, labels[highest], labels[lowest], float(np.ptp(curve)))


def _along(wording: Wording, values: np.ndarray, curve: np.ndarray) -> _Contrast:
    values, firsts, counts = np.unique(values, return_index=True, return_counts=True)
    curve, allowed = curve[firsts], _MOST_TURN * np.ptp(curve)

    def is_steady(rising: np.ndarray) -> bool:
        return (np.maximum.accumulate(rising) - rising).max() <= allowed

    def is_peak(own: np.ndarray) -> bool:
        return is_steady(own[: own.argmax() + 1]) and is_steady(-own[own.argmax() :])

    if is_steady(curve) or is_steady(-curve):
        direction, places = "rises" if curve[-1] >= curve[0] else "falls", [len(curve) - 1, 0]
    else:
        direction = "peaks" if is_peak(curve) else "dips" if is_peak(-curve) else "varies"
        places = [int(curve.argmax()), int(curve.argmin())]
    value, reference = (_label(wording, values, place, is_exact=counts[place] > 1) for place in places)
    return _Contrast(direction, value, reference, float(curve[places[0]] - curve[places[1]]))


def _label(wording: Wording, values: np.ndarray, place: int, is_exact: bool) -> str:
    """A value that stands for a whole stratum needs only the digits that tell it from the next."""
    value, distances = values[place], np.diff(values)[max(place - 1, 0) : place + 1]
    if is_exact or not len(distances) or wording.column.kind == "boolean":
        return wording.value(value)
    slack = min(distances.min() / 2, np.ptp(values) / 200)
    return wording.value(float(roundest_of(wording.column, value - slack, value + slack)))
