import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import featlift
from featlift import InputError, SupportFeatures
from featlift.datasets import make_parity

FAMILIES = ("columns", "projections", "clusters", "kernels")


def blobs(rows=200, classes=2, columns=3):
    rng = np.random.default_rng(0)
    y = np.arange(rows) % classes
    return rng.normal(size=(rows, columns)) + 2.5 * np.eye(columns)[y], y


@parametrize_with_checks([SupportFeatures(n_directions=3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("families", [c for size in (1, 2, 3, 4) for c in combinations(FAMILIES, size)])
def test_every_combination_of_families(families):
    X, y = blobs(classes=3)
    model = SupportFeatures(families).fit(X, y)
    described, features = model.describe(), model.transform(X)
    assert tuple(described["family"].unique()) == families
    assert (described["family"] != "columns").sum() == (0 if families == ("columns",) else 60)
    assert described["feature"].is_unique
    assert LinearSVC().fit(features, y).score(features, y) > 0.85


def test_clusters_on_tuned_directions_solve_parity():
    model = make_pipeline(SupportFeatures("clusters", eta=8), LinearSVC())
    assert cross_val_score(model, *make_parity(8), cv=KFold(5, shuffle=True, random_state=0)).mean() > 0.98


def test_the_line_between_the_class_means_comes_first():
    X, y = blobs()
    z = SupportFeatures("projections", directions="means", n_directions=1).fit_transform(
        X * [1, 100, 0.01], y
    )
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    line = standard[y == 0].mean(axis=0) - standard[y == 1].mean(axis=0)
    np.testing.assert_allclose(z[:, 0], standard @ line / np.linalg.norm(line), atol=1e-5)


def test_clusters_are_pure_and_their_names_are_their_definitions():
    X, y = blobs()
    frame = pd.DataFrame(X * [1, 50, 0.1] + 3, columns=["a", "b", "c"])
    model = SupportFeatures(("projections", "clusters")).set_output(transform="pandas").fit(frame, y)
    features = model.transform(frame)
    for name, family, coverage in model.describe()[["feature", "family", "coverage"]].to_numpy():
        said = frame.eval(name.split(": ")[1])
        if family == "projections":
            np.testing.assert_allclose(said, features[name], atol=0.03)
        else:
            assert len(set(y[features[name] > 0])) == 1
            assert features[name].sum() == coverage >= 10
            assert np.mean(said != features[name]) < 0.03


def test_soft_and_weighted_windows_follow_the_hard_ones():
    X, y = blobs()
    hard = SupportFeatures("clusters").fit_transform(X, y)
    soft = SupportFeatures("clusters", window="soft").fit_transform(X, y)
    weighted = SupportFeatures("clusters", weight_clusters=True).fit_transform(X, y)
    assert ((soft > 0.5) == hard).mean() > 0.999
    assert 0 <= soft.min() < soft.max() <= 1
    assert ((soft > 0.1) & (soft < 0.9)).any(axis=0).all()
    np.testing.assert_allclose(weighted, hard * hard.sum(axis=0) / hard.sum(axis=0).max())


NAIVE_KERNELS = {
    "gaussian": lambda x, c: np.exp(-0.5 * ((x - c) ** 2).sum(axis=1)),
    "laplace": lambda x, c: np.exp(-0.5 * np.abs(x - c).sum(axis=1)),
    "cauchy": lambda x, c: 1 / (1 + 0.5 * ((x - c) ** 2).sum(axis=1)),
    "polynomial": lambda x, c: (1 + 0.5 * x @ c) ** 2,
    "sigmoid": lambda x, c: np.tanh(0.5 * x @ c),
}


def test_mixed_kernels_match_their_formulas():
    X, y = blobs(40)
    model = SupportFeatures("kernels", kernels=list(NAIVE_KERNELS), beta=0.5, keep=5).fit(X, y)
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    words = [name.split() for name in model.get_feature_names_out()]
    expected = [NAIVE_KERNELS[name[1]](standard, standard[int(name[6])]) for name in words]
    assert {name[1] for name in words} == set(NAIVE_KERNELS)
    np.testing.assert_allclose(model.transform(X), np.transpose(expected), atol=1e-4)


def test_several_widths_and_the_width_from_the_nearest_enemy():
    X, y = blobs(60)
    model = SupportFeatures("kernels", beta="enemy", eta=1, keep=1).fit(X, y)
    for name, feature in zip(model.get_feature_names_out(), model.transform(X).T, strict=True):
        assert feature[y != y[int(name.split()[6])]].max() == pytest.approx(np.exp(-1), rel=1e-4)
    names = SupportFeatures("kernels", beta=[0.25, 2], keep=2).fit(X, y).get_feature_names_out()
    assert {name.split()[-1] for name in names} == {"0.25)", "2)"}


def test_alpha_keeps_kernels_near_the_border_and_delta_drops_those_on_it():
    X, y = blobs(600, columns=2)
    to_border = np.abs(X[:, 0] - X[:, 1])
    near = SupportFeatures("kernels", beta=16, alpha=0.05).fit(X, y)
    clear = SupportFeatures("kernels", beta=16, alpha=0.05, delta=0.8).fit(X, y)
    assert near.describe()["information"].min() > 0.05
    assert clear.describe()["probability"].min() >= 0.8
    assert to_border[near.support_].mean() < to_border[clear.support_].mean() < to_border.mean()


@pytest.mark.parametrize(("alpha", "delta"), [("auto", 0), (0, "auto"), ("auto", "auto")])
def test_automatic_thresholds_leave_their_share_up_to_the_cap(alpha, delta):
    X, y = blobs()
    model = SupportFeatures("kernels", alpha=alpha, delta=delta)
    assert model.fit_transform(X, y).shape[1] == 60
    assert model.set_params(max_features=7).fit_transform(X, y).shape[1] == 7


def test_a_mixed_table_is_saved_and_loaded(tmp_path):
    X, y = blobs(classes=3)
    frame = pd.DataFrame(
        {"a": X[:, 0], "b": np.where(X[:, 1] > 2, np.nan, X[:, 1]), "c": np.where(X[:, 2] > 1, "up", "down")}
    )
    model = SupportFeatures(window="soft").fit(frame, np.array(["x", "y", "z"])[y])
    with pytest.warns(UserWarning, match="rows of the training data"):
        featlift.save(model, tmp_path / "model")
    loaded = featlift.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.transform(frame[["c", "a", "b"]]), model.transform(frame))
    pd.testing.assert_frame_equal(loaded.describe(), model.describe())


def test_memory_is_far_below_rows_squared():
    X, y = blobs(12_000)
    SupportFeatures().fit(X[:100], y[:100])
    tracemalloc.start()
    SupportFeatures().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"families": ("boxes",)}, "families must list one or more of"),
        ({"families": ()}, "families must list"),
        ({"directions": ["best"]}, "directions must list"),
        ({"kernels": "rbf"}, "kernels must list"),
        ({"window": "round"}, "window must be"),
        ({"beta": [1, 0]}, "beta must be"),
        ({"eta": 0}, "eta must be"),
        ({"epsilon": 1}, "epsilon must be"),
        ({"alpha": -1}, "alpha must be"),
        ({"delta": 1.5}, "delta must be"),
        ({"keep": None}, "keep must be"),
        ({"families": "kernels", "alpha": 5}, "leaves no feature. Lower alpha"),
        ({"families": "kernels", "beta": 1e6}, "lower beta"),
        ({"families": "clusters", "eta": 150}, "lower eta"),
    ],
)
def test_errors_say_what_to_change(settings, message):
    with pytest.raises(InputError, match=message):
        SupportFeatures(**settings).fit(*blobs())
