import re

import numpy as np
import pandas as pd
import pytest

MONTHS = list(pd.date_range("2024", periods=12, freq="MS").month_name())
ITEM = r"'[^']*'|[^, ]+"


class Reader:
    """Works out a small model's scores from its summary alone, as a person would."""

    def __init__(self, summary, X):
        self.lines, self.X = summary.splitlines(), X
        self.fills = dict(re.findall(r"(?:: |, )([\w ]+) = ([^,]+)", self.lines[-1].removesuffix(".")))

    def scores(self):
        headings = re.split(r"  +", self.lines[1].strip())
        places = [
            p
            for p, name in enumerate(headings[1:-1], 1)
            if name not in ("rows", "events") and "ratio" not in name
        ]
        scores = np.tile(np.array(self.lines[2].split()[: len(places)], float), (len(self.X), 1))
        for line in self.lines[3 : 3 + int(re.search(r"plus (\d+)", self.lines[0])[1])]:
            cells = line.split(maxsplit=len(headings) - 1)
            factors = [self.factor(words.strip()) for words in re.split(" and |, if | times ", cells[-1])]
            scores += np.prod(factors, axis=0)[:, None] * np.array([cells[p] for p in places], float)
        return scores

    def cells(self, name):
        if name in self.X:
            return self.X[name]
        part, column = name.split(" of ")
        dates = self.X[column].dt
        return {"hour": dates.hour, "month": dates.month, "weekday": dates.day_name()}[part]

    def filled(self, name):
        return self.cells(name).fillna(self.value(self.fills[name]))

    def value(self, text):
        if text in MONTHS:
            return MONTHS.index(text) + 1
        return pd.Timestamp(text) if re.match(r"\d{4}-", text) else float(text.split(":")[0])

    def factor(self, words):
        words = re.sub(r" with missing as \S+$", "", words[1:-1] if words[0] == "(" else words)
        if found := re.fullmatch(r"ramp of (\w+) \((\d) up to (\S+), \d from (\S+)\)", words):
            low, high = self.value(found[3]), self.value(found[4])
            return abs(int(found[2]) - ((self.filled(found[1]) - low) / (high - low)).clip(0, 1))
        if found := re.fullmatch(r"(excess|shortfall) of (\w+) \w+ (\S+)", words):
            return ((self.filled(found[2]) - self.value(found[3])) * (-1) ** (found[1] != "excess")).clip(0)
        if found := re.fullmatch(r"(?:(\S+) < )?(\w+) (>|<=) (\S+)( or missing)?", words):
            is_above = self.filled(found[2]) > self.value(found[4])
            is_inside = self.filled(found[2]) > self.value(found[1]) if found[1] else True
            return (is_above == (found[3] == ">")) & is_inside
        return self.filled(words) if words in self.X else self.statement(*words.split(" is "))

    def statement(self, name, rest):
        if rest in ("missing", "known"):
            return self.cells(name).isna() == (rest == "missing")
        if name.startswith(("hour of", "month of")):
            ends = rest.removesuffix(" or missing").split(" to ")
            return self.filled(name).between(self.value(ends[0]), self.value(ends[-1]))
        negation, listed = re.fullmatch("(not |neither |other than )?(.*)", rest).groups()
        items, cells = (
            [item for item in re.findall(ITEM, listed) if item not in ("or", "nor")],
            self.cells(name),
        )
        is_listed = cells.astype(str).isin([item.strip("'") for item in items if item != "missing"])
        return (is_listed | (cells.isna() & ("missing" in items))) != bool(negation)


@pytest.fixture
def read_scores():
    return lambda summary, X: Reader(summary, X).scores()
