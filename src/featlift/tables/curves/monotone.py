"""Hold a column's curve, with any of its pairs' slices added, to one direction.

All tables are straight between the curve's knots, so it is enough that the sum does not turn back from one
knot to the next, wherever the pairs' other columns stand. Those are linear constraints on the coefficients.
Each Newton step is projected onto the ones that it breaks (Kelley's cutting planes), by non-negative least
squares on the dual.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from featlift.tables.curves.axis import Axes
from featlift.tables.curves.hessian import Hessian
from featlift.tables.curves.layout import slot_shares
from featlift.tables.curves.posterior import Posterior
from featlift.tables.curves.table import Table

_MOST_STEPS, _MOST_CUTS = 8, 12
_LEAST_GAIN = 0.05
_SLACK = 1e-6
# Of the tables' size. Where a curve and a pair cancel, their sum must not turn back by rounding.
_MARGIN = 1e-9


@dataclass(frozen=True, eq=False)
class Direction:
    """One constrained column. Its `curve` and its pairs are places among the tables.

    `rises` has, for each of those, the (stretches, other slots, cells) matrix that gives the table's rise
    over each stretch of the curve, times the column's sign.
    """

    curve: int
    sign: int
    rises: dict[int, np.ndarray]

    @classmethod
    def all_of(cls, tables: list[Axes], signs: np.ndarray) -> list[Direction]:
        directions = []
        for curve, (axis, *others) in enumerate(tables):
            if not others and signs[axis.column] and len(axis.knots) > 1:
                sign, rises = int(signs[axis.column]), {}
                for place, table in enumerate(tables):
                    for side in (side for side, own in enumerate(table) if own.column == axis.column):
                        steps = np.diff(slot_shares(table[side], np.array(axis.knots)).toarray(), axis=0)
                        # A last slice of zeros holds the curve by itself too.
                        other = np.eye(len(table[1 - side]) + 1)[:, :-1] if table[1:] else np.eye(1)
                        cells = np.einsum("sa,ob->soba" if side else "sa,ob->soab", sign * steps, other)
                        rises[place] = cells.reshape(*cells.shape[:2], -1)
                directions.append(cls(curve, sign, rises))
        return directions


def made_monotone(fit: Posterior) -> Posterior:
    """The best fit, under the same penalties, that keeps every constraint."""
    design = fit.design
    directions = Direction.all_of([basis.axes for basis in design.bases], design.training.signs)
    if not directions:
        return fit
    rises = [
        {place: own @ design.bases[place].vectors for place, own in direction.rises.items()}
        for direction in directions
    ]
    needed = np.isin(design.owners, [place for own in rises for place in own]) & ~fit.is_flat
    for done in range(_MOST_STEPS):
        hessian = Hessian.at(design, fit.targets, fit.scores, fit.penalties, needed)
        aim = _projected(fit, hessian, fit.coefficients + fit.newton_step(hessian), rises)
        if not done:  # The first point breaks the constraints, so its lower loss is nothing to hold on to.
            scores = design.scores(aim)
            fit = replace(fit, coefficients=aim, scores=scores, targets=fit.targets.profiled(scores))
            continue
        before, fit = fit, fit.moved(aim - fit.coefficients)
        gain = before.objective(before.coefficients, before.scores) - before.objective(
            fit.coefficients, fit.scores
        )
        if gain < _LEAST_GAIN * fit.dispersion:
            break
    return fit


def _projected(
    fit: Posterior, hessian: Hessian, aim: np.ndarray, rises: list[dict[int, np.ndarray]]
) -> np.ndarray:
    """The nearest coefficients, as the Hessian measures, that break no constraint."""
    (root,), joint = hessian.roots, hessian.joint
    whitened, point = solve_triangular(root, aim[joint, 0], lower=True, trans="T"), aim.copy()
    cuts = np.empty((len(joint), 0))
    for _ in range(_MOST_CUTS):
        tightest = np.vstack([_tightest(fit, own, point[:, 0]) for own in rises])
        broken = tightest[tightest @ point[:, 0] < -_SLACK * fit.dispersion**0.5]
        if not len(broken):
            break
        added = root @ broken[:, joint].T
        cuts = np.hstack([cuts, added / (np.linalg.norm(added, axis=0) + 1e-300)])
        multipliers = nnls(cuts, -whitened, maxiter=30 * cuts.shape[1])[0]
        point[joint, 0] = root.T @ (whitened + cuts @ multipliers)
    return point


def _tightest(fit: Posterior, rises: dict[int, np.ndarray], coefficients: np.ndarray) -> np.ndarray:
    """(stretches, features): the rise over each stretch, with every other column where it is least."""
    stretches = np.arange(len(next(iter(rises.values()))))
    rows = np.zeros((len(stretches), len(coefficients)))
    for place, own in rises.items():
        span = fit.design.span(place)
        rows[:, span] = own[stretches, (own @ coefficients[span]).argmin(axis=1)]
    return rows


def made_exact(tables: list[Table], signs: np.ndarray) -> list[Table]:
    """With each constrained curve steepened by whatever the solver's tolerance has left."""
    exact = list(tables)
    for direction in Direction.all_of([table.axes for table in tables], signs):
        values, pairs = tables[direction.curve].values.copy(), direction.rises.keys() - {direction.curve}
        falls = [-(direction.rises[place] @ tables[place].values[:, 0]).min(axis=1) for place in pairs]
        margin = _MARGIN * sum(abs(tables[place].values).max() for place in direction.rises)
        rises = direction.sign * np.diff(values[:-1, 0])
        rises = np.maximum(rises, sum(falls) + margin) if pairs else rises * (rises > margin)
        values[1:-1, 0] = values[0, 0] + direction.sign * np.cumsum(rises)
        exact[direction.curve] = replace(tables[direction.curve], values=values)
    return exact
