"""Rules worth a close look: the present ones with a condition more, or with one changed."""

from dataclasses import dataclass

import numpy as np

from featlift.tables.rules.grid import Grid, Rule
from featlift.tables.rules.limits import Form
from featlift.tables.rules.lines import Choice
from featlift.tables.rules.scan import Hurdles, scan

_PARENTS, _LINES = 20, 48
_FINDS, _FINDS_PER_PARENT = 32, 4
_TWEAKED_RULES = 5


@dataclass(frozen=True, eq=False)
class Proposer:
    grid: Grid
    form: Form
    hurdles: Hurdles
    rng: np.random.Generator

    def finds(
        self, rules: list[Rule], favourites: list[Rule], lanes: np.ndarray, is_stuck: bool
    ) -> list[Rule]:
        """The best single conditions, and the best extensions of some rules and parts of rules."""
        every = np.arange(len(self.grid.lines))
        (gains,), (picks,) = scan(self.grid.features([()]), lanes, self.grid.bins, every, self.hurdles)
        order = np.argsort(-gains, kind="stable")
        singles: list[Rule] = [
            (Choice(line, pick),)
            for line in order[: min(_FINDS // 2, np.count_nonzero(gains))].tolist()
            for pick in (int(picks[line]), self.grid.lines[line].straight)
            if pick is not None
        ]
        lines = np.unique([*order[:_LINES], *(choice.line for rule in rules for choice in rule)])
        parts = [rule[:place] + rule[place + 1 :] for rule in rules for place in range(len(rule))]
        parents = [rule for rule in dict.fromkeys(favourites + self._shuffled(rules + parts)) if rule]
        parents = parents[:_PARENTS]
        if is_stuck:  # Two columns may matter together though neither does alone, as in exclusive or.
            parents += [(self.grid.halving(line),) for line in self._shuffled(lines.tolist())[:_PARENTS]]
        parents = [rule for rule in parents if len(rule) < self.form.most_conditions]
        return singles + (self._extensions(parents, lanes, lines) if parents else [])

    def _extensions(self, parents: list[Rule], lanes: np.ndarray, lines: np.ndarray) -> list[Rule]:
        gains, picks = scan(self.grid.features(parents), lanes, self.grid.bins, lines, self.hurdles)
        for own_gains, parent in zip(gains, parents, strict=True):
            if len(columns := self.form.columns(parent)) == self.form.most_columns:
                own_gains *= [self.grid.lines[line].column in columns for line in lines]
        np.put_along_axis(gains, np.argsort(-gains, axis=1, kind="stable")[:, _FINDS_PER_PARENT:], 0, axis=1)
        best = np.argsort(-gains.ravel(), kind="stable")[: min(_FINDS, np.count_nonzero(gains))]
        found = []
        for parent, slot in zip(*np.unravel_index(best, gains.shape), strict=True):
            choice = Choice(int(lines[slot]), int(picks[parent, slot]))
            found += [joined(parents[parent], side) for side in (choice, self.grid.opposite(choice))]
        return found

    def tweaks(self, rules: list[Rule], is_stuck: bool) -> list[Rule]:
        """Some of the rules with one condition moved, turned round or left out."""
        tweaks = []
        for rule in self._shuffled(rules)[: _TWEAKED_RULES * (3 if is_stuck else 1)]:
            for place, choice in enumerate(rule):
                rest = rule[:place] + rule[place + 1 :]
                others = self.grid.neighbours(choice) + [self.grid.opposite(choice)] * bool(rest)
                tweaks += [rest, *(joined(rest, other) for other in others)]
        return tweaks

    def _shuffled[Item](self, items: list[Item]) -> list[Item]:
        return [items[place] for place in self.rng.permutation(len(items))]


def joined(rule: Rule, choice: Choice) -> Rule:
    return tuple(sorted((*rule, choice)))
