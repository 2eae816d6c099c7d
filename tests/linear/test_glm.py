import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from featlift.linear.glm import fit_glm
from featlift.losses.classes import Softmax, probabilities
from featlift.losses.targets import Targets


@pytest.mark.parametrize("n_classes", [2, 5])
def test_agrees_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    features, weights = rng.normal(3, 1, size=(200, 4)), rng.uniform(0, 2, 200)
    codes = ((features - 3) @ rng.normal(size=(4, n_classes)) + rng.gumbel(size=(200, n_classes))).argmax(
        axis=1
    )
    fit = fit_glm(features, Targets.of_classes(codes, n_classes, weights), 2.0, tolerance=1e-9)
    peer = LogisticRegression(C=0.5, tol=1e-10, max_iter=5000).fit(features, codes, weights)
    ours = probabilities(features @ fit.weights + fit.bias)
    np.testing.assert_allclose(ours, peer.predict_proba(features), atol=1e-5)


def test_numbers_get_ridge():
    rng = np.random.default_rng(0)
    features, values = rng.normal(size=(50, 3)), rng.normal(100, 1, size=(50, 1))
    fit = fit_glm(features, Targets(values, np.ones(50)), 3.0)
    peer = Ridge(3.0).fit(features, values[:, 0])
    np.testing.assert_allclose([*fit.weights[:, 0], *fit.bias], [*peer.coef_, peer.intercept_])


def test_probabilities_as_targets_are_recovered():
    features = np.random.default_rng(0).normal(size=(60, 2))
    scores = features @ np.array([[1.0, 0, -1], [0, 2, -2]])
    fit = fit_glm(
        features, Targets(probabilities(scores), np.ones(60), loss=Softmax()), 1e-6, tolerance=1e-10
    )
    np.testing.assert_allclose(features @ fit.weights + fit.bias, scores, atol=1e-3)


@pytest.mark.parametrize("n_features", [0, 1])
def test_separable_and_absent_classes_stay_finite(n_features):
    codes = np.array([0, 0, 1, 1])
    fit = fit_glm(codes[:, None][:, :n_features] * 1.0, Targets.of_classes(codes, 3, np.ones(4)), 0.01)
    assert np.isfinite(fit.weights).all()
    assert probabilities(fit.bias[None])[0, 2] < 1e-3
