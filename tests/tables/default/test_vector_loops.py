"""The loops that spell out their vectors, against naive versions."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from featlift.tables.families.bins import find_bins
from featlift.tables.families.kernels.distances import add_products, distances
from featlift.tables.families.trees.bitsliced import add_values, find_leaves, in_order
from featlift.tables.families.trees.trees import Trees


def random_trees(rng, fork_counts, words):
    """Of any shape. A fork sends right the bins from some bin on, with or without the gaps, or any bins."""
    columns = []
    for count in fork_counts:
        waiting = 1
        while waiting:
            is_fork = bool(count) and (waiting == 1 or rng.random() < 0.6)
            columns.append(rng.integers(4) if is_fork else -1)
            count, waiting = count - is_fork, waiting + 2 * is_fork - 1
    n_forks, bins = sum(fork_counts), np.arange(64 * words)
    bits = bins >= rng.integers(0, len(bins) + 1, (n_forks, 1))
    bits[:, 0] = rng.random(n_forks) < 0.5
    bits[::3] = rng.random(bits[::3].shape) < 0.5
    masks = np.packbits(bits, axis=1, bitorder="little").view("<u8").astype(np.uint64)
    return Trees(2 * np.array(fork_counts) + 1, np.array(columns, np.int32), masks)


def walked(trees, codes):
    routes = trees.routes
    nodes = np.tile(routes.roots[:, None], len(codes))
    for _ in range(routes.depths.max()):
        bins = codes[np.arange(len(codes)), routes.columns[nodes]].astype(np.uint64)
        nodes = routes.children[nodes] + (routes.masks[nodes, bins // 64] >> bins % 64 & 1).astype(int)
    return routes.leaves[nodes]


@pytest.mark.parametrize(("n_rows", "words", "outputs"), [(1, 1, 1), (700, 4, 1), (513, 2, 3), (90, 3, 19)])
def test_sets_of_rows_reach_the_leaves_that_single_rows_do(rng, n_rows, words, outputs):
    trees = random_trees(rng, [0, 1, 2, 3, 4, 700, 0, *rng.integers(70, size=16).tolist()], words)
    codes = rng.integers(64 * words, size=(n_rows, 4), dtype=np.uint8)
    codes[rng.random(codes.shape) < 0.2] = 0
    leaves = walked(trees, codes)
    assert np.array_equal(find_leaves(codes, trees.steps, 1, 20), leaves[1:20])
    values, scores = rng.standard_normal((trees.n_leaves, outputs), np.float32), np.ones((n_rows, outputs))
    add_values(codes, trees.steps, in_order(values, trees.steps), scores)
    np.testing.assert_allclose(scores, 1 + values[leaves].sum(axis=0, dtype=float), atol=1e-5)


@pytest.mark.parametrize("n_edges", [1, 15, 16, 17, 32, 240, 254])
def test_bins_are_found_among_any_number_of_edges(rng, n_edges):
    edges = np.sort(rng.normal(size=(1, n_edges)))
    values = np.r_[edges[0], np.nextafter(edges[0], 9), -np.inf, np.inf]
    assert np.array_equal(find_bins(values[:, None], edges)[:, 0], 1 + edges[0].searchsorted(values))


@pytest.mark.parametrize(("n_points", "n_centres"), [(1, 1), (7, 5), (66, 32), (131, 77)])
@pytest.mark.parametrize(("power", "metric"), [(1, "cityblock"), (2, "sqeuclidean")])
def test_distances_and_their_products_hold_for_any_shape(rng, n_points, n_centres, power, metric):
    points, centres = rng.random((n_points, 5), np.float32), rng.random((5, n_centres), np.float32)
    apart = distances(points, centres, power)
    np.testing.assert_allclose(apart, cdist(points, centres.T, metric), atol=1e-5)
    weights, scores = rng.normal(size=(3, n_centres)), np.zeros((n_points, 3))
    add_products(apart, weights, scores)
    np.testing.assert_allclose(scores, apart @ weights.T, atol=1e-10)
