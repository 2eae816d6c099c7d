import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator

import featlift
from featlift import InputError, ProximalSVC


@pytest.mark.parametrize(
    ("rows", "columns", "nu"), [(30, 4, 1.0), (30, 4, 0.01), (12, 40, 5.0), (700, 300, 1.0)]
)
def test_scores_are_a_multiple_of_the_solution_of_the_papers_problem(rows, columns, nu):
    rng = np.random.default_rng(0)
    X, signs, weights = (
        rng.normal(3, 2, (rows, columns)),
        np.where(np.arange(rows) % 3, 1, -1),
        rng.uniform(1, 2, rows),
    )
    centred = X - np.average(X, 0, weights)
    design = np.column_stack([centred / np.sqrt(np.average(centred**2, 0, weights)), -np.ones(rows)])
    signed = signs[:, None] * design
    multipliers = np.linalg.solve(np.diag(1 / (nu * weights)) + signed @ signed.T, np.ones(rows))
    ratios = ProximalSVC(nu).fit(X, signs, weights).decision_function(X) / (design @ signed.T @ multipliers)
    assert ratios[0] > 0 and ratios == pytest.approx(ratios[0])


def test_a_class_between_two_others_is_not_masked():
    y = np.arange(300) % 3
    X = np.random.default_rng(0).standard_normal((300, 2)) + 5 * y[:, None]
    assert ProximalSVC().fit(X, y).score(X, y) > 0.99
    iris = load_iris(return_X_y=True)
    assert ProximalSVC().fit(*iris).score(*iris) > 0.95


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.6, 0.3, 0.1]])
def test_noise_gives_the_class_shares_whatever_the_units_and_order(shares):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((1000, 5)), rng.choice(len(shares), 1000, p=shares)
    chances = ProximalSVC().fit(X, y).predict_proba(X)
    assert np.abs(chances - shares).mean() < 0.04
    other = np.column_stack([X[:, ::-1] * [1e-9, 1, 1e9, 1, 1] + [0, 1e6, 0, 0, 0], np.full(1000, 0.1)])
    assert ProximalSVC().fit(other[::-1], y[::-1]).predict_proba(other) == pytest.approx(chances, abs=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_probabilities_keep_their_order_on_tiny_data(classes):
    X, y = np.repeat(np.arange(classes), 2)[:, None] + [[0.0, 1.0]], np.repeat(np.arange(classes), 2)
    assert (ProximalSVC().fit(X, y).predict_proba(X).argmax(axis=1) == y).all()


def test_a_frame_as_it_comes_is_explained_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"dose": rng.normal(50, 10, 200), "site": rng.choice(["a", "b"], 200), "empty": np.nan}
    )
    y = np.where(frame["site"] == "a", "low", "high")
    frame.loc[:39, "dose"], y[:40] = np.nan, "lost"
    model = ProximalSVC().fit(frame, y)
    assert model.score(frame, y) == 1
    assert set(model.describe()["feature"][:3]) == {"dose is missing", "site is a", "site is b"}
    scores, explanation = model.decision_function(frame), model.explain(frame)
    assert explanation.values.sum(axis=1) + explanation.base_values == pytest.approx(scores)
    assert model.transform(frame) @ model.weights_ + model.intercept_ == pytest.approx(scores)
    featlift.save(model, tmp_path / "model")
    assert np.array_equal(featlift.load(tmp_path / "model").decision_function(frame.iloc[:, ::-1]), scores)


def test_a_class_without_weight_keeps_its_column():
    X, y = load_iris(return_X_y=True)
    chances = ProximalSVC(class_weight={1: 0}).fit(X, y).predict_proba(X)
    assert chances.shape == (150, 3) and chances[:, 1].max() < 1e-3


def test_bad_settings_and_huge_numbers_are_named():
    with pytest.raises(InputError, match="nu must be"):
        ProximalSVC(0).fit([[0], [1]], [0, 1])
    with pytest.raises(InputError, match="larger unit"):
        ProximalSVC().fit([[0], [1e200]], [0, 1])


def test_scikit_learn_conventions():
    check_estimator(ProximalSVC(), on_skip=None)
