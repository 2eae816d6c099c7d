"""The worked examples run, bear out their conclusions, and are what their pages show."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]


@pytest.fixture
def example(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pyplot, "show", lambda: None)
    yield lambda name: SimpleNamespace(**runpy.run_path(ROOT / f"examples/{name}.py"))
    pyplot.close("all")


def test_the_risk_score(example):
    ran = example("risk_score")
    features = " ".join(ran.card.describe().feature)
    assert {name for name in ran.X if name in features} == {"age", "diagnosis", "earlier stays", "sodium"}
    card, default = (each.measures["featlift"] for each in ran.results.values())
    assert card["auc"].value > default["auc"].value - 0.01
    assert card["calibration_slope"].value == pytest.approx(1, abs=0.15)
    benefits = ran.benefits.iloc[abs(ran.benefits.index - 0.15).argmin()]
    assert benefits["featlift"] > max(benefits["all"], 0)
    np.testing.assert_allclose(ran.scored.probability_readmitted, ran.card.predict_proba(ran.new_X)[:, 1])


def test_the_forecast(example):
    ran = example("forecast")
    assert min(ran.errors, key=ran.errors.get) == "with time_column"
    assert ran.timeless.predict(ran.days[ran.future]).mean() < 0.98 * ran.hires[ran.future].mean()
    assert ran.covered == pytest.approx(0.9, abs=0.1)


def test_the_eeg(example):
    ran = example("eeg")
    assert ran.result.measures["featlift"]["accuracy"].value > 0.8
    leading = ran.rhythms[:2]
    assert (leading.low < 11).all() and (leading.high > 11).all()
    assert dict(zip(leading.channels.str[0], leading.favours, strict=True)) == {"C3": "left", "C4": "right"}
    wave = ran.study.shared_intervals.query("channel == 'Pz' and start < 0.3 < stop")
    assert wave["sign"].tolist() == [1]


def test_the_spectra(example):
    ran = example("spectra")
    assert ran.errors["featlift"] < 1.1 * ran.errors["partial least squares"]
    assert ran.relevance.loc[2000:2240].sum() > 0.75
    assert ran.covered == pytest.approx(0.9, abs=0.07)


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.stem)
def test_a_page_shows_its_script(script):
    """If not, run `make examples`."""
    cells = runpy.run_path(ROOT / "docs/render_examples.py")["cells"](script)
    page = script.with_suffix(".md").read_text(encoding="utf-8")
    assert re.findall(r"(?s)```python\n(.*?)\n```", page) == [code for _, code in cells if code]
    assert all(prose in page for prose, _ in cells)
