"""A measure of the signals that may be worth naming, before it has been tested."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featlift.signals.findings.record import Place, Rhythm


@dataclass(frozen=True, eq=False)
class Lead:
    """It was picked as the best of so many `tests`, for one `output`.

    Attributes
    ----------
    values : ndarray of shape (scored signals,)
        The measure. Where it has a spatial filter, each signal's comes from the other folds.
    finding : callable
        Makes the finding from the measure's slopes.
    """

    values: np.ndarray
    output: int
    tests: int
    finding: Callable[[np.ndarray], Place | Rhythm]
