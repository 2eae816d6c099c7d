"""Where classes overlap, a probability is the share of such signals that belong to the class."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from featlift import SignalClassifier


def graded_bumps(count, seed, n_classes, strength):
    """Signals, labels, and the true chances, which depend on the height of a bump that moves."""
    rng = np.random.default_rng(seed)
    heights, X = rng.uniform(-1, 1, count), rng.normal(size=(count, 64))
    for signal, height, start in zip(X, heights, rng.integers(50, size=count), strict=True):
        signal[start : start + 14] += 6 * (1 + height) * np.hanning(14)
    chances = softmax(np.linspace(-0.5, 0.5, n_classes) * (strength * heights[:, None] - 1), axis=1)
    return X, (rng.random((count, 1)) > chances.cumsum(axis=1)).sum(axis=1), chances


@pytest.mark.parametrize(("n_classes", "max_terms"), [(2, None), (3, None), (2, 3)])
def test_probabilities_match_the_true_chances(n_classes, max_terms):
    model = SignalClassifier(max_terms).fit(*graded_bumps(600, 0, n_classes, 4)[:2])
    X, y, chances = graded_bumps(4000, 1, n_classes, 4)
    said, chances = model.predict_proba(X)[:, -1], chances[:, -1]
    log_odds = np.log(said / (1 - said))[:, None]
    slope = LogisticRegression(C=1e6).fit(log_odds, y == n_classes - 1).coef_.item()
    assert 0.75 < slope < 1.4  # It varies by about 0.1 with the draw of 600 labels.
    for fifth in np.split(said.argsort(), 5):
        assert said[fifth].mean() == pytest.approx(chances[fifth].mean(), abs=0.07)
    assert said.std() > 0.8 * chances.std()  # The base rate would be calibrated too.


@pytest.mark.parametrize("max_terms", [None, 3])
def test_labels_that_are_noise_get_their_base_rate(max_terms):
    X, y, _ = graded_bumps(300, 0, 2, 0)
    said = SignalClassifier(max_terms).fit(X, y).predict_proba(graded_bumps(1000, 1, 2, 0)[0])[:, 1]
    assert said.mean() == pytest.approx(y.mean(), abs=0.02)
    assert said.std() < 0.06
