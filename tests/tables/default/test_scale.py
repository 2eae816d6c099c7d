"""Tables beyond the memory budget, in blocks and on PyTorch's tensors."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from featlift import InputError, SupportFeatureClassifier, SupportFeatureRegressor
from featlift.tables.families.trees import booster, trees

SMALL = "47MB"  # Holds about 8,000 of these rows.


@pytest.fixture(scope="module")
def large(rings):
    X, y = rings(60_000)
    return pd.DataFrame(X, columns=list("abcd")), y


@pytest.fixture(scope="module")
def large_model(large):
    return SupportFeatureClassifier(memory=SMALL).fit(*large)


def loss_of(model, rings):
    X, y = rings(20_000, 1)
    return log_loss(y, model.predict_proba(X), labels=model.classes_)


def blocks_of(X, y, size):
    return [(X[start : start + size], y[start : start + size]) for start in range(0, len(y), size)]


@pytest.mark.parametrize("family", ["kernels", "boxes"])
def test_rows_beyond_the_sample_help(rings, family):
    rings = partial(rings, columns=8)
    X, y = rings(60_000)
    sampled, streamed = (
        SupportFeatureClassifier(families=[family], memory="42MB").fit(X[:count], y[:count])
        for count in (2400, None)
    )
    assert loss_of(streamed, rings) < loss_of(sampled, rings) - 0.003


def test_blocks_give_the_model_of_the_whole(large, large_model):
    model = SupportFeatureClassifier(memory=SMALL).fit_blocks(blocks_of(*large, 7001))
    np.testing.assert_allclose(
        model.predict_proba(large[0][:500]), large_model.predict_proba(large[0][:500]), atol=1e-3
    )


def test_a_table_sorted_by_class_is_as_good_and_keeps_a_rare_class(large, large_model, rings):
    X, y = large[0], large[1].copy()
    y[:2] = 2
    order = np.argsort(y, kind="stable")
    model = SupportFeatureClassifier(memory=SMALL).fit_blocks(blocks_of(X.iloc[order], y[order], 5000))
    assert model.classes_.tolist() == [0, 1, 2]
    assert loss_of(model, rings) < loss_of(large_model, rings) + 0.01


def test_regression_with_groups_in_blocks(large):
    X = large[0]
    y, groups = 50 + X.a * X.b, np.arange(len(X)) // 12_000
    blocks = [(X[groups == group], y[groups == group], groups[groups == group]) for group in range(5)]
    assert SupportFeatureRegressor(memory=SMALL).fit_blocks(blocks).score(X, y) > 0.95


def test_errors_name_the_row_in_the_whole_table(large, large_model):
    X = pd.concat([large[0]] * 5, ignore_index=True)
    X.loc[290_001, "b"] = np.inf
    with pytest.raises(InputError, match="row 290001"):
        large_model.predict(X)
    with pytest.raises(InputError, match="row 50001"):
        SupportFeatureClassifier(memory=SMALL).fit_blocks(blocks_of(X[240_000:], large[1], 9000))
    with pytest.raises(InputError, match="read more than once"):
        SupportFeatureClassifier().fit_blocks(iter([large]))


@pytest.mark.parametrize("n_rows", [1500, 60_000])
def test_a_gpu_gives_numpys_model(large, gpu, n_rows):
    X, y = large[0][:n_rows], large[1][:n_rows]
    plain, tensors = (
        SupportFeatureClassifier(families=["kernels"], device=device, memory=SMALL).fit(X, y)
        for device in ("cpu", gpu)
    )
    np.testing.assert_allclose(tensors.predict_proba(X[:500]), plain.predict_proba(X[:500]), atol=0.01)
    assert all(type(block.weights) is np.ndarray for block in tensors.model_.blocks)


def test_a_missing_gpu_is_an_error(rings):
    with pytest.raises(InputError, match=r"needs a CUDA GPU|\[gpu\] extra"):
        SupportFeatureClassifier(device="cuda:99").fit(*rings(50))


def noisy_waves(n_rows, n_columns, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + rng.logistic(size=n_rows) > 0


def test_trees_on_samples_of_the_rows_are_as_good_as_trees_on_all(monkeypatch):
    training, (X, y) = noisy_waves(30_000, 24, 0), noisy_waves(30_000, 24, 1)

    def loss():
        return log_loss(y, SupportFeatureClassifier(families=["boxes"]).fit(*training).predict_proba(X))

    sampled = loss()
    monkeypatch.setattr(booster, "_FEWEST_SAMPLED", 10**9)
    assert sampled < 1.002 * loss()


def test_reading_only_the_used_columns_of_a_wide_table_changes_nothing(monkeypatch):
    X, y = noisy_waves(200, 400, 0)
    narrowed = SupportFeatureClassifier(families=["boxes"]).fit(X, y)
    monkeypatch.setattr(trees, "_FEW_COLUMNS", 400)
    whole = SupportFeatureClassifier(families=["boxes"]).fit(X, y)
    assert len(whole.weights_) > 100
    np.testing.assert_array_equal(narrowed.predict_proba(X), whole.predict_proba(X))
