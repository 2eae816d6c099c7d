"""Search for the few rules whose weighted sum has the lowest loss, with a price on each condition.

Each round takes some proposals, estimates from the loss's curvature what adding or swapping in each
would gain, and makes the best moves that a refit confirms.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from featlift import progress
from featlift.linear.forward import Moves
from featlift.linear.glm import LinearFit, fit_glm
from featlift.tables.rules.grid import Rule
from featlift.tables.rules.lessons import Lesson
from featlift.tables.rules.lines import Choice
from featlift.tables.rules.proposals import Proposer, joined
from featlift.tables.rules.scan import Hurdles, scan_lanes

_SPARE_ROUNDS, _MOST_STALLS, _MOVES_PER_ROUND = 4, 2, 3
_RUNNERS_UP, _MOST_POOLED = 12, 16


@dataclass(frozen=True, eq=False)
class State:
    """`features` is (rules, rows), and `cost` is the fit's loss plus the rules' prices."""

    rules: list[Rule]
    features: np.ndarray
    fit: LinearFit
    cost: float

    @property
    def scores(self) -> np.ndarray:
        return self.features.T @ self.fit.weights + self.fit.bias

    @property
    def coefficients(self) -> np.ndarray:
        """(outputs, 1 + rules), the bias first."""
        return np.vstack([self.fit.bias, self.fit.weights]).T


class Search:
    """Rows that are not searched weigh nothing. `path` has each number's best rules, with their weights."""

    def __init__(self, lesson: Lesson, is_searched: np.ndarray, rules: list[Rule] | None = None) -> None:
        self._lesson, self._form, self._grid = lesson, lesson.form, lesson.form.grid
        self._support, self._rng = lesson.support.within(is_searched), lesson.training.rng("rules")
        self._runners_up: list[Rule] = []
        self._refused: set[Rule] = set()
        self._room = len(rules or [])
        self.path: dict[int, tuple[list[Rule], np.ndarray]] = {}
        self.targets = replace(lesson.targets, weights=lesson.targets.weights * is_searched)
        self._settle(np.tile(self.targets.constant(), (len(self.targets), 1)))
        self._adopt(self.fitted([]))
        if rules:
            self._adopt(self.fitted(self._support.held_together(rules, self._grid)))

    @property
    def level(self) -> np.ndarray:
        """What the scores lack of the searched rows' mean, where Huber's loss has ignored a long tail."""
        return self.targets.after(self.state.scores).constant()

    def take(self, rules: list[Rule]) -> None:
        """Weigh rules that were found on other rows."""
        self._settle(self.fitted(rules).scores)
        self._adopt(self.fitted(rules))

    def grow(self, room: int) -> None:
        """Make room for so many rules. With little room, rules are perfected, not patched."""
        wanted = max(room - len(self.state.rules), room // 2)
        rounds, stalls, self._room = 2 * wanted // _MOVES_PER_ROUND + _SPARE_ROUNDS, 0, room
        self._refused.clear()
        if not self._lesson.is_taught and self.state.rules:
            self._settle(self.state.scores)
            self._adopt(self.fitted(self.state.rules, self.state.coefficients, self.state.features))
        for done in range(rounds if room else 0):
            before = self.state
            self._improve(self._candidates(is_stuck=stalls > 0))
            progress.advance("rules", done + 1, rounds)
            stalls = stalls + 1 if self.state is before else 0
            if stalls == _MOST_STALLS:
                break
        if not self._lesson.is_taught:
            self._simplify()
        for rule in self.state.rules:
            for choice in rule:
                rule = self._sharpened(rule, choice)

    def fitted(
        self, rules: list[Rule], guess: np.ndarray | None = None, features: np.ndarray | None = None
    ) -> State:
        """Rules whose weight would break a constraint are left out. `guess` is at the coefficients."""
        features = self._grid.features(rules) if features is None else features
        start = None if guess is None else (guess.T[1:], guess.T[0])
        tolerance = 0.3 * self.noise + (0 if guess is None else 1e-3 * self.state.fit.loss)
        fit = fit_glm(features.T, self.targets, self._prices.weight, start, tolerance)
        leeways = fit.weights[:, 0] * list(map(self._form.sign, rules))
        if leeways.min(initial=0) < 0:
            return self.fitted([rule for place, rule in enumerate(rules) if place != leeways.argmin()])
        return State(rules, features, fit, fit.loss + sum(map(self._price, rules)))

    def _settle(self, scores: np.ndarray) -> None:
        """Prices are in nats, so they follow the noise that is left."""
        self.targets, self.noise = self._lesson.at(self.targets, scores)
        self._prices = prices = self._lesson.prices.times(self.noise)
        self._price = cache(partial(prices.of, grid=self._grid))
        hurdles = Hurdles(
            *np.array([prices.weight, prices.luck, self._support.least_rows - 0.01], np.float32)
        )
        self._proposer = Proposer(self._grid, self._form, hurdles, self._rng)

    def _adopt(self, state: State) -> None:
        self.state = state
        self.path = {size: found for size, found in self.path.items() if size < len(state.rules)}
        self.path[len(state.rules)] = state.rules, state.coefficients

    def _simplify(self) -> None:
        """Several plain conditions may say the same as a few products, though no single swap gets there."""
        rules = self.state.rules
        singles = [(choice._replace(is_negated=False),) for rule in rules if len(rule) > 1 for choice in rule]
        pool = list(dict.fromkeys(rules + self._support.held(singles, self._grid)))
        if not len(rules) < len(pool) <= _MOST_POOLED:
            return
        state = self.fitted(pool)
        while state.rules:
            moves = self._moves(state, state.features[:0])
            savings = np.array(list(map(self._price, state.rules))) - moves.dropping()[1:]
            if savings[worst := int(savings.argmax())] <= 0 and len(state.rules) <= self._room:
                break
            kept = state.rules[:worst] + state.rules[worst + 1 :]
            state = self.fitted(kept, moves.weights_after(worst + 1, None))
        if state.cost < self.state.cost:
            self._adopt(state)

    def _sharpened(self, rule: Rule, choice: Choice) -> Rule:
        """Move a threshold to its best place off the grid, if that pays at the present weights."""
        if rule not in (state := self.state).rules:
            return rule
        place, rest = state.rules.index(rule), tuple(other for other in rule if other != choice)
        scope = self._grid.feature(rest)

        def losses(rows: np.ndarray, feature: np.ndarray) -> np.ndarray:
            features, targets = state.features[:, rows], self.targets[rows]
            features[place] = feature[rows]
            scores = targets.with_offsets(features.T @ state.fit.weights + state.fit.bias)
            return targets.weights * targets.loss.value(scores, targets.values)

        rows = (scope > 0) & (self.targets.weights > 0)
        step = self._grid.sharpened(choice, rows, lambda near: losses(near, 0 * scope) - losses(near, scope))
        sharp = joined(rest, step)
        feature = self._grid.feature(sharp)
        changed = np.flatnonzero(feature != state.features[place])
        gain = (losses(changed, state.features[place]) - losses(changed, feature)).sum()
        if gain <= max(self._price(sharp) - self._price(rule), -np.inf if len(changed) else 0):
            return rule
        if sharp in state.rules or not self._support.holds(feature[None])[0]:
            return rule
        if not self._support.admits(sharp, self._grid, np.delete(state.features, place, axis=0)):
            return rule
        self._adopt(self.fitted([sharp if own == rule else own for own in state.rules], state.coefficients))
        return sharp

    def _candidates(self, is_stuck: bool) -> list[Rule]:
        rules = self.state.rules
        lanes = scan_lanes(self.state.fit.residuals, self._curvatures(self.state), self._support.is_counted)
        finds = self._proposer.finds(rules, rules[-2:] + self._runners_up[:4], lanes, is_stuck)
        finds += self._proposer.tweaks(rules, is_stuck)
        proposed = dict.fromkeys(finds + self._runners_up)
        known = self._refused.union(rules)
        return [rule for rule in proposed if rule not in known and self._form.allows(rule)]

    def _curvatures(self, state: State) -> np.ndarray:
        """A confident mistake has no curvature, and would promise an endless gain."""
        fit = state.fit
        return np.maximum(fit.curvatures, np.abs(fit.residuals) / self.targets.loss.largest_step)

    def _improve(self, candidates: list[Rule]) -> None:
        if not candidates:
            return
        features = self._grid.features(candidates)
        prices = np.where(self._support.holds(features), list(map(self._price, candidates)), np.inf)
        assessed, least = None, 0.03 * self.noise + 0.1 * self._prices.luck
        for _ in range(_MOVES_PER_ROUND):
            if assessed is not self.state:
                assessed, moves = self.state, self._moves(self.state, features)
                gains = self._gains(moves, candidates, prices)
            old, new = map(int, np.unravel_index(gains.argmax(), gains.shape))
            if gains[old, new] < least:
                break
            count, incoming = len(assessed.rules), candidates[new : new + 1]
            kept = [place for place in range(count) if place != old]
            if incoming and not self._support.admits(incoming[0], self._grid, assessed.features[kept]):
                self._refused.update(incoming)
                gains[:, new] = 0
                continue
            guess = moves.weights_after(old + 1 if old < count else None, new if incoming else None)
            rules = [assessed.rules[place] for place in kept] + incoming
            trial = self.fitted(rules, guess, np.vstack([assessed.features[kept], features[new : new + 1]]))
            if trial.cost < assessed.cost - least / 2:
                self._adopt(trial)
                self._refused.clear()
                prices[new : new + 1] = np.inf
            elif old < count < self._room and gains[-1].max() >= least:
                gains[:-1] = 0  # A rule that is never wrong has no curvature, and looks cheap to remove.
            else:
                self._refused.update(incoming)
                gains[slice(None) if incoming else old, new] = 0
        ranked = np.argsort(prices - moves.adding(), kind="stable")
        self._runners_up = [candidates[place] for place in ranked[:_RUNNERS_UP]]

    def _moves(self, state: State, features: np.ndarray) -> Moves:
        """Each class is treated as a problem of its own. The bias is the first of the chosen features."""
        penalty, design = self._prices.weight, np.vstack([self._grid.feature(()), state.features])
        curvatures = np.ascontiguousarray(self._curvatures(state).T, np.float32)
        both = np.vstack([design, features])
        products = np.array([(design * curvature) @ both.T for curvature in curvatures], np.float64)
        gram = products[:, :, : len(design)] + np.diag([1e-3] + [penalty] * (len(design) - 1))
        norms = (curvatures @ (features**2).T).astype(np.float64) + penalty
        slopes = (features @ state.fit.residuals.astype(np.float32)).T.astype(np.float64)
        return Moves(gram, products[:, :, len(design) :], norms, slopes, state.coefficients)

    def _gains(self, moves: Moves, candidates: list[Rule], prices: np.ndarray) -> np.ndarray:
        """(rule to remove, candidate to add) net gains. The last row and column stand for none."""
        rules = self.state.rules
        refunds = np.array(list(map(self._price, rules)))
        gains = np.zeros((len(rules) + 1, len(prices) + 1))
        gains[:-1, :-1] = moves.swapping()[1:] - prices + refunds[:, None]
        gains[:-1, -1] = refunds - moves.dropping()[1:]
        if len(rules) < self._room:
            gains[-1, :-1] = moves.adding() - prices
        if self._grid.has_signs:
            gains[:, :-1][moves.directions()[1:] * list(map(self._form.sign, candidates)) < 0] = 0
        if self._form.most_joint <= len(rules):
            old, new = self._form.are_joint([*rules, ()]), self._form.are_joint([*candidates, ()])
            gains[old.sum() - old[:, None] + new > self._form.most_joint] = 0
        return gains
