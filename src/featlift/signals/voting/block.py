"""The chosen local classifiers of a `LocalVotingClassifier`, as a block of features."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.model.block import Attributions, Block, Term, weight_sizes
from featlift.signals.lifting.encoder import GridEncoder
from featlift.signals.lifting.kernels import Kernel


@dataclass(frozen=True, eq=False)
class Voter:
    """A local classifier cut out of its transform. It reads the box that starts at (`top`, `first`).

    `filters` is (taps, channels, samples). `words` names its level and subproblem.
    """

    top: int
    first: int
    filters: np.ndarray
    taps: np.ndarray
    bias: float
    kernel: Kernel | None
    words: str

    @property
    def box(self) -> tuple[slice, slice, slice]:
        _, height, width = self.filters.shape
        return np.s_[:, self.top : self.top + height, self.first : self.first + width]

    def scores(self, signals: np.ndarray) -> np.ndarray:
        window = self.filters.reshape(len(self.taps), -1) @ signals[self.box].reshape(len(signals), -1).T
        return self.taps @ window + self.bias + (0 if self.kernel is None else self.kernel.scores(window))


@dataclass(frozen=True, eq=False)
class VoteBlock(Block):
    """A feature is a voter's vote, +1 or -1, or unless `by_sign` its score.

    With pairs of three or more classes, a class scores its margin over its closest rival, so a class
    that wins all of its subproblems comes first. Each voter then gives two features, one for each side,
    and a feature is zero while its subproblem is not that side's closest.
    `seats` is (features, 3): the voter, the output that it counts for, and the rival's number.
    """

    voters: tuple[Voter, ...]
    seats: np.ndarray
    n_rivals: int
    by_sign: bool
    spreads: np.ndarray

    def features(self, inputs: np.ndarray) -> np.ndarray:
        scores = np.array([voter.scores(inputs) for voter in self.voters]).reshape(-1, len(inputs))
        voter, output, rival = self.seats.T
        # Rounding must not turn the abstention of a classifier that saw nothing into a vote.
        votes = (np.sign(scores.round(12)) if self.by_sign else scores)[voter]
        if self.n_rivals > 1:
            margins = np.zeros((self.weights.shape[1], self.n_rivals, len(inputs)))
            np.add.at(margins, (output, rival), votes * self.weights.sum(axis=1, keepdims=True))
            votes *= margins.round(12).argmin(axis=1)[output] == rival[:, None]
        return votes.T

    def _names(self, encoder: GridEncoder) -> list[str]:
        return [
            f"{encoder.place(rows.start, rows.stop - 1, times.start, times.stop - 1)} ({voter.words})"
            for voter in self.voters
            for _, rows, times in [voter.box]
        ]

    def feature_names(self, encoder: GridEncoder) -> list[str]:
        names = self._names(encoder)
        return [names[voter] for voter in self.seats[:, 0]]

    def _by_voter(self, values: np.ndarray) -> np.ndarray:
        totals = np.zeros((len(self.voters), *values.shape[1:]))
        np.add.at(totals, self.seats[:, 0], values)
        return totals

    def terms(self, encoder: GridEncoder) -> list[Term]:
        importances = self._by_voter(weight_sizes(self.weights) * self.spreads)
        rows = zip(self._names(encoder), importances, self._by_voter(self.weights), strict=True)
        return [Term(name, "local classifiers", float(size), weights) for name, size, weights in rows]

    def attributions(self, inputs: np.ndarray, encoder: GridEncoder) -> Attributions:
        """A vote belongs to its whole support, so it is spread evenly over that."""
        values = np.zeros((*inputs.shape, self.weights.shape[1]))
        for feature, weights, (index, output, _) in zip(
            self.features(inputs).T, self.weights, self.seats, strict=True
        ):
            voter = self.voters[index]
            values[..., output][voter.box] += feature[:, None, None] * weights[output] / voter.filters[0].size
        return Attributions(values, np.zeros(self.weights.shape[1]))

    def check(self, encoder: GridEncoder) -> None:
        count, outputs = self.weights.shape
        fits = self.seats.shape == (count, 3) and self.spreads.shape == (count,)
        require(
            fits and self.seats.dtype.kind == "i" and 1 <= self.n_rivals <= outputs, "its votes do not fit"
        )
        limits = (len(self.voters), outputs, self.n_rivals)
        require(((self.seats >= 0) & (self.seats < limits)).all(), "its votes name voters that it lacks")
        for voter in self.voters:
            shape = voter.filters.shape
            fits = len(shape) == 3 and voter.taps.shape == shape[:1] and min(shape) > 0
            require(
                fits and (voter.kernel is None or voter.kernel.fits(voter.taps.shape)), "a voter is malformed"
            )
            for span, size in zip(
                voter.box[1:], (encoder.layout.n_channels, encoder.layout.n_times), strict=True
            ):
                require(
                    type(span.start) is int and 0 <= span.start < span.stop <= size,
                    "a voter reads outside the signal",
                )
