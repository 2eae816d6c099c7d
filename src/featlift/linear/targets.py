"""What a solver is asked to fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Targets:
    """Targets with their row weights, and the groups of rows that must be left out together.

    `values` is (rows, outputs): one 0/1 column for two classes, one column per class for more,
    and the number itself for regression.
    """

    values: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None = None
    are_classes: bool = True

    @classmethod
    def of_classes(
        cls, codes: np.ndarray, n_classes: int, weights: np.ndarray, groups: np.ndarray | None = None
    ) -> Targets:
        scored = np.arange(n_classes) if n_classes > 2 else np.array([1])
        return cls((codes[:, None] == scored).astype(np.float64), weights, groups)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> Targets:
        groups = None if self.groups is None else self.groups[rows]
        return Targets(self.values[rows], self.weights[rows], groups, self.are_classes)

    @property
    def n_outputs(self) -> int:
        return self.values.shape[1]

    @property
    def codes(self) -> np.ndarray:
        """Each row's class number."""
        return self.values.argmax(axis=1) if self.n_outputs > 1 else self.values[:, 0].astype(np.intp)

    @property
    def labels(self) -> np.ndarray:
        """One number per row: its class number, or the target itself."""
        return self.codes if self.are_classes else self.values[:, 0]

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean over the rows."""
        return self.weights @ values / self.weights.sum()

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """A fold number for each row: whole groups if there are any, else balanced by target."""
        if self.groups is not None:
            _, group, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
            return _deal(-sizes, count, rng)[group]
        return _deal(self.labels, count, rng)


def _deal(keys: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sort by key, with ties in random order, and deal out like cards."""
    shuffled = rng.permutation(len(keys))
    hands = np.empty(len(keys), dtype=np.intp)
    hands[shuffled[np.argsort(keys[shuffled], kind="stable")]] = np.arange(len(keys)) % count
    return hands
