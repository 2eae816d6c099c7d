"""The target column: classes as they were typed, or numbers and their exposures."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featlift.errors import InputError, option, require
from featlift.io.formats.source import Cells
from featlift.io.tables.table_file import TableFile
from featlift.tables.schema.categories import factorize, is_gap, same_value, tidy
from featlift.tables.schema.columns import Column
from featlift.tables.schema.inference import as_text, infer_column
from featlift.tables.schema.spelling import (
    GAPS,
    QUANTITY_GAPS,
    Spelling,
    matches,
    parse_numbers,
    without_gaps,
)

CLASSIFICATION, REGRESSION = "classification", "regression"
MOST_NUMERIC_CLASSES = 20

_COUNTED_VALUES = 2000
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Target:
    """`number` reads a regression's target. Classes have the `dtype` that keeps their spelling."""

    name: str
    number: Column | None = None
    dtype: type = object

    @classmethod
    def of(cls, name: str, cells: pa.Array, spelling: Spelling, task: str, as_typed: bool) -> Target:
        """With no `task`, many distinct numbers mean regression. `cells` all have a label."""
        column = infer_column(name, cells, spelling, is_typed=False)
        is_open = not task and not as_typed
        if column.kind in ("date", "duration"):
            require(
                task != REGRESSION and not (is_open and len(cells.unique()) > MOST_NUMERIC_CLASSES),
                f"Target {name!r} holds dates or times. Make it a number, such as days from a start.",
            )
        if task == REGRESSION or (is_open and is_quantity(column, cells, spelling)):
            return cls(name, replace(column, kind="number", categories=()))
        labels = sorted(set(map(tidy, factorize(cells, name)[1])))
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
        if not self.number:
            return np.zeros(len(cells), dtype=bool)
        return has_no_value(without_gaps(cells, QUANTITY_GAPS) if cells.type == pa.string() else cells, ())

    def read(
        self, file: TableFile, cells: Cells, place: int, spelling: Spelling, may_be_classes: bool = True
    ) -> np.ndarray:
        if self.number:
            cure = f", or give {option('task', CLASSIFICATION)}" * may_be_classes
            return file.read(cells, {place: self.number}, spelling, cure)[0]
        codes, texts = factorize(cells.columns[place], self.name)
        labels = np.array(list(map(tidy, texts)), dtype=object)
        if self.dtype is object:
            return labels[codes]
        is_truth = self.dtype is np.bool_
        for code, label in enumerate(labels):
            if not (label in ("False", "True") if is_truth else _WHOLE_NUMBER.fullmatch(label)):
                where = file.where(cells, int((codes == code).argmax()))
                raise InputError(f"Column {self.name!r}, {where}: {label[:40]!r} is unlike the other labels.")
        return (labels == "True" if is_truth else labels.astype(np.int64))[codes]


def read_exposures(
    file: TableFile, cells: Cells, place: int, column: Column, spelling: Spelling
) -> np.ndarray:
    [exposures] = file.read(cells, {place: column}, spelling)
    file.refuse(cells, place, np.isnan(exposures), "the row has no exposure. Fill the cell or remove the row")
    file.refuse(cells, place, exposures <= 0, "the exposure is not above zero, so nothing could happen in it")
    return exposures


def are_class_numbers(cells: pa.Array) -> bool:
    """Whether they run from 0 or 1 with none missing, and repeat, as archives of signals number classes."""
    numbers = pd.to_numeric(cells.unique().to_pandas(), errors="coerce").sort_values().to_numpy()
    is_run = any(np.array_equal(numbers, np.arange(len(numbers)) + first) for first in (0, 1))
    return is_run and len(numbers) <= len(cells) / 2


def has_no_value(cells: pa.Array, gaps: Collection[str] = GAPS) -> np.ndarray:
    is_null = np.asarray(pc.is_null(cells, nan_is_null=True))
    if cells.type != pa.string() or not gaps:
        return is_null
    distinct = cells.unique()
    suspects = distinct.filter(pc.is_in(pc.ascii_lower(pc.utf8_trim_whitespace(distinct)), pa.array(gaps)))
    spelled = [cell for cell in suspects.to_pylist() if is_gap(cell.strip(), gaps)]
    return is_null | np.asarray(pc.is_in(cells, pa.array(spelled))) if spelled else is_null


def is_quantity(column: Column, cells: pa.Array, spelling: Spelling) -> bool:
    if column.kind != "number":
        return False
    distinct = without_gaps(as_text(cells.unique()[:_COUNTED_VALUES], column.name))
    if matches(distinct, r"^0\d+$").any():  # Codes such as 07.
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
        twin = seen.setdefault(same_value(label), label)
        require(
            twin == label,
            f"Column {name!r} has both {twin[:40]!r} and {label[:40]!r}. Spell each class one way or, "
            f"if they are two classes, give {option('categorical', name)}.",
        )
