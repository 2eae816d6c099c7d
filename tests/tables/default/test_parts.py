"""The fast loops against naive versions."""

import numpy as np
import pytest

from featlift.device import Device
from featlift.linear.ridge.cholesky import times_upper, whitener
from featlift.linear.ridge.nystroem import solve
from featlift.losses.targets import Targets
from featlift.tables.families.bins import bin_counts, find_bins, find_edges
from featlift.tables.families.kernels.basis import KernelBasis
from featlift.tables.families.kernels.centres import group_means
from featlift.tables.families.kernels.distances import kernels
from featlift.tables.families.trees.bitsliced import find_leaves
from featlift.tables.families.trees.booster import systematic_sample
from featlift.tables.families.trees.boosting import CompiledTargets, boost
from featlift.tables.families.trees.growing import Binned, Growth
from featlift.tables.families.trees.trees import Trees


def test_bins_are_a_search_among_the_edges(rng):
    X = np.column_stack(
        [rng.normal(size=2000), rng.integers(0, 5, 2000), rng.exponential(size=2000).round(1)]
    )
    X[::9] = np.nan
    edges = find_edges(np.sort(X.T.copy()), np.zeros(3, int))
    naive = np.column_stack([np.searchsorted(e, x) + 1 for e, x in zip(edges, X.T, strict=True)])
    assert np.array_equal(find_bins(X, edges), np.where(np.isnan(X), 0, naive))
    assert bin_counts(edges)[:2].tolist() == [256, 6]


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("width", [1, 4, 71])
def test_kernels(rng, power, width):
    points, centres = rng.random((19, width), np.float32) / 2, rng.random((width, 203), np.float32) / 2
    naive = np.exp(-(np.abs(points[:, :, None] - centres) ** power).sum(axis=1))
    np.testing.assert_allclose(kernels(points, centres, power), naive, rtol=2e-5)


def test_groups_of_neighbours_do_not_overlap(rng):
    sites = rng.normal(size=(40, 3)) * 50
    points = rng.permutation(np.repeat(sites, 3, axis=0) + rng.normal(size=(120, 3)) / 10).astype(np.float32)
    centres = group_means(points, 40, 3).T
    np.testing.assert_allclose(centres.mean(axis=0), points.mean(axis=0), atol=1e-3)
    assert np.abs(centres[:, None] - sites).max(axis=2).min(axis=0).max() < 0.3


def test_triangular_algebra(rng):
    rows = rng.normal(size=(900, 601))
    upper = whitener(rows.T @ rows, Device())
    np.testing.assert_allclose(upper, np.linalg.inv(np.linalg.cholesky(rows.T @ rows)).T, atol=1e-10)
    np.testing.assert_allclose(times_upper(rows, upper, Device()), rows @ upper, atol=1e-10)


def naive_kernel_ridge(basis, points, targets, penalty):
    values = basis.at(points).astype(float)
    weighted = values.T * targets.weights
    return np.linalg.solve(weighted @ values + penalty * basis.inner(), weighted @ targets.values)


@pytest.mark.parametrize("grouped", [False, True])
def test_kernel_ridge_and_its_held_out_scores(rng, grouped):
    points, groups = (
        rng.normal(size=(700, 3)).astype(np.float32),
        rng.integers(0, 30, 700) if grouped else None,
    )
    targets = Targets(np.sin(2 * points[:, :2]).astype(float), rng.uniform(0.5, 2, 700), groups)
    basis = KernelBasis(Device(), group_means(points, 60, 3), 2)
    solution = solve(basis, points, targets, 0.1)
    np.testing.assert_allclose(solution.weights, naive_kernel_ridge(basis, points, targets, 0.1), atol=0.01)
    held_out = solution.held_out(points, targets)
    for row in (0, 350, 699):
        kept = groups != groups[row] if grouped else np.arange(700) != row
        naive = basis.at(points[row : row + 1]) @ naive_kernel_ridge(basis, points[kept], targets[kept], 0.1)
        np.testing.assert_allclose(held_out[row], naive[0], atol=1e-3)


def test_a_newton_step_nears_the_fit_to_all_rows(rng):
    points = rng.uniform(-2, 2, (20_000, 2)).astype(np.float32)
    targets = Targets(np.sin(points[:, :1]) + rng.normal(size=(20_000, 1)), np.ones(20_000))
    basis = KernelBasis(Device(), group_means(points, 40, 3), 2)
    first = solve(basis, points[:2000], targets[:2000], 1.0)
    second = first.improved(basis.residual_sums(first.weights, points, targets) / 10, 0.1)
    best = naive_kernel_ridge(basis, points, targets, 1.0)
    before, after = (np.std(basis.at(points) @ (fit.weights - best)) for fit in (first, second))
    assert after < before / 4


def grow(codes, targets, growth, is_category=False, count=1):
    width = codes.shape[1]
    binned = Binned(
        codes,
        np.full(width, int(codes.max()) + 1),
        np.full(width, is_category),
        np.arange(width),
        np.zeros(width, int),
    )
    scores = np.zeros_like(targets.values, np.float32)
    loss = CompiledTargets.of(targets), targets.loss.loop.callback()
    *trees, values, _ = boost(binned, *loss, count, scores, growth, np.ones(1, np.uint64), None)
    return Trees(*trees), values, scores


@pytest.mark.parametrize("n_rows", [40, 2000])
@pytest.mark.parametrize("seed", range(3))
def test_a_split_is_the_best_of_all_thresholds_with_gaps_on_either_side(n_rows, seed):
    rng = np.random.default_rng(seed)
    codes, y = rng.integers(0, 200, (n_rows, 3), np.uint8), rng.normal(size=n_rows)
    codes[::7, 1] = 0
    targets = Targets(y[:, None], np.ones(n_rows))
    scores = grow(codes, targets, Growth(1, 3, 256, 0.0, 1e-6, 1.0))[2][:, 0]
    sides = [
        ((x > cut) & (x > 0)) | (gaps & (x == 0))
        for x in codes.T
        for cut in range(200)
        for gaps in (False, True)
    ]
    errors = [
        y[side].var() * side.sum() + y[~side].var() * (~side).sum()
        for side in sides
        if 3 <= side.sum() <= n_rows - 3
    ]
    assert ((y - scores) ** 2).sum() == pytest.approx(min(errors), rel=1e-4)


def test_one_split_parts_categories_in_any_order(rng):
    codes, is_high = rng.integers(0, 90, (3000, 1), np.uint8), rng.random(90) < 0.5
    targets = Targets(is_high[codes] * 1.0, np.ones(3000))
    np.testing.assert_allclose(
        grow(codes, targets, Growth(1, 1, 256, 0.0, 1e-6, 1.0), True)[2], targets.values, atol=1e-4
    )


def test_boosting_takes_newton_steps_in_the_leaves_that_it_stores(rng):
    codes, labels = rng.integers(0, 30, (500, 4), np.uint8), rng.integers(0, 9, 500)
    targets = Targets.of_classes(labels, 9, rng.uniform(0.5, 2, 500))
    trees, values, scores = grow(codes, targets, Growth(4, 2, 4, 0.0, 1.0, 0.3), count=5)
    naive, weights = np.zeros((500, 9)), targets.weights[:, None]
    for leaves in find_leaves(codes, trees.steps, 0, 5):
        p = np.exp(naive) / np.exp(naive).sum(axis=1, keepdims=True)
        for leaf in np.unique(leaves):
            rows = leaves == leaf
            step = (weights * (targets.values - p))[rows].sum(axis=0) / (
                (weights * p * (1 - p))[rows].sum(axis=0) + 1
            )
            assert rows.sum() >= 3
            np.testing.assert_allclose(values[leaf], 0.3 * step.clip(-4, 4), atol=1e-4)
        naive += values[leaves]
    np.testing.assert_allclose(scores, naive, atol=1e-4)


def test_a_sample_weighted_by_its_chances_stands_for_all_rows(rng):
    sizes = rng.lognormal(size=3000, sigma=2)
    samples = [systematic_sample(sizes, 600, start) for start in (np.arange(200) + 0.5) / 200]
    assert all(540 < len(rows) <= 601 and sizes.argmax() in rows for rows, _ in samples)
    assert np.mean([(1 / chances).sum() for _, chances in samples]) == pytest.approx(3000, rel=0.03)
