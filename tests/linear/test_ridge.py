import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from featlift.linear.ridge.spectral import fit_ridge
from featlift.losses.targets import Targets


@pytest.mark.parametrize("columns", [3, 50])
@pytest.mark.parametrize("groups", [None, np.arange(30) // 4, np.arange(30) % 2])
def test_weights_and_held_out_scores_match_refitting(columns, groups):
    rng = np.random.default_rng(0)
    X, y, w = rng.normal(3, size=(30, columns)), rng.normal(size=(30, 2)), rng.uniform(0.5, 2, 30)
    fit = fit_ridge(X, Targets(y, w, groups))

    naive = Ridge(fit.penalty).fit(X, y, w)
    assert_allclose(fit.weights, naive.coef_.T, atol=1e-8)
    assert_allclose(fit.bias, naive.intercept_, atol=1e-8)
    units = np.arange(30) if groups is None else groups
    for unit in np.unique(units):
        out = units == unit
        expected = Ridge(fit.penalty).fit(X[~out], y[~out], w[~out]).predict(X[out])
        assert_allclose(fit.held_out[out], expected, atol=1e-7)


def test_constant_features_give_the_mean():
    fit = fit_ridge(np.ones((4, 2)), Targets(np.arange(4.0)[:, None], np.ones(4)))
    assert_allclose(fit.weights, 0)
    assert_allclose(fit.bias, 1.5)
