"""A reader with nothing but the page, as a browser shows it, works out what `predict` gives."""

import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from featlift import SupportFeatureClassifier, SupportFeatureRegressor, SupportFeatureSurvival

RuleReader = runpy.run_path(str(Path(__file__).parents[1] / "tables/rules/conftest.py"))["Reader"]
SHOWN = """() => {
    const texts = (parent, what) => [...parent.querySelectorAll(what)].map(own => own.innerText.trim());
    const model = document.querySelector("#model");
    const tables = [...model.querySelectorAll(".panel")].map(panel => ({
        title: texts(panel, "h3").join(),
        caption: texts(panel, "p").join(),
        rows: [...panel.querySelectorAll("tr")].map(row => texts(row, "th, td")),
    }));
    return {steps: texts(model, "li").join(" "), notes: texts(model, ":scope > p").join("\\n"), tables};
}"""


def rows(count, seed, reach=1):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-2, 2, (count, 3)) * reach, columns=["dose", "age", "gappy"])
    X["ward"] = rng.choice(["east", "west", "north side", *["new"] * (reach > 1)], count)
    X["day"] = pd.to_datetime(19_000 + rng.integers(0, 400 * reach, count), unit="D")
    score = (
        X.dose
        + 2 * X.dose * (X.age > 0)
        + 2 * (X.ward == "west")
        + X.gappy.abs()
        + 2 * (X.day.dt.day_of_week > 4)
    )
    X = X.mask(rng.random(X.shape) < [0.1 * (reach > 1), 0, 0.2, 0.1 * (reach > 1), 0])
    return X, score.to_numpy() - 2.5, rng


def outcome(kind, score, X, rng, settings):
    if kind == "numbers":
        return SupportFeatureRegressor(**settings), 1e6 * np.maximum(score + rng.normal(size=len(X)), 0)
    if kind == "counts":
        return SupportFeatureRegressor(loss="poisson", **settings), rng.poisson(np.exp(score / 3))
    if kind == "survival":
        times = rng.exponential(np.exp(-score / 2))
        return SupportFeatureSurvival(**settings), pd.DataFrame(
            {"time": times.clip(0, 3), "event": times < 3}
        )
    logits = np.outer(score, np.linspace(-1, 1, kind)) + np.outer(X.age, np.arange(kind) % 2)
    names = np.array(["a", "b", "c", "d", "e", "f", "g", "h"])
    return SupportFeatureClassifier(**settings), names[
        (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    ]


class Reader:
    def __init__(self, shown, X):
        self.steps, self.rules = shown["steps"], RuleReader(shown["notes"] or ".", X)
        self.sums, self.pairs, self.baseline = {}, {}, None
        for table in shown["tables"]:
            header, *body = table["rows"]
            self.read(
                pd.DataFrame(body, columns=header).set_index(header[0]), table["title"], table["caption"]
            )
        for (output, across, _), parts in self.pairs.items():
            frame = pd.concat(parts, axis=1).astype(float)
            entries = self.shares(frame.index, frame.index.name) @ frame.to_numpy()
            self.add(output, (entries * self.shares(frame.columns, across)).sum(axis=1))

    def add(self, output, values):
        self.sums[output] = self.sums.get(output, 0) + values

    def read(self, frame, title, caption):
        if "baseline survival" in frame:
            self.baseline = frame["baseline survival"].astype(float).rename(float)
        elif caption:
            key = title.partition(", for ")[2] or "add", re.search("“(.*)”", caption)[1], title
            self.pairs.setdefault(key, []).append(frame)
        else:
            is_listed = frame.index[0] == "(start)"
            shares = self.features(frame.index) if is_listed else self.shares(frame.index, frame.index.name)
            for output in frame.columns[~frame.columns.str.contains("ratio|rows|events")]:
                self.add(output, shares @ frame[output].to_numpy(float))

    def features(self, names):
        factors = [re.split(" and |, if | times ", name) for name in names[1:]]
        features = [np.prod([self.rules.factor(words.strip()) for words in own], axis=0) for own in factors]
        return np.column_stack([np.ones(len(self.rules.X)), *features]).astype(float)

    def shares(self, labels, name):
        """(rows, labels): how much of each entry a row takes."""
        cells, labels = self.rules.cells(name), list(labels)
        if name.startswith("month of"):
            cells = self.rules.X[name.removeprefix("month of ")].dt.month_name()
        shares = np.zeros((len(cells), len(labels)))
        for row, cell in enumerate(cells):
            if pd.isna(cell) or isinstance(cell, str):
                shares[row, -1 if pd.isna(cell) else labels.index(cell if cell in labels else "(other)")] = 1
                continue
            knots = [self.rules.value(label.lstrip("≤≥ ")) for label in labels[:-1]]
            cell = max(cell, knots[0]) if labels[0][0] == "≤" else cell
            cell = min(cell, knots[-1]) if labels[-2][0] == "≥" else cell
            low = np.clip(sum(knot <= cell for knot in knots) - 1, 0, len(knots) - 2)
            part = (cell - knots[low]) / (knots[low + 1] - knots[low])
            shares[row, low : low + 2] = 1 - part, part
        return shares

    def answers(self):
        sums = pd.DataFrame(self.sums)
        if "A class's probability is exp(its sum), over the total" in self.steps:
            return pd.DataFrame(softmax(sums, axis=1), columns=sums.columns)
        total = sums.iloc[:, 0]
        if found := re.search(r"The probability of (\w) is 1 / \(1 \+ exp\(-sum\)\)", self.steps):
            return pd.DataFrame({found[1]: 1 / (1 + np.exp(-total))})
        if "The prediction is exp(sum)" in self.steps:
            return np.exp(total)
        return total.clip(0) if "A sum below 0 is raised to 0" in self.steps else total


@pytest.mark.parametrize("settings", [{"max_terms": 7}, {"interactions": 2}], ids=["small", "additive"])
def test_the_page_alone_gives_the_model_s_answers(reported, browser_page, settings):
    (X, score, rng), new = rows(700, 0), rows(60, 1, reach=2)[0]
    for kind, positive in [(2, "a"), (8, "c"), ("numbers", None), ("counts", None), ("survival", None)]:
        model, y = outcome(kind, score, X, rng, settings)
        page = reported(model.fit(X, y), X[:100], y[:100], held_out=True, positive=positive)
        browser_page.goto(page.path.as_uri())
        reader = Reader(browser_page.evaluate(SHOWN), new)
        answers = reader.answers()
        assert len(model.describe()) > 2
        assert reader.pairs or "max_terms" in settings
        if positive:
            assert list(answers) == (["a"] if kind == 2 else list(model.classes_))
            np.testing.assert_allclose(answers, model.predict_proba(new)[:, : answers.shape[1]], atol=1e-3)
        else:
            np.testing.assert_allclose(answers, expected := model.predict(new), atol=2e-4 * np.ptp(expected))
        if kind == "survival":
            chances = reader.baseline.to_numpy() ** np.exp(answers.to_numpy())[:, None]
            np.testing.assert_allclose(chances, model.predict_survival(new, reader.baseline.index), atol=1e-3)
