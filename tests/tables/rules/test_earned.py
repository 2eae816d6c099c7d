"""Rules are found where a cause was planted, on enough rows, and nowhere else."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import featlift
from featlift import SupportFeatureClassifier, SupportFeatureRegressor

pytestmark = pytest.mark.filterwarnings("ignore::featlift.InputWarning")

KINDS = ["two", "many", "squared", "poisson", "gamma", "tweedie", "survival"]


def table(rows, seed=0):
    rng = np.random.default_rng(seed)
    return (
        pd.DataFrame(rng.normal(size=(rows, 8)))
        .add_prefix("noise")
        .assign(
            noise_shop=rng.choice([f"s{shop}" for shop in range(25)], rows),
            glucose=rng.integers(8, 17, rows) * 10,
            age=rng.integers(2, 9, rows) * 10,
            smoker=rng.choice(["no", "yes"], rows),
            ward=rng.choice(list("abcdef"), rows),
        )
    )


def planted(X):
    return 1.5 * (X.glucose > 130) + 2 * (X.age > 50) * (X.smoker == "yes") - 1.5 * X.ward.isin(["b", "e"])


def printed(model, heading):
    """A column of the summary's table, as whole numbers."""
    lines = model.summary().splitlines()
    place = re.split("  +", lines[1].strip()).index(heading)
    return [int(line.split()[place].replace(",", "")) for line in lines[3 : 3 + len(model.weights_)]]


@pytest.mark.parametrize("kind", KINDS)
def test_planted_rules_are_recovered_with_little_else(outcome, kind):
    X = table(2000)
    model, y = outcome(kind, planted(X), max_terms=20)
    features = model.fit(X, y).transform(X).T
    assert len(features) <= 4 and "noise" not in " ".join(model.describe().feature)
    for rule in X.glucose > 130, (X.age > 50) & (X.smoker == "yes"), X.ward.isin(["b", "e"]):
        assert np.abs(np.corrcoef(rule, features)[0, 1:]).max() > 0.999


def test_shuffled_labels_give_a_rule_in_at_most_one_fit_of_twenty_and_the_summary_says_so(outcome):
    with_rules = 0
    for seed, (kind, rows) in enumerate(product(KINDS, [60, 300, 1200])):
        X = table(rows, seed)
        model, y = outcome(kind, planted(X).sample(frac=1, random_state=seed), seed, max_terms=10)
        is_empty = model.fit(X, y).describe().empty
        assert model.summary().startswith("No rule was earned") == is_empty
        assert not is_empty or len(np.unique(model.predict(X))) == 1
        with_rules += not is_empty
    assert with_rules <= 1


@pytest.mark.parametrize("size", [5, 50])
def test_more_room_does_not_fit_the_noise_in_a_rare_outcome(outcome, size):
    X = table(12_000)
    score = 0.8 * X.noise0 - 4.3
    model, y = outcome("two", score, max_terms=size)
    model.fit(X[:4000], y[:4000])
    best = log_loss(y[4000:], 1 / (1 + np.exp(-score[4000:])))
    assert log_loss(y[4000:], model.predict_proba(X[4000:])) < 1.02 * best and len(model.weights_) <= 2


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_no_rule_nor_pair_of_rules_prints_a_few_patients_bills(seed):
    X = table(2000)
    bills = np.random.default_rng(seed).lognormal(5 + X.age / 50, 1.3)
    X.loc[:2, "noise0"], bills[:3] = 9, [90_000, 70_000, 80_000]
    model = SupportFeatureRegressor(max_terms=10).fit(X, bills)
    assert model.predict(X).max() < 5000


@pytest.mark.parametrize(("members", "rules"), [(9, 0), (16, 1)])
def test_a_rule_needs_ten_rows_however_clear_it_is(outcome, members, rules):
    X = table(600).assign(marker=np.arange(600) < members)
    model, y = outcome("squared", 8 * X.marker, max_terms=3)
    assert model.fit(X, y).describe().rows.tolist() == [members] * rules


def test_a_rule_needs_five_events():
    X = table(2000).assign(marker=np.arange(2000) < 12)
    y = np.arange(2000) < 4
    assert SupportFeatureClassifier(max_terms=3).fit(X, y).describe().empty


@pytest.mark.parametrize("kind", KINDS)
def test_each_rule_shows_its_rows_and_events(outcome, kind, tmp_path):
    X = table(700)
    model, y = outcome(kind, planted(X) - 1, max_terms=6)
    featlift.save(model.fit(X, y), tmp_path / "model")
    model = featlift.load(tmp_path / "model")
    is_met = pd.DataFrame(model.transform(X) != 0, columns=model.get_feature_names_out())
    is_met = is_met[model.describe().feature]
    assert printed(model, "rows") == model.describe().rows.tolist() == is_met.sum().tolist()
    assert is_met.sum().min() >= 10
    if kind in ("many", "squared", "gamma"):
        assert "events" not in model.summary()
    else:
        is_event = y.event if kind == "survival" else y == "b" if kind == "two" else y > 0
        assert printed(model, "events") == is_met[is_event].sum().tolist()


def test_rows_are_counted_over_all_blocks_but_for_those_of_no_weight(outcome):
    X, weights = table(900), np.arange(900) % 3
    model, y = outcome("two", 3 * (X.glucose > 130) - 2, max_terms=1)
    model.fit_blocks([(X[rows], y[rows], None, weights[rows]) for rows in (slice(500), slice(500, None))])
    is_met = model.transform(X)[:, 0] * weights > 0
    assert printed(model, "rows") + printed(model, "events") == [is_met.sum(), (y[is_met] == "b").sum()]


def test_a_patient_s_visits_prove_no_rule(outcome):
    """A visit's columns tell who the patient is, and patients differ by chance alone."""
    for seed in range(3):
        rng, patients = np.random.default_rng(seed), np.arange(1200) // 20
        X = table(60, seed).iloc[patients].assign(pulse=rng.normal(size=1200))
        model, y = outcome("two", 2 * rng.normal(size=60)[patients], seed, max_terms=10)
        assert model.fit(X, y, groups=patients).describe().empty


def test_weights_choose_the_rule(outcome):
    X, is_heavy = table(1600), np.arange(1600) % 2 == 0
    model, y = outcome("squared", 2 * np.where(is_heavy, X.glucose > 130, X.age > 50), max_terms=1)
    for weights, column in (np.where(is_heavy, 7.5, 0.5), "glucose"), (np.where(is_heavy, 0.5, 7.5), "age"):
        (rule,) = model.fit(X, y, sample_weight=weights).describe().itertuples()
        assert rule.feature.startswith(column) and abs(rule.weight) == pytest.approx(1.875, abs=0.2)


def test_the_hour_of_a_date_takes_one_rule():
    hours = np.random.default_rng(0).integers(0, 24 * 365, 600)
    X = pd.DataFrame({"when": pd.Timestamp("2023-01-01") + pd.to_timedelta(hours, "h")})
    model = SupportFeatureClassifier(max_terms=3).fit(X, hours % 24 >= 12)
    (rule,) = model.describe().feature
    assert rule.startswith("hour of when") and model.score(X, hours % 24 >= 12) == 1


def test_a_rule_names_the_few_rows_that_it_rests_on(outcome):
    X = table(1000).assign(noise0=lambda X: X.noise0.mask(X.noise1 > 1.3))
    model, y = outcome("squared", 2 * (X.glucose > 90) + 2 * X.noise0.notna(), max_terms=2)
    assert set(model.fit(X, y).describe().feature) == {"glucose <= 90", "noise0 is missing"}
