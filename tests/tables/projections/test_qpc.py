import numpy as np

from featlift.datasets import make_parity
from featlift.tables.families.projections.qpc import qpc_index, tune_directions


def naive_index(points, codes, direction):
    same = codes[:, None] == codes
    pair_weights = np.where(same, 1 / same.sum(axis=1)[:, None], -1 / (~same).sum(axis=1)[:, None])
    line = points @ direction
    return (pair_weights / (1 + (3 * (line[:, None] - line)) ** 4)).sum()


def test_index_and_gradient_match_the_sum_over_pairs():
    rng = np.random.default_rng(0)
    codes = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    points = rng.normal(size=(200, 3)) * 0.6 + np.eye(3)[codes] * 1.5 - 0.5
    direction = np.array([0.8, 0.0, 0.6])
    heights, slopes = qpc_index(points, codes, direction[None])
    nudged = [
        [naive_index(points, codes, direction + sign * 1e-5 * axis) for sign in (1, -1)] for axis in np.eye(3)
    ]
    np.testing.assert_allclose(heights[0], naive_index(points, codes, direction), rtol=0.02)
    expected = np.subtract(*np.transpose(nudged)) / 2e-5
    np.testing.assert_allclose(slopes[0], expected, atol=0.03 * np.abs(expected).max())


def test_tuning_finds_a_diagonal_of_the_parity_cube():
    X, y = make_parity(8)
    best = tune_directions(2 * X - 1, y.astype(int), np.random.default_rng(0).random((16, 8)))[0]
    np.testing.assert_allclose(np.abs(best), 8**-0.5, atol=0.02)
