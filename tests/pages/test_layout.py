"""How the report looks in a browser, with names that are long, alike, foreign or markup."""

import re

import numpy as np
import pandas as pd
import pytest

import featlift
from featlift.model.drawing import distinct_labels

MARKUP = "<img src=x onerror=alert(1)>"
LONG = [f"{'a_very_long_name_' * 4}{middle}{'_without_a_space' * 4}" for middle in "12"]
CLASSES = [f"diaporthe-{number}-stem-canker-of-the-late-season" for number in range(19)]
# The texts of a picture that leave it, or that overlap another.
MISPLACED = """svg => {
    document.body.innerHTML = svg;
    const frame = document.querySelector("svg").getBoundingClientRect();
    const texts = [...document.querySelectorAll("text")];
    const boxes = texts.map(own => own.getBoundingClientRect());
    const outside = (a, b) =>
        Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom);
    const overlap = (a, b) =>
        Math.min(a.right - b.left, b.right - a.left, a.bottom - b.top, b.bottom - a.top);
    const isBad = a => outside(a, frame) > 1 || boxes.some(b => a !== b && overlap(a, b) > 2);
    return texts.filter((_, place) => isBad(boxes[place])).map(own => own.textContent);
}"""
# The share of the page's width that each row of panels takes.
FILLED = """() => [...document.querySelectorAll(".pictures[data-count]:has(> :nth-child(3))")].map(row =>
    Math.max(...[...row.children].map(own => own.getBoundingClientRect().right)) / innerWidth)"""


@pytest.fixture(scope="module")
def pages(reported):
    rng, found = np.random.default_rng(0), {}
    X = pd.DataFrame(rng.normal(size=(600, 5)), columns=[MARKUP, *LONG, "血糖\x00値", r"$\nope$"])
    score = X.sum(axis=1).to_numpy() + 2 * X[LONG[0]] * X[LONG[1]]
    X["ضغط"], X[MARKUP] = rng.choice(["_low", "</svg>"], 600), X[MARKUP] * 1e9
    X["day"], X[LONG[0]] = pd.to_datetime(rng.integers(0, 900, 600), unit="D"), X[LONG[0]] * 1e-7
    times = rng.exponential(1e5 * np.exp(-score / 2))
    additive = {"interactions": 1}
    for name, (model, y) in {
        "two": (featlift.SupportFeatureClassifier(**additive), np.where(score > 0, "<script>", "健康")),
        "many": (featlift.SupportFeatureClassifier(max_terms=5), pd.qcut(score, 19, CLASSES).astype(str)),
        "prices": (featlift.SupportFeatureRegressor(**additive), 1e9 * (score + 20)),
        "counts": (
            featlift.SupportFeatureRegressor(loss="poisson", **additive),
            rng.poisson(np.exp(score / 4)),
        ),
        "survival": (
            featlift.SupportFeatureSurvival(**additive),
            pd.DataFrame({"time": times, "event": True}),
        ),
    }.items():
        found[name] = reported(
            model.fit(X, y), X.assign(unused=1), y, target="{{ state }}", held_out=name != "prices"
        )
    signals, y = rng.normal(size=(60, 3, 64)) * 1e-6, np.array(CLASSES[:3] * 20)
    signals[y == CLASSES[0], 1, 20:30] += 3e-6
    model = featlift.SignalClassifier().fit(signals, y, channels=[MARKUP, *LONG], sfreq=1000)
    return found | {"signals": reported(model, signals, y, held_out=True, show_rows=True)}


def test_names_stay_whole_and_stay_text(pages):
    for page in pages.values():
        assert not re.search(r'<script|onerror=alert\(1\)>|(src|href)="(?!data:)', page.html)
        assert "…" not in page.words
    for name in (MARKUP, *LONG, r"$\nope$", r"血糖\x00値", "{{ state }}", "<script>"):
        assert name in pages["two"].words
    assert all(name in pages["many"].words for name in CLASSES)
    assert all(name in pages["signals"].panel("Relevance") for name in LONG)
    assert ["".join(label.split()) for label in distinct_labels(LONG)] == LONG


def test_a_class_has_one_colour_and_no_other_class_has_it(pages):
    keys = re.findall(r'color: (#\w+)"></i>(?:\d+\. )?(diaporthe[^<]*)', pages["many"].html)
    assert len(keys) > 19 + 4
    assert len(set(keys)) == len({colour for colour, _ in keys}) == len({name for _, name in keys}) == 19


def test_a_browser_fetches_nothing_and_the_page_fills_any_width(pages, browser_page):
    events = []
    for kind in ("request", "dialog", "console"):
        browser_page.on(kind, events.append)
    for page in pages.values():
        browser_page.goto(page.path.as_uri())
        for width in (360, 1400, 1920):
            browser_page.set_viewport_size({"width": width, "height": 800})
            assert browser_page.evaluate("document.documentElement.scrollWidth") == width
            assert min(browser_page.evaluate(FILLED)) > 0.9
        assert all(browser_page.evaluate("[...document.images].map(image => image.naturalWidth)"))
    assert [event.url for event in events] == [page.path.as_uri() for page in pages.values()]


def test_nothing_is_drawn_outside_a_picture_or_over_other_text(pages, browser_page):
    pictures = [(name, svg) for name, page in pages.items() for svg in page.pictures]
    misplaced = [(name, text) for name, svg in pictures for text in browser_page.evaluate(MISPLACED, svg)]
    assert len(pictures) > 40
    assert not misplaced
    assert browser_page.evaluate(MISPLACED, '<svg width="20" height="20"><text y="15">too long</text></svg>')
