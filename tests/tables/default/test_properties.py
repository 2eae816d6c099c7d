"""What must hold for any table, and the faults that users of similar libraries report."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from featlift import SupportFeatureClassifier, SupportFeatureRegressor, progress

SEEDS = range(3)
TOLERANCE = 0.01


def probabilities(X, y, rows, **arguments):
    return SupportFeatureClassifier().fit(X, y, **arguments).predict_proba(rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_row_order_changes_nothing(rings, seed):
    X, y = rings(700, seed)
    order = np.random.default_rng(seed).permutation(len(y))
    assert np.array_equal(probabilities(X, y, X), probabilities(X[order], y[order], X))


@pytest.mark.parametrize("seed", SEEDS)
def test_column_order_and_units_change_next_to_nothing(rings, seed):
    (X, y), rows = rings(700, seed), rings(200, 9)[0]
    expected, units = probabilities(X, y, rows), np.array([1e-8, 3, 1e9, 0.1])
    np.testing.assert_allclose(probabilities(X[:, ::-1], y, rows[:, ::-1]), expected, atol=TOLERANCE)
    np.testing.assert_allclose(
        probabilities((X + 40) * units, y, (rows + 40) * units), expected, atol=TOLERANCE
    )


def test_threads_change_nothing(rings):
    X, y = rings(1500)
    one, all_cores = (SupportFeatureClassifier(n_jobs=count).fit(X, y) for count in (1, None))
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(all_cores.predict_proba, [X] * 8):
            assert np.array_equal(result, one.predict_proba(X))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("copies", [1, 4])
def test_noise_gives_the_class_shares_even_when_repeated(seed, copies):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(400, 8)), rng.random(400) < 0.3
    guesses = probabilities(np.tile(X, (copies, 1)), np.tile(y, copies), rng.normal(size=(500, 8)))[:, 1]
    assert np.abs(guesses - y.mean()).mean() < 0.06


def test_groups_are_left_out_whole():
    """Eighty patients with random labels, each seen twelve times, say nothing about strangers."""
    patients, confidences = np.repeat(np.arange(80), 12), []
    for rng in map(np.random.default_rng, range(5)):
        X = rng.normal(size=(80, 6))[patients] + 0.02 * rng.normal(size=(960, 6))
        y, strangers = (rng.random(80) < 0.5)[patients], rng.normal(size=(300, 6))
        guesses = [probabilities(X, y, strangers, groups=groups) for groups in (None, patients)]
        confidences.append(np.abs(np.array(guesses) - 0.5).mean(axis=(1, 2)))
    fooled, honest = np.mean(confidences, axis=0)
    assert fooled > 0.2 and honest < fooled / 2


@pytest.mark.parametrize("discrete", [False, True])
def test_weights_equal_repeated_rows(rings, discrete):
    X, y = rings(200, columns=2)
    X, counts = X.round() if discrete else X, np.random.default_rng(0).integers(0, 4, len(y))
    repeated = probabilities(np.repeat(X, counts, axis=0), np.repeat(y, counts), X)
    np.testing.assert_allclose(probabilities(X, y, X, sample_weight=counts), repeated, atol=1e-6)


def test_a_table_of_counts_gives_its_shares():
    X = pd.DataFrame({"deck": list("aabbcc")})
    guesses = probabilities(X, [0, 1] * 3, X[::2], sample_weight=[900, 100, 500, 500, 200, 800])
    np.testing.assert_allclose(guesses[:, 1], [0.1, 0.5, 0.8], atol=0.03)


def test_a_class_of_no_weight_keeps_its_column(rings):
    X, y = rings(200)
    y[:30] = 2
    guesses = probabilities(X, y, X, sample_weight=y != 2)
    assert guesses.shape[1] == 3 and guesses[:, 2].max() < 0.05


def test_balanced_weights_raise_the_rare_class(rings):
    X, y = rings(1500)
    y = y & (np.arange(len(y)) % 6 == 0)
    plain, balanced = (
        SupportFeatureClassifier(class_weight=w).fit(X, y).predict(X) for w in (None, "balanced")
    )
    assert balanced[y == 1].mean() > plain[y == 1].mean() + 0.4


@pytest.mark.parametrize("n_rows", [2, 3, 4, 6, 10, 13, 14, 16, 25])
def test_tiny_tables_point_the_right_way(n_rows):
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) >= n_rows / 2
    model = SupportFeatureClassifier().fit(X, y)
    assert model.predict(X[[0, -1]]).tolist() == [False, True]
    assert np.array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])
    assert np.diff(SupportFeatureRegressor().fit(X, X[:, 0]).predict(X[[0, -1]])) > 0.7 * (n_rows - 1)


def test_constant_empty_and_wild_columns_do_no_harm(rings):
    X, y = rings(900)
    X[::100, 2] = 1e200
    X = np.column_stack([X, np.full(len(y), 3.0), np.full(len(y), np.nan)])
    assert SupportFeatureClassifier().fit(X[:600], y[:600]).score(X[600:], y[600:]) > 0.85
    np.testing.assert_allclose(probabilities(X[:, 4:], y, X[:1, 4:])[0, 1], y.mean(), atol=0.01)


def test_a_very_rare_class_does_not_derail_the_rest(rings):
    X, y = rings(3000)
    y[:2], y[2] = 2, 3
    assert SupportFeatureClassifier().fit(X[:2400], y[:2400]).score(X[2400:], y[2400:]) > 0.85


def test_labels_of_any_kind_come_back(rings):
    X, y = rings(100)
    labels = [("a", 1) if code else "007" for code in y]
    assert set(SupportFeatureClassifier().fit(X, labels).predict(X)) == {("a", 1), "007"}


def test_fitting_shows_progress(rings):
    stages = set()
    with progress.listening(lambda stage, *_: stages.add(stage)):
        SupportFeatureClassifier().fit(*rings(1000))
    assert {"trees", "kernels"} <= stages
