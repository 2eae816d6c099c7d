"""The curvature of the penalised loss, factorised. It steers Newton's steps, and measures what the rows show.

It is exact among the features that matter most, and diagonal for the rest. Each class has a block of its own.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from featlift.losses.targets import Targets
from featlift.parallel import thread_map
from featlift.tables.curves.bases import Kind
from featlift.tables.curves.design import Design, Sample

_MOST_JOINT, _CLASSES_AT_FULL_SIZE = 700, 4
_LEAST_JOINT_SHARE = 0.02
# Of the mean curvature. With many classes, most rows are far from most classes' borders.
_SAMPLED_BELOW = 0.5
# Covers the rounding of the sums, by their type.
_JITTER = {np.float32: 1e-5, np.float64: 1e-11}


def class_overlap(targets: Targets, scores: np.ndarray) -> float:
    """How many outputs share one degree of freedom: 2 where classes are confused in twos, and at least 1.

    A block for each class misses that one's gain is another's loss. This factor on the curvatures makes up.
    """
    chances = targets.loss.coupling(targets.with_offsets(scores))
    if chances is None:
        return 1.0
    odds, variances = chances / np.maximum(1 - chances, 1e-12), chances * (1 - chances)
    correlations = np.minimum(odds * (odds.sum(axis=1, keepdims=True) - odds), 1)
    return float(1 + (variances * correlations).sum() / max(variances.sum(), 1e-300))


@dataclass(frozen=True, eq=False)
class Hessian:
    """`roots` has, for each output, the inverse of the Cholesky factor among the `joint` features."""

    design: Design
    curvatures: np.ndarray
    overlap: float
    penalties: np.ndarray
    diagonal: np.ndarray
    joint: np.ndarray
    roots: list[np.ndarray]
    precision: type

    @classmethod
    def at(
        cls,
        design: Design,
        targets: Targets,
        scores: np.ndarray,
        penalties: np.ndarray,
        needed: np.ndarray | bool = False,
    ) -> Hessian:
        """The `needed` features are among the joint ones, whatever their number."""
        return cls.of(
            design, targets.derivatives(scores)[1], penalties, class_overlap(targets, scores), targets, needed
        )

    @classmethod
    def of(
        cls,
        design: Design,
        curvatures: np.ndarray,
        penalties: np.ndarray,
        overlap: float,
        targets: Targets,
        needed: np.ndarray | bool = False,
    ) -> Hessian:
        curvatures = overlap * curvatures
        diagonal = design.sums_of_squares(curvatures)
        joint = _joint_features(design, (diagonal / (diagonal + penalties)).mean(axis=1), targets, needed)
        # Numbers may be all but free of noise, and then need every digit.
        precision = np.float32 if targets.has_classes else np.float64
        features, sampled = design.sampled(joint), design.sample.of_all(curvatures)

        def root(output: int) -> np.ndarray:
            rows, factors = weighted_rows(sampled, output)
            weighted = features[:, rows] * factors.astype(precision)
            gram = (weighted @ weighted.T).astype(np.float64, copy=False)
            gram.flat[:: len(gram) + 1] = (
                gram.diagonal() * (1 + _JITTER[precision]) + penalties[joint, output]
            )
            return _inverse_root(gram)

        roots = thread_map(root, range(targets.n_outputs))
        return cls(design, curvatures, overlap, penalties, diagonal, joint, roots, precision)

    def solve(self, vectors: np.ndarray) -> np.ndarray:
        solved = vectors / (self.diagonal + self.penalties)
        for output, root in enumerate(self.roots):
            solved[self.joint, output] = root.T @ (root @ vectors[self.joint, output])
        return solved

    @cached_property
    def freedoms(self) -> np.ndarray:
        """(features, outputs) from 0 to 1: how far the rows decide each coefficient, and not its penalty."""
        variances = 1 / (self.diagonal + self.penalties)
        variances[self.joint] = np.transpose([np.einsum("ij,ij->j", root, root) for root in self.roots])
        return np.clip(1 - variances * self.penalties, 0, 1)

    def covariance(self, span: slice, bias_share: float = 1.0) -> np.ndarray:
        """(outputs, features, features): a block of the inverse, V.

        Its part V P V is the bias that the penalties P may cause, and is counted by that share.
        """
        alone, spared = (
            (1 / (self.diagonal[span] + self.penalties[span])).T,
            (1 - bias_share) * self.penalties,
        )
        blocks = (alone - alone**2 * spared[span].T)[:, :, None] * np.eye(alone.shape[1])
        first, last = np.searchsorted(self.joint, [span.start, span.stop])
        own = np.ix_(*[self.joint[first:last] - span.start] * 2)
        for block, root, less in zip(blocks, self.roots, spared[self.joint].T, strict=True):
            columns = root[first:].T @ root[first:, first:last]
            block[own] = columns[first:last] - (columns.T * less) @ columns
        return blocks

    @property
    def log_determinant(self) -> float:
        """That of the Hessian over that of the penalties, without the constant: twice Occam's factor."""
        logs = np.log1p(self.diagonal / self.penalties)
        pivots = np.transpose([root.diagonal() for root in self.roots])
        logs[self.joint] = -np.log(pivots**2 * self.penalties[self.joint])
        return float(logs[1:].sum() / self.overlap)


def weighted_rows(curvatures: np.ndarray, output: int) -> tuple[np.ndarray | slice, np.ndarray]:
    """The rows that an output's curvature is summed over, and the roots of their weights."""
    own = curvatures[:, output]
    if curvatures.shape[1] == 1:
        return slice(None), np.sqrt(own)
    sample = Sample.by(own, _SAMPLED_BELOW * own.mean() + 1e-300)
    return sample.rows, np.sqrt(own[sample.rows] * sample.counts)


def _joint_features(
    design: Design, freedoms: np.ndarray, targets: Targets, needed: np.ndarray | bool
) -> np.ndarray:
    """Lines come early, as they are what columns that repeat each other share most."""
    priorities = freedoms * np.where(design.kinds == Kind.LINE, 5, 1) * design.is_dense
    priorities[0] = np.inf
    count = int(_MOST_JOINT / max(targets.n_outputs / _CLASSES_AT_FULL_SIZE, 1) ** (1 / 3))
    is_joint = np.zeros(len(design), bool)
    is_joint[np.argsort(-priorities, kind="stable")[:count]] = True
    return np.flatnonzero((is_joint & (priorities > _LEAST_JOINT_SHARE)) | needed)


def _inverse_root(matrix: np.ndarray) -> np.ndarray:
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The curvature of the curves is not positive.")
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
