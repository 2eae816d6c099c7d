import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import featlift
from featlift import InputError

NAME = r"_cost in $\frac$ <b>"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 5)), columns=[NAME, "b", "n1", "n2", "n3"])
    X["ward"] = rng.choice(["east", "west"], 300)
    product = X[NAME] * X.b
    X.loc[0, "n1"] = np.nan
    return X, product


@pytest.fixture(scope="module")
def model(table):
    return featlift.SupportFeatureClassifier().fit(table[0], np.where(table[1] > 0, "same", "opposite"))


def drawn(explanation, *arguments):
    ax = explanation.plot(*arguments, ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    return ax


@pytest.mark.parametrize("kind", ["two classes", "three classes", "number"])
def test_a_table_s_values_add_up_to_the_score(table, kind):
    X, product = table
    if kind == "number":
        model = featlift.SupportFeatureRegressor().fit(X, product)
        scores = model.predict(X[:20])
    else:
        model = featlift.SupportFeatureClassifier().fit(
            X, np.digitize(product, [0, 0.5][: 1 + ("three" in kind)])
        )
        scores = model.decision_function(X[:20])
    explanation = model.explain(X[:20].iloc[:, ::-1])
    assert explanation.names[:6] == list(X)
    assert explanation.values.shape == (20, len(explanation.names), *scores.shape[1:])
    np.testing.assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, scores, atol=1e-3)
    reasons = explanation.reasons(3, top=2)
    assert reasons.sum() == pytest.approx(explanation.reasons(3).sum())
    assert len(reasons) == 3


def test_two_interacting_columns_stand_out_from_noise_and_a_gap_shows_as_one(model, table):
    explanation = model.explain(table[0][:100])
    sizes = explanation.importance()
    assert sizes[["n1", "n2", "n3", "ward"]].max() < sizes.iloc[:2].min() / 5
    assert "n1 = missing" in explanation.reasons(0)


@pytest.mark.parametrize("kind", ["SignalClassifier", "LocalVotingClassifier"])
def test_a_bump_is_found_in_its_channel_and_stretch(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 3, 64)), np.arange(120) % 2
    X[y == 1, 1, 25:31] += 2.5
    model = getattr(featlift, kind)().fit(X, y, channels=["Fz", "Cz", "Pz"])
    explanation = model.explain(X[:30])
    assert explanation.values.shape == X[:30].shape
    scores = explanation.values.sum(axis=(1, 2)) + explanation.base_values
    np.testing.assert_allclose(scores, model.decision_function(X[:30]), atol=1e-3)
    assert explanation.importance().index[0] == "Cz, samples 24 to 31"
    assert len(drawn(explanation, 1).lines) == 3


def test_values_have_the_shape_of_single_channel_signals():
    X, y = featlift.datasets.make_cylinder_bell_funnel(30, 0)
    model = featlift.SignalClassifier().fit(X, y)
    assert model.explain(X[:4]).values.shape == model.explain(list(X[:4])).values.shape == (4, 128, 3)
    assert model.explain(X[:4, None]).values.shape == (4, 1, 128, 3)
    assert len(drawn(model.explain(X[:1])).lines) == 1
    with pytest.raises(InputError, match="no class 'star'"):
        model.explain(X[:4]).reasons(0, "star")


def test_a_plot_draws_the_reasons_and_takes_no_name_for_mathematics(model, table):
    explanation = model.explain(table[0][:5])
    ax = drawn(explanation, 2)
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(list(explanation.reasons(2, top=10)))
    assert r" _cost in \$\frac\$ <b>" in [text.get_text() for text in drawn(explanation).get_yticklabels()]
    with pytest.raises(InputError, match="from 0 to 4"):
        explanation.reasons(5)


@pytest.mark.shap
def test_shap_s_plots_accept_the_conversion(model, table):
    import shap

    converted = model.explain(table[0][:20]).to_shap()
    np.testing.assert_array_equal(converted[:, "b"].data, table[0].b[:20])
    ax = shap.plots.waterfall(converted[0], show=False)
    assert any(table[0].ward[0] in text.get_text() for text in ax.figure.axes[0].get_yticklabels())


def test_without_shap_the_extra_is_named(model, table, monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    with pytest.raises(InputError, match=r"\[shap\]"):
        model.explain(table[0][:1]).to_shap()


def test_a_notebook_shows_the_leading_features_as_text(model):
    html = model._repr_mimebundle_()["text/html"]
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "text/plain" in featlift.SupportFeatureClassifier()._repr_mimebundle_()
