import numpy as np
import pytest
from scipy.optimize import minimize

from featlift.linear.blend import blend
from featlift.losses.targets import Targets


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_blend_reaches_the_bounded_minimum(n_classes):
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 2, 600)
    if n_classes:
        targets = Targets.of_classes(rng.integers(n_classes, size=600), n_classes, weights)
    else:
        targets = Targets(rng.normal(size=(600, 1)), weights)
    scores = [sign * targets.values + rng.normal(size=targets.values.shape) for sign in (1, 0.5, -1)]

    naive = minimize(
        lambda p: targets.mean_loss(np.tensordot(p[:3], scores, 1) + p[3:]),
        np.zeros(3 + targets.n_outputs),
        bounds=[(0, None)] * 3 + [(None, None)] * targets.n_outputs,
    )
    result = blend(scores, targets)
    assert result.loss == pytest.approx(naive.fun, abs=1e-4)
    assert result.weights[2] == 0 and result.has_converged


def test_separable_scores_get_finite_weights():
    targets = Targets.of_classes(np.arange(10) % 2, 2, np.ones(10))
    assert 2 < blend([targets.values], targets).weights[0] < 10
