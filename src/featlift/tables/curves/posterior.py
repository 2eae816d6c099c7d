"""The likeliest coefficients, and the penalties under which the rows are likeliest.

Penalties follow MacKay's (1992) updates of the evidence, under Laplace's approximation. Each batch of shapes
has a variance of its own, which is drawn towards that of its kind. The noise that a coefficient is held
against is Huber and White's sandwich estimate, so heavy tails, weights and groups are not taken for signal.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featlift.linear.newton import conjugate_gradients
from featlift.losses.targets import Targets
from featlift.tables.curves.bases import Basis, Kind
from featlift.tables.curves.design import Design
from featlift.tables.curves.hessian import Hessian
from featlift.training.validation import ValidationPlan

# In degrees of freedom: how hard a batch is drawn to its kind, and one class to the batch.
_KIND_PULL, _CLASS_PULL = 4.0, 3.0
# Of `usual_variance`: what a kind is drawn to, by one degree of freedom; and what bends start at.
_LEAST_USUAL, _FIRST_BEND = 0.4, 0.3
_LARGEST_LOG_VARIANCE = 25.0
_CONSTANT_PENALTY, _FLAT_PENALTY = 1e-4, 1e30
_LEAST_DISPERSION = 1e-12
_FOLDS, _MOST_UNITS = 4, 256
_MOST_STEPS, _TOLERANCE = 12, 1e-3
_LEVERAGE_STEPS = 3


@dataclass(frozen=True, eq=False)
class Posterior:
    """Arrays are (features, outputs). A coefficient's prior variance is its `noise` over its penalty."""

    design: Design
    targets: Targets
    coefficients: np.ndarray
    scores: np.ndarray
    penalties: np.ndarray
    noises: np.ndarray
    dispersion: float

    @classmethod
    def first(cls, design: Design, targets: Targets) -> Posterior:
        """The constant fit, under a prior that gives all columns alike shares in the score."""
        coefficients = np.zeros((len(design), targets.n_outputs))
        coefficients[0] = targets.constant()
        ones = np.ones_like(coefficients)
        fit = cls(design, targets, coefficients, design.scores(coefficients), ones, ones, 1.0)
        fit = fit._with_noises(fit.scores, freedom=1)
        if targets.groups is None and not targets.has_classes:
            # A large effect on a few rows would pass for their noise, and be shrunk, and so stay noise.
            fit = replace(fit, noises=np.full_like(fit.noises, fit.dispersion))
        variances = (
            design.variances * np.where(design.kinds == Kind.BEND, _FIRST_BEND, 1) * fit.usual_variance
        )
        return fit._with_variances(variances[:, None])

    @cached_property
    def hessian(self) -> Hessian:
        return Hessian.at(self.design, self.targets, self.scores, self.penalties)

    @property
    def usual_variance(self) -> float:
        """What one curve is expected to add to the variance of the score, before the rows are seen."""
        curves = sum(not basis.is_pair for basis in self.design.bases)
        return (4 if self.targets.has_classes else 1) / curves

    @property
    def largest_variance(self) -> float:
        """Where classes can be separated, or a count is always zero, the rows set no limit."""
        return _LARGEST_LOG_VARIANCE if self.targets.loss.ratio_name else np.inf

    @property
    def is_flat(self) -> np.ndarray:
        return self.penalties[:, 0] >= _FLAT_PENALTY

    def values(self, place: int) -> np.ndarray:
        """The (cells, outputs) table of one basis."""
        span = self.design.span(place)
        return self.design.bases[place].values(self.coefficients[span] * ~self.is_flat[span, None])

    def strongest(self) -> list[int]:
        """The places of the bases, by how far their coefficients are from zero for their variance."""
        strengths = (self.coefficients**2 * (self.hessian.diagonal + self.penalties)).sum(axis=1)
        return np.argsort(-np.add.reduceat(strengths, self.design.bounds[:-1]), kind="stable").tolist()

    def newton_step(self, hessian: Hessian, tolerance: float = _TOLERANCE) -> np.ndarray:
        """By conjugate gradients on all rows. A Hessian from nearby is enough to precondition them."""
        design, targets = self.design, self.targets
        gradients, curvatures = targets.derivatives(self.scores)
        chances = targets.loss.coupling(targets.with_offsets(self.scores))
        curvatures = curvatures if chances is None else chances * targets.weights[:, None]

        def curved(direction: np.ndarray) -> np.ndarray:
            change = design.scores(direction)
            if chances is not None:
                change -= np.einsum("nk,nk->n", change, chances)[:, None]
            return design.sums(curvatures * change) + self.penalties * direction

        descent = -design.sums(gradients) - self.penalties * self.coefficients
        return conjugate_gradients(curved, hessian.solve, descent, tolerance, _MOST_STEPS)

    def moved(self, step: np.ndarray) -> Posterior:
        """Along the step, as far as that lowers the penalised loss."""
        change, before = self.design.scores(step), self.objective(self.coefficients, self.scores)
        for length in 0.5 ** np.arange(12):
            coefficients, scores = self.coefficients + length * step, self.scores + length * change
            if self.objective(coefficients, scores) <= before:
                return replace(
                    self, coefficients=coefficients, scores=scores, targets=self.targets.profiled(scores)
                )
        return self

    def objective(self, coefficients: np.ndarray, scores: np.ndarray) -> float:
        return self.targets.total_loss(scores) + self.penalty(coefficients)

    def penalty(self, coefficients: np.ndarray) -> float:
        return float((self.penalties * coefficients**2).sum()) / 2

    def stepped(self, count: int, hessian: Hessian | None = None, tolerance: float = _TOLERANCE) -> Posterior:
        fit, hessian = self, hessian or self.hessian
        for _ in range(count):
            fit = fit.moved(fit.newton_step(hessian, tolerance))
        return fit

    def settled(self, rounds: int) -> Posterior:
        """Each round is a step for the coefficients, and then one for the penalties."""
        fit = self
        for _ in range(rounds):
            hessian, fit = fit.hessian, fit.stepped(1)
            if fit.targets.groups is None:
                fit = fit._with_noises(fit.scores, hessian.freedoms.sum(axis=0).mean())
            else:  # A fit can absorb a whole group's residuals, and would then find no noise in them.
                fit = fit._with_noises(fit.held_out(hessian), freedom=0)
            fit = fit._with_variances(fit._learned_variances(hessian))
        return fit

    def held_out(self, hessian: Hessian) -> np.ndarray:
        """Each row's score by a Newton step that leaves out its fold."""
        targets, held_out = self.targets, self.scores.copy()
        folds = ValidationPlan.settled(targets).folds(_FOLDS, self.design.training.rng("curves"))
        for fold in np.unique(folds):
            rest = replace(targets, weights=targets.weights * (folds != fold), durations=None)
            held_out[folds == fold] = (
                replace(self, targets=rest).stepped(1, hessian, 1e-2).scores[folds == fold]
            )
        return held_out

    def extended(self, bases: list[Basis], variances: dict[int, list[float]]) -> Posterior:
        """On bases that add shapes to these, with the `variances` of each one's new batches, by its place."""
        old, design = self.design, Design.of(self.design.training, bases, self.design)
        kept = np.append(
            0, np.arange(1, len(old)) + (design.bounds[: len(old.bounds)] - old.bounds)[old.owners[1:]]
        )
        is_new = np.ones(len(design), bool)
        is_new[kept] = False
        sizes = np.concatenate([variances[place] for place in sorted(variances)])
        priors = design.variances[is_new] * sizes[np.unique(design.batches[is_new], return_inverse=True)[1]]
        coefficients, penalties, noises = np.zeros((3, len(design), self.targets.n_outputs))
        coefficients[kept], penalties[kept], noises[kept] = self.coefficients, self.penalties, self.noises
        noises[is_new] = self.noises_of(design)[is_new]
        penalties[is_new] = noises[is_new] / priors[:, None]
        return replace(self, design=design, coefficients=coefficients, penalties=penalties, noises=noises)

    def flattened(self, is_flat: np.ndarray) -> Posterior:
        """With these features held at zero."""
        coefficients = np.where(is_flat[:, None], 0, self.coefficients)
        penalties = np.where(is_flat[:, None], _FLAT_PENALTY, self.penalties)
        return replace(
            self, coefficients=coefficients, scores=self.design.scores(coefficients), penalties=penalties
        )

    def noises_of(self, design: Design, scores: np.ndarray | None = None, inflation: float = 1) -> np.ndarray:
        """For each feature of any design, the variance of its gradient over its curvature."""
        targets = self.targets
        gradients, curvatures = targets.derivatives(self.scores if scores is None else scores)
        if targets.has_classes and targets.groups is None:
            variances = design.sums_of_squares(curvatures * targets.weights[:, None])
        else:
            variances = inflation * design.variances_of_sums(gradients, _units(targets))
        return np.maximum(variances / design.sums_of_squares(curvatures), self.dispersion)

    def _with_noises(self, scores: np.ndarray, freedom: float) -> Posterior:
        """From the residuals of scores that took so many degrees of freedom from them."""
        inflation = dispersion = 1.0
        if not self.targets.has_classes:
            gradients, curvatures = self.targets.derivatives(scores)
            inflation = _inflation(curvatures[:, 0], freedom)
            dispersion = inflation * self.targets.loss.dispersion(gradients, curvatures)
        fit = replace(self, dispersion=max(dispersion, _LEAST_DISPERSION))
        return replace(fit, noises=fit.noises_of(self.design, scores, inflation))

    def _with_variances(self, variances: np.ndarray) -> Posterior:
        penalties = self.noises / np.maximum(variances, 1e-25)
        penalties[0] = _CONSTANT_PENALTY * self.targets.has_classes + 1e-12
        return replace(self, penalties=penalties)

    def _learned_variances(self, hessian: Hessian) -> np.ndarray:
        """A batch's variance is its sum of squares over its degrees of freedom."""
        design, kinds = self.design, self.design.kinds[self.design.firsts] + 1
        squares = np.add.reduceat(self.coefficients**2 / design.variances[:, None], design.firsts)
        freedoms = np.add.reduceat(hessian.freedoms, design.firsts)
        all_squares, all_freedoms = squares.sum(axis=1), freedoms.sum(axis=1) / hessian.overlap
        least = _LEAST_USUAL * self.usual_variance * min(self.dispersion, 1)
        usual = (np.bincount(kinds, all_squares) + least) / (np.bincount(kinds, all_freedoms) + 1)
        variances = ((all_squares + _KIND_PULL * usual[kinds]) / (all_freedoms + _KIND_PULL))[:, None]
        if self.targets.n_outputs > 1:
            variances = (squares + _CLASS_PULL * variances) / (freedoms + _CLASS_PULL)
        return np.minimum(variances, self.largest_variance)[design.batches] * design.variances[:, None]


def _inflation(curvatures: np.ndarray, freedom: float) -> float:
    """What makes up for the part of the residuals that a fit of so many degrees of freedom has absorbed.

    It absorbs most where the curvature is high, as at large counts, and those rows weigh most in the noise.
    """
    freedom = min(freedom, 0.9 * len(curvatures))
    if freedom <= 0:
        return 1.0
    half = curvatures.sum() / freedom - curvatures.mean()  # The curvature at which a leverage is a half.
    for _ in range(_LEVERAGE_STEPS):
        leverages = curvatures / (curvatures + half)
        half *= leverages.sum() / freedom
    return float(1 / max(1 - np.average(leverages, weights=curvatures), 0.1))


def _units(targets: Targets) -> np.ndarray | None:
    """Very many groups are dealt into a few hundred units, which are as independent."""
    if targets.groups is None:
        return None
    _, firsts, groups = np.unique(targets.groups, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[groups] % _MOST_UNITS
