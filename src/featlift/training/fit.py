"""Fit families in stages, and stack them. Tables and signals differ only in the stages that they list."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from featlift.parallel import thread_map
from featlift.progress import advance
from featlift.training.family import Family, Training
from featlift.training.stacking import Candidate, Stack, Stacking

# The families of a stage are fitted side by side, so the slowest should come first.
Stages = Sequence[Sequence[Family]]


def fit_stages(training: Training, stages: Stages, stacking: Stacking) -> Candidate:
    """The stack of every family that supports the training. Each stage sees the stack of the earlier ones."""
    stack = Stack(training.scored, stacking)
    for done, stage in enumerate(stages):
        advance("families", done, len(stages))
        families = [family for family in stage if family.supports(training)]
        stack = stack.with_candidates(chain(*thread_map(partial(_fit, training, stack), families)))
    return replace(stack.whole, replaces=())


def _fit(training: Training, stack: Stack, family: Family) -> list[Candidate]:
    return [replace(found, prior=found.prior * family.prior) for found in family.fit(training, stack)]
