"""Match a cell to its category in SQL, as `Codebook` does in Python.

The codebook is asked about the likely spellings of each category and of a gap, and its answers are listed: by
their lower case where that decides, and as they stand where it does not. Codes also match as numbers.
"""

import unicodedata
from collections import Counter
from string import ascii_lowercase, ascii_uppercase

import numpy as np

from featlift.tables.schema.categories import Codebook, near_value
from featlift.tables.schema.columns import Column
from featlift.tables.schema.spelling import QUANTITY_GAPS, TRUTH
from featlift.tables.sql.engines import Engine, as_text
from featlift.tables.sql.layers import Layer, Layers
from featlift.tables.sql.text import Sql, case, literal, number

_ASCII_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)  # All that SQLite's LOWER does.
_SINGLE_PRECISION, _LARGEST_EXACT = 6e-8, 2**53


class Categories:
    """A column whose cells become the name of a category that the model mentions, or one of two labels."""

    def __init__(self, column: Column, layers: Layers) -> None:
        self.name = layers.new_name(column.name)
        self._column, self._layers, self._codebook = column, layers, Codebook(column.categories)
        self._mentioned: set[int] = set()
        self._missing, self._other = map(self._unused, ("(missing)", "(other)"))

    def label(self, code: float) -> Sql:
        """What the cells with that code become. NaN is a gap's, and the last is all unknown values'."""
        count = len(self._column.categories)
        if not np.isnan(code):
            self._mentioned.update([int(code)] if code < count else range(count))
        return self._label(code)

    def define(self, engine: Engine) -> None:
        """Call it once all labels are asked for."""
        column, define = self._column, self._layers.define
        cell = as_text(self._layers.cell(column.name))
        tidy = f"TRIM(REPLACE(REPLACE({cell}, '\u00a0', ' '), '\t', ' '))"
        key = define(Layer.CELLS, f"lower {column.name}", f"LOWER(REPLACE(COALESCE({tidy}, ''), '  ', ' '))")
        spellings = self._spellings()
        by_key = {own: self._answer(own) for spelling in spellings for own in _keys(spelling)} | {
            "": self._missing
        }
        branches = []
        # Spaces tell categories apart only if they were declared so, and those come first.
        for spelling in sorted(spellings, key=lambda spelling: spelling == spelling.strip()):
            if any(by_key[own] != self._answer(spelling) for own in _keys(spelling)):
                text = define(Layer.CELLS, f"text {column.name}", cell)
                text = f"TRIM({text})" if spelling == spelling.strip() else text
                branches.append((f"{text} = {literal(spelling)}", self._answer(spelling)))
        listed = [(literal(own), label) for own, label in by_key.items() if label != self._other]
        by_spelling = case(listed, self._by_value(engine.number_if_any(key)), of=key)
        self._layers.define_as(Layer.INPUTS, self.name, case(branches, by_spelling))

    def _spellings(self) -> list[str]:
        """The categories, and the other spellings of those that are mentioned and of gaps."""
        categories = self._column.categories
        values = {near_value(categories[code]) for code in self._mentioned}
        found = [*categories, *QUANTITY_GAPS, "Na"]
        for category in categories:
            if near_value(category) in values:
                cases = (category, category.upper(), category.title(), category.capitalize())
                found += [*cases, unicodedata.normalize("NFD", category), near_value(category)]
                found += [category.removesuffix("."), f"{category}."]
                found += [f"{category}.0", f"{category} 00:00:00"] * category[-1:].isdigit()
        found += [truth for truth in TRUTH if near_value(truth) in values]
        return [spelling for spelling in dict.fromkeys(found) if "\0" not in spelling]

    def _by_value(self, value: Sql) -> Sql:
        """002 and 2.0 are 2, unless two categories are that number."""
        near = list(map(near_value, self._column.categories))
        counts, branches = Counter(near), []
        for code in sorted(self._mentioned):
            try:
                own = float(near[code])
            except ValueError:
                continue
            if counts[near[code]] == 1 and abs(own) < _LARGEST_EXACT:
                slack = 0 if own.is_integer() else 2 * _SINGLE_PRECISION * abs(own)
                test = (
                    f"BETWEEN {number(own - slack)} AND {number(own + slack)}"
                    if slack
                    else f"= {number(own)}"
                )
                branches.append((f"{value} {test}", self._label(code)))
        return case(branches, self._other)

    def _answer(self, spelling: str) -> Sql:
        return self._label(self._codebook.code(spelling))

    def _label(self, code: float) -> Sql:
        if np.isnan(code):
            return self._missing
        return (
            literal(self._column.categories[int(code)].replace("\0", ""))
            if code in self._mentioned
            else self._other
        )

    def _unused(self, label: str) -> Sql:
        return self._unused(f"({label})") if label in self._column.categories else literal(label)


def _keys(spelling: str) -> list[str]:
    tidy = spelling.replace("\u00a0", " ").replace("\t", " ").strip(" ").replace("  ", " ")
    return [tidy.lower(), tidy.translate(_ASCII_LOWER)]
