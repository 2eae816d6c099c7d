"""Counts and amounts, with exposures."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import featlift
from featlift import InputError, SupportFeatureRegressor

LOSSES = ["poisson", "gamma", "tweedie"]


def policies(n, seed, loss="poisson"):
    """Columns, totals, years insured and the true rate."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"age": rng.normal(size=n), "power": rng.normal(size=n), "zone": rng.choice(list("abc"), n)}
    )
    rate, years = (
        np.exp(0.5 * X.age + 0.6 * (X.power > 0) * (X.zone == "a")).to_numpy(),
        rng.uniform(0.2, 4, n),
    )
    counts = rng.poisson(rate * years)
    totals = {
        "poisson": counts,
        "gamma": rng.gamma(3, rate * years / 3),
        "tweedie": rng.gamma(4 * counts, 0.25),
    }
    return X, totals[loss], years, rate


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("max_terms", [None, 5])
def test_rates_are_learned_from_totals_and_exposures(loss, max_terms, tmp_path):
    (X, y, years, _), (rows, new_y, new_years, rate) = policies(3000, 0, loss), policies(2000, 1, loss)
    featlift.save(SupportFeatureRegressor(max_terms, loss=loss).fit(X, y, exposure=years), tmp_path / "model")
    model = featlift.load(tmp_path / "model")
    assert np.log(model.predict(rows) / rate).std() < 0.12
    np.testing.assert_allclose(model.predict(rows, exposure=new_years), model.predict(rows) * new_years)
    assert model.predict(rows, exposure=new_years).sum() == pytest.approx(new_y.sum(), rel=0.05)
    np.testing.assert_allclose(
        model.explain(rows[:20]).scores[:, 0], model.decision_function(rows[:20]), atol=1e-4
    )
    np.testing.assert_allclose(np.exp(model.decision_function(rows)), model.predict(rows))
    low, high = model.predict_interval(rows, exposure=new_years).T
    assert 0.86 < ((low <= new_y) & (new_y <= high)).mean() < 0.96


def test_noise_gives_the_mean_rate():
    X, _, years, _ = policies(1000, 0)
    y = np.random.default_rng(1).poisson(0.3 * years)
    rates = SupportFeatureRegressor(loss="poisson").fit(X, y, exposure=years).predict(policies(500, 2)[0])
    assert np.abs(rates / (y.sum() / years.sum()) - 1).mean() < 0.08


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_rows", [3, 10, 20])
def test_a_handful_of_rows_points_the_right_way(loss, n_rows):
    X = np.linspace(0, 2, n_rows)[:, None]
    low, high = SupportFeatureRegressor(loss=loss).fit(X, 1e6 * np.exp(X[:, 0])).predict(X[[0, -1]])
    assert 5e5 < low < high / 2 < 5e6


def test_blocks_and_dask_keep_exposures_with_their_rows():
    X, y, years, rate = policies(30_000, 0)
    model = SupportFeatureRegressor(loss="poisson", memory="45MB")
    blocks = [(X[rows], y[rows], None, None, years[rows]) for rows in (slice(9000), slice(9000, None))]
    expected = model.fit_blocks(blocks).predict(X, exposure=years)
    assert np.log(expected / years / rate).std() < 0.07
    table = dd.from_pandas(X.assign(y=y, years=years), npartitions=3)
    model.fit(table[list(X)], table.y, exposure=table.years)
    np.testing.assert_allclose(
        model.predict(table[list(X)], exposure=table.years).compute(), expected, rtol=0.01
    )


@pytest.mark.parametrize(
    ("loss", "y", "exposure", "message"),
    [
        ("poisson", [1, -1, 2], None, "row 1 is negative"),
        ("gamma", [1, 2, 0], None, "row 2 is not above zero"),
        ("poisson", [0, 0, 0], None, "Every target is zero"),
        ("poisson", [1, 0, 2], [1, 0, 1], "exposure in row 1 is not above zero"),
        ("poisson", [1, 0, 2], [1, np.nan, 1], "exposure contains NaN"),
        ("poisson", [1, 0, 2], [1, 1], "exposure has 2"),
        ("squared", [1, 0, 2], [1, 1, 1], "log link"),
        ("cox", [1, 0, 2], None, "loss must be one of"),
    ],
)
def test_bad_input_names_its_cause(loss, y, exposure, message):
    with pytest.raises(InputError, match=message):
        SupportFeatureRegressor(loss=loss).fit(np.eye(3), y, exposure=exposure)


@pytest.mark.parametrize("loss", ["squared", "tweedie"])
@pytest.mark.parametrize("max_terms", [None, 5])
def test_an_interval_holds_zero_where_zeros_are_common(loss, max_terms):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    costs = rng.gamma(2, 50 * (1 + (X[:, 0] > 0))) * (rng.random(4000) > 0.3)
    model = SupportFeatureRegressor(max_terms, loss=loss).fit(X[:2000], costs[:2000])
    low, high = model.predict_interval(X[2000:]).T
    assert not low.any()
    assert 0.03 < (costs[2000:] > high).mean() < 0.07
