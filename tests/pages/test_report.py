import base64
import re
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import featlift
from featlift import InputError

MARKUP = "<img src=x onerror=alert(1)>"
LONG = "a_very_long_name_without_a_space_" * 6


def words(path):
    """The text of a page and of its pictures."""
    html = path.read_text(encoding="utf-8")
    pictures = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)"', html)]
    drawn = [text for svg in pictures for text in ElementTree.fromstring(svg).itertext()]
    return " ".join([unescape(re.sub(r"<[^>]*>", " ", html)), *drawn])


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(120, 4)), columns=[MARKUP, LONG, "血糖\x00値", r"$\nope$"])
    X["ضغط"] = rng.choice(["_low", "</svg>"], 120)
    y = pd.Series(np.where(X.iloc[:, :4].sum(axis=1) > 0, "<script>", "健康"), name="{{ state }}")
    model = featlift.SupportFeatureClassifier().fit(X, y)
    path = tmp_path_factory.mktemp("report") / "awkward.html"
    featlift.report(model, X.assign(unused=y), y, path)
    return model, X, y, path


def test_names_stay_text_and_nothing_is_fetched(awkward):
    path = awkward[-1]
    html = path.read_text(encoding="utf-8")
    assert not re.search(r'<script|onerror=alert\(1\)>|(src|href)="(?!data:)', html)
    for name in (MARKUP, r"$\nope$", r"血糖\x00値", "{{ state }}", "<script>"):
        assert name in words(path)


def test_a_browser_shows_every_picture_within_a_phone_s_width(awkward, browser_page):
    page, events = browser_page, []
    for kind in ("request", "dialog", "console"):
        page.on(kind, events.append)
    page.goto(awkward[-1].as_uri())
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert [event.url for event in events] == [awkward[-1].as_uri()]
    assert len(widths) >= 10
    assert all(widths)


def test_rows_are_shown_only_on_request(awkward, tmp_path):
    model, X, y, path = awkward
    featlift.report(model, X, y, tmp_path / "rows.html", held_out=True, show_rows=True)
    assert r"$\nope$ = " in words(tmp_path / "rows.html")
    assert r"$\nope$ = " not in words(path)
    assert f"it was right {model.score(X, y):.1%} of the time" in words(tmp_path / "rows.html")


def test_a_model_that_only_remembers_its_groups_is_not_praised(tmp_path):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 5)
    X = rng.normal(size=(40, 6))[groups] + rng.normal(size=(200, 6)) / 50
    model = featlift.SupportFeatureClassifier().fit(X, groups % 2)
    featlift.report(model, X, groups % 2, tmp_path / "page.html", groups=groups)
    assert model.score(X, groups % 2) > 0.95
    assert "do not show that the model is better" in words(tmp_path / "page.html")


def test_a_small_regression_model_is_shown_whole(tmp_path):
    X = np.random.default_rng(0).normal(size=(100, 3))
    model = featlift.SupportFeatureRegressor(max_terms=3).fit(X, 3 * X[:, 0])
    featlift.report(model, X, 3 * X[:, 0], tmp_path / "page.html")
    for part in ("off by", "the whole model", *model.describe().feature):
        assert part in words(tmp_path / "page.html")


def test_signals_of_unequal_length_get_their_shapes_drawn(tmp_path):
    X, y = featlift.datasets.make_cylinder_bell_funnel(45, 0)
    X = [signal[: 100 + row % 28] for row, signal in enumerate(X)]
    model = featlift.SignalClassifier().fit(X, y)
    featlift.report(model, X, y, tmp_path / "page.html")
    assert f"{model.shapes(5).feature[0]}. More of it" in words(tmp_path / "page.html")


def test_wrong_arguments_are_refused_and_nothing_is_written(awkward, tmp_path):
    model, X, y, _ = awkward
    for arguments, cause in [
        ((LogisticRegression(), X, y), "own models"),
        ((model, X.iloc[:, 1:], y), "lacks"),
        ((model, X, y[1:]), "must match"),
        ((model, X, y.replace("健康", "other")), "y holds"),
    ]:
        with pytest.raises(InputError, match=cause):
            featlift.report(*arguments, tmp_path / "page.html")
    assert not list(tmp_path.iterdir())
