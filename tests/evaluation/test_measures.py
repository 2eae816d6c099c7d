from dataclasses import astuple

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from featlift.evaluation.cases import Cases
from featlift.evaluation.measures import measure


def measured(y, answers, positive=None, groups=None):
    return measure(
        Cases.of(np.arange(len(y))[:, None], y, groups, is_regression=answers.ndim == 1), answers, positive
    )


def two_classes(rng, count):
    chance = expit(2 * rng.normal(size=count) - 1).round(2).clip(0.01, 0.99)
    return (rng.random(count) < chance) * 1, np.column_stack([1 - chance, chance])


def test_values_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    y, chances = two_classes(rng, 300)
    predicted = chances.argmax(axis=1)
    assert [estimate.value for estimate in measured(y, chances, 1).values()] == pytest.approx(
        [
            metrics.accuracy_score(y, predicted),
            metrics.log_loss(y, chances),
            metrics.roc_auc_score(y, chances[:, 1]),
            metrics.recall_score(y, predicted),
            metrics.recall_score(y, predicted, pos_label=0),
        ]
    )
    y = rng.integers(0, 4, 300)
    chances = softmax(rng.normal(size=(300, 4)) + np.eye(4)[y], axis=1)
    found = measured(y, chances)
    assert found["auc"].value == pytest.approx(metrics.roc_auc_score(y, chances, multi_class="ovr"))
    assert found["sensitivity"].value == pytest.approx(metrics.balanced_accuracy_score(y, chances.argmax(1)))
    y = rng.normal(size=300)
    predicted = y + rng.normal(size=300) / 2
    expected = [metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score]
    assert [e.value for e in measured(y, predicted).values()] == pytest.approx(
        [f(y, predicted) for f in expected]
    )


@pytest.mark.parametrize("copies", [1, 5])
def test_intervals_cover_the_truth_also_when_groups_hold_copies(copies):
    rng = np.random.default_rng(0)
    truth = measured(*two_classes(rng, 200_000), 1)
    groups = np.repeat(np.arange(150), copies)
    covered = []
    for _ in range(300):
        y, chances = two_classes(rng, 150)
        found = measured(y[groups], chances[groups], 1, groups)
        covered.append([found[name].low <= truth[name].value <= found[name].high for name in truth])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.04)


def test_no_errors_among_few_cases_is_no_certainty():
    y = np.array([0, 1] * 5)
    value, low, high = astuple(measured(y, np.eye(2)[y], 1)["accuracy"])
    assert (value, high) == pytest.approx((1, 1))
    assert 0.6 < low < 0.75
