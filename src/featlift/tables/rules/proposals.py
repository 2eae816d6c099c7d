"""Rules worth a close look: the present ones with a condition more, or with one changed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from featlift.losses.targets import Targets
from featlift.tables.rules.grid import Choice, Grid, Rule
from featlift.tables.rules.scan import scan

Item = TypeVar("Item")

_MOST_RAMPS = 2
_PARENTS, _LINES = 24, 48
_FINDS, _FINDS_PER_PARENT = 32, 4
_TWEAKED_RULES = 3


@dataclass(frozen=True, eq=False)
class Proposer:
    grid: Grid
    targets: Targets
    most_conditions: int
    penalty: float
    rng: np.random.Generator

    def finds(
        self, rules: list[Rule], favourites: list[Rule], lanes: np.ndarray, is_stuck: bool
    ) -> list[Rule]:
        """The best single conditions, and the best extensions of some rules and parts of rules."""
        every = np.arange(len(self.grid.lines))
        (gains,), (picks,) = scan(self.grid.feature(())[None], lanes, self.grid.bins, every, self.penalty)
        order = np.argsort(-gains, kind="stable")
        singles: list[Rule] = [
            (Choice(int(line), int(picks[line])),) for line in order[: _FINDS // 2] if gains[line] > 0
        ]
        lines = np.unique([*order[:_LINES], *(choice.line for rule in rules for choice in rule)])
        parts = [rule[:place] + rule[place + 1 :] for rule in rules for place in range(len(rule))]
        parents = [rule for rule in dict.fromkeys(favourites + self._shuffled(rules + parts)) if rule]
        parents = parents[:_PARENTS]
        if is_stuck:  # Two columns may matter together though neither does alone, as in exclusive or.
            parents += [(self.grid.halving(line),) for line in self._shuffled(lines.tolist())[:_PARENTS]]
        parents = [rule for rule in parents if len(rule) < self.most_conditions]
        return singles + (self._extensions(parents, lanes, lines) if parents else [])

    def _extensions(self, parents: list[Rule], lanes: np.ndarray, lines: np.ndarray) -> list[Rule]:
        features = np.array([self.grid.feature(rule) for rule in parents])
        gains, picks = scan(features, lanes, self.grid.bins, lines, self.penalty)
        np.put_along_axis(gains, np.argsort(-gains, axis=1, kind="stable")[:, _FINDS_PER_PARENT:], 0, axis=1)
        best = np.argsort(-gains.ravel(), kind="stable")[: min(_FINDS, np.count_nonzero(gains))]
        found = [
            tuple(sorted((*parents[parent], Choice(int(lines[slot]), int(picks[parent, slot]), is_negated))))
            for parent, slot in zip(*np.unravel_index(best, gains.shape), strict=True)
            for is_negated in (False, True)
        ]
        return list(filter(self._is_readable, found))

    def tweaks(self, rules: list[Rule], is_stuck: bool) -> list[Rule]:
        """Some of the rules with one condition moved, turned round or left out."""
        tweaks = []
        for rule in self._shuffled(rules)[: _TWEAKED_RULES * (3 if is_stuck else 1)]:
            for place, choice in enumerate(rule):
                rest = rule[:place] + rule[place + 1 :]
                others = self.grid.neighbours(choice)
                others += [choice._replace(is_negated=not choice.is_negated)] if rest else []
                tweaks += [rest, *(tuple(sorted((*rest, other))) for other in others)]
        return [rule for rule in tweaks if rule and self._is_readable(rule)]

    def sharpened(self, rule: Rule, choice: Choice) -> Rule:
        """The rule with one step or ramp replaced by the step that best divides the targets near it."""
        rest = tuple(other for other in rule if other != choice)
        step = self.grid.sharpened(choice, self.grid.feature(rest) > 0.5, self.targets.values)
        return tuple(sorted((*rest, step)))

    def _is_readable(self, rule: Rule) -> bool:
        """A column comes twice only as the two ends of a range."""
        sides = {(c.line, c.is_negated and self.grid.lines[c.line].kind == "numbers") for c in rule}
        return len(sides) == len(rule) and sum(map(self.grid.is_ramp, rule)) <= _MOST_RAMPS

    def _shuffled(self, items: list[Item]) -> list[Item]:
        return [items[place] for place in self.rng.permutation(len(items))]
