import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from featlift.datasets import make_parity
from featlift.persistence.values import build, map_records, pack, unpack
from featlift.tables.families.projections.fitting import fit_directions
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.settings import Settings
from featlift.tables.training import TableTraining
from featlift.training.outcomes import Classes, Numbers


def prepare(X, y):
    encoder = TableEncoder.of(X)
    outcome, targets = (Numbers() if y.dtype.kind == "f" else Classes()).learned(y, np.ones(len(y)), None)
    return TableTraining.of(encoder, encoder.encode(X), outcome, targets, Settings()), outcome


def fit(X, y, forced=()):
    training, outcome = prepare(X, y)
    candidate = fit_directions(training, forced)
    return outcome.model(training.encoder, candidate.blocks, candidate.bias)


def accuracy(X, y, folds=3):
    splits = KFold(folds, shuffle=True, random_state=0).split(X)
    return np.mean([np.mean(fit(X[train], y[train]).predict(X[test]) == y[test]) for train, test in splits])


@pytest.mark.parametrize("bits", [4, 8, 10])
def test_parity(bits):
    assert accuracy(*make_parity(bits), folds=10) == 1


@pytest.mark.parametrize("change", ["units", "text", "idle bits", "idle numbers"])
def test_parity_however_it_is_written(change):
    X, y = make_parity(8)
    rng = np.random.default_rng(0)
    X = {
        "units": X * 10.0 ** rng.integers(-6, 6, 8) + rng.normal(size=8),
        "text": np.where(X > 0, "yes", "no"),
        "idle bits": np.hstack([rng.integers(0, 2, (256, 20)), X]),
        "idle numbers": np.hstack([rng.normal(size=(256, 10)), X]),
    }[change]
    assert accuracy(X, y) == 1


def test_parity_is_found_and_named_despite_wrong_labels():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (1000, 16))
    y = (X[:, 2:7].sum(axis=1) % 2) ^ (rng.random(1000) < 0.1)
    assert set(fit(X, y).feature_names()) == {
        f"(x2 + x3 + x4 + x5 + x6) mod 2 near {rest}" for rest in (0, 1)
    }


@pytest.mark.parametrize("modulus", [3, 4, 5])
def test_sums_of_whole_numbers(modulus):
    X = np.random.default_rng(0).integers(0, 10, (900, 5))
    assert accuracy(X, X[:, :4].sum(axis=1) % modulus) > 0.99


def test_oblique_stripes_in_mixed_units():
    X = np.random.default_rng(0).uniform(-1, 1, (1500, 6))
    y = np.sin(X[:, :4] @ [6, -4, 5, 2]) > 0
    assert accuracy(X * [1, 1e4, 1e-3, 7, 1, 1] + 5, y) > 0.98


def test_weekends_are_found_in_dates():
    rng = np.random.default_rng(0)
    days = rng.integers(0, 1500, 1200)
    X = np.column_stack([days, rng.normal(size=1200)])
    assert accuracy(X, days % 7 > 4) > 0.99


def waves_on_a_trend(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 6))
    y = np.sin(X[:, :3] @ [5, 4, -3]) + np.cos(14 * X[:, 3]) + 2 * X[:, 4] - X[:, 5]
    return X, 1e4 + 50 * (y + 0.1 * rng.normal(size=rows))


def test_waves_on_a_trend_and_their_held_out_scores():
    (X, y), (new_X, new_y) = waves_on_a_trend(1500, 0), waves_on_a_trend(1500, 1)
    training, outcome = prepare(X, y)
    promised = (fit_directions(training).held_out - training.scored.values).std() * outcome.score_unit.scale
    error = (fit(X, y).predict(new_X) - new_y).std()
    assert error < 6
    assert promised == pytest.approx(error, rel=0.1)


@pytest.mark.parametrize("rows", [20, 100, 600])
def test_nothing_is_found_in_noise_or_a_plain_trend(rows):
    rng = np.random.default_rng(rows)
    X = np.hstack([rng.normal(size=(rows, 4)), rng.integers(0, 2, (rows, 4))])
    for y in (rng.integers(0, 2, rows), X[:, 0] + X[:, 1] > 0, np.exp(X[:, 0]), np.zeros(rows)):
        assert fit_directions(prepare(X, y)[0]) is None


@pytest.mark.parametrize("family", ["projections", "clusters"])
def test_a_forced_family_is_built_alone_and_scored_honestly(family):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 30))
    model = fit(X, np.digitize(X[:, 0] + X[:, 1], [-0.7, 0.7]), [family])
    assert {term.family for term in model.terms()} == {family}
    assert np.mean(model.predict(X) == np.digitize(X[:, 0] + X[:, 1], [-0.7, 0.7])) > 0.8
    training, _ = prepare(X, rng.integers(0, 2, 200))
    held_out = fit_directions(training, [family]).held_out
    assert np.mean((held_out > 0) == training.scored.values) < 0.6


@pytest.mark.parametrize("forced", [(), ("projections", "clusters")])
def test_blocks_split_exactly_and_survive_saving(forced):
    X, y = waves_on_a_trend(1200, 0)
    X = pd.DataFrame(X, columns=list("abcdef"))
    X["kind"] = np.where(X["e"] > 0, "high", "low")
    X.loc[:9, "b"] = np.nan
    model = fit(X, X["e"].to_numpy() + X["f"].to_numpy() if forced else y, forced)
    arrays = []
    model = map_records(unpack(pack(model, arrays), arrays), build)
    model.check()
    inputs = model.encoder.encode(X)
    split = model.attributions(inputs)
    total = split.base + split.values.sum(axis=1) + sum(split.mixed.values())
    np.testing.assert_allclose(total, model.scores(X), atol=1e-8)
    for column in (3, 4):
        curve = sum(block.effect(column, inputs[:, column], model.encoder) for block in model.blocks)
        own = model.attributions(inputs).values[:, column]
        assert forced or (curve - own).std() < 1e-3 < own.std()
