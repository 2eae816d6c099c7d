"""Weighted sums of a table's columns, in the columns' own units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featlift.errors import require
from featlift.tables.families.space import NUMBER, Space
from featlift.tables.schema.encoder import TableEncoder

_SPELLED_COLUMNS = 12


@dataclass(frozen=True, eq=False)
class Projections:
    """The points of an unsoftened `space` times (coordinates, projections) `directions`.

    The space's centring is undone, so that each projection is the plain sum that its formula shows.
    """

    space: Space
    directions: np.ndarray

    @classmethod
    def of(cls, space: Space, directions: np.ndarray) -> Projections:
        """Keep only the coordinates that some direction uses."""
        used = np.flatnonzero(directions.any(axis=1))
        return cls(subspace(space, used), directions[used].astype(np.float64))

    def __len__(self) -> int:
        return self.directions.shape[1]

    @cached_property
    def coefficients(self) -> np.ndarray:
        """The directions per unit of each column."""
        return self.directions * point_scales(self.space)[:, None]

    @cached_property
    def offsets(self) -> np.ndarray:
        return np.where(self.space.codes == NUMBER, self.space.shifts, 0) @ self.coefficients

    @cached_property
    def digits(self) -> np.ndarray:
        """Those that each is printed with: more on a column far from zero, such as a day number."""
        remoteness = abs(np.where(self.space.codes == NUMBER, self.space.shifts, 0)) @ abs(self.coefficients)
        return 4 + np.log10(1 + remoteness / (np.linalg.norm(self.directions, axis=0) + 1e-300)).astype(int)

    def values(self, inputs: np.ndarray) -> np.ndarray:
        return self.space.points(inputs) @ self.directions + self.offsets

    def formulas(self, encoder: TableEncoder) -> list[str]:
        """Such as `height - 0.35*weight + [smoker is yes]`; long sums show their largest parts."""
        names = [
            name if code == NUMBER else f"[{name}]"
            for name, code in zip(self.space.names(encoder), self.space.codes, strict=True)
        ]
        formulas = []
        for direction, coefficients, digits in zip(
            self.directions.T, self.coefficients.T, self.digits, strict=True
        ):
            count = np.count_nonzero(direction)
            shown = np.sort(np.argsort(-np.abs(direction), kind="stable")[: min(count, _SPELLED_COLUMNS)])
            parts = "".join(_signed(coefficients[place], names[place], digits) for place in shown)
            rest = f" + {count - len(shown)} more" if count > len(shown) else ""
            formulas.append(parts.removeprefix(" + ").lstrip() + rest)
        return formulas

    def check(self, encoder: TableEncoder) -> None:
        self.space.check(encoder)
        is_valid = self.directions.ndim == 2 and len(self.directions) == len(self.space)
        require(is_valid, "its directions do not match its columns")


def point_scales(space: Space) -> np.ndarray:
    """How much each coordinate grows with a unit of its column."""
    return space.gains * np.where(space.codes == NUMBER, space.scales, 1)


def subspace(space: Space, kept: np.ndarray) -> Space:
    fields = ("columns", "codes", "shifts", "scales", "gains")
    return replace(space, **{field: getattr(space, field)[kept] for field in fields})


def _signed(coefficient: float, name: str, digits: int) -> str:
    size = f"{abs(coefficient):.{digits}g}"
    return f" {'-' if coefficient < 0 else '+'} {name if size == '1' else f'{size}*{name}'}"
