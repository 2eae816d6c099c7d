"""Columns that a model should not learn from: identifiers, and those that give the label away."""

from __future__ import annotations

import re
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

_ID_WORDS = {"id", "uuid", "guid", "identifier", "mrn"}
_ID_NAMES = re.compile(
    r"(?i:index|key|row|no\.?|nr\.?|#|unnamed: \d+|(row|case|record|sample)[ _]?(id|no\.?|nr|num|number))"
)
_UNIT_NAMES = re.compile(r"(?i:(patient|subject|participant|customer|user|client)[ _]?(id|no\.?|nr|number)?)")
_FEWEST_ROWS = 20
_SCREENED_ROWS = 4000


def is_named_like_identifier(name: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name)
    ends_in_id = bool(words) and bool(_ID_WORDS & {words[0].lower(), words[-1].lower()})
    return ends_in_id or bool(_ID_NAMES.fullmatch(name) or _UNIT_NAMES.fullmatch(name))


def identifies_rows(name: str, values: Any, lines: np.ndarray) -> bool:
    """Text that hardly repeats, or distinct whole numbers that are named like an ID or count the rows."""
    is_named = is_named_like_identifier(name)
    if len(values) < (4 if is_named else _FEWEST_ROWS):
        return False
    if isinstance(values, pd.Categorical):
        return len(values.categories) >= 0.95 * len(values)
    if not isinstance(values, np.ndarray) or values.dtype != np.float64 or not (values % 1 == 0).all():
        return False
    if is_named:
        return len(np.unique(values)) >= 0.95 * len(values)
    is_year = values[0] > 1500 and values[-1] < 2200
    return bool((np.diff(values) > 0).all() and np.ptp(values - lines) <= 0.05 * len(values) and not is_year)


def giveaways(columns: dict[str, Any], y: np.ndarray, is_regression: bool) -> list[str]:
    """The columns from which alone the target follows, all but perfectly."""
    if len(y) < _FEWEST_ROWS:
        return []
    rows = np.random.default_rng(0).permutation(len(y))[:_SCREENED_ROWS]
    keys = np.array([_sort_keys(values[rows]) for values in columns.values()])
    is_category = np.array([isinstance(values, pd.Categorical) for values in columns.values()])
    if is_regression:
        found = _track_number(keys, y[rows]) & ~is_category
    else:
        found = _sort_classes(keys, is_category, pd.factorize(y[rows])[0])
    return list(compress(columns, found))


def _sort_keys(values: Any) -> np.ndarray:
    if isinstance(values, pd.Categorical):
        return values.codes.astype(np.float64)
    return (
        values.astype(np.float64)
        if isinstance(values, np.ndarray)
        else values.to_numpy(float, na_value=np.nan)
    )


def _sort_classes(keys: np.ndarray, is_category: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Sorted by such a column, neighbours almost never differ in class, though by chance many would.

    Categories have no order, so only neighbours in one category count.
    """
    order = np.argsort(keys, axis=1, kind="stable")
    counted = ~is_category[:, None] | (np.diff(np.take_along_axis(keys, order, axis=1)) == 0)
    shares = np.bincount(codes) / len(codes)
    unavoidable = np.where(is_category, 0, len(shares) - 1)
    changes = ((np.diff(codes[order]) != 0) & counted).sum(axis=1) - unavoidable
    by_chance = counted.sum(axis=1) * (1 - shares @ shares) - unavoidable
    return (counted.mean(axis=1) >= 0.5) & (by_chance >= 8) & (changes <= 0.02 * by_chance)


def _track_number(keys: np.ndarray, y: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        agreement = pd.DataFrame(keys.T).rank().corrwith(pd.Series(y).rank())
    return (agreement.abs().to_numpy() > 0.999) & (np.isnan(keys).mean(axis=1) < 0.5)
