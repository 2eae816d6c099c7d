"""With a time column, the latest rows judge each rule again: what held once need not hold still."""

from collections.abc import Iterator

import numpy as np

from featlift.tables.rules.grid import Grid, Rule
from featlift.tables.rules.judging import Fold
from featlift.tables.rules.lessons import Lesson
from featlift.tables.rules.proposals import joined
from featlift.tables.time.clock import clocks
from featlift.training.validation import ValidationPlan

_EARLIER_SHARE = 0.75
# In nats. By chance the latest rows may speak a little against a sound rule, or for a steady trend's end.
_PROOF = 2.0


def lasting_rules(lesson: Lesson, rules: list[Rule], time: int) -> tuple[list[Rule], Fold]:
    """The rules but for those whose earlier weight harms the latest rows; and the fold that is judged there.

    A ramp on a clock is a trend. Those rows also say whether it goes on, or levels off.
    """
    training, grid = lesson.training, lesson.form.grid
    plan = ValidationPlan.settled(training.targets)
    fold = Fold(lesson, *plan.forward(training.inputs[:, time], _EARLIER_SHARE))
    fold.search.take(rules)
    timed, is_earlier = (
        clocks(training.inputs, training.encoder.levels, time),
        fold.search.targets.weights > 0,
    )
    trends = {rule: list(_trends(rule, grid, timed, is_earlier)) for rule in rules}
    ended = {trend for own in trends.values() for trend in own[:-1]}

    def cost_of(rules: list[Rule]) -> float:
        loss = float(fold.losses(fold.search.fitted(rules).scores[fold.rows]).sum())
        return loss + _PROOF * (len(ended.intersection(rules)) - len(rules))

    for rule in sorted(rules, key=lambda rule: cost_of([own for own in rules if own != rule])):
        others = [own for own in rules if own != rule]
        versions = [[*others, own] for own in trends[rule] or [rule] if own not in others]
        rules = min([*versions, others], key=cost_of)
    rules = lesson.support.held_together(rules, grid)
    fold.search.take(rules)
    return rules, fold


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
