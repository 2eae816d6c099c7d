"""Whether a table's columns allow so few rows that the same ones must come up again."""

from dataclasses import dataclass

import numpy as np

# A table is finite where a fresh draw from its columns would match one of its rows this often.
_LEAST_COVERAGE = 0.22
# A column is a key if it alone tells this share of the distinct rows from all others.
_KEY_SHARE = 0.9
# A measurement says this many times as much for a row's being someone's own as a code does.
_MEASUREMENT_DETAIL = 2
_SAMPLED_VALUES, _LEAST_SAMPLED_ROWS = 2**20, 200


@dataclass(frozen=True, eq=False)
class Recurrence:
    """`is_finite` speaks of the table. A row `is_likely` if its values would meet by chance."""

    is_finite: bool
    is_likely: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, counts: np.ndarray) -> Recurrence:
        """From the (rows, columns) distinct rows, and how often each was seen."""
        sample = np.sort(rows[: max(_LEAST_SAMPLED_ROWS, _SAMPLED_VALUES // rows.shape[1])], axis=0)
        levels = 1 + (sample[1:] > sample[:-1]).sum(axis=0) + np.isnan(sample[-1]) - np.isnan(sample[0])
        columns = [rows[:, place] for place in np.argsort(-levels, kind="stable") if levels[place] > 1]
        if not columns:
            return cls(True, np.ones(len(rows), bool))
        if (np.bincount(_codes(columns[0])) == 1).sum() >= _KEY_SHARE * len(rows):
            # Forty shops with names, or forty patients with tests? More rows each excuse more detail.
            is_measured = (sample % 1 > 0).any(axis=0)
            detail = np.log(levels) @ np.where(is_measured, _MEASUREMENT_DETAIL, 1) / np.log(len(sample))
            is_finite = detail < np.log2(counts.mean()) - 0.1
        else:
            is_finite = _coverage(columns, counts / counts.sum()) >= _LEAST_COVERAGE
        return cls(bool(is_finite), _expected_counts(columns, counts) >= 1)


def _codes(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _expected_counts(columns: list[np.ndarray], counts: np.ndarray) -> np.ndarray:
    """How often each row would be seen if the columns were independent. It is exact only from 1 up."""
    expected = np.full(len(counts), counts.sum(), float)
    for codes in map(_codes, columns):
        expected *= np.bincount(codes, counts)[codes] / counts.sum()
        if expected.max() < 1:
            break
    return expected


def _coverage(columns: list[np.ndarray], shares: np.ndarray) -> float:
    """The chance that a fresh row equals one of these. It counts distinct rows, so copying cannot raise it.

    The columns narrow each row's company down until it stands alone. Up to there the other rows show which
    values go together. From there on nothing does, and the columns are taken as independent. Once every row
    is alone, the remaining columns follow from the others, as a name does from its code.
    """
    company, chances = np.zeros(len(shares), np.intp), np.ones(len(shares))
    for place, codes in enumerate(map(_codes, columns)):
        others = np.maximum(np.bincount(company)[company] - 1, 1)
        company = _codes(company * (codes.max() + 1) + codes)
        is_alone = np.bincount(company)[company] == 1
        frequencies = np.bincount(codes)[codes] / len(codes)
        has_own_values = place == 0 and codes.max() > 1
        chances[is_alone] *= 0 if has_own_values else np.minimum(1, others * frequencies)[is_alone]
        if is_alone.all() or shares @ chances < _LEAST_COVERAGE:
            break
    return float(shares @ chances)
