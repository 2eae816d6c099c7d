"""Each loss against numerical derivatives and against a naive solution."""

import numpy as np
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from featlift.linear.glm import fit_glm
from featlift.losses import LOSSES
from featlift.losses.concordance import concordance
from featlift.losses.targets import Targets
from featlift.training.outcomes import Survival


def example(name, rng):
    outputs = 3 if name == "softmax" else 1
    values = rng.dirichlet(np.ones(3), 50)[:, :outputs]
    return Targets(
        values, rng.uniform(0.5, 2, 50), loss=LOSSES[name](), offsets=rng.normal(size=(50, outputs)) / 3
    )


@pytest.mark.parametrize("name", LOSSES)
def test_gradients_are_the_slopes_of_the_value_and_vanish_at_the_constant(name):
    rng = np.random.default_rng(0)
    targets = example(name, rng)
    scores, direction = rng.normal(size=(2, *targets.values.shape))
    slope = (
        targets.total_loss(scores + 1e-5 * direction) - targets.total_loss(scores - 1e-5 * direction)
    ) / 2e-5
    assert np.vdot(targets.derivatives(scores)[0], direction) == pytest.approx(slope, rel=1e-5)
    np.testing.assert_allclose(targets.derivatives(targets.constant())[0].sum(axis=0), 0, atol=1e-3)


@pytest.mark.parametrize("name", LOSSES)
def test_curvatures_are_the_slopes_of_the_gradients_where_values_are_as_expected(name):
    loss, scores = LOSSES[name](), example(name, np.random.default_rng(0)).offsets
    values, weights, nudge = loss.inverse_link(scores), np.ones(50), 0.01 * np.eye(scores.shape[1])[0]
    above, below = (loss.derivatives(scores + way * nudge, values, weights)[0][:, 0] for way in (1, -1))
    np.testing.assert_allclose(
        loss.derivatives(scores, values, weights)[1][:, 0], (above - below) / 0.02, rtol=1e-3
    )


@pytest.mark.parametrize(("name", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_tweedie_losses_agree_with_scikit_learn(name, power):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 3)), rng.uniform(0.5, 2, 300)
    y = rng.gamma(2, np.exp(X @ [0.5, -0.3, 0])) * (rng.random(300) > 0.3 * (power < 2))
    targets = Targets(y[:, None], weights, loss=LOSSES[name]())
    fit = fit_glm(X, targets, 0.0, tolerance=1e-9)
    peer = TweedieRegressor(power=power, alpha=0, tol=1e-10, solver="newton-cholesky").fit(X, y, weights)
    assert fit.has_converged
    np.testing.assert_allclose([*fit.weights[:, 0], *fit.bias], [*peer.coef_, peer.intercept_], atol=1e-4)
    deviance = mean_tweedie_deviance(y, peer.predict(X), sample_weight=weights, power=power)
    assert 2 * targets.mean_loss(X @ fit.weights + fit.bias) == pytest.approx(deviance)


def follow_up(step):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    times = np.ceil(rng.exponential(np.exp(X @ [1, -0.5, 0])) / step)
    return X, np.rec.fromarrays([rng.random(400) < 0.7, times], names="event,time")


@pytest.mark.sksurv
@pytest.mark.parametrize("step", [1e-9, 0.5])
def test_alternating_with_the_baseline_reaches_the_partial_likelihood_s_maximum(step):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    X, y = follow_up(step)
    targets = Survival().learned(y, np.ones(400), None)[1]
    for _ in range(60):
        fit = fit_glm(X, targets, 0.0, tolerance=1e-9)
        targets = targets.profiled(X @ fit.weights + fit.bias)
    np.testing.assert_allclose(
        fit.weights[:, 0], CoxPHSurvivalAnalysis(ties="efron").fit(X, y).coef_, atol=1e-4
    )


@pytest.mark.sksurv
def test_concordance_agrees_with_scikit_survival_under_ties_in_time_and_risk():
    from sksurv.metrics import concordance_index_censored

    X, y = follow_up(0.5)
    risks = X[:, 0].round(1)
    expected = concordance_index_censored(y["event"], y["time"], risks)[0]
    assert concordance(y["time"], y["event"] * 1.0, risks, np.ones(400)) == pytest.approx(expected)
