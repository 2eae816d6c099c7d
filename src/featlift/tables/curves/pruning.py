"""Leave flat what the rows give no evidence for."""

import numpy as np
from scipy.special import chdtrc

from featlift.parallel import slices
from featlift.tables.curves.bases import Kind
from featlift.tables.curves.posterior import Posterior
from featlift.tables.training import TableTraining

_MOST_COLUMNS, _FALSE_SHARE = 1000, 0.05
_CELLS_AT_ONCE = 2**21
# Log Bayes factors: below which a curve is flat, and which a whole model needs against the constant.
_AGAINST, _FOR = -1.5, 3.0


def promising_columns(training: TableTraining) -> np.ndarray:
    """All columns that vary. Of very many, those that Benjamini and Hochberg's rule finds by themselves."""
    ordered = training.ordered
    columns = np.flatnonzero(~np.isnan(ordered[:, 0]) & (ordered[:, 0] != ordered[:, -1]))
    if len(columns) <= _MOST_COLUMNS:
        return columns
    parts = slices(len(columns), 1 + _CELLS_AT_ONCE // len(training))
    p_values = np.concatenate([_p_values(training, columns[part]) for part in parts])
    order = np.argsort(p_values, kind="stable")[:_MOST_COLUMNS]
    is_found = p_values[order] <= _FALSE_SHARE * np.arange(1, len(order) + 1) / len(columns)
    return np.sort(columns[order[: np.flatnonzero(is_found).max(initial=-1) + 1]])


def _p_values(training: TableTraining, columns: np.ndarray) -> np.ndarray:
    """Of the best score test on each column's bin numbers or their squares, with Bonferroni's correction."""
    targets = training.targets
    gradients = targets.derivatives(targets.constant())[0].astype(np.float32)
    ranks = training.codes[:, columns].astype(np.float32)
    best = np.zeros(len(columns))
    for _ in range(2):
        ranks -= ranks.mean(axis=0)
        if targets.groups is None:
            variances = (ranks**2).T @ gradients**2
        else:
            order = np.argsort(targets.groups, kind="stable")
            firsts = np.unique(targets.groups[order], return_index=True)[1]
            sums = (np.add.reduceat((ranks * own[:, None])[order], firsts) for own in gradients.T)
            variances = np.transpose([(own**2).sum(axis=0) for own in sums])
        best = np.maximum(best, ((ranks.T @ gradients) ** 2 / (variances + 1e-30)).max(axis=1))
        ranks **= 2
    return 2 * targets.n_outputs * chdtrc(1, best)


def pruned(fit: Posterior) -> Posterior:
    """Without the curves, and the bends of curves, that the evidence is against.

    Unless it is for the model as a whole, each curve must earn its place by itself.
    """
    design, hessian = fit.design, fit.hessian
    unsure = np.maximum(1 - hessian.freedoms, 1e-300)
    gains = fit.coefficients**2 * fit.penalties / (unsure * fit.noises) + np.log(unsure) / hessian.overlap
    by_basis, by_batch = (
        np.add.reduceat(gains.sum(axis=1), at) / 2 for at in (design.bounds[:-1], design.firsts)
    )
    paired = {axis.column for basis in design.bases if basis.is_pair for axis in basis.axes}
    least = _AGAINST if paired or _evidence_of_whole(fit) > _FOR else _FOR + np.log(len(by_basis))
    is_flat = np.append(by_basis < least, False)[design.owners]
    is_flat |= (by_batch < _AGAINST)[design.batches] & (design.kinds == Kind.BEND)
    # A pair has earned its place, and to keep a direction it may need its column's curve.
    needed = {column for column in paired if design.training.signs[column]}
    is_kept = [basis.is_pair or basis.axes[0].column in needed for basis in design.bases]
    return fit.flattened(is_flat & ~np.append(is_kept, True)[design.owners])


def _evidence_of_whole(fit: Posterior) -> float:
    targets, constant = fit.targets, np.zeros_like(fit.scores) + fit.targets.constant()
    gain = targets.profile_loss(constant) - targets.profile_loss(fit.scores) - fit.penalty(fit.coefficients)
    noise = np.average(fit.noises[1:], weights=fit.hessian.freedoms[1:] + 1e-12)
    return float(gain / noise - fit.hessian.log_determinant / 2)
