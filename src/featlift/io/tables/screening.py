"""Columns to point out before a fit: those that count the rows, and those that give the label away."""

import numpy as np
import pandas as pd

_FEWEST_ROWS = 20
_SCREENED_ROWS = 4000


def counts_rows(values: np.ndarray, lines: np.ndarray) -> bool:
    """Whether whole numbers rise in step with the file's lines. So may a dose, so only a name can decide."""
    if len(values) < _FEWEST_ROWS or not values[0] < values[1] < values[2] or (values % 1 != 0).any():
        return False
    is_year = values[0] > 1500 and values[-1] < 2200
    return bool((np.diff(values) > 0).all() and np.ptp(values - lines) <= 0.05 * len(values) and not is_year)


def giveaways(inputs: np.ndarray, is_category: np.ndarray, y: np.ndarray, is_regression: bool) -> np.ndarray:
    """Which encoded columns the target follows from, each by itself and all but perfectly."""
    if len(y) < _FEWEST_ROWS:
        return np.zeros_like(is_category)
    rows = np.random.default_rng(0).permutation(len(y))[:_SCREENED_ROWS]
    keys = np.ascontiguousarray(inputs[rows].T)
    if is_regression:
        return _track_number(keys, y[rows]) & ~is_category
    keys[is_category] = np.nan_to_num(keys[is_category], nan=-1)
    return _sort_classes(keys, is_category, pd.factorize(y[rows])[0])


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
