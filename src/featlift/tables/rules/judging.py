"""Let rows that a search did not see say how many of its rules are earned: cross-validation (Stone 1974)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featlift.linear.glm import fit_glm
from featlift.losses.targets import Targets
from featlift.tables.rules.grid import Rule
from featlift.tables.rules.lessons import Lesson
from featlift.tables.rules.search import Search

# The numbers of rules that a search on labels makes room for, in turn.
_ROOMS = (1, 2, 5, 10, 20, 40, 70)
# In nats, over all rows. Fewer rules are taken if they are worse than the best number by less.
_TOLERANCE = 0.5


@dataclass(frozen=True)
class Lead:
    """How much lower one model's loss is than another's, in nats, and the variance of that."""

    nats: float = 0.0
    variance: float = 0.0

    @classmethod
    def of(cls, differences: np.ndarray, groups: np.ndarray | None) -> Lead:
        """From each row's weighted difference. The rows of a group vary together."""
        if groups is not None:
            _, places, sizes = np.unique(groups, return_inverse=True, return_counts=True)
            spread = np.bincount(places, differences) - sizes * differences.mean()
            return cls(differences.sum(), max(spread @ spread, len(differences) * differences.var()))
        return cls(differences.sum(), len(differences) * differences.var())

    def __add__(self, other: Lead) -> Lead:
        return Lead(self.nats + other.nats, self.variance + other.variance)

    def exceeds(self, standard_errors: float) -> bool:
        return self.nats > standard_errors * self.variance**0.5 + 1e-6


def row_losses(targets: Targets, scores: np.ndarray) -> np.ndarray:
    return targets.weights * targets.loss.value(targets.with_offsets(scores), targets.values)


def lead_between(targets: Targets, scores: np.ndarray, others: np.ndarray, noise: float) -> Lead:
    """Each gets the level that suits the targets: another baseline hazard or bend may have shifted it."""

    def losses(own: np.ndarray) -> np.ndarray:
        level = 0 if targets.has_classes else fit_glm(np.empty((len(targets), 0)), targets.after(own)).bias
        return row_losses(targets, own + level)

    return Lead.of((losses(others) - losses(scores)) / noise, targets.groups) if len(targets) else Lead()


class Fold:
    """A search, and the `rows` of its lesson that judge it. Variants go with their origins."""

    def __init__(self, lesson: Lesson, searched: np.ndarray, judging: np.ndarray) -> None:
        """Both are rows of the training."""
        self.lesson, self.rows = lesson, np.flatnonzero(np.isin(lesson.origins, judging))
        self.search = Search(lesson, np.isin(lesson.origins, searched))
        self._scores: dict[int, np.ndarray] = {}

    @property
    def targets(self) -> Targets:
        """Those of the judging rows, under the search's own bend or baseline hazard."""
        return replace(self.search.targets[self.rows], weights=self.lesson.targets.weights[self.rows])

    def grow(self, room: int) -> None:
        self.search.grow(room)
        self._scores.clear()

    def grow_in_stages(self, most: int, rival: np.ndarray | None = None) -> None:
        """Until no rule pays its price, or the rules cannot catch up with a rival's held-out scores."""
        before = 0
        for room in [*(room for room in _ROOMS if room < most), most]:
            self.grow(room)
            size = len(self.search.state.rules)
            if size <= before and room > _ROOMS[1]:
                return
            if rival is not None and room > _ROOMS[1]:
                rows = self.lesson.origins[self.rows] < len(rival)
                if self.lead_of(rival, size).nats > self.lead(size, before).nats * rows.mean():
                    return
            before = size

    def rules(self, size: int) -> list[Rule]:
        """The best of at most that number."""
        return self.search.path[self._longest_within(size)][0]

    def scores(self, size: int) -> np.ndarray:
        """Those of the judging rows."""
        size = self._longest_within(size)
        if size not in self._scores:
            rules, coefficients = self.search.path[size]
            if self.lesson.has_moving_targets:
                state = self.search.fitted(rules, coefficients)
                rules, coefficients = state.rules, state.coefficients
            self._scores[size] = self.lesson.form.grid.features([(), *rules])[:, self.rows].T @ coefficients.T
        return self._scores[size]

    def losses(self, scores: np.ndarray) -> np.ndarray:
        """Each judging row's, in nats."""
        return row_losses(self.targets, scores) / self.search.noise

    def lead(self, size: int, smaller: int = 0) -> Lead:
        return Lead.of(
            self.losses(self.scores(smaller)) - self.losses(self.scores(size)), self.targets.groups
        )

    def lead_of(self, rival: np.ndarray, size: int) -> Lead:
        """That of another model over so many rules. `rival` has its held-out scores for the first rows."""
        origins = self.lesson.origins[self.rows]
        rows = origins < len(rival)
        return lead_between(
            self.targets[rows], rival[origins[rows]], self.scores(size)[rows], self.search.noise
        )

    def _longest_within(self, size: int) -> int:
        return max(found for found in self.search.path if found <= size)


@dataclass(frozen=True, eq=False)
class Verdict:
    """What some folds say together."""

    folds: tuple[Fold, ...]

    @property
    def lesson(self) -> Lesson:
        return self.folds[0].lesson

    @property
    def share(self) -> float:
        """Of all rows, those that have judged."""
        return sum(len(fold.rows) for fold in self.folds) / len(self.lesson.origins)

    @cached_property
    def size(self) -> int:
        """The fewest rules that do about as well as any number."""
        sizes = range(1 + max(max(fold.search.path) for fold in self.folds))
        totals = np.array(
            [sum(fold.losses(fold.scores(size)).sum() for fold in self.folds) for size in sizes]
        )
        return int(np.argmax(totals <= totals.min() + _TOLERANCE * self.share))

    @property
    def lead(self) -> Lead:
        """That of those rules over a constant."""
        return sum((fold.lead(self.size) for fold in self.folds), Lead())

    def lead_of(self, rival: np.ndarray) -> Lead:
        return sum((fold.lead_of(rival, self.size) for fold in self.folds), Lead())
