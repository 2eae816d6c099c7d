"""Stacking (Wolpert 1992; Breiman 1996): weigh the families by how they do on rows that they did not see."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from featlift.linear.blend import Blend, blend
from featlift.linear.ridge.held_out import squared_error
from featlift.losses.targets import Targets
from featlift.model.block import Block, merged


@dataclass(frozen=True, eq=False)
class Candidate:
    """A family's own fit, with a score for each scored row from a fit that did not see it.

    It takes the place of the candidates that it `replaces`.
    """

    blocks: tuple[Block, ...]
    bias: np.ndarray
    held_out: np.ndarray
    prior: float = 1.0
    replaces: tuple[Candidate, ...] = ()

    def __add__(self, other: Candidate) -> Candidate:
        """The sum of the two scores, held out for the rows that both have."""
        count = min(len(self.held_out), len(other.held_out))
        held_out = self.held_out[:count] + other.held_out[:count]
        return Candidate(merged(self.blocks + other.blocks), self.bias + other.bias, held_out)

    def rescaled(self, slope: float, shift: np.ndarray) -> Candidate:
        blocks = tuple(block.scaled(slope) for block in self.blocks if slope)
        return Candidate(blocks, slope * self.bias + shift, slope * self.held_out + shift)


@dataclass(frozen=True)
class Stacking:
    """The constants of stacking.

    Attributes
    ----------
    sharpness : float
        A candidate's prior share goes with (least loss / its loss) to this power.
    pull : float
        The prior counts as much as about this many rows.
    least_share : float
        A candidate with less than this part of the largest share is not worth its time at prediction.
    least_slope : float
        The best candidate keeps this weight even where it ranks the rows wrongly, as a few rows may.
    """

    sharpness: float = 3.0
    pull: float = 20.0
    least_share: float = 0.1
    least_slope: float = 0.0


@dataclass(frozen=True, eq=False)
class Stack:
    """Candidates, with the non-negative weights under which their held-out scores do best together."""

    targets: Targets
    stacking: Stacking
    candidates: tuple[Candidate, ...] = ()
    # Each candidate's calibration, which the stacks that grow from this one share.
    _alone: dict[Candidate, Blend] = field(default_factory=dict, repr=False)

    def with_candidates(self, added: Iterable[Candidate]) -> Stack:
        added = tuple(added)
        gone = [old for candidate in added for old in candidate.replaces]
        kept = tuple(candidate for candidate in self.candidates if candidate not in gone)
        return (
            replace(self, candidates=kept + tuple(replace(new, replaces=()) for new in added))
            if added
            else self
        )

    def share(self, candidate: Candidate) -> float:
        """A candidate's part in the stack. The shares add up to about 1."""
        return float(self._solution[0][self.candidates.index(candidate)])

    @property
    def weights(self) -> np.ndarray:
        """What each candidate's own scores are multiplied by."""
        return self._solution[1].weights

    @property
    def loss(self) -> float:
        return self._solution[1].loss

    @cached_property
    def whole(self) -> Candidate:
        """The stack as one candidate, with its weights folded into the blocks' own."""
        fit = self._solution[1]
        whole = Candidate((), fit.bias, np.tile(fit.bias, (len(self.targets), 1)))
        for candidate, weight in zip(self.candidates, fit.weights, strict=True):
            if weight > 0:
                whole += candidate.rescaled(weight, np.zeros(1))
        return replace(whole, replaces=self.candidates)

    @cached_property
    def _solution(self) -> tuple[np.ndarray, Blend]:
        """Calibrate each candidate, then blend them. Few rows need the pull to shares set by the losses."""
        targets, alone = self.targets, self._calibrations()
        slopes, losses = (
            np.array([fit.weights[0] for fit in alone]),
            np.array([fit.loss + 1e-12 for fit in alone]),
        )
        shares, kept = np.zeros(len(alone)), np.flatnonzero(slopes > 0)
        if not len(kept):
            return shares, Blend(shares, targets.constant(), targets.mean_loss(targets.constant()))
        pairs = zip(self.candidates, alone, strict=True)
        scores = [part.held_out * fit.weights + fit.bias for part, fit in pairs]
        priors = (losses.min() / losses) ** self.stacking.sharpness * [part.prior for part in self.candidates]
        pull = self.stacking.pull * targets.dispersion(scores[losses.argmin()])
        while True:
            together = blend(
                [scores[place] for place in kept], targets, priors[kept] / priors[kept].sum(), pull
            )
            is_kept = together.weights >= self.stacking.least_share * together.weights.max()
            if is_kept.all():
                break
            kept = kept[is_kept]
        shares[kept] = together.weights
        bias = together.bias + together.weights @ [alone[place].bias for place in kept]
        return shares, replace(together, weights=shares * slopes, bias=bias)

    def _calibrations(self) -> list[Blend]:
        targets, least = self.targets, self.stacking.least_slope
        for candidate in self.candidates:
            if candidate not in self._alone:
                self._alone[candidate] = blend([candidate.held_out], targets)
        fits = [self._alone[candidate] for candidate in self.candidates]
        if fits and max(fit.weights[0] for fit in fits) < least:
            best = int(
                np.argmin([squared_error(candidate.held_out, targets) for candidate in self.candidates])
            )
            held_out = self.candidates[best].held_out
            bias = fits[best].bias + (fits[best].weights[0] - least) * targets.mean(held_out)
            fits[best] = replace(fits[best], weights=np.array([least]), bias=bias)
        return fits
