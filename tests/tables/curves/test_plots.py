import io

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

from featlift import InputError, SupportFeatureRegressor


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def test_the_pictures_are_the_model_s_curves_bands_and_pairs(planted, outcome):
    X, score = planted(2000, 0)
    model, y = outcome("squared", score, interactions=3)
    panels = {ax.get_xlabel(): ax for ax in model.fit(X, y).plot_effects().axes if not ax.images}
    curve, wave = model.effect_curve("wave"), panels["wave"]
    np.testing.assert_array_equal(wave.lines[1].get_xydata(), np.column_stack([curve.index, curve.effect]))
    assert set(wave.collections[0].get_paths()[0].vertices[:, 1]) == {*curve.low, *curve.high}
    assert wave.get_ylim() == panels["ward"].get_ylim()
    names = [tick.get_text() for tick in panels["ward"].get_xticklabels()]
    drawn = dict(zip(panels["ward"].get_xticks(), names, strict=True))
    effects = {drawn[place]: effect for place, effect in panels["ward"].lines[1].get_xydata()}
    assert effects == model.effect_curve("ward").effect.to_dict()

    with pytest.raises(InputError, match="pair of two columns"):
        model.plot_effects(("left", "right", "wave"))
    pair = model.plot_effects(("left", "right")).axes[0]
    assert (pair.get_ylabel(), pair.get_xlabel()) == ("left", "right")
    np.testing.assert_array_equal(pair.images[0].get_array(), model.pair_effect("left", "right"))


@pytest.mark.parametrize(("kind", "interactions"), [("many", 2), ("survival", 2), ("two", None)])
def test_gaps_dates_many_categories_and_odd_names_are_drawn(outcome, kind, interactions):
    rng = np.random.default_rng(0)
    dose, town = rng.normal(size=1500), rng.integers(0, 40, 1500)
    seen = pd.date_range("2020", periods=1500)
    X = pd.DataFrame({r"$\dose$": np.where(dose > 2, np.nan, dose), "town": [f"$t_{n}_$" for n in town]})
    model, y = outcome(kind, dose * np.linspace(-1, 3, 1500) + town % 2, interactions=interactions)
    figure = model.fit(X.assign(seen=seen), y).plot_effects()
    figure.savefig(io.BytesIO())
    assert {r"\$\dose\$ (dotted: missing)", "town (12 of 40)"} <= {ax.get_xlabel() for ax in figure.axes}


def test_a_flat_model_has_nothing_to_draw():
    model = SupportFeatureRegressor(interactions=0).fit(np.arange(50.0)[:, None], np.ones(50))
    with pytest.raises(InputError, match="nothing to draw"):
        model.plot_effects()
