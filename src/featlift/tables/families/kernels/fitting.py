"""Kernel ridge regression on Nystroem centres, with the width and penalty that a few rows chose."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from featlift.linear.ridge.nystroem import Basis, Solution, solve
from featlift.losses.targets import Targets
from featlift.parallel import slices, thread_map
from featlift.progress import advance
from featlift.tables.block import spread_of
from featlift.tables.families.from_line import Correction
from featlift.tables.families.kernels.bandwidth import MOST_SEARCHED_CENTRES, Bandwidth, search_bandwidth
from featlift.tables.families.kernels.basis import KernelBasis
from featlift.tables.families.kernels.block import KernelBlock
from featlift.tables.families.kernels.centres import group_means
from featlift.tables.families.kernels.relevance import with_relevance
from featlift.tables.families.space import Space
from featlift.tables.streaming.refinement import Refinable, Totals
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate, Stack

_MOST_CENTRES = 2048
# The curvature is estimated well from this many rows for each centre.
_ROWS_PER_CENTRE_SOLVED, _LEAST_ROWS_SOLVED = 16, 12_000


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelCandidate(Refinable):
    bandwidth: Bandwidth
    n_centres: int


@dataclass(frozen=True, kw_only=True)
class Kernels(Correction):
    """With a `power` of 2, Gaussian kernels on standardised values. With 1, Laplace kernels on ranks.

    Until they have shown their worth, rows times centres stay near `trial_values`. More classes need more.
    """

    names: tuple[str, ...] = ("kernels",)
    power: int
    trial_values: float = 4e5
    least_trial_centres: int = 200
    learns_relevance: bool = True
    most_rows: float = np.inf

    def supports(self, training: TableTraining) -> bool:
        return super().supports(training) and len(training) <= self.most_rows

    def fit_rest(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        settings, space = training.settings, Space.of(training, ranked=self.power == 1)
        if (
            self.power == 2 and not training.targets.has_classes
        ):  # Only the line goes on, where it has earned that.
            space = space.bounded(training)
        if not (
            bandwidth := search_bandwidth(training.linearised, space, self.power, settings.rows_per_centre)
        ):
            return []
        if self.learns_relevance:
            bandwidth = with_relevance(training.linearised, bandwidth)
        count = _useful_centres(training, bandwidth)
        is_alone = settings.families == set(self.names) or settings.rows_per_centre == 1
        if not is_alone or len(training) >= 8000:
            centres = max(self.least_trial_centres, self.trial_values / len(training))
            count = min(count, int(centres * training.targets.n_outputs**0.5))
        return [_fit_kernels(training, bandwidth, count)]


@dataclass(frozen=True, kw_only=True)
class MoreCentres(Correction):
    """Kernels are costly on large tables, so only those that count in the stack get more centres.

    From the `full_share` up, they get all that are of use, and a width that more rows chose.
    """

    least_share: float = 0.15
    full_share: float = 0.4
    searched_rows: int = 2400

    def fit_rest(self, training: TableTraining, stack: Stack) -> list[Candidate]:
        kernels = [candidate for candidate in stack.candidates if isinstance(candidate, KernelCandidate)]
        counting = [candidate for candidate in kernels if stack.share(candidate) >= self.least_share]
        return list(chain(*thread_map(partial(self._enlarged, training, stack), counting)))

    def _enlarged(self, training: TableTraining, stack: Stack, best: KernelCandidate) -> list[Candidate]:
        first = bandwidth = best.bandwidth
        has_room = self.searched_rows * MOST_SEARCHED_CENTRES <= training.settings.budget.design_cells
        if has_room and stack.share(best) >= self.full_share and len(training) > 3 * self.searched_rows:
            start = first.plain_space, first.basis.power, first.rows_per_centre
            bandwidth = search_bandwidth(training.linearised, *start, self.searched_rows, first.rung) or first
        count = min(_useful_centres(training, bandwidth), len(training) // bandwidth.rows_per_centre)
        count = training.settings.n_centres or int(count * min(1, stack.share(best) / self.full_share))
        if count <= best.n_centres * (1 if training.settings.n_centres else 1.25):
            return []
        return [replace(_fit_kernels(training, bandwidth, count), replaces=(best,))]


def _useful_centres(training: TableTraining, bandwidth: Bandwidth) -> int:
    """Centres beyond a few for each effective parameter add nothing. Those grow with the rows."""
    settings, growth = training.settings, len(training) / len(bandwidth.rows)
    useful = int(max(len(bandwidth.basis), 2 * bandwidth.fit.freedom * growth**0.7))
    wanted = _MOST_CENTRES if settings.rows_per_centre == 1 else min(useful, _MOST_CENTRES)
    return settings.n_centres or min(wanted, settings.budget.centres)


def _fit_kernels(training: TableTraining, bandwidth: Bandwidth, n_centres: int) -> Candidate:
    fit, size, n_scored = bandwidth.fit, bandwidth.rows_per_centre, training.n_scored
    if len(bandwidth.rows) == len(training) and len(bandwidth.basis) == min(n_centres, len(training) // size):
        block = _block(bandwidth, bandwidth.basis, fit.weights, spread_of(fit.held_out))
        return Candidate((block,), fit.bias, fit.held_out[:n_scored])
    advance("kernels", 0, 0)
    rows = training.fitting_rows(max(_LEAST_ROWS_SOLVED, _ROWS_PER_CENTRE_SOLVED * n_centres))
    points, targets = bandwidth.space.points(training.inputs[rows]), training.linearised.targets
    mean = targets.mean(targets.values)
    targets = _centred(targets[rows], mean)
    spread_out = points[:: max(1, len(points) // (2 * n_centres * size))]
    basis = KernelBasis(training.device, group_means(spread_out, n_centres, size), bandwidth.basis.power)
    solution = solve(basis, points, targets, fit.penalty * (len(points) / len(bandwidth.rows)) ** -0.25)
    fitted = _Fitted(training, bandwidth, basis, mean, solution, training.targets.weights[rows].sum())
    if rows.start == 0:
        return fitted.candidate(solution.held_out(points[:n_scored], targets[:n_scored]) + mean)
    if rows.stop >= len(training):
        return fitted.candidate()
    inputs, targets = training.inputs[n_scored:], training.targets[n_scored:]
    return fitted.refined(Totals(fitted.accumulator(inputs, targets), targets.weights.sum(), len(targets)))


@dataclass(frozen=True, eq=False)
class _Fitted:
    """`weight` is that of the rows which the solution's curvature comes from."""

    training: TableTraining
    bandwidth: Bandwidth
    basis: KernelBasis
    mean: np.ndarray
    solution: Solution
    weight: float

    @property
    def accumulator(self) -> partial[np.ndarray]:
        return partial(_residual_sums, self.bandwidth.space, self.basis, self.solution.weights, self.mean)

    def refined(self, totals: Totals) -> Candidate:
        solution = self.solution.improved(
            totals.sums * (self.weight / totals.weight), self.weight / totals.n_rows
        )
        return replace(self, solution=solution).candidate()

    def candidate(self, held_out: np.ndarray | None = None) -> Candidate:
        """Without `held_out`, the scored rows took no part in the fit, and are simply scored."""
        block = _block(self.bandwidth, self.basis, self.solution.weights, 0.0)
        if held_out is None:
            held_out = self.training.scores_of((block,), self.mean, slice(self.training.n_scored))
        blocks = (replace(block, spread=spread_of(held_out)),)
        return KernelCandidate(
            blocks,
            self.mean,
            held_out,
            accumulator=self.accumulator,
            refined=self.refined,
            bandwidth=self.bandwidth,
            n_centres=len(self.basis),
        )


def _block(bandwidth: Bandwidth, basis: KernelBasis, weights: np.ndarray, spread: float) -> KernelBlock:
    return KernelBlock(
        weights, spread, bandwidth.space, basis.centres, basis.power, bandwidth.rows_per_centre
    )


def _centred(targets: Targets, mean: np.ndarray) -> Targets:
    return replace(targets, values=targets.values - mean)


def _residual_sums(
    space: Space, basis: Basis, weights: np.ndarray, mean: np.ndarray, inputs: np.ndarray, targets: Targets
) -> np.ndarray:
    def summed(rows: slice) -> np.ndarray:
        return basis.residual_sums(
            weights, space.points(inputs[rows]), _centred(targets[rows].linearised(), mean)
        )

    return np.sum(thread_map(summed, slices(len(inputs), 16_384 if basis.device.is_torch else 4608)), axis=0)
