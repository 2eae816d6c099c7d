"""The features that curves and pairs are fitted on: each shape of each basis, after a constant."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from featlift.tables.curves.bases import Basis, Kind
from featlift.tables.curves.layout import Layout, table_scores
from featlift.tables.training import TableTraining

_MOST_SAMPLED = 16_000


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that curvatures are summed over, and how many of the training rows each stands for."""

    rows: np.ndarray
    counts: np.ndarray

    @classmethod
    def by(cls, sizes: np.ndarray, whole: float) -> Sample:
        """A systematic sample. It has every row whose size is at least `whole`, and others in proportion."""
        chances = np.minimum(sizes / whole, 1)
        rows = np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0))
        return cls(rows, 1 / chances[rows])

    @classmethod
    def of(cls, training: TableTraining, shares: sparse.csr_array) -> Sample:
        """Of a large table, rows with a rare outcome or in a rare cell are the likelier to be taken."""
        targets = training.targets
        if len(targets) <= _MOST_SAMPLED:
            return cls(np.arange(len(targets)), np.ones(len(targets)))
        surprises = abs(targets.derivatives(targets.constant())[0]).sum(axis=1) + 1e-300
        rarities = shares @ (1 / np.maximum(shares.sum(axis=0), 1))
        sizes = 1 + surprises / surprises.mean() + rarities / rarities.mean()
        return cls.by(sizes, sizes.sum() / _MOST_SAMPLED)

    def of_all(self, values: np.ndarray) -> np.ndarray:
        """The sample's part of (rows, outputs) values, scaled up to have the same sum."""
        return values[self.rows] * self.counts[:, None]


@dataclass(frozen=True, eq=False)
class Design:
    """The features of all rows are `shares @ shapes`, which is never formed.

    `dense` is (features, sampled rows), for the constant and every feature but the single levels of a
    column with very many. `parts` are each basis's rows of it.
    """

    training: TableTraining
    bases: tuple[Basis, ...]
    shares: sparse.csr_array
    sample: Sample
    parts: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, training: TableTraining, bases: list[Basis], earlier: Design | None = None) -> Design:
        """It shares the sample of an `earlier` design, and what that knows of the same bases."""
        layout = Layout.of([basis.axes for basis in bases])
        shares = layout.shares(training.inputs)
        sample = earlier.sample if earlier else Sample.of(training, shares)
        known = dict(zip(earlier.bases, earlier.parts, strict=True)) if earlier else {}
        inputs = training.inputs[sample.rows]
        parts = [known[basis] if basis in known else _features(basis, inputs) for basis in bases]
        return cls(training, tuple(bases), shares, sample, tuple(parts))

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def bounds(self) -> np.ndarray:
        """Where each basis's features start, and where the last ends."""
        return np.cumsum([1, *map(len, self.bases)])

    def span(self, place: int) -> slice:
        return slice(self.bounds[place], self.bounds[place + 1])

    @cached_property
    def owners(self) -> np.ndarray:
        """Each feature's basis. The constant has -1."""
        return np.repeat(np.arange(-1, len(self.bases)), np.diff(self.bounds, prepend=0))

    @cached_property
    def kinds(self) -> np.ndarray:
        return np.concatenate([[-1], *(basis.kinds for basis in self.bases)])

    @cached_property
    def variances(self) -> np.ndarray:
        return np.concatenate([[1], *(basis.variances for basis in self.bases)])

    @cached_property
    def firsts(self) -> np.ndarray:
        """Where each batch starts: features that have one variance to learn, as a curve's bends do."""
        is_single = np.isin(self.kinds, [Kind.LINE, Kind.STEP])
        return np.flatnonzero(is_single | (np.diff([self.owners, self.kinds], prepend=-2) != 0).any(axis=0))

    @cached_property
    def batches(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.firsts)), np.diff(self.firsts, append=len(self)))

    @cached_property
    def is_dense(self) -> np.ndarray:
        return np.array([*(basis.vectors is not None for basis in self.bases), True])[self.owners]

    @cached_property
    def dense(self) -> np.ndarray:
        return np.vstack([np.ones(len(self.sample.rows), np.float32), *self.parts])

    @cached_property
    def sampled_weights(self) -> np.ndarray:
        return self.training.targets.weights[self.sample.rows] * self.sample.counts

    def sampled(self, features: np.ndarray) -> np.ndarray:
        """The rows of `dense` for these features."""
        return self.dense[np.cumsum(self.is_dense)[features] - 1]

    @cached_property
    def _shapes(self) -> sparse.csr_array:
        blocks = [sparse.eye_array(len(own)) if own.vectors is None else own.vectors for own in self.bases]
        return sparse.block_diag(list(map(sparse.coo_array, blocks)), "csr")

    @cached_property
    def _transposed(self) -> tuple[sparse.csc_array, sparse.csc_array]:
        return self._shapes.T, self.shares.T

    @cached_property
    def _squared(self) -> np.ndarray:
        return self.dense**2

    def scores(self, coefficients: np.ndarray) -> np.ndarray:
        return self.shares @ (self._shapes @ coefficients[1:]) + coefficients[0]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """(features, outputs) sums over the rows of each feature times (rows, outputs) values."""
        shapes, shares = self._transposed
        return np.vstack([values.sum(axis=0), shapes @ (shares @ values)])

    def sums_of_squares(self, values: np.ndarray) -> np.ndarray:
        """The same for the features' squares."""
        sums = np.empty((len(self), values.shape[1])) if self.is_dense.all() else self.sums(values)
        sums[self.is_dense] = self._squared @ self.sample.of_all(values).astype(np.float32)
        return sums + 1e-30

    def variances_of_sums(self, gradients: np.ndarray, units: np.ndarray | None) -> np.ndarray:
        """(features, outputs): the sandwich estimate. Rows are independent unless they share a unit."""
        if units is None:
            return self.sums_of_squares(gradients**2)
        (shapes, shares), variances = self._transposed, []
        for own in gradients.T:
            by_unit = sparse.csr_array((own, units, np.arange(len(units) + 1)))
            sums = shapes @ (shares @ by_unit).toarray()
            variances.append(np.append((by_unit.sum(axis=0) ** 2).sum(), np.einsum("fu,fu->f", sums, sums)))
        return np.column_stack(variances)


def _features(basis: Basis, inputs: np.ndarray) -> np.ndarray:
    if basis.vectors is None:
        return np.empty((0, len(inputs)), np.float32)
    return np.ascontiguousarray(table_scores(basis.axes, basis.vectors, inputs).T, np.float32)
