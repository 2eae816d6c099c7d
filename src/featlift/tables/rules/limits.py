"""Which rules may be in a model at all: by their form, and by the rows that they rest on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from featlift.losses.targets import Targets
from featlift.tables.rules.grid import Grid, Rule
from featlift.tables.rules.lines import Choice
from featlift.tables.settings import Settings

LEAST_ROWS, LEAST_EVENTS, _LEAST_GROUPS = 10, 5, 5
_MOST_CONDITIONS, _MOST_RAMPS = 4, 2
_SAMPLED_ROWS = 15
# Nine of a rule's ten rows hold this share of its variance, so any more means that it has fewer.
_MOST_SHARE_OF_FEW = 1 - 1 / LEAST_ROWS


@dataclass(frozen=True, eq=False)
class Form:
    """At most `most_joint` rules may be on more than one column."""

    grid: Grid
    most_conditions: int
    most_columns: int
    most_joint: float

    @classmethod
    def of(cls, grid: Grid, settings: Settings) -> Form:
        is_additive = not settings.wants("boxes") and settings.wants("columns", "windows")
        most, pairs = 1 if is_additive else _MOST_CONDITIONS, settings.interactions
        return cls(grid, most, most, np.inf) if pairs is None else cls(grid, most, 2 if pairs else 1, pairs)

    def columns(self, rule: Rule) -> set[int]:
        return {self.grid.lines[choice.line].column for choice in rule}

    def are_joint(self, rules: list[Rule]) -> np.ndarray:
        return np.array([len(self.columns(rule)) > 1 for rule in rules], int)

    def allows(self, rule: Rule) -> bool:
        """A line comes twice only as the two ends of a range, and no constraint pulls against another."""
        if not 0 < len(rule) <= self.most_conditions:
            return False
        for first, second in pairwise(rule):
            if first.line == second.line and not self._is_range(first, second):
                return False
        if any(first.line == third.line for first, third in zip(rule, rule[2:], strict=False)):
            return False
        if len(rule) > _MOST_RAMPS and sum(map(self.grid.is_ramp, rule)) > _MOST_RAMPS:
            return False
        if len(rule) > self.most_columns and len(self.columns(rule)) > self.most_columns:
            return False
        return not self.grid.has_signs or len(self._signs(rule)) <= 1

    def sign(self, rule: Rule) -> int:
        """That which its weight must have, or 0. No condition is negative, so the score is then monotonic."""
        return sum(self._signs(rule))

    def _is_range(self, first: Choice, second: Choice) -> bool:
        line = self.grid.lines[first.line]
        are_opposed = line.kind == "numbers" and first.is_negated != second.is_negated
        return are_opposed and not (line.is_ramp(first) and line.is_ramp(second))

    def _signs(self, rule: Rule) -> set[int]:
        return {self.grid.signs[own.line] * (-1 if own.is_negated else 1) for own in rule} - {0}


def events_of(targets: Targets) -> np.ndarray:
    """Which rows are events: under a log link those above zero, and else all but the commonest outcome's."""
    if targets.loss.ratio_name and not targets.has_classes:
        return targets.labels > 0
    _, places, counts = np.unique(targets.labels, return_inverse=True, return_counts=True)
    return places != counts.argmax()


@dataclass(frozen=True, eq=False)
class Support:
    """The rows that count, which of those are events, and their groups.

    A search on a `share` of the rows asks a rule for that share of the least.
    """

    is_counted: np.ndarray
    is_event: np.ndarray
    groups: np.ndarray | None
    share: float = 1.0

    def within(self, is_searched: np.ndarray) -> Support:
        is_counted = self.is_counted & is_searched
        return replace(self, is_counted=is_counted, share=is_counted.sum() / self.is_counted.sum())

    @property
    def least_rows(self) -> int:
        return int(LEAST_ROWS * self.share)

    @cached_property
    def _tallies(self) -> np.ndarray:
        return np.column_stack([self.is_counted, self.is_counted & self.is_event]).astype(np.float32)

    def held(self, rules: Sequence[Rule], grid: Grid) -> list[Rule]:
        return list(compress(rules, self.holds(grid.features(rules))))

    def held_together(self, rules: Sequence[Rule], grid: Grid) -> list[Rule]:
        kept: list[Rule] = []
        for rule in self.held(rules, grid):
            kept += [rule] * self.admits(rule, grid, grid.features(kept))
        return kept

    def holds(self, features: np.ndarray) -> np.ndarray:
        """Whether each of the (rules, rows) features rests on enough rows and events, and its complement too.

        Under a ramp, the rows count as Kish's effective sample size. Events count as seen or, if that is
        more, as expected by chance: a rule may rest on their absence.
        """
        totals = self._tallies.sum(axis=0)
        sums, squares = features @ self._tallies, np.square(features) @ self._tallies[:, 0]
        is_enough = self._rows_apart(features) >= self.least_rows
        for (rows, events), own_squares in (
            (sums.T, squares),
            ((totals - sums).T, totals[0] - 2 * sums[:, 0] + squares),
        ):
            scale = rows / np.maximum(own_squares, 1e-3) * (1 + 1e-4)
            is_enough &= scale * rows >= self.least_rows
            is_enough &= scale * np.maximum(events, rows * totals[1] / totals[0]) >= int(
                LEAST_EVENTS * self.share
            )
        return is_enough if self.groups is None else is_enough & self._span_groups(features)

    def admits(self, rule: Rule, grid: Grid, others: np.ndarray) -> bool:
        """Whether each of a rule's conditions matters on enough rows, as does each rule beside the rest.

        Two rules on many rows each may differ on a single one, and together print its outcome.
        """
        rests = [rule[:place] + rule[place + 1 :] for place in range(len(rule))]
        feature, *wider = grid.features([rule, *rests]).compress(self.is_counted, axis=1)
        if min(np.count_nonzero(own != feature) for own in wider) < self.least_rows:
            return False
        design = np.vstack([others.compress(self.is_counted, axis=1), feature])
        design -= design.mean(axis=1, keepdims=True)
        inverse = np.linalg.inv(design @ design.T + 1e-3 * np.eye(len(design)))
        # Each is in proportion to what the other features leave unexplained of one.
        squares = np.square(inverse.astype(np.float32) @ design)
        few = max(min(self.least_rows - 1, len(feature) // 10), 1)
        largest = np.partition(squares, -few)[:, -few:].sum(axis=1)
        return bool((largest <= _MOST_SHARE_OF_FEW * squares.sum(axis=1)).all())

    def _rows_apart(self, features: np.ndarray) -> np.ndarray:
        """The rows off a feature's usual value. On a sparse column, most rows lie at one point of a ramp."""
        sample = np.sort(features[:, np.flatnonzero(self.is_counted)[:_SAMPLED_ROWS]])
        return np.count_nonzero((features != sample[:, [sample.shape[1] // 2]]) & self.is_counted, axis=1)

    def _span_groups(self, features: np.ndarray) -> np.ndarray:
        """Ten visits of one patient are one patient. A few groups are sites, and a rule may be about one."""
        order, starts = self._by_group
        ordered, least = features[:, order], min(_LEAST_GROUPS, len(starts) // 4)
        sides = (np.logical_or.reduceat(side, starts, axis=1) for side in (ordered > 0, ordered < 1))
        return np.minimum(*(side.sum(axis=1) for side in sides)) >= least

    @cached_property
    def _by_group(self) -> tuple[np.ndarray, np.ndarray]:
        """The counted rows in order of their group, and where each group starts."""
        assert self.groups is not None
        rows = np.flatnonzero(self.is_counted)
        order = rows[np.argsort(self.groups[rows], kind="stable")]
        return order, np.unique(self.groups[order], return_index=True)[1]
