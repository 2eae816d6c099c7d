"""Choose and weigh the local classifiers that decide each binary subproblem."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from featlift.signals.lifting.plan import Plan
from featlift.signals.lifting.training import (
    BinarySubproblem,
    fit_stage,
    fit_stage_with_scores,
    subproblem_sides,
)
from featlift.signals.lifting.transform import Lifting, subproblem_name, turned
from featlift.signals.voting.block import VoteBlock, Voter

_ROWS_FOR_TIES = 256


@dataclass(frozen=True)
class Election:
    """How voters are chosen: at most `count` for each subproblem, to vote `by_sign` or to be blended."""

    plans: tuple[Plan, ...]
    count: int
    by_sign: bool
    classes: np.ndarray

    def run(self, signals: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> VoteBlock:
        n_classes = len(self.classes)
        every_sides = subproblem_sides(n_classes)
        are_pairs = n_classes > 2 and (every_sides == 0).any()
        voters: list[Voter] = []
        seats, strengths = [], []
        for sides in every_sides:
            # Balanced sides keep a rare class from losing every vote; calibration restores its share.
            subproblem = BinarySubproblem.between(sides, codes, weights, balanced=True)
            winner, loser = int(sides.argmax()), int(sides.argmin())
            for voter, strength in self._choose(signals, subproblem, subproblem_name(sides, self.classes)):
                if are_pairs:  # The winner has the higher number, and no class is its own rival.
                    seats += [(len(voters), winner, loser), (len(voters), loser, winner - 1)]
                    strengths += [strength, -strength]
                else:
                    seats.append((len(voters), winner if n_classes > 2 else 0, 0))
                    strengths.append(strength)
                voters.append(voter)
        table = np.array(seats, dtype=np.int64).reshape(-1, 3)
        block_weights = np.eye(n_classes if n_classes > 2 else 1)[table[:, 1]] * np.array(strengths)[:, None]
        n_rivals = n_classes - 1 if are_pairs else 1
        return VoteBlock(block_weights, tuple(voters), table, n_rivals, self.by_sign, np.ones(len(table)))

    def _choose(
        self, signals: np.ndarray, subproblem: BinarySubproblem, name: str
    ) -> list[tuple[Voter, float]]:
        if not len(subproblem.rows):
            return []
        plan, earlier = self.plans[-1], []
        if len(self.plans) == 2:
            earlier = [fit_stage(signals, subproblem, self.plans[0])]
            signals = turned(earlier[0].apply(signals[subproblem.rows]), len(plan.grid))
            subproblem = subproblem.alone()
        details = np.flatnonzero(np.tile(plan.grid.is_detail, signals.shape[1]))
        if self.by_sign:
            stage = fit_stage(signals, subproblem, plan)
            # Many classifiers may share one error. The squared error then tells them apart.
            some = slice(None, None, 1 + len(subproblem.rows) // _ROWS_FOR_TIES)
            misses = (
                stage.apply(signals[subproblem.rows[some]]) + stage.bias - subproblem.signs[some, None, None]
            )
            losses = np.tensordot(subproblem.weights[some], misses**2, 1)
            best = np.lexsort([losses.ravel()[details], stage.errors.ravel()[details].round(9)])[: self.count]
            strengths = np.full(len(best), 1 / len(best))
        else:
            stage, scores = fit_stage_with_scores(signals, subproblem, plan)
            best, strengths = sparse_blend(
                scores.reshape(stage.bias.size, -1)[details], subproblem, self.count
            )
        lifting = Lifting(earlier[0], stage) if earlier else Lifting(stage)
        return list(zip(_voters(lifting, details[best], name), strengths, strict=True))


def sparse_blend(
    scores: np.ndarray, subproblem: BinarySubproblem, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """At most `count` rows of `scores`, with the non-negative weights that best predict the signs.

    Each step adds the classifier that best explains what the others leave, and refits all weights.
    """
    roots = np.sqrt(subproblem.weights / subproblem.total)
    scores, goal = scores * roots.astype(scores.dtype), subproblem.signs * roots
    sizes = np.linalg.norm(scores, axis=1) + 1e-6
    chosen, weights, residual = np.empty(0, np.intp), np.empty(0), goal
    for _ in range(2 * count):  # A step may also drop an earlier choice.
        gains = scores @ residual.astype(scores.dtype) / sizes
        if len(chosen) == count or gains.max() < 1e-4:
            break
        chosen = np.append(chosen, gains.argmax())
        weights = nnls(scores[chosen].T, goal)[0]
        chosen, weights = chosen[weights > 0], weights[weights > 0]
        residual = goal - weights @ scores[chosen]
    return chosen, weights


def _voters(lifting: Lifting, chosen: np.ndarray, subproblem: str) -> list[Voter]:
    """Cut out some classifiers of the last stage, given by their flat index in it."""
    stage = lifting.stages[-1]
    outputs = np.argsort(lifting.by_output(np.arange(stage.bias.size).reshape(stage.bias.shape)))[chosen]
    levels, voters = stage.grid.places()[0], []
    for index, (top, _, first, _), filters in zip(
        chosen, lifting.boxes()[outputs].tolist(), lifting.filters(outputs), strict=True
    ):
        at = divmod(int(index), len(stage.grid))
        kernel = None if stage.kernel is None else deepcopy(stage.kernel[at])
        words = f"{subproblem}, level {levels[at[1]]}, error {stage.errors[at]:.0%}"
        voters.append(Voter(top, first, filters, stage.taps[at].copy(), float(stage.bias[at]), kernel, words))
    return voters
