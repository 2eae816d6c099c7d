import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_digits, make_friedman1
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import featlift
from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor
from featlift.datasets import make_parity
from featlift.tables.families.stages import family_names


@parametrize_with_checks([SupportFeatureClassifier(), SupportFeatureRegressor()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_score_is_features_times_weights(clinic, clinic_model):
    rows = clinic[0][:40]
    features = clinic_model.transform(rows)
    assert features.shape[1] == len(set(clinic_model.get_feature_names_out()))
    linear = features @ clinic_model.weights_ + clinic_model.intercept_
    np.testing.assert_allclose(linear[:, 0], clinic_model.decision_function(rows), atol=1e-8)


def test_describe_speaks_in_the_users_names(clinic_model):
    terms = clinic_model.describe()
    assert terms.importance.is_monotonic_decreasing and set(terms.family) <= set(family_names())
    assert terms.feature.str.contains("ward is east").any()


def test_a_saved_or_pickled_model_gives_the_same_bits(clinic, clinic_model, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        featlift.save(clinic_model, tmp_path / "model")
    expected = clinic_model.predict_proba(clinic[0])
    for model in (featlift.load(tmp_path / "model"), pickle.loads(pickle.dumps(clinic_model))):
        assert np.array_equal(model.predict_proba(clinic[0]), expected)


def test_a_row_scores_the_same_alone_in_any_frame(clinic, clinic_model):
    X = clinic[0]
    expected = clinic_model.decision_function(X)
    assert np.array_equal(clinic_model.decision_function(X[7:8]), expected[7:8])
    assert np.array_equal(clinic_model.decision_function(X[X.columns[::-1]].assign(extra=1)), expected)
    assert np.array_equal(clinic_model.decision_function(pl.from_pandas(X)), expected)


def test_unseen_categories_and_gaps_get_an_answer(clinic, clinic_model):
    rows = clinic[0][:3].assign(ward="west", age=np.nan, seen=pd.NaT)
    assert np.isfinite(clinic_model.predict_proba(rows)).all()


def test_centres_are_no_training_rows_unless_asked(rings, tmp_path):
    X, y = rings(300)
    for size, expected in ((3, False), (1, True)):
        model = SupportFeatureClassifier(families=["kernels"], rows_per_center=size).fit(X, y)
        for block in model.model_.blocks:
            gaps = np.abs(block.space.points(X)[:, :, None] - block.centres).max(axis=1)
            assert (gaps.min() < 1e-5) == expected
    with pytest.warns(UserWarning, match="holds rows"):
        featlift.save(model, tmp_path / "model")


def test_rare_categories_are_forgotten(clinic):
    X = clinic[0].copy()
    X.loc[:1, "ward"] = "Jane Doe's room"
    assert b"Jane" not in pickle.dumps(SupportFeatureClassifier().fit(X, clinic[1]))


@pytest.mark.parametrize("family", family_names())
def test_each_family_learns_by_itself(family):
    X = np.random.default_rng(0).normal(size=(900, 3))
    y = X[:, 0] + X[:, 1] > 0
    model = SupportFeatureClassifier(families=[family]).fit(X[:700], y[:700])
    assert model.score(X[700:], y[700:]) > 0.9
    assert set(model.describe().family) == {family}


def test_many_classes():
    X, y = load_digits(return_X_y=True)
    assert SupportFeatureClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.97


def test_parity_in_any_units():
    X, y = make_parity(8)
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    assert cross_val_score(SupportFeatureClassifier(), X * np.arange(1, 9) + 5, y, cv=folds).mean() >= 0.99


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_regression_in_any_unit(unit):
    X, y = make_friedman1(1500, noise=0.5, random_state=0)
    model = SupportFeatureRegressor().fit(X[:1000], (y[:1000] + 1000) * unit)
    assert model.score(X[1000:], (y[1000:] + 1000) * unit) > 0.95


def test_a_constant_target_is_predicted(rings):
    X = rings(50)[0]
    np.testing.assert_allclose(SupportFeatureRegressor().fit(X, np.full(50, 7.0)).predict(X), 7)


def test_thousands_of_categories_each_get_a_weight():
    rng = np.random.default_rng(0)
    shop, effects = rng.integers(0, 1000, 14_000), rng.choice([-2.0, 2.0], 1000)
    X = pd.DataFrame({"shop": shop.astype(str), "x": rng.normal(size=len(shop))}).assign(
        shop=lambda X: "s" + X.shop
    )
    y = effects[shop] + X.x + rng.logistic(size=len(shop)) > 0
    assert SupportFeatureClassifier().fit(X[:12_000], y[:12_000]).score(X[12_000:], y[12_000:]) > 0.8


def test_dates_bring_their_weekday_and_hour():
    rng = np.random.default_rng(0)
    when = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 20_000, 2500), "h"))
    y = 3.0 * (when.dt.day_of_week == 2) + 2.0 * (when.dt.hour == 9) + rng.normal(size=len(when)) / 4
    model = SupportFeatureRegressor(families=["windows", "boxes"]).fit(when[:2000].to_frame("at"), y[:2000])
    assert model.score(when[2000:].to_frame("at"), y[2000:]) > 0.85
    assert "weekday of at is Wednesday" in set(model.describe().feature)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"families": ["trees"]}, "families must be"),
        ({"families": []}, "families must be"),
        ({"rows_per_center": 0}, "rows_per_center"),
        ({"max_terms": 2.5}, "max_terms"),
        ({"device": "tpu"}, "device must be"),
        ({"memory": "lots"}, "memory must be"),
        ({"memory": "1MB"}, r"at least \d+ MB"),
        ({"n_centers": 50_000}, "needs a memory budget"),
    ],
)
def test_a_bad_setting_says_what_to_change(rings, setting, words):
    with pytest.raises(InputError, match=words):
        SupportFeatureClassifier(**setting).fit(*rings(50))


def test_bad_input_names_its_cause(clinic, clinic_model):
    X, y = clinic
    for table, labels, words in (
        (X[:0], y[:0], "no rows"),
        (X, np.full(len(X), "ill"), "one class"),
        (X.assign(age=np.where(X.index == 5, np.inf, X.age)), y, "'age' is infinite in row 5"),
        (X, np.where(X.index == 9, None, y), "Row 9 has no label"),
    ):
        with pytest.raises(InputError, match=words):
            SupportFeatureClassifier().fit(table, labels)
    with pytest.raises(InputError, match=r"lacks columns.*'ward'"):
        clinic_model.predict(X.drop(columns="ward"))


def test_kernels_look_past_columns_of_noise():
    X = np.random.default_rng(0).normal(size=(1500, 12))
    y = np.sin(X[:, 0]) * X[:, 1] + X[:, 2]
    model = SupportFeatureRegressor(families=["kernels"]).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.97


def test_a_lone_row_may_lack_its_duration():
    X = pd.DataFrame({"stay": pd.to_timedelta([None, *range(29)], "h"), "ward": "east"})
    model = SupportFeatureClassifier().fit(X, np.arange(30) > 15)
    assert model.decision_function(X[:1]) == model.decision_function(X)[0]
