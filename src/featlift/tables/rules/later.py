"""With a time column, each rule is judged by itself on later rows: what held once need not hold still."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from featlift.tables.rules.grid import Grid, Rule
from featlift.tables.rules.judging import Fold, Lead
from featlift.tables.rules.proposals import joined

# In nats. A few last rows cannot show that a steady trend has stopped, though by chance they may favour it.
_PRICE_OF_AN_END = 2.0


def lasting_rules(fold: Fold, clocks: np.ndarray) -> tuple[list[Rule], np.ndarray, Lead]:
    """The fold's rules that help on its judging rows; their scores there, and their lead over a constant.

    A ramp on one of the `clocks` is a trend. Those rows also say whether it goes on, or levels off.
    """

    def scores_of(rules: list[Rule]) -> np.ndarray:
        return fold.search.fitted(rules).scores[fold.rows]

    def cost_of(rules: list[Rule]) -> float:
        return float(fold.losses(scores_of(rules)).sum()) + _PRICE_OF_AN_END * len(ended.intersection(rules))

    rules, grid = fold.search.state.rules, fold.lesson.form.grid
    is_searched = fold.search.targets.weights > 0
    trends = {rule: list(_trends(rule, grid, clocks, is_searched)) for rule in rules}
    ended = {trend for own in trends.values() for trend in own[:-1]}
    for rule in sorted(rules, key=lambda rule: cost_of([own for own in rules if own != rule])):
        others = [own for own in rules if own != rule]
        rules = min([others, *([*others, own] for own in trends[rule] or [rule])], key=cost_of)
    differences = fold.losses(scores_of([])) - fold.losses(scores_of(rules))
    return rules, scores_of(rules), Lead.of(differences, fold.targets.groups)


def _trends(rule: Rule, grid: Grid, clocks: np.ndarray, is_searched: np.ndarray) -> Iterator[Rule]:
    """Where a ramp ends near the searched rows' last time or later, the rule with each such end in turn."""
    for choice in rule:
        line = grid.lines[choice.line]
        if line.column in clocks and line.is_ramp(choice):
            (start, end), (starts, ends) = line.shapes[choice.pick], line.shapes.T
            is_sibling = (starts == start) & (ends > start)
            last = ends[is_sibling & (ends <= line.codes[is_searched].max())].max(initial=start + 1)
            for pick in np.flatnonzero(is_sibling & (ends >= last) & (end >= last)).tolist():
                yield joined(tuple(own for own in rule if own != choice), choice._replace(pick=pick))
