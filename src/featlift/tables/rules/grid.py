"""Every condition that the search may use, and the rows binned so as to scan them all at once."""

from collections.abc import Callable, Sequence
from functools import cache
from math import log

import numpy as np

from featlift.tables.rounding import roundest_of
from featlift.tables.rules.conditions import Condition, Conditions
from featlift.tables.rules.lines import Choice, lines_of
from featlift.tables.rules.scan import BINS, Bins
from featlift.tables.schema.columns import Column

Rule = tuple[Choice, ...]


class Grid:
    """It knows no labels, so the searches of all folds share it. `signs` are the columns' constraints."""

    def __init__(self, inputs: np.ndarray, columns: dict[int, Column], signs: np.ndarray) -> None:
        self.columns, self.n_rows = columns, len(inputs)
        found = (
            lines_of(place, own, np.ascontiguousarray(inputs[:, place])) for place, own in columns.items()
        )
        self.lines = [line for own in found for line in own if not (line.part and signs[line.column])]
        self.signs = [int(signs[line.column]) * (line.kind == "numbers") for line in self.lines]
        self.has_signs, self.bins = any(self.signs), self._bins()
        self.luck = cache(self._luck)
        self._degrees: dict[Choice, np.ndarray] = {}

    def conditions(self, rule: Rule) -> Conditions:
        """In the table's order, with a range's low end first."""
        conditions = (self.lines[choice.line].condition(choice) for choice in rule)
        return tuple(sorted(conditions, key=lambda own: (own.column, own.part, own.is_negated)))

    def degrees(self, choice: Choice) -> np.ndarray:
        """The condition's value on each row, in float32."""
        if choice not in self._degrees:
            line = self.lines[choice.line]
            if choice.is_negated:
                self._degrees[choice] = 1 - self.degrees(choice._replace(is_negated=False))
            else:
                self._degrees[choice] = line.condition(choice).degrees(line.cells).astype(np.float32)
        return self._degrees[choice]

    def feature(self, rule: Rule) -> np.ndarray:
        return self.features([rule])[0]

    def features(self, rules: Sequence[Rule]) -> np.ndarray:
        """(rules, rows)."""
        features = np.empty((len(rules), self.n_rows), np.float32)
        for feature, rule in zip(features, rules, strict=True):
            feature[:] = self.degrees(rule[0]) if rule else 1
            for choice in rule[1:]:
                feature *= self.degrees(choice)
        return features

    def is_ramp(self, choice: Choice) -> bool:
        return self.lines[choice.line].is_ramp(choice)

    def opposite(self, choice: Choice) -> Choice:
        return self.lines[choice.line].opposite(choice)

    def _luck(self, choice: Choice) -> float:
        """The log of how many conditions like this one there are, of which a search finds the luckiest."""
        return log(len(self.lines)) + self.lines[choice.line].log_alternatives(choice)

    def halving(self, place: int) -> Choice:
        """The step or category that comes nearest to holding half of the rows."""
        line = self.lines[place]
        held = line.counts[:-1].cumsum() if line.kind == "numbers" else line.counts[:-1]
        best = int(np.abs(held - self.n_rows / 2).argmin())
        return Choice(place, best if line.kind == "numbers" else 1 << best)

    def neighbours(self, choice: Choice) -> list[Choice]:
        """The nearest steps and ramps, and the straight line."""
        line = self.lines[choice.line]
        if line.kind != "numbers":
            return []
        distances, steps = np.abs(line.shapes - line.shapes[choice.pick]).sum(axis=1), len(line.cuts)
        nearest = [*distances[:steps].argsort(kind="stable")[:5]]
        if line.straight is not None:
            nearest += [*steps + distances[steps:].argsort(kind="stable")[:5], line.straight]
        return [Choice(choice.line, int(pick), choice.is_negated) for pick in nearest]

    def sharpened(
        self, choice: Choice, rows: np.ndarray, gains_of: Callable[[np.ndarray], np.ndarray]
    ) -> Choice:
        """The best step near a choice, for some rows. `gains_of` says what rows gain by meeting it."""
        line = self.lines[choice.line]
        if line.kind != "numbers":
            return choice
        (low, high), cells = line.shapes[choice.pick], line.cells
        near = np.flatnonzero(rows & (line.codes >= low) & (line.codes <= high + 1) & ~np.isnan(cells))
        near = near[np.argsort(cells[near], kind="stable")]
        places = np.flatnonzero(np.diff(cells[near]) > 0)
        if not len(places):
            return choice
        below = np.cumsum(gains_of(near))[places]
        best = places[below.argmax() if choice.is_negated else below.argmin()]
        pick, next_code = line.codes[near[best : best + 2]]
        if pick < next_code:
            return Choice(choice.line, int(pick), choice.is_negated)
        threshold = roundest_of(self.columns[line.column], cells[near[best]], cells[near[best + 1]])
        return Choice(choice.line, int(min(pick, high)), choice.is_negated, float(threshold))

    def _bins(self) -> Bins:
        codes = np.array([line.codes for line in self.lines], np.uint8).reshape(-1, self.n_rows)
        cuts, centres = np.zeros((2, len(self.lines), BINS))
        for place, line in enumerate(self.lines):
            if len(line.cuts) > 1:
                whole = Condition(line.column, "ramp", (line.cuts[0], line.cuts[-1]), fill=line.fill)
                cuts[place, : len(line.cuts)] = whole.degrees(line.cuts)
                totals = np.bincount(line.codes, whole.degrees(line.cells), line.n_bins)
                centres[place, : line.n_bins] = totals / np.maximum(line.counts, 1)
        counts = np.array([line.n_bins for line in self.lines], np.int64)
        starts = np.cumsum([0, *(len(line.shapes) for line in self.lines)])
        shapes = np.vstack([np.empty((0, 2), np.intp), *(line.shapes for line in self.lines)])
        return Bins(codes, counts, cuts, centres, starts, shapes, np.array(self.signs, np.int64))
