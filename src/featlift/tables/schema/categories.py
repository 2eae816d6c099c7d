"""When two cells are one category.

Every value has a text. In training, spellings with the `same_value` are merged. Later, a cell is the
category that has its text or, failing that, the only one with its `near_value`: "2.0" is 2, and "m" is "M".
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featlift.errors import InputError
from featlift.tables.schema.spelling import GAPS, QUANTITY_GAPS

_GAPS, _QUANTITY_GAPS = frozenset(GAPS), frozenset(QUANTITY_GAPS)
_TRUTH = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_NUMBER = re.compile(r"([+-]?)(?=[.,]?\d)0*(\d*)(?:(?:\.|,(?!\d{3}$))(\d*))?(e[+-]?\d+)?")
_SPELLING_MARKS = re.compile(r"[.,]0\b|b'|[\s.']")
_BYTES = re.compile(r"b'(.*)'")  # As pandas writes bytes into a CSV.


class _NestedCells(InputError, TypeError):
    """scikit-learn expects a `TypeError`, in its own words."""


def text_of(value: object) -> str:
    """A category's text. 1 and 1.0 agree, because a gap turns a column of codes into floats."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def tidy(cell: str) -> str:
    """A cell without the differences that no one can see."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.replace("\u00a0", " "))
    return cell.strip().strip("\0").replace("\r\n", "\n")


def is_gap(cell: str, gaps: Collection[str] = _GAPS) -> bool:
    """Whether a tidy cell spells a gap. Na is sodium."""
    return cell.lower() in gaps and cell != "Na"


def same_value(cell: str) -> str:
    """What spellings of one value share. Case counts in short codes and mixed words, such as genotypes."""
    word = _plain(cell)
    if whole := re.fullmatch(r"(-?\d+)[.,]0", word):
        return whole[1]
    bare = word.removesuffix(".")
    is_plain = bare in (bare.lower(), bare.upper(), bare.title(), bare.capitalize())
    is_word = sum(map(str.isalpha, bare)) > 2 or bare.lower() == "no"
    return bare.casefold() if is_word and is_plain else word


def near_value(cell: str) -> str:
    """What is left of a value whatever its case, padding or type: 001, 1.0, True and yes are all 1."""
    word = _plain(cell).casefold().removesuffix(".")
    if word[:1].isalpha() or not (number := _NUMBER.fullmatch(word)):
        return _TRUTH.get(word) or word.removesuffix(" 00:00:00")
    sign, whole, fraction, power = number.groups("")
    if power or fraction.strip("0"):  # Single precision, since the column may have been stored in it.
        with np.errstate(over="ignore"):
            return text_of(np.float32(word.replace(",", ".")))
    return sign.strip("+") + whole if whole else "0"


def _plain(cell: str) -> str:
    cell = cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
    if cell.startswith("b'") and (inner := _BYTES.fullmatch(cell)):
        cell = inner[1]
    return " ".join(cell.split())


def factorize(cells: Any, name: str) -> tuple[np.ndarray, list[str]]:
    """Each cell's place among the texts of the distinct values, or -1 for a gap."""
    if isinstance(cells, pa.Array) and (cells.type == pa.string() or pa.types.is_integer(cells.type)):
        coded = cells.cast(pa.string()).dictionary_encode()
        return np.asarray(coded.indices.fill_null(-1)), coded.dictionary.to_pylist()
    try:
        places, distinct = pd.factorize(cells.to_pandas() if isinstance(cells, pa.Array) else cells)
    except TypeError as error:
        raise _NestedCells(
            f"Column {name!r} must hold single values in its cells: each argument must be a string, a number "
            f"or a date ({error})."
        ) from None
    return places, texts_of(distinct)


def texts_of(distinct: pd.Index | np.ndarray) -> list[str]:
    if isinstance(distinct.dtype, pd.CategoricalDtype):
        distinct = distinct.astype(distinct.dtype.categories.dtype)
    values = np.asarray(distinct) if distinct.dtype == np.float32 else distinct.tolist()
    return [value if type(value) is str else text_of(value) for value in values]


def commonest_spellings(places: np.ndarray, texts: list[str], gaps: Collection[str]) -> list[str]:
    """The categories among factorised cells, each under its commonest spelling."""
    texts = list(map(tidy, texts))
    # One pass over all the text finds the few values that could have a twin.
    folded = unicodedata.normalize("NFKC", "\0".join(text.replace("\0", "") for text in texts)).casefold()
    keys = _SPELLING_MARKS.sub("", folded).split("\0")
    repeats, counts = Counter(keys), np.bincount(places + 1)[1:]
    categories, rivals = [], Counter[str]()
    for place, text in enumerate(texts):
        if repeats[keys[place]] == 1:
            categories.append(text)
        else:
            rivals[text] += counts[place]
    categories += {same_value(text): text for text in sorted(rivals, key=lambda t: (rivals[t], t))}.values()
    return [text for text in categories if not is_gap(text, gaps)]


class Codebook:
    """A category's code is its place. An unknown value gets the place after the last, and a gap NaN."""

    def __init__(self, categories: Sequence[str]) -> None:
        self._categories = categories
        self._codes = {category: code for code, category in enumerate(categories)}

    @cached_property
    def _near(self) -> dict[str, list[int]]:
        near = defaultdict(list)
        for code, category in enumerate(self._categories):
            near[near_value(category)].append(code)
        return dict(near)

    def code(self, text: str) -> float:
        if text in self._codes or (text := tidy(text)) in self._codes:
            return self._codes[text]
        if is_gap(text):
            return np.nan
        codes = self._near.get(near_value(text), [])
        if len(codes) > 1:
            codes = [code for code in codes if same_value(self._categories[code]) == same_value(text)]
        if len(codes) == 1:
            return codes[0]
        return np.nan if is_gap(text, _QUANTITY_GAPS) else len(self._categories)

    def codes(self, texts: list[str]) -> list[float]:
        known = self._codes
        return [known[text] if text in known else self.code(text) for text in texts]

    def spellings(self, texts: list[str]) -> list[str | None]:
        """For each, the known category, else the text itself, or None for a gap."""
        known = self._codes
        return [text if text in known else self._spelling(text) for text in texts]

    def _spelling(self, text: str) -> str | None:
        code = self.code(text)
        if code < len(self._categories):
            return self._categories[int(code)]
        return tidy(text) if code == len(self._categories) else None
