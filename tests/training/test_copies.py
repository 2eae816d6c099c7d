"""Rows that a finite table repeats by itself are evidence. Copies from a join or a resampling are not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss

from featlift import (
    LocalVotingClassifier,
    SignalClassifier,
    SupportFeatureClassifier,
    SupportFeatureRegressor,
    evaluate,
)
from featlift.training.copies import Copies


def with_name_and_region(rng, n):
    codes = rng.integers(0, 40, n)
    return np.column_stack([codes, codes * 7 % 40, codes // 10])


def with_total(rng, n):
    parts = rng.integers(0, 4, (n, 3))
    return np.column_stack([parts, parts.sum(axis=1)])


FINITE = {
    "one category": lambda rng, n: rng.integers(0, 40, (n, 1)),
    "a code, its name and its region": with_name_and_region,
    "parts and their total": with_total,
    "six bits": lambda rng, n: rng.integers(0, 2, (n, 6)),
    "one-hot": lambda rng, n: np.hstack([np.eye(4)[rng.integers(0, 4, n)] for _ in range(3)]),
    "long tails": lambda rng, n: np.minimum(rng.zipf(1.5, (n, 2)), 9),
}
DETAILED = {
    "measurements": lambda rng, n: rng.normal(size=(n, 5)),
    "sixteen bits": lambda rng, n: rng.integers(0, 2, (n, 16)),
    "whole numbers": lambda rng, n: rng.integers(0, 99, (n, 4)),
}
COPYING = {
    "twice": lambda rng, y: np.tile(np.arange(len(y)), 2),
    "some twice": lambda rng, y: np.r_[: len(y), : 3 * len(y) // 10],
    "oversampled": lambda rng, y: np.r_[: len(y), rng.choice(np.flatnonzero(y), len(y) - 2 * y.sum())],
    "bootstrap": lambda rng, y: rng.choice(len(y), 2 * len(y)),
    "joined": lambda rng, y: np.repeat(np.arange(len(y)), rng.integers(1, 9, len(y))),
}
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=15)
seeds, sizes = st.integers(0, 10**6), st.integers(500, 2000)


def count_cases(X, y):
    return Copies.among(X.astype(float), y, y.astype(int)).cases.sum()


def looked_up(X, rng):
    """A random label for each distinct row."""
    return rng.random(len(X))[np.unique(X, axis=0, return_inverse=True)[1]] < 0.5


@pytest.mark.parametrize("table", FINITE)
@seeded
@given(seed=seeds, n=sizes, wrong=st.sampled_from([0, 0.05, 0.5]))
def test_every_row_of_a_finite_table_counts(table, seed, n, wrong):
    rng = np.random.default_rng(seed)
    X = FINITE[table](rng, n)
    assert count_cases(X, looked_up(X, rng) ^ (rng.random(n) < wrong)) == n


@pytest.mark.parametrize("table", DETAILED)
@pytest.mark.parametrize("copying", COPYING)
@seeded
@given(seed=seeds, n=st.integers(150, 600))
def test_copies_make_no_more_cases(table, copying, seed, n):
    rng = np.random.default_rng(seed)
    X, y = DETAILED[table](rng, n), rng.random(n) < 0.2
    rows = COPYING[copying](rng, y)
    assert count_cases(X[rows], y[rows]) <= len(np.unique(rows))


@pytest.mark.parametrize("copying", ["twice", "oversampled", "joined"])
def test_copies_are_noticed_in_a_table_that_also_repeats_itself(copying):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (400, 6)), rng.random(400) < 0.2
    rows = COPYING[copying](rng, y)
    assert 300 < count_cases(X[rows], y[rows]) <= 400


def test_a_row_of_zeros_that_a_source_keeps_giving_is_evidence():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6)) * (rng.random((600, 1)) < 0.6)
    assert count_cases(X, X[:, 0] > 0) == 600


@pytest.mark.parametrize("table", FINITE)
def test_a_finite_table_is_learned_as_well_as_by_looking_it_up(table):
    rng = np.random.default_rng(0)
    X = FINITE[table](rng, 3000)
    y = looked_up(X, rng)
    assert SupportFeatureClassifier().fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.985


@pytest.mark.parametrize("count", [3, 40])
@pytest.mark.parametrize("max_terms", [None, 20])
def test_one_category_can_decide_the_target(count, max_terms):
    codes = np.arange(25 * count) % count
    X = pd.DataFrame({"plan": [f"plan {code}" for code in codes], "code": codes})
    assert SupportFeatureClassifier(max_terms).fit(X, codes % 2).score(X, codes % 2) == 1
    assert (
        SupportFeatureRegressor(max_terms).fit(X[["plan"]], codes % 2 * 5.0).score(X, codes % 2 * 5.0) > 0.99
    )


@pytest.mark.parametrize("table", ["measurements", "sixteen bits"])
@pytest.mark.parametrize("copying", COPYING)
def test_copies_add_no_confidence(table, copying):
    spreads = []
    for rng in map(np.random.default_rng, range(3)):
        X, y = DETAILED[table](rng, 400), rng.random(400) < 0.2
        rows = COPYING[copying](rng, y)
        guesses = SupportFeatureClassifier().fit(X[rows], y[rows]).predict_proba(DETAILED[table](rng, 500))
        spreads.append(np.abs(guesses[:, 1] - y[rows].mean()).mean())
    assert np.mean(spreads) < 0.06


@pytest.mark.parametrize("estimator", [SignalClassifier, LocalVotingClassifier])
def test_signals_given_twice_are_as_if_given_once(estimator):
    rng = np.random.default_rng(0)
    (X, new), y = rng.normal(size=(2, 100, 64)), np.arange(100) % 4 == 0
    twice = estimator().fit(np.vstack([X, X]), np.tile(y, 2)).predict_proba(new)
    assert log_loss(y, twice) < 0.6
    if estimator is SignalClassifier:
        np.testing.assert_allclose(twice, estimator().fit(X, y).predict_proba(new), atol=0.01)


@pytest.mark.parametrize("copying", COPYING)
def test_copies_add_no_measured_skill(copying):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 6)), rng.random(300) < 0.2
    rows = COPYING[copying](rng, y)
    auc = evaluate(SupportFeatureClassifier(), X[rows], y[rows]).own["auc"]
    assert auc.value < 0.6 and auc.high - auc.low > 0.12
