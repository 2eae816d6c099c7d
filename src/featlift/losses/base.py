"""The interface of a loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from featlift.jit import callback, compiled


class DerivativeLoop:
    """Decorates a loss's loop over `(scores, values, weights, parameter, derivatives)`.

    It fills (rows, 2 * outputs) `derivatives` with each row's weight times its gradients in the scores, and
    then times its curvatures. Python calls `exact` on float64, and other loops take the float32 `callback()`.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.exact = compiled(function)
        self.callback = callback("void(f4[:, ::1], f4[:, ::1], f4[::1], f4, f4[:, ::1])")(function)


class Unit(NamedTuple):
    """A quantity is `shift + scale * standard`."""

    shift: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True, eq=False)
class Loss(ABC):
    """A negative log likelihood of (rows, outputs) `values`, given scores of the same shape.

    Attributes
    ----------
    loop : DerivativeLoop
    largest_step : float
        The most that one Newton step may move a score. Unbounded steps diverge where outcomes are rare.
    score_name : str
        What a score is, in words.
    ratio_name : str
        What the exponential of a difference in scores is called. Empty where a score is in the target's unit.
    takes_exposure : bool
        Whether the log of an exposure can be added to a score.
    """

    loop: ClassVar[DerivativeLoop]
    largest_step: ClassVar[float] = 1e30
    score_name: ClassVar[str] = "prediction"
    ratio_name: ClassVar[str] = ""
    takes_exposure: ClassVar[bool] = False

    @abstractmethod
    def value(self, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each row's loss: half its deviance."""

    @abstractmethod
    def inverse_link(self, scores: np.ndarray) -> np.ndarray:
        """The expected values."""

    @abstractmethod
    def constant(self, values: np.ndarray, weights: np.ndarray, offsets: np.ndarray | None) -> np.ndarray:
        """The best (outputs,) scores to add to the offsets."""

    def prediction(self, scores: np.ndarray) -> np.ndarray:
        """What an estimator predicts, where that is no class."""
        return self.inverse_link(scores)

    def refusal(self, values: np.ndarray) -> tuple[np.ndarray, str]:
        """Which values it cannot take, and why."""
        return np.zeros(values.shape, bool), ""

    def check(self) -> None:
        """Raise `InputError` unless the fields are valid."""
        return

    @property
    def parameter(self) -> float:
        """A number that is passed on to `loop`."""
        return 0.0

    def derivatives(
        self, scores: np.ndarray, values: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weighted (rows, outputs) gradients and curvatures."""
        both = np.empty((len(scores), 2 * scores.shape[1]))
        arrays = (np.require(array, np.float64, ["C", "W"]) for array in (scores, values, weights))
        self.loop.exact(*arrays, float(self.parameter), both)
        return both[:, : scores.shape[1]], both[:, scores.shape[1] :]

    def coupling(self, scores: np.ndarray) -> np.ndarray | None:
        """Where a row's outputs compete: the `p` for which its Hessian, off the diagonal, is `-p p'`."""
        return None

    def dispersion(self, gradients: np.ndarray, curvatures: np.ndarray) -> float:
        """What the loss must be divided by to be a log likelihood: for the squared error, the noise."""
        return float((gradients**2).sum() / curvatures.sum())

    def smoothed(self, values: np.ndarray) -> np.ndarray:
        """The values that a calibration is fitted to."""
        return values

    def units(self, values: np.ndarray, weights: np.ndarray) -> tuple[Unit, Unit]:
        """The units in which the values, and then the scores, are near 1 while fitting."""
        return Unit(), Unit()
