"""The target column: classes as they were typed, or numbers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featlift.errors import InputError, option, require
from featlift.io.column_types import ColumnType, Where, as_text, infer_type, loose_value, tidy
from featlift.io.spelling import GAPS, QUANTITY_GAPS, Spelling, matches, parse_numbers, without_gaps

CLASSIFICATION, REGRESSION = "classification", "regression"
MOST_NUMERIC_CLASSES = 20

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Target:
    """`number` reads a regression's target. Classes have the `dtype` that keeps their spelling."""

    name: str
    number: ColumnType | None = None
    dtype: type = object

    @classmethod
    def of(cls, name: str, cells: pa.Array, spelling: Spelling, task: str, as_typed: bool) -> Target:
        """With no `task`, many distinct numbers mean regression. `cells` all have a label."""
        column = infer_type(name, cells)
        if task == REGRESSION or (not task and not as_typed and _is_quantity(column, cells, spelling)):
            return cls(name, ColumnType(name, "number", column.unit))
        labels = sorted(set(map(tidy, as_text(cells, name).unique().to_pylist())))
        if not as_typed:
            _refuse_near_twins(name, labels)
        if all(map(_WHOLE_NUMBER.fullmatch, labels)):
            return cls(name, dtype=np.int64)
        return cls(name, dtype=np.bool_ if labels == ["False", "True"] else object)

    @property
    def task(self) -> str:
        return REGRESSION if self.number else CLASSIFICATION

    def lacks_number(self, cells: pa.Array) -> np.ndarray:
        """Words such as None are labels among classes, but gaps among numbers."""
        return has_no_value(cells, QUANTITY_GAPS) if self.number else np.zeros(len(cells), dtype=bool)

    def convert(self, cells: pa.Array, spelling: Spelling, where: Where) -> Any:
        if self.number:
            return self.number.convert(
                cells, spelling, where, f", or give {option('task', 'classification')}"
            )
        coded = as_text(cells, self.name).dictionary_encode()
        labels = np.array([tidy(label) for label in coded.dictionary.to_pylist()], dtype=object)
        codes = np.asarray(coded.indices)
        if self.dtype is object:
            return labels[codes]
        is_truth = self.dtype is np.bool_
        for code, label in enumerate(labels):
            if not (label in ("False", "True") if is_truth else _WHOLE_NUMBER.fullmatch(label)):
                place = where(int((codes == code).argmax()))
                raise InputError(f"Column {self.name!r}, {place}: {label[:40]!r} is unlike the other labels.")
        return (labels == "True" if is_truth else labels.astype(np.int64))[codes]


def has_no_value(cells: pa.Array, gaps: tuple[str, ...] = GAPS) -> np.ndarray:
    if cells.type == pa.string():
        cells = without_gaps(cells, gaps)
    return np.asarray(pc.is_null(cells, nan_is_null=True))


def _is_quantity(column: ColumnType, cells: pa.Array, spelling: Spelling) -> bool:
    if column.kind != "number":
        return False
    distinct = without_gaps(as_text(cells.unique(), column.name))
    if matches(distinct, r"^0\d+$").any():  # Codes such as 007.
        return False
    numbers = np.unique(parse_numbers(distinct, spelling.decimal or ".", column.unit))
    numbers = numbers[np.isfinite(numbers)]
    has_fractions = (numbers % 1 != 0).any()
    return len(numbers) > (
        min(MOST_NUMERIC_CLASSES, len(cells) / 2) if has_fractions else MOST_NUMERIC_CLASSES
    )


def _refuse_near_twins(name: str, labels: list[str]) -> None:
    seen: dict[str, str] = {}
    for label in labels:
        twin = seen.setdefault(loose_value(label), label)
        require(
            twin == label,
            f"Column {name!r} has both {twin[:40]!r} and {label[:40]!r}. Spell each class one way or, "
            f"if they are two classes, give {option('categorical', name)}.",
        )
