import re
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import featlift
from featlift import SupportFeatureClassifier, SupportFeatureRegressor


def patients(rows=900, seed=0):
    """A table with every kind of column, and a score that uses them all."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "glucose": rng.normal(120, 30, rows),
            "age": rng.integers(20, 80, rows),
            "dose": rng.lognormal(-7, 1, rows),
            "ward": rng.choice(["a", "b", "c, east", "missing", "e"], rows),
            "smoker": rng.random(rows) < 0.4,
            "seen": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 9 * 10**7, rows), "s"),
        }
    )
    score = (X.glucose - 120) / 20 + 3 * (X.age > 60) * X.smoker + 2 * (X.dose > 1e-3) - 3
    score += 2 * X.ward.isin(["c, east", "missing"]) + 2 * (X.seen > "2022-06-01")
    for name in ("glucose", "ward", "seen"):
        is_gap = rng.random(rows) < 0.1
        X.loc[is_gap, name], score = None, score + 2 * is_gap
    return X, score.to_numpy() + 0.5 * rng.normal(size=rows)


@pytest.fixture(scope="module", params=["two classes", "three classes", "numbers"])
def model(request):
    X, score = patients()
    if request.param == "numbers":
        return SupportFeatureRegressor(max_terms=14).fit(X, 1e6 + 37 * score)
    return SupportFeatureClassifier(max_terms=14).fit(
        X, np.digitize(score, [0] if "two" in request.param else [-1, 1])
    )


def test_the_printed_model_is_the_model(model, read_scores):
    X = patients(seed=1)[0]
    X.loc[:20, "ward"], X.loc[10:30, "dose"] = "new", np.nan
    scores, described = model.model_.scores(X), model.describe()
    np.testing.assert_allclose(read_scores(model.summary(), X), scores, rtol=1e-12, atol=1e-9)
    assert 6 <= len(described) <= 14
    for name, weights in zip(described.feature, described.filter(like="weight").to_numpy(), strict=True):
        line = next(line for line in model.summary().splitlines() if line.endswith(f"  {name}"))
        assert list(map(float, line.split()[1 : 1 + len(weights)])) == weights.tolist()


def test_thresholds_are_round(model):
    words = " ".join(name for name in model.describe().feature if "seen" not in name)
    digits = [len(number.replace(".", "").strip("0")) for number in re.findall(r"\d[\d.]*", words)]
    assert np.mean(digits) < 2.2


def test_saving_keeps_the_model(model, tmp_path):
    featlift.save(model, tmp_path / "model")
    loaded, X = featlift.load(tmp_path / "model"), patients(50)[0]
    assert loaded.summary() == model.summary()
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_shapley_values_and_effects_equal_enumeration():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 5, (30, 3)).astype(float).repeat(20, axis=0) + rng.random((600, 3))
    y = X[:, 0] * (X[:, 1] > 2) + 3 * (X[:, 0] > 1) * (X[:, 0] < 4) * (X[:, 2] > 2)
    fitted = SupportFeatureRegressor(max_terms=5).fit(X, y).model_
    background = fitted.encoder.background[::16]
    object.__setattr__(fitted.encoder, "background", background)
    assert max(map(len, fitted.blocks[0].rules)) > 1

    def worth(known):
        rows = product(*([X[0, j]] if j in known else background[:, j] for j in range(3)))
        return fitted.scores(np.array(list(rows))).mean()

    expected = np.zeros(3)
    for order in permutations(range(3)):
        for place, column in enumerate(order):
            expected[column] += (worth(order[: place + 1]) - worth(order[:place])) / 6
    split = fitted.attributions(X[:1])
    np.testing.assert_allclose([*split.values[0, :, 0], *split.base[0]], [*expected, worth(())], atol=1e-9)
    effects = [fitted.blocks[0].effect(j, X[:1, j], fitted.encoder)[0, 0] + fitted.bias[0] for j in range(3)]
    np.testing.assert_allclose(effects, [worth((j,)) for j in range(3)])


def planted(rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 10))).add_prefix("n")
    return X.assign(glucose=rng.normal(120, 30, rows).round(), age=rng.integers(20, 60, rows)), rng.random(
        rows
    )


@pytest.mark.parametrize(("rows", "noise"), [(1500, 0), (1500, 0.1), (9000, 0.05)])
def test_a_planted_rule_is_recovered_word_for_word(rows, noise):
    X, draws = planted(rows)
    y = ((X.glucose > 127) & (X.age <= 39)) ^ (draws < noise)
    assert SupportFeatureClassifier(max_terms=10).fit(X, y).describe().feature.tolist() == [
        "glucose > 127 and age <= 39"
    ]


def test_exclusive_or_is_found_among_noise():
    X, _ = planted(600)
    y = (X.n3 > 0) ^ (X.n7 > 0)
    model = SupportFeatureClassifier(max_terms=4).fit(X, y)
    assert set(re.findall(r"n\d", " ".join(model.describe().feature))) == {"n3", "n7"}
    assert model.score(X, y) > 0.99


def test_a_straight_line_takes_one_rule():
    X, _ = planted(500)
    model = SupportFeatureRegressor(max_terms=5).fit(X, 3 * X.n0)
    assert len(model.describe()) == 1
    assert model.score(X, 3 * X.n0) > 0.9999


def test_families_without_boxes_give_single_conditions():
    X, score = patients(400)
    model = SupportFeatureRegressor(max_terms=8, families=("columns", "windows")).fit(X, score)
    assert {len(rule) for rule in model.model_.blocks[0].rules} == {1}


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_extreme_units_and_constant_columns(unit):
    X, _ = planted(300)
    y = X.n0 > 0.5
    assert SupportFeatureClassifier(max_terms=2).fit(X * unit, y).score(X * unit, y) > 0.99
    assert SupportFeatureClassifier(max_terms=2).fit(X * 0, y).describe().empty


@parametrize_with_checks([SupportFeatureClassifier(max_terms=8, families="windows")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
