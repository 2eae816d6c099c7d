"""What was found, as it is saved with a model."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.signals.layout import Layout


@dataclass(frozen=True, eq=False)
class Finding:
    """A measure of a signal that goes with the target, and that the model's score follows.

    Attributes
    ----------
    slopes : ndarray of shape (outputs,)
        How far each score moves with one standard deviation of the measure.
    pattern : ndarray of shape (channels,)
        How strongly each channel sees it. The largest entry is 1, unless no channel shows it alone.
    """

    slopes: np.ndarray
    pattern: np.ndarray

    @property
    def importance(self) -> float:
        return float(np.sqrt(np.mean(self.slopes**2)))

    def check(self, layout: Layout) -> None:
        fits = self.slopes.ndim == 1 and self.slopes.size and self.pattern.shape == (layout.n_channels,)
        require(fits, "its findings do not fit its signals")


@dataclass(frozen=True, eq=False)
class Rhythm(Finding):
    """The log power of a source, from `low` to `high` cycles a sample."""

    low: float
    high: float

    def check(self, layout: Layout) -> None:
        super().check(layout)
        require(0 <= self.low < self.high <= 0.5, "its findings do not fit its signals")


@dataclass(frozen=True, eq=False)
class Place(Finding):
    """The level of a source from sample `first` to `last` or, if it `is_peak`, that above the samples around.

    `curve` is the course of what differs on the strongest channel, there and as far on either side.
    """

    first: int
    last: int
    is_peak: bool
    curve: np.ndarray

    def check(self, layout: Layout) -> None:
        super().check(layout)
        fits = type(self.first) is type(self.last) is int and 0 <= self.first <= self.last < layout.n_times
        require(fits and self.curve.ndim == 1 and self.curve.size, "its findings do not fit its signals")


@dataclass(frozen=True, eq=False)
class Findings:
    """`rhythms` and `places` come with the most important first, and there are none without skill.

    Attributes
    ----------
    count : int
        The signals that were scored by fits that did not see them, or 0 if nothing was measured.
    has_skill : bool
        Whether those scores beat chance beyond reasonable doubt.
    score, baseline : float
        Their accuracy, and that of always naming the commonest class. For a number they are the root mean
        squared error, and that of the mean.
    """

    count: int = 0
    has_skill: bool = False
    score: float = 0.0
    baseline: float = 0.0
    rhythms: tuple[Rhythm, ...] = ()
    places: tuple[Place, ...] = ()

    def check(self, layout: Layout) -> None:
        for finding in (*self.rhythms, *self.places):
            finding.check(layout)
