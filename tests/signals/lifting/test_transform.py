import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import check_estimator

import featlift
from featlift import DiscriminativeLifting, InputError
from featlift.datasets import make_waveform

seeded = settings(max_examples=40)


def noise(*shape, seed=0, classes=2):
    return np.random.default_rng(seed).standard_normal(shape), np.arange(shape[0]) % classes


@seeded
@given(
    length=st.integers(2, 90),
    levels=st.integers(1, 4),
    window=st.sampled_from([1, 4]),
    variant=st.sampled_from(["regularized", "unregularized"]),
    channels=st.sampled_from([(), (1,), (3,)]),
    unit=st.sampled_from([1e-6, 1.0, 1e5]),
)
def test_any_length_comes_back_as_it_was(length, levels, window, variant, channels, unit):
    X, y = noise(15, *channels, length, seed=length)
    lifting = DiscriminativeLifting(window, min(levels, (length - 1).bit_length()), variant=variant)
    new = noise(4, *channels, length, seed=1)[0] * unit
    coefficients = lifting.fit(X * unit, y).transform(new)
    assert coefficients.shape == (4, new[0].size)
    restored = lifting.inverse_transform(coefficients)
    assert restored.shape == new.shape
    assert np.abs(restored - new).max() < 1e-8 * unit


@seeded
@given(
    length=st.integers(25, 3000),
    degree=st.integers(0, 3),
    variant=st.sampled_from(["regularized", "unregularized"]),
    factors=st.lists(st.floats(-5, 5), min_size=4, max_size=4),
)
def test_a_degree_cancels_every_polynomial_up_to_it(length, degree, variant, factors):
    lifting = DiscriminativeLifting(variant=variant, degree=degree).fit(*noise(8, length))
    polynomial = np.polyval(factors[: degree + 1], np.linspace(-1, 2, length))
    details = lifting.transform(polynomial[None])[0, lifting.coefficients_["kind"] == "detail"]
    assert np.abs(details).max() < 1e-9


def test_degrees_can_differ_by_level_and_position():
    degree = [[2] * 8 + [None] * 8, None, 0]
    lifting = DiscriminativeLifting(variant="unregularized", degree=degree).fit(*noise(20, 32))
    flat, square = np.isclose(lifting.transform(np.linspace(1, 2, 32) ** [[0], [2]]), 0, atol=1e-10)
    assert np.flatnonzero(square).tolist() == list(range(4, 12))
    assert np.flatnonzero(flat).tolist() == [*range(4, 12), *range(28, 32)]


@pytest.mark.parametrize(("shape", "ndim"), [((2, 37), 1), ((9, 13), 2), ((2, 8, 7), 2)])
def test_bases_are_biorthogonal_and_fill_their_supports(shape, ndim):
    X, y = noise(30, *shape)
    lifting = DiscriminativeLifting(levels=2, ndim=ndim).fit(X, y)
    analysis, synthesis, flat = lifting.analysis_basis_, lifting.synthesis_basis_, X.reshape(30, -1)
    assert np.allclose(analysis @ synthesis.T, np.eye(flat.shape[1]), atol=1e-7)
    assert np.allclose(lifting.transform(X), flat @ analysis.T)
    assert np.allclose(lifting.transform(X) @ synthesis, flat)
    assert np.allclose(lifting.inverse_transform(lifting.transform(X)), X)
    for vector, row in zip(analysis, lifting.coefficients_.itertuples(), strict=True):
        touched = np.argwhere(vector.reshape(-1, *shape[-ndim:]))
        ends = [[row.start], [row.stop]] if ndim == 1 else [[row.top, row.left], [row.bottom, row.right]]
        assert [touched.min(axis=0)[1:].tolist(), touched.max(axis=0)[1:].tolist()] == ends
        assert {f"channel {channel}" for channel in touched[:, 0]} == {row.channel}


def test_the_best_coefficient_is_where_the_classes_differ_in_the_users_units():
    X, y = noise(80, 2, 200)
    X[y == 1, 1, 120:124] += 3
    lifting = DiscriminativeLifting().fit(X, y, times=np.arange(200) * 2 - 100, channels=["Fz", "Cz"])
    index = lifting.coefficients_["error"].idxmin()
    best = lifting.coefficients_.loc[index]
    assert best["channel"] == "Cz" and best["start"] <= 143 <= best["stop"] and best["error"] < 0.1
    names = lifting.get_feature_names_out()
    assert names[index].endswith(f": Cz, {best['start']:.0f} to {best['stop']:.0f}")
    assert len(set(names)) == 400


def test_three_classes_are_three_two_class_transforms():
    X, y = make_waveform(60)
    lifting = DiscriminativeLifting().fit(X, y)
    pairs = [DiscriminativeLifting().fit(X[y != out], y[y != out]).transform(X) for out in (2, 1, 0)]
    assert np.allclose(lifting.transform(X), np.hstack(pairs))
    assert lifting.coefficients_["contest"].unique().tolist() == ["1 against 0", "2 against 0", "2 against 1"]
    assert np.allclose(lifting.inverse_transform(lifting.transform(X)), X)
    assert lifting.synthesis_basis_.shape == lifting.analysis_basis_.shape == (96, 32)


def test_many_classes_each_face_the_rest():
    X, y = noise(240, 48, classes=12)
    X[np.arange(240), 4 * y + 1] += 8
    table = DiscriminativeLifting().fit(X, y).coefficients_
    best = table.loc[table.groupby("contest", sort=False)["error"].idxmin()]
    assert best["contest"].tolist() == [f"{label} against the rest" for label in range(12)]
    assert (best["start"] <= 4 * np.arange(12) + 1).all() and (best["stop"] >= 4 * np.arange(12) + 1).all()


@pytest.mark.parametrize("kernel", ["linear", "quadratic", "gaussian"])
def test_units_row_order_channel_order_and_threads_change_nothing(kernel):
    X, y = noise(40, 2, 19)
    expected = DiscriminativeLifting(kernel=kernel).fit(X, y).transform(X).reshape(X.shape)
    other, order = X[:, ::-1] * [[1e-6], [1e4]], np.random.default_rng(0).permutation(40)
    lifting = DiscriminativeLifting(kernel=kernel, n_jobs=1).fit(other[order], y[order])
    assert np.allclose(lifting.transform(other).reshape(X.shape)[:, ::-1], expected, rtol=0, atol=1e-9)


def test_unequal_lengths_are_held_at_their_last_value():
    X, y = noise(12, 20)
    rows = [signal[: 20 - index] for index, signal in enumerate(X)]
    held = np.array([np.pad(row, (0, 20 - len(row)), mode="edge") for row in rows])
    lifting = DiscriminativeLifting().fit(rows, y)
    assert np.allclose(lifting.transform(rows), DiscriminativeLifting().fit(held, y).transform(held))
    assert np.allclose(lifting.transform([np.append(X[0], 9.0)]), lifting.transform(X[:1]))


@pytest.mark.parametrize("kernel", ["quadratic", "gaussian"])
@pytest.mark.parametrize("ndim", [1, 2])
def test_a_kernel_inverts_only_when_unregularized(kernel, ndim):
    X, y = noise(30, 9, 11)
    lifting = DiscriminativeLifting(variant="unregularized", kernel=kernel, ndim=ndim).fit(X, y)
    assert np.allclose(lifting.inverse_transform(lifting.transform(X)), X)
    with pytest.raises(InputError, match="not linear"):
        _ = lifting.analysis_basis_
    with pytest.raises(InputError, match=r"cannot be inverted.*kernel"):
        lifting.set_params(variant="regularized").fit(X, y).inverse_transform(X.reshape(30, -1))


@pytest.mark.parametrize("level", [0.0, 7.3e8])
def test_a_flat_channel_is_harmless(level):
    X, y = noise(20, 2, 16)
    X[:, 0] = level
    lifting = DiscriminativeLifting(variant="unregularized").fit(X, y)
    assert np.allclose(lifting.inverse_transform(lifting.transform(X)), X)


def test_an_even_sample_without_weight_is_named():
    X, y = noise(20, 16)
    X[:, 5] = 0
    lifting = DiscriminativeLifting().fit(X, y)
    with pytest.raises(InputError, match=r"cannot be inverted.*level 1, position 2.*unregularized"):
        lifting.inverse_transform(lifting.transform(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"levels": 5}, "Too many levels.*4 or fewer"),
        ({"levels": 0}, "levels must be"),
        ({"window": 2, "degree": 2, "levels": 1}, "window at level 1 is 2"),
        ({"degree": 2}, "level 3 has only 2"),
        ({"window": 2.5}, "window must be whole"),
        ({"window": [4, 4]}, "each of the 3 levels"),
        ({"window": [[4, 4], 4, 4]}, r"\[8, 4, 2\]"),
        ({"nu": 0}, "nu must be"),
        ({"nu": None}, "nu must be"),
        ({"degree": -1}, "degree must be"),
        ({"variant": "plain"}, "variant must be"),
        ({"kernel": "rbf"}, "kernel must be"),
        ({"kernel": "gaussian", "degree": 1}, "cannot cancel"),
        ({"ndim": 3}, "ndim must be"),
        ({"ndim": 2}, "Images are"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        DiscriminativeLifting(**settings).fit(*noise(10, 16))


@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "Signal 3 has a gap"), (np.inf, "Signal 3 holds infinity")]
)
def test_gaps_and_infinities_are_named(value, message):
    X, y = noise(10, 16)
    lifting = DiscriminativeLifting().fit(X, y)
    X[3, 7] = value
    for use in (lifting.transform, lambda X: lifting.fit(X, y)):
        with pytest.raises(InputError, match=message):
            use(X)


def test_a_window_that_would_fill_the_memory_is_refused():
    with pytest.raises(InputError, match="window allows 1,008 samples"):
        DiscriminativeLifting(window=256).fit(*noise(4, 2000))


def test_other_shapes_are_refused():
    X, y = noise(10, 8, 16)
    signals, images = DiscriminativeLifting().fit(X, y), DiscriminativeLifting(ndim=2).fit(X, y)
    for use, message in [
        (lambda: signals.transform(X[..., :9]), "9 samples"),
        (lambda: signals.transform(X[:, :3]), "3 channel"),
        (lambda: images.transform(X.mT), r"fitted on \(8, 16\)"),
        (lambda: signals.inverse_transform(X[:, 0]), "gives 128 coefficients"),
    ]:
        with pytest.raises(InputError, match=message):
            use()


@pytest.mark.parametrize(
    "settings", [{"window": [np.array([2, 4, 4, 2]), 4, 2]}, {"ndim": 2, "kernel": "gaussian"}]
)
def test_saving_keeps_every_bit(settings, tmp_path):
    X, y = noise(18, 8, 8, classes=3)
    lifting = DiscriminativeLifting(**settings).fit(X, y)
    featlift.save(lifting, tmp_path / "model")
    for copy in (featlift.load(tmp_path / "model"), pickle.loads(pickle.dumps(lifting))):
        assert np.array_equal(copy.transform(X), lifting.transform(X))
        assert copy.coefficients_.equals(lifting.coefficients_)


def test_a_model_whose_windows_leave_the_signal_is_refused():
    model = DiscriminativeLifting().fit(*noise(10, 16)).model_
    model.check()
    model.liftings[0].along.grid.windows[-1] = 4
    with pytest.raises(InputError, match="windows"):
        model.check()


def test_scikit_learn_conventions():
    check_estimator(DiscriminativeLifting(window=1, levels=1), on_skip=None)
