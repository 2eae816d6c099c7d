"""What a solver is asked to fit."""

from dataclasses import dataclass, field, replace

import numpy as np

from featlift.losses.base import Loss
from featlift.losses.classes import Logistic, LogLoss, Softmax
from featlift.losses.cox import Cox
from featlift.losses.squared import Squared

_BY_ROW = ("values", "weights", "groups", "offsets", "durations")


@dataclass(frozen=True)
class Targets:
    """Values under a loss.

    Attributes
    ----------
    values : ndarray of shape (rows, outputs)
        One 0/1 column for two classes, one for each class for more, or the number itself.
    weights : ndarray of shape (rows,)
    groups : ndarray of shape (rows,), optional
        Rows with the same number must be left out together.
    loss : Loss
    offsets : ndarray of shape (rows, outputs), optional
        The log of an exposure, and what an earlier fit has scored. The methods here add it to all scores.
    durations : ndarray of shape (rows,), optional
        For survival, the time to the event or to the end of follow-up. The values are then the events.
    """

    values: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None = None
    loss: Loss = field(default_factory=Squared)
    offsets: np.ndarray | None = None
    durations: np.ndarray | None = None

    @classmethod
    def of_classes(
        cls, codes: np.ndarray, n_classes: int, weights: np.ndarray, groups: np.ndarray | None = None
    ) -> Targets:
        scored, loss = (np.arange(n_classes), Softmax()) if n_classes > 2 else (np.array([1]), Logistic())
        return cls((codes[:, None] == scored).astype(np.float64), weights, groups, loss)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: np.ndarray | slice) -> Targets:
        arrays = {name: array[rows] for name in _BY_ROW if (array := getattr(self, name)) is not None}
        return Targets(**arrays, loss=self.loss)

    @property
    def n_outputs(self) -> int:
        return self.values.shape[1]

    @property
    def has_classes(self) -> bool:
        return isinstance(self.loss, LogLoss)

    @property
    def codes(self) -> np.ndarray:
        """Each row's class number. Numbers are all of one class."""
        if not self.has_classes:
            return np.zeros(len(self), np.intp)
        return self.values.argmax(axis=1) if self.n_outputs > 1 else self.values[:, 0].astype(np.intp)

    @property
    def labels(self) -> np.ndarray:
        """One number for each row: its class number, or the target itself."""
        return self.codes if self.has_classes else self.values[:, 0]

    @property
    def outcomes(self) -> np.ndarray:
        """(rows, any): all that is known of how each row came out."""
        return np.column_stack(
            [self.labels, *(part for part in (self.offsets, self.durations) if part is not None)]
        )

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The weighted mean over the rows."""
        return self.weights @ values / self.weights.sum()

    def with_offsets(self, scores: np.ndarray) -> np.ndarray:
        """(rows, outputs) whole scores, from those of all rows or of each."""
        scores = scores if self.offsets is None else scores + self.offsets
        return scores if scores.ndim == 2 else np.tile(scores, (len(self), 1))

    def total_loss(self, scores: np.ndarray) -> float:
        return float(self.weights @ self.loss.value(self.with_offsets(scores), self.values))

    def mean_loss(self, scores: np.ndarray) -> float:
        return self.total_loss(scores) / float(self.weights.sum())

    def derivatives(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted (rows, outputs) gradients and curvatures."""
        return self.loss.derivatives(self.with_offsets(scores), self.values, self.weights)

    def dispersion(self, scores: np.ndarray) -> float:
        return self.loss.dispersion(*self.derivatives(scores))

    def constant(self) -> np.ndarray:
        """The best scores that ignore the inputs."""
        return self.loss.constant(self.values, self.weights, self.offsets)

    def after(self, scores: np.ndarray) -> Targets:
        """What is left to fit once these scores are given."""
        return replace(self, offsets=self.with_offsets(scores))

    def profiled(self, scores: np.ndarray) -> Targets:
        """For survival, the targets under the baseline hazard that suits these scores.

        Else the same.
        """
        if self.durations is None:
            return self
        assert isinstance(self.loss, Cox) and self.offsets is not None
        rows = self.durations, self.values[:, 0]
        given = self.offsets - self.loss.offsets(*rows)
        loss = (
            Cox.fitted(*rows, self.weights, (scores + given)[:, 0]) if self.weights @ rows[1] else self.loss
        )
        return replace(self, loss=loss, offsets=loss.offsets(*rows) + given)

    def profile_loss(self, scores: np.ndarray) -> float:
        """`total_loss`. For survival it is the partial likelihood's, which compares between baselines."""
        if self.durations is None:
            return self.total_loss(scores)
        baseline, ended = self.profiled(scores).loss, self.values[:, 0] * self.weights > 0
        assert isinstance(baseline, Cox)
        steps = np.diff(baseline.hazards, prepend=0)[np.searchsorted(baseline.times, self.durations[ended])]
        return float(-self.weights[ended] @ (scores[ended, 0] + np.log(steps)))

    def linearised(self) -> Targets:
        """The least-squares problem whose solution is a Newton step from the offsets.

        With no offsets the values serve as they are, since stacking finds the step's length.
        """
        if self.offsets is None:
            return self
        gradients, curvatures = self.loss.derivatives(self.offsets, self.values, np.ones(len(self)))
        shared = curvatures.mean(axis=1)  # The outputs of a ridge share their row weights.
        return Targets(-gradients / shared[:, None], self.weights * shared, self.groups)
