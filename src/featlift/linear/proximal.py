"""The proximal SVM of Fung and Mangasarian (2001), for many small problems at once.

    minimise |v|^2 + nu * sum_i weight_i * (sign_i - a_i . v)^2

The last entry of each row `a_i` is 1, so the bias is the last entry of `v` and is penalised with
the rest. Leading axes of every array are separate problems.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Subspace:
    """The solutions `offset + projector @ u` of some linear constraints."""

    offset: np.ndarray
    projector: np.ndarray

    @classmethod
    def solving(cls, rows: np.ndarray, values: np.ndarray) -> Subspace:
        """All `v` with `rows @ v = values`, for one problem."""
        inverse = np.linalg.pinv(rows)
        return cls(inverse @ values, np.eye(rows.shape[1]) - inverse @ rows)

    def __getitem__(self, problems: np.ndarray | slice) -> Subspace:
        return Subspace(self.offset[problems], self.projector[problems])


@dataclass(frozen=True)
class ProximalFit:
    """The solution, and the matrix M with which a row's leverage is `weight * a' M a`."""

    solution: np.ndarray
    inverse: np.ndarray


def solve_proximal(
    gram: np.ndarray, moment: np.ndarray, nu: float | np.ndarray, within: Subspace | None = None
) -> ProximalFit:
    """Solve from `gram` = sum of weight * a a' and `moment` = sum of weight * sign * a."""
    penalty = np.eye(gram.shape[-1]) / np.asarray(nu)[..., None, None]
    if within is None:
        inverse = np.linalg.inv(gram + penalty)
        return ProximalFit(_times(inverse, moment), inverse)
    # The offset is orthogonal to the subspace, so it adds only a constant to the penalty.
    inverse = within.projector @ np.linalg.inv(within.projector @ gram @ within.projector + penalty)
    inverse = inverse @ within.projector
    return ProximalFit(within.offset + _times(inverse, moment - _times(gram, within.offset)), inverse)


def fit_proximal(
    design: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    nu: float | np.ndarray,
    within: Subspace | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The solutions for a (..., inputs, rows) design, and each row's exact leave-one-out score."""
    weighted = design * weights
    fit = solve_proximal(weighted @ design.mT, weighted @ signs, nu, within)
    leverage = np.einsum("...fn,...fn->...n", fit.inverse @ design, weighted)
    scores = (fit.solution[..., None, :] @ design)[..., 0, :]
    return fit.solution, (scores - leverage * signs) / np.maximum(1 - leverage, 1e-12)


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("...ij,...j->...i", matrices, vectors)
