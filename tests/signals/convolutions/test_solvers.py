import numpy as np
import pytest

from featlift.device import Device
from featlift.linear.ridge.dual import solve_dual
from featlift.linear.ridge.held_out import descend
from featlift.linear.ridge.spectral import fit_dual_ridge, fit_ridge
from featlift.losses.targets import Targets
from featlift.signals.families.convolutions.ridge import row_products


@pytest.mark.parametrize("shape", [(3, 7), (40, 30_000), (1300, 50)])
def test_row_products_match_one_product(shape):
    matrix = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    np.testing.assert_allclose(row_products(matrix, Device()), matrix @ matrix.T, atol=shape[1] * 1e-5)


@pytest.mark.parametrize("groups", [None, np.arange(200) % 7])
def test_the_factored_ridge_matches_the_spectral_one(groups):
    rng = np.random.default_rng(0)
    codes = np.arange(200) % 3
    targets = Targets.of_classes(codes, 3, rng.uniform(0.5, 2, 200), groups)
    features = rng.normal(size=(200, 300)) + 0.3 * rng.normal(size=(3, 300))[codes]
    features -= targets.mean(features)
    gram = features @ features.T
    fit = solve_dual(gram.astype(np.float32), targets)
    exact = fit_dual_ridge(gram, targets, np.array([fit.penalty * 200 / (targets.weights @ gram.diagonal())]))
    np.testing.assert_allclose(fit.held_out, exact.held_out, atol=5e-3)
    np.testing.assert_allclose(gram @ fit.weights + fit.bias, gram @ exact.weights + exact.bias, atol=1e-4)


@pytest.mark.parametrize("best", [0, 3, 9])
def test_descend_finds_the_least_loss_on_either_side(best):
    assert descend(lambda place: 1 + abs(place - best), 3, 10) == best


def test_a_penalty_that_a_third_of_the_rows_choose_is_nearly_the_best():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(1200, 400)).astype(np.float32)
    features -= features.mean(axis=0)
    targets = Targets(features @ rng.normal(size=(400, 1)) / 20 + rng.normal(size=(1200, 1)), np.ones(1200))
    assert solve_dual(features @ features.T, targets).loss < 1.05 * fit_ridge(features, targets).loss
