"""Learn spatial filters, and the local classifiers of the discriminative lifting (Jakuczun) on them."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.ridge.held_out import excuse, lonely_rows, squared_error
from featlift.linear.ridge.spectral import fit_ridge
from featlift.losses.base import Loss
from featlift.losses.classes import LogLoss
from featlift.losses.targets import Targets
from featlift.parallel import thread_map
from featlift.signals.families.local.block import LocalBlock, with_lifted
from featlift.signals.families.means.block import UNMEASURED, MeanBlock, window_means
from featlift.signals.layout import Layout
from featlift.signals.lifting.encoder import GridEncoder
from featlift.signals.lifting.plan import Plan, plans_for
from featlift.signals.lifting.pyramid import DyadicGrid, max_levels
from featlift.signals.lifting.training import BinarySubproblem, fit_stage
from featlift.signals.spatial import covariance_of, whitening_of
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack
from featlift.training.validation import ValidationPlan

_MOST_WINDOWS, _MOST_SPATIAL_FILTERS, _MOST_SUBPROBLEMS, _MOST_FEATURES = 64, 4, 6, 320
_MOST_COMPONENTS = 32
_FOLDS = 5
# A time's emphasis is shared with this many windows on either side.
_EMPHASIS_REACH = 4
# The size of all local classifiers, against that of the windows which they read.
_LOCAL_SHARE = 0.5


@dataclass
class _LiftingSettings:
    levels: int
    window: int = 4
    nu: float = 1.0
    variant: str = "regularized"
    degree: None = None
    kernel: str = "linear"


@dataclass(frozen=True, kw_only=True)
class LocalClassifiers(Family):
    """Tried on signals enough to learn them, where window means come within `margin` of the best."""

    losses: tuple[type[Loss], ...] = (LogLoss,)
    least_rows: int = 50
    margin: float = 0.15

    def supports(self, training: SignalTraining) -> bool:
        return super().supports(training) and training.can_compare and len(training) >= self.least_rows

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        scored, rows = training.scored, training.linear_rows
        losses = [(squared_error(part.held_out, scored), type(part.blocks[0])) for part in stack.candidates]
        least, guessing = min(loss for loss, _ in losses), squared_error(scored.mean(scored.values), scored)
        allowance = min(self.margin * least, max((guessing - least) / 2, 0.04 * guessing))
        if not any(kind is MeanBlock and loss <= least + allowance for loss, kind in losses):
            return []
        found = fit_local(training.inputs[rows], training.targets[rows], training.rng("local"))
        return [replace(found, held_out=found.held_out[: training.n_scored])]


def fit_local(signals: np.ndarray, targets: Targets, rng: np.random.Generator) -> Candidate:
    """Filters and local classifiers learn from the labels, so the held-out scores come from folds."""
    width = -(-signals.shape[2] // _MOST_WINDOWS)
    count = signals.shape[2] // width
    windows, folds = window_means(signals, width), ValidationPlan.settled(targets).folds(_FOLDS, rng)
    encoder = GridEncoder(Layout(1, count, False), (count,), False, False)
    plan = plans_for(encoder, _LiftingSettings(min(3, max_levels(count))))[0]
    held_out = np.empty(targets.values.shape)

    def fit(fold: int) -> tuple[LocalBlock, np.ndarray]:
        left_out = folds == fold
        block, bias = _fit_lifting(windows[~left_out], targets[~left_out], width, plan)
        if left_out.any():
            held_out[left_out] = block.of_windows(windows[left_out]) @ block.weights + bias
        return block, bias

    block, bias = thread_map(fit, [-1, *np.unique(folds)])[0]
    return Candidate((block.measured(windows),), bias, excuse(held_out, lonely_rows(targets), targets))


def _fit_lifting(
    windows: np.ndarray, targets: Targets, width: int, plan: Plan
) -> tuple[LocalBlock, np.ndarray]:
    """A first ridge says which sums of channels and which times matter, and a second favours them."""
    average = windows.mean(axis=0)
    whitening = whitening_of(covariance_of((windows - average).mT), _MOST_COMPONENTS).T
    whitened = whitening @ (windows - average)
    targets = _doubting_noisy(whitened, targets)
    first = fit_ridge(whitened.reshape(len(windows), -1), targets).weights.reshape(len(whitening), -1)
    axes, sizes, _ = np.linalg.svd(first, full_matrices=False)
    spatial, sizes = axes.T[:_MOST_SPATIAL_FILTERS] @ whitening, sizes[:_MOST_SPATIAL_FILTERS]
    spatial *= np.sign(spatial[np.arange(len(spatial)), np.abs(spatial).argmax(axis=1), None])
    filtered = spatial @ windows
    stages = tuple(fit_stage(filtered, sides, plan) for sides in _subproblems(targets))
    features = with_lifted(stages, filtered)
    by_time = (first.reshape(len(first), len(plan.grid), -1) ** 2).sum(axis=(0, 2))
    emphasis = _emphasis(sizes, by_time, features.std(axis=0), plan.grid)
    ranks = emphasis * features.std(axis=0)
    count = np.clip(np.count_nonzero(ranks), 1, _MOST_FEATURES)
    kept = np.sort(np.argsort(-ranks, kind="stable")[:count])
    ridge = fit_ridge(features[:, kept] * emphasis[kept], targets)
    weights = ridge.weights * emphasis[kept, None]
    return LocalBlock(weights, UNMEASURED, UNMEASURED, width, average, spatial, stages, kept), ridge.bias


def _doubting_noisy(whitened: np.ndarray, targets: Targets) -> Targets:
    """A noisy trial, such as one with a blink, says less. Groups matter only to the outer folds."""
    powers = np.einsum("nct,nct->n", whitened, whitened)
    return replace(targets, weights=targets.weights / (0.5 + powers / (np.median(powers) or 1)), groups=None)


def _subproblems(targets: Targets) -> list[BinarySubproblem]:
    """Each of the commonest classes against the rest."""
    codes = targets.codes
    totals = np.bincount(codes, targets.weights)
    commonest = np.argsort(-totals, kind="stable")[: min(targets.n_outputs, _MOST_SUBPROBLEMS)]
    sides = np.where(np.arange(len(totals)) == commonest[:, None], 1, -1)
    return [BinarySubproblem.between(side, codes, targets.weights, balanced=True) for side in sides]


def _emphasis(
    by_filter: np.ndarray, by_time: np.ndarray, spreads: np.ndarray, grid: DyadicGrid
) -> np.ndarray:
    """A factor for each column of `with_lifted`. A local classifier's spread says how good it is."""
    places = np.arange(len(grid))
    by_time = np.sqrt((np.abs(places - places[:, None]) <= _EMPHASIS_REACH) @ by_time)
    spreads = spreads.reshape(-1, len(by_filter), len(grid))
    emphasis = np.empty(spreads.shape)
    emphasis[0] = np.outer(by_filter, by_time)
    emphasis[1:] = np.outer(by_filter, by_time[np.add(*grid.supports()) // 2] * grid.is_detail)
    sizes = np.linalg.norm(emphasis[0] * spreads[0]), np.linalg.norm(emphasis[1:] * spreads[1:])
    emphasis[1:] *= _LOCAL_SHARE * sizes[0] / (sizes[1] or 1)
    return emphasis.ravel()
