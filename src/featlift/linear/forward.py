"""Choose a few features out of many: orthogonal least squares, with swap moves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featlift.losses.targets import Targets

_NEGLIGIBLE = 1e-7


@dataclass(frozen=True, eq=False)
class Moves:
    """What adding, dropping or swapping a feature would gain, by a quadratic loss at its minimum.

    The first axis is the output; `gram`, `cross` and `norms` may have one entry for all outputs.
    `gram` (., chosen, chosen) and `norms` (., candidates) include the penalty. `cross` is
    (., chosen, candidates), `slopes` (outputs, candidates) holds the candidates' inner products
    with the residuals, and `weights` is (outputs, chosen).
    """

    gram: np.ndarray
    cross: np.ndarray
    norms: np.ndarray
    slopes: np.ndarray
    weights: np.ndarray

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self.gram)

    @cached_property
    def _loadings(self) -> np.ndarray:
        """Each candidate regressed on the chosen features."""
        return self._inverse @ self.cross

    @cached_property
    def _novelty(self) -> np.ndarray:
        """The squared length of what that regression leaves."""
        explained = np.einsum("bsp,bsp->bp", self.cross, self._loadings)
        return np.maximum(self.norms - explained, _NEGLIGIBLE * self.norms)

    @cached_property
    def _own_novelty(self) -> np.ndarray:
        return 1 / np.einsum("bss->bs", self._inverse)

    def adding(self) -> np.ndarray:
        """(candidates,) gains."""
        return (self.slopes**2 / self._novelty).sum(axis=0) / 2

    def dropping(self) -> np.ndarray:
        """(chosen,) costs."""
        return (self.weights**2 * self._own_novelty).sum(axis=0) / 2

    def swapping(self) -> np.ndarray:
        """(chosen, candidates) gains of putting a candidate in the place of a chosen feature."""
        freed = self._loadings * self._own_novelty[:, :, None]
        novelty = self._novelty[:, None] + freed * self._loadings
        if len(self.gram) == 1:  # Expanding the square spares an array over outputs, chosen and candidates.
            own, mixed = (self.weights**2).sum(axis=0)[:, None], self.weights.T @ self.slopes
            gains = ((self.slopes**2).sum(axis=0) + freed[0] * (2 * mixed + freed[0] * own)) / novelty[0]
        else:
            gains = ((self.slopes[:, None] + freed * self.weights[:, :, None]) ** 2 / novelty).sum(axis=0)
        return gains / 2 - self.dropping()[:, None]

    def directions(self) -> np.ndarray:
        """(chosen + 1, candidates) signs of the new first weight: after each swap, and last after adding."""
        freed = self._loadings[0] * (self._own_novelty[0] * self.weights[0])[:, None]
        return np.sign(np.vstack([self.slopes[0] + freed, self.slopes[0]]))

    def weights_after(self, dropped: int | None, added: int | None) -> np.ndarray:
        """(outputs, features) weights at the new minimum, with the added candidate last."""
        gram, right = self.gram, (self.gram @ self.weights[:, :, None])[:, :, 0]
        if added is not None:
            cross = self.cross[:, :, added]
            gram = np.block([[gram, cross[:, :, None]], [cross[:, None], self.norms[:, added, None, None]]])
            right = np.column_stack([right, self.slopes[:, added] + (cross * self.weights).sum(axis=1)])
        kept = [place for place in range(right.shape[1]) if place != dropped]
        return np.linalg.solve(gram[:, kept][:, :, kept], right[:, kept, None])[:, :, 0]


def select_features(
    features: np.ndarray, targets: Targets, count: int, penalty: float = 1.0, swaps: int | None = None
) -> np.ndarray:
    """The places of at most `count` features whose ridge fit to the targets has a low loss.

    Features are standardised here, so `penalty` counts in rows. After the forward pass the best
    swap is made while one helps, at most `swaps` times (by default `count`). Each move reads
    `features` once, in their own precision.
    """
    root = np.sqrt(targets.weights)[:, None].astype(features.dtype)
    columns = _standardised(features, targets, root)
    centred = (root * (targets.values - targets.mean(targets.values))).astype(features.dtype)
    products = (centred.T @ columns).astype(np.float64)
    norms = np.full((1, features.shape[1]), targets.weights.sum() + penalty)
    least_gain = _NEGLIGIBLE * float((centred**2).sum())
    chosen: list[int] = []
    cross = np.empty((count, features.shape[1]))
    for _ in range(count + (count if swaps is None else swaps)):
        used = cross[: len(chosen)]
        gram = used[:, chosen] + penalty * np.eye(len(chosen))
        weights = np.linalg.solve(gram, products[:, chosen].T).T
        moves = Moves(gram[None], used[None], norms, products - weights @ used, weights)
        is_full = len(chosen) == count
        gains = moves.swapping() if is_full else moves.adding()[None]
        gains[:, chosen] = 0
        if not gains.max(initial=0) > least_gain:
            break
        place, best = map(int, np.unravel_index(gains.argmax(), gains.shape))
        place = place if is_full else len(chosen)
        chosen[place : place + 1] = [best]
        cross[place] = columns[:, best] @ columns
    return np.array(chosen, dtype=np.intp)


def _standardised(features: np.ndarray, targets: Targets, root: np.ndarray) -> np.ndarray:
    """Weighted columns whose squares sum to the total weight; constant ones become zero."""
    columns = features - features[targets.weights.argmax()]  # Makes a constant exactly zero.
    columns -= (targets.weights / targets.weights.sum()).astype(features.dtype) @ columns
    columns *= root
    spread = np.sqrt(np.einsum("np,np->p", columns, columns, dtype=np.float64) / targets.weights.sum())
    columns /= np.where(spread > 0, spread, 1).astype(features.dtype)
    return columns
