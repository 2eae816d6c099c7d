"""A file's rows as a fitted model takes them: each column by name, read as it was in training."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featlift import progress
from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.column_types import ColumnType, as_text
from featlift.io.formats.source import FileOptions
from featlift.io.naming import naming
from featlift.io.signals.folders import holds_signals, read_signals
from featlift.io.spelling import DAY_FIRST, Spelling
from featlift.io.tables.reading import Reading
from featlift.io.tables.table_file import TableFile, is_tsv
from featlift.persistence.model_file import SavedModel
from featlift.tables.schema.encoder import TableEncoder


@dataclass(frozen=True)
class Inputs:
    """A block of rows or signals, with the columns carried beside them and the reader's notes so far."""

    X: Any
    kept: list[Any]
    notes: Sequence[str] = ()


def read_inputs(
    path: PathLike, saved: SavedModel, keep: Sequence[str] = (), options: FileOptions | None = None
) -> Iterator[Inputs]:
    """Blocks of the file, in order. Only one is in memory at a time."""
    encoder, options = saved.model.encoder, options or FileOptions()
    with naming(path):
        if _is_signal_source(path, encoder, options):
            require(not isinstance(encoder, TableEncoder), "It holds signals, but the model is for tables.")
            file = read_signals(path)
            yield Inputs(file.signals, [file.column(name) for name in keep])
        else:
            yield from _table_blocks(path, encoder, saved.reading or Reading(), keep, options)


def read_row(path: PathLike, saved: SavedModel, row: int, options: FileOptions) -> Any:
    """The row with this number, from 0, as a table of one row."""
    passed = 0
    for inputs in read_inputs(path, saved, (), options):
        if row < passed + len(inputs.X):
            return _take(inputs.X, np.array([row - passed]))
        passed += len(inputs.X)
    raise InputError(f"There is no row {row:,}. The rows are numbered from 0 to {passed - 1:,}.")


def read_sample(path: PathLike, saved: SavedModel, count: int, options: FileOptions) -> Any:
    """At most `count` rows, drawn evenly from the whole file: those with the least random keys."""
    rng, sample, keys = np.random.default_rng(0), None, np.empty(0)
    for inputs in read_inputs(path, saved, (), options):
        join: Any = pd.concat if isinstance(inputs.X, pd.DataFrame) else np.concatenate
        sample = inputs.X if sample is None else join([sample, inputs.X])
        keys = np.append(keys, rng.random(len(inputs.X)))
        kept = np.sort(keys.argsort()[:count])
        sample, keys = _take(sample, kept), keys[kept]
    return sample


def _take(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def _is_signal_source(path: PathLike, encoder: Any, options: FileOptions) -> bool:
    """A .tsv is a table, unless it is a signal model's and is laid out as UCR's: no header, a label first."""
    if not is_tsv(path):
        return holds_signals(path)
    if isinstance(encoder, TableEncoder):
        return False
    file = TableFile(path, options, encoder.given_names or (), ragged=True)
    if encoder.given_names:
        return not any(map(file.places, encoder.given_names))
    return len(file.names) != encoder.layout.n_times


def _table_blocks(
    path: PathLike, encoder: Any, reading: Reading, keep: Sequence[str], options: FileOptions
) -> Iterator[Inputs]:
    is_table = isinstance(encoder, TableEncoder)
    file = TableFile(path, options, [*(encoder.given_names or ()), *keep], ragged=not is_table)
    kept = [file.place(name) for name in keep]
    places = (
        _named_places(file, encoder.given_names)
        if encoder.given_names
        else _places_in_order(file, encoder, kept)
    )
    units = dict(reading.units)
    if is_table:
        columns = [ColumnType(c.name, c.kind, units.get(c.name, ""), c.categories) for c in encoder.columns]
    else:
        names = encoder.given_names or [file.names[place] for place in places]
        columns = [ColumnType(name, "number", units.get(name, "")) for name in names]
    types = dict(zip(places, columns, strict=True))
    quantities = [place for place, column in types.items() if column.kind != "category"]
    # With no dates to read, any order will do, and ends the search for one.
    order = options.dates if any(column.kind == "date" for column in columns) else DAY_FIRST
    spelling, separator = Spelling(options.decimal, order), file.source.separator
    has_rows = False
    for cells in file.blocks():
        spelling = spelling.settled(cells, quantities, separator, reading.spelling_for(separator))
        frame = pd.DataFrame(file.convert(cells, types, spelling))
        carried = [
            np.asarray(as_text(cells.columns[place], file.names[place]), dtype=object) for place in kept
        ]
        yield Inputs(frame if is_table or encoder.given_names else frame.to_numpy(), carried, file.notes)
        progress.advance("reading", round(100 * cells.done), 100)
        has_rows = True
    require(has_rows, "It has a header but no rows.")


def _named_places(file: TableFile, names: Sequence[str]) -> list[int]:
    """A column that has one input's exact name cannot also stand in, by a looser match, for another."""
    exact = set(file.names).intersection(names)
    missing = [n for n in names if n not in exact and all(file.names[p] in exact for p in file.places(n))]
    if missing:
        raise InputError(f"It lacks {listed(missing)}, which the model needs. It has {listed(file.names)}.")
    places = [file.place(name) for name in names]
    require(
        len(set(places)) == len(places), "Spell its column names exactly as in training: some look alike."
    )
    return places


def _places_in_order(file: TableFile, encoder: Any, kept: list[int]) -> list[int]:
    """For a model that was fitted on an array. Signals may be shorter than its own; rows may not."""
    is_table = isinstance(encoder, TableEncoder)
    count = encoder.n_inputs if is_table else encoder.layout.n_times
    places = list(range(len(file.names)))
    if len(places) != count:
        places = [place for place in places if place not in kept]
    require(
        len(places) == count or (not is_table and len(places) < count),
        f"The model was fitted on {count:,} columns without names, and the file has {len(places):,}. "
        f"Remove the others, or set them aside with {option('keep')}.",
    )
    return places
