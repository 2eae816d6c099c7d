"""The fitted features, one record for each of the paper's families."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.model.block import feature_matrix
from featlift.tables.families.kernels.distances import decay, distances
from featlift.tables.families.projections.projections import Projections
from featlift.tables.families.space import Space
from featlift.tables.schema.encoder import TableEncoder

KERNELS = ("gaussian", "laplace", "cauchy", "polynomial", "sigmoid")
STATISTICS = ("coverage", "information", "probability")


@dataclass(frozen=True, eq=False)
class ColumnFeatures:
    """X: the standardised columns, with an indicator for each category and for gaps."""

    space: Space
    family = "columns"

    def __len__(self) -> int:
        return len(self.space)

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self.space.points(inputs)

    def names(self, encoder: TableEncoder) -> list[str]:
        return self.space.names(encoder)

    def check(self, encoder: TableEncoder) -> None:
        self.space.check(encoder)


@dataclass(frozen=True, eq=False)
class ProjectionFeatures:
    """Z: projections of the standardised columns on unit directions."""

    projections: Projections
    family = "projections"

    def __len__(self) -> int:
        return len(self.projections)

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return self.projections.values(inputs) - self.projections.offsets

    def names(self, encoder: TableEncoder) -> list[str]:
        sums = zip(
            self.projections.formulas(encoder), self.projections.offsets, self.projections.digits, strict=True
        )
        return [
            f"{formula} {'-' if offset > 0 else '+'} {abs(offset):.{digits}g}"
            for formula, offset, digits in sums
        ]

    def check(self, encoder: TableEncoder) -> None:
        self.projections.check(encoder)


@dataclass(frozen=True, eq=False)
class ClusterFeatures:
    """H: window i is `heights[i]` where projection `lines[i]` is between `lows[i]` and `highs[i]`.

    With `slopes` it is the bicentral s(slope (z - low)) - s(slope (z - high)), s being the logistic function.
    """

    projections: Projections
    lines: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    heights: np.ndarray
    slopes: np.ndarray | None
    family = "clusters"

    def __len__(self) -> int:
        return len(self.lines)

    def features(self, inputs: np.ndarray) -> np.ndarray:
        z = self.projections.values(inputs)[:, self.lines]
        if self.slopes is None:
            return ((z > self.lows) & (z <= self.highs)) * self.heights
        rise, fall = (np.tanh(self.slopes * (z - edges) / 2) for edges in (self.lows, self.highs))
        return (rise - fall) * self.heights / 2

    def names(self, encoder: TableEncoder) -> list[str]:
        formulas, about = self.projections.formulas(encoder), "" if self.slopes is None else "about "
        digits = 1 + self.projections.digits[self.lines]
        lefts = [
            f"{low:.{count}g} < " * int(low > -np.inf) for low, count in zip(self.lows, digits, strict=True)
        ]
        rights = [
            f" <= {high:.{count}g}" * int(high < np.inf)
            for high, count in zip(self.highs, digits, strict=True)
        ]
        return [
            about + left + formulas[line] + right
            for left, line, right in zip(lefts, self.lines, rights, strict=True)
        ]

    def check(self, encoder: TableEncoder) -> None:
        self.projections.check(encoder)
        vectors = (self.lows, self.highs, self.heights, self.heights if self.slopes is None else self.slopes)
        is_valid = all(vector.shape == self.lines.shape == (len(self),) for vector in vectors)
        require(
            is_valid and np.isin(self.lines, range(len(self.projections))).all(), "its clusters are not valid"
        )


@dataclass(frozen=True, eq=False)
class KernelFeatures:
    """K: kernels of one `kind` on (coordinates, centres) `centres`, which are the training `rows`."""

    space: Space
    kind: str
    centres: np.ndarray
    betas: np.ndarray
    rows: np.ndarray
    family = "kernels"

    def __len__(self) -> int:
        return len(self.betas)

    def features(self, inputs: np.ndarray) -> np.ndarray:
        return kernel_values(self.kind, self.space.points(inputs), self.centres, self.betas)

    def names(self, encoder: TableEncoder) -> list[str]:
        return [
            f"{self.kind} likeness to training row {row} (beta {beta:.3g})"
            for row, beta in zip(self.rows, self.betas, strict=True)
        ]

    def check(self, encoder: TableEncoder) -> None:
        self.space.check(encoder)
        is_valid = self.centres.shape == (len(self.space), len(self)) and self.centres.dtype == np.float32
        require(
            is_valid and self.kind in KERNELS and self.rows.shape == self.betas.shape == (len(self),),
            "its kernels are not valid",
        )


def distance_power(kind: str) -> int:
    return 1 if kind == "laplace" else 2


def kernel_values(kind: str, points: np.ndarray, centres: np.ndarray, betas: np.ndarray) -> np.ndarray:
    """(points, centres) values; `betas` broadcasts against them."""
    if kind in ("polynomial", "sigmoid"):
        products = betas * (points.astype(np.float64) @ centres)
        return ((1 + products) ** 2 if kind == "polynomial" else np.tanh(products)).astype(np.float32)
    scaled = distances(points, centres, distance_power(kind))
    scaled *= betas.astype(np.float32)
    return 1 / (1 + scaled) if kind == "cauchy" else decay(scaled, 1.0)


Features = ColumnFeatures | ProjectionFeatures | ClusterFeatures | KernelFeatures


@dataclass(frozen=True, eq=False)
class SupportModel:
    """`statistics` has a row for each feature: the `STATISTICS` by which it was selected."""

    encoder: TableEncoder
    parts: tuple[Features, ...]
    statistics: np.ndarray

    def features(self, X: Any) -> np.ndarray:
        return feature_matrix(self.parts, self.encoder.encode(X))

    def feature_names(self) -> list[str]:
        """The features in words, numbered so that they differ even where the words are cut short."""
        named = [(part.family, name) for part in self.parts for name in part.names(self.encoder)]
        letters = {"projections": "z", "clusters": "h", "kernels": "k"}
        return [
            f"{letters[family]}{place}: {name}" if family in letters else name
            for place, (family, name) in enumerate(named)
        ]

    @property
    def holds_training_rows(self) -> bool:
        return any(isinstance(part, KernelFeatures) for part in self.parts)

    def check(self) -> None:
        self.encoder.check()
        for part in self.parts:
            part.check(self.encoder)
        shape = (sum(map(len, self.parts)), len(STATISTICS))
        require(self.parts and self.statistics.shape == shape, "its statistics do not match its features")
