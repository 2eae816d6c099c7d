"""Find the windows in which two or more subjects show the same effect: a partial conjunction test.

The statistics of the subjects that agree are summed without the largest, which might be the only real one.
That is no more than the sum over all subjects but one, which the flips bound.
"""

import numpy as np

from featlift.study.inference.findings import Significant, peak_signs
from featlift.study.inference.scan import Scan, family_wise, head_starts


def shared_effects(scans: list[Scan], maxima: np.ndarray, own_signs: np.ndarray, alpha: float) -> Significant:
    """`own_signs` is (subjects, channels, windows): the sign of each subject's own findings, and else 0."""
    windows = scans[0].windows
    statistics = np.nan_to_num([scan.statistics for scan in scans], neginf=0)
    # A window that fails with every subject's help fails with fewer.
    may_pass = _p_values(statistics, head_starts(windows), maxima) <= alpha
    channels, places, signs = _with_both_signs(*np.nonzero(may_pass))
    at_nodes = channels[:, None], windows.nodes[places]
    patterns = np.nan_to_num([scan.differences[at_nodes] for scan in scans])
    filters = np.array([scan.filters[channels, places] for scan in scans])
    statistics, own_signs = statistics[:, channels, places], own_signs[:, channels, places]
    agrees = _agreeing(statistics, patterns, filters, signs)
    counted = np.where(agrees, statistics, np.minimum(statistics, 0))
    p_values = _p_values(counted, head_starts(windows)[places], maxima)
    shares = (agrees / np.maximum(agrees.sum(axis=0), 1))[..., None]
    differences = (shares * patterns).sum(axis=0)[:, 1:]
    own_errors = np.nan_to_num([scan.standard_errors[at_nodes] for scan in scans])
    errors = np.linalg.norm(shares * own_errors, axis=0)
    subjects, opposed = ((own_signs == side * signs).sum(axis=0) for side in (1, -1))
    columns = {"subjects": subjects, "p_value": p_values, "opposed": opposed}
    found = Significant(channels, windows.cells[places], differences, errors[:, 1:], signs, columns)
    return found[(p_values <= alpha) & (agrees.sum(axis=0) > 1) & (signs * found.at_peak(differences) > 0)]


def _with_both_signs(channels: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return np.repeat(channels, 2), np.repeat(places, 2), np.tile([-1, 1], len(places))


def _p_values(statistics: np.ndarray, bonus: np.ndarray, maxima: np.ndarray) -> np.ndarray:
    return family_wise(statistics.sum(axis=0) - statistics.max(axis=0) + bonus, maxima)


def _agreeing(
    statistics: np.ndarray, patterns: np.ndarray, filters: np.ndarray, signs: np.ndarray
) -> np.ndarray:
    """(subjects, windows): who has the window's sign, and a shape like that of the clearest who has it.

    Two shapes are alike if each subject's classifier puts the other's conditions the right way round.
    """
    has_sign = peak_signs(patterns[..., 1:]) == signs
    leader = np.where(has_sign, statistics, -np.inf).argmax(axis=0), np.arange(len(signs))
    is_alike = (np.vecdot(filters[leader], patterns) > 0) & (np.vecdot(filters, patterns[leader]) > 0)
    return has_sign & is_alike
