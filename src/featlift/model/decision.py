"""From probabilities to a class, where one class is to be detected."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from featlift.errors import listed, option, require


@dataclass(frozen=True)
class Decision:
    """The class at the place `positive` is predicted from a probability of `threshold` up.

    Below that, or with no threshold, the most probable class is.
    """

    positive: int | None = None
    threshold: float | None = None

    @classmethod
    def of(cls, classes: np.ndarray | None, positive: Any = None, threshold: float | None = None) -> Decision:
        """`positive` is a class or its name; by default the second of two."""
        if classes is None:
            require(positive is None, f"{option('positive')} names a class, but the outcome is a number.")
            require(threshold is None, f"{option('threshold')} is for classes, but the outcome is a number.")
            return cls()
        labels, names = classes.tolist(), list(map(str, classes))
        place = 1 if len(names) == 2 else None
        if positive is not None:
            is_known = str(positive) in names or positive in labels
            require(
                is_known, f"{option('positive', positive)} is not among the classes, {listed(names, 20)}."
            )
            place = names.index(str(positive)) if str(positive) in names else labels.index(positive)
        if threshold is None:
            return cls(place)
        is_probability = isinstance(threshold, Real) and 0 <= threshold <= 1
        require(
            is_probability, f"{option('threshold')} must be a probability from 0 to 1, not {threshold!r}."
        )
        require(
            place is not None, f"Say with {option('positive')} which of {listed(names)} the threshold is for."
        )
        return cls(place, float(threshold))

    def codes(self, chances: np.ndarray) -> np.ndarray:
        """The place of each row's class, from (rows, classes) probabilities."""
        if self.threshold is not None:
            chances = chances.copy()
            chances[:, self.positive] = np.where(chances[:, self.positive] >= self.threshold, 2, -1)
        return chances.argmax(axis=1)
