"""Search for the few rules whose weighted sum has the lowest loss, with a price on each condition.

Each round takes some proposals, estimates from the loss's curvature what adding or swapping in each
would gain, and makes the best moves that a refit confirms.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from featlift import progress
from featlift.linear.forward import Moves
from featlift.linear.glm import LinearFit, fit_glm
from featlift.losses.targets import Targets
from featlift.tables.rules.conditions import Condition
from featlift.tables.rules.grid import Grid, Rule
from featlift.tables.rules.proposals import Proposer
from featlift.tables.rules.scan import scan_lanes

_SPARE_ROUNDS, _MOST_STALLS, _MOVES_PER_ROUND = 4, 2, 3
_RUNNERS_UP = 12


class Prices(NamedTuple):
    """What detail costs, in units of the loss. `weight` is the penalty on squared weights."""

    rule: float
    further_condition: float
    odd_threshold: float
    ramp: float
    weight: float

    def times(self, factor: float) -> Prices:
        return Prices(*(factor * price for price in self))


@dataclass(frozen=True, eq=False)
class State:
    """`features` is (rules, rows), and `cost` is the fit's loss plus the rules' prices."""

    rules: list[Rule]
    features: np.ndarray
    fit: LinearFit
    cost: float


class Search:
    def __init__(
        self, grid: Grid, targets: Targets, prices: Prices, most_conditions: int, rng: np.random.Generator
    ) -> None:
        self._grid, self._targets, self._prices = grid, targets, prices
        self._proposer = Proposer(grid, targets, most_conditions, prices.weight, rng)
        self._size = 0
        self._runners_up: list[Rule] = []
        self._refused: set[Rule] = set()
        self._state = self._fitted([], np.empty((0, len(targets)), np.float32))

    @property
    def rules(self) -> list[tuple[Condition, ...]]:
        """The best rules so far, with their conditions in the table's order and a range's low end first."""
        rules = (map(self._grid.condition, rule) for rule in self._state.rules)
        return [
            tuple(sorted(rule, key=lambda condition: (condition.column, condition.is_negated)))
            for rule in rules
        ]

    def run(self, sizes: Iterable[int]) -> State:
        """Make room for each number of rules in turn. With little room, rules are perfected, not patched."""
        for size in sizes if self._grid.lines else ():
            rounds, stalls, self._size = size - self._size + _SPARE_ROUNDS, 0, size
            self._refused.clear()
            for done in range(rounds):
                before = self._state
                if candidates := self._candidates(is_stuck=stalls > 0):
                    self._improve(candidates)
                progress.advance("rules", done + 1, rounds)
                stalls = stalls + 1 if self._state is before else 0
                if stalls == _MOST_STALLS:
                    break
            self._sharpen()
        return self._state

    def _sharpen(self) -> None:
        """Move each threshold to its best place off the grid, if that pays at the present weights."""
        for place in range(len(self._state.rules)):
            for choice in self._state.rules[place]:
                state, fit = self._state, self._state.fit
                rule = self._proposer.sharpened(state.rules[place], choice)
                rules, features = state.rules.copy(), state.features.copy()
                rules[place], features[place] = rule, self._grid.feature(rule)
                changed = np.flatnonzero(features[place] != state.features[place])
                before, after = (
                    self._targets[changed].total_loss(own[:, changed].T @ fit.weights + fit.bias)
                    for own in (state.features, features)
                )
                if len(changed) and after + self._price(rule) < before + self._price(state.rules[place]):
                    self._state = self._fitted(rules, features, np.vstack([fit.bias, fit.weights]).T)

    def _candidates(self, is_stuck: bool) -> list[Rule]:
        rules, lanes = self._state.rules, scan_lanes(self._state.fit.residuals, self._curvatures())
        finds = self._proposer.finds(rules, rules[-2:] + self._runners_up[:4], lanes, is_stuck)
        proposed = dict.fromkeys(finds + self._proposer.tweaks(rules, is_stuck) + self._runners_up)
        return [rule for rule in proposed if rule not in self._refused and rule not in rules]

    def _price(self, rule: Rule) -> float:
        prices, price = self._prices, self._prices.rule - self._prices.further_condition
        for choice in rule:
            price += prices.further_condition + prices.odd_threshold * (choice.threshold < np.inf)
            price += prices.ramp * self._grid.is_ramp(choice)
        return price

    def _curvatures(self) -> np.ndarray:
        """A confident mistake has no curvature, and would promise an endless gain."""
        fit = self._state.fit
        return np.maximum(fit.curvatures, np.abs(fit.residuals) / self._targets.loss.largest_step)

    def _fitted(self, rules: list[Rule], features: np.ndarray, guess: np.ndarray | None = None) -> State:
        """`guess` is (outputs, 1 + rules), the bias first."""
        start = None if guess is None else (guess.T[1:], guess.T[0])
        tolerance = 0.3 if guess is None else 0.3 + 1e-3 * self._state.fit.loss
        fit = fit_glm(features.T, self._targets, self._prices.weight, start, tolerance)
        return State(rules, features, fit, fit.loss + sum(map(self._price, rules)))

    def _improve(self, candidates: list[Rule]) -> None:
        features = np.array([self._grid.feature(rule) for rule in candidates])
        prices = np.array([self._price(rule) for rule in candidates])
        assessed, least = None, 0.1 * self._prices.rule
        for _ in range(_MOVES_PER_ROUND):
            if assessed is not self._state:
                assessed, moves = self._state, self._moves(features)
                gains = self._gains(moves, prices)
            old, new = map(int, np.unravel_index(gains.argmax(), gains.shape))
            if gains[old, new] < least:
                break
            incoming, kept = (
                candidates[new : new + 1],
                [place for place in range(len(assessed.rules)) if place != old],
            )
            guess = moves.weights_after(
                old + 1 if old < len(assessed.rules) else None, new if incoming else None
            )
            rules = [assessed.rules[place] for place in kept] + incoming
            trial = self._fitted(rules, np.vstack([assessed.features[kept], features[new : new + 1]]), guess)
            if trial.cost < assessed.cost - least / 2:
                self._state, self._refused = trial, set()
                prices[new : new + 1] = np.inf
            elif old < len(assessed.rules) < self._size:
                gains[:-1] = 0  # A rule that is never wrong has no curvature, and looks cheap to remove.
            else:
                self._refused.update(incoming)
                gains[slice(None) if incoming else old, new] = 0
        self._runners_up = [
            candidates[p] for p in np.argsort(prices - moves.adding(), kind="stable")[:_RUNNERS_UP]
        ]

    def _moves(self, features: np.ndarray) -> Moves:
        """Each class is treated as a problem of its own. The bias is the first of the chosen features."""
        fit, penalty = self._state.fit, self._prices.weight
        design = np.vstack([self._grid.feature(()), self._state.features])
        curvatures = np.ascontiguousarray(self._curvatures().T, np.float32)
        both = np.vstack([design, features])
        products = np.array([(design * curvature) @ both.T for curvature in curvatures], np.float64)
        gram = products[:, :, : len(design)] + np.diag([1e-3] + [penalty] * (len(design) - 1))
        norms = (curvatures @ (features**2).T).astype(np.float64) + penalty
        slopes = (features @ fit.residuals.astype(np.float32)).T.astype(np.float64)
        return Moves(gram, products[:, :, len(design) :], norms, slopes, np.vstack([fit.bias, fit.weights]).T)

    def _gains(self, moves: Moves, prices: np.ndarray) -> np.ndarray:
        """(rule to remove, candidate to add) net gains. The last row and column stand for none."""
        refunds = np.array([self._price(rule) for rule in self._state.rules])
        gains = np.zeros((len(refunds) + 1, len(prices) + 1))
        gains[:-1, :-1] = moves.swapping()[1:] - prices + refunds[:, None]
        gains[:-1, -1] = refunds - moves.dropping()[1:]
        if len(refunds) < self._size:
            gains[-1, :-1] = moves.adding() - prices
        return gains
