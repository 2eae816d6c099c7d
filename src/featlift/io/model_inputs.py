"""A file's rows as a fitted model takes them: each column by name, read as it was in training."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd

from featlift import progress
from featlift.atomic import PathLike
from featlift.errors import InputError, listed, option, require
from featlift.io.formats.source import Cells, FileOptions
from featlift.io.naming import naming
from featlift.io.signals.folders import holds_signals, read_signals
from featlift.io.signals.recordings import CutRequest, holds_recordings
from featlift.io.signals.windows import window_blocks
from featlift.io.tables.reading import Reading
from featlift.io.tables.table_file import TableFile, is_table_folder, is_tsv
from featlift.io.tables.target import read_exposures
from featlift.persistence.model_file import SavedModel
from featlift.signals.inputs.frames import matching_columns
from featlift.tables.schema.columns import Column
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.schema.frames import declared_frame
from featlift.tables.schema.inference import as_text
from featlift.tables.schema.spelling import DAY_FIRST, Spelling


@dataclass(frozen=True)
class Inputs:
    """A block of rows or signals, with the columns carried beside them and the reader's notes so far."""

    X: Any
    kept: dict[str, Any]
    notes: Sequence[str] = ()
    exposures: np.ndarray | None = None


def read_inputs(
    path: PathLike,
    saved: SavedModel,
    keep: Sequence[str] = (),
    options: FileOptions | None = None,
    cut: CutRequest | None = None,
    exposure: str = "",
) -> Iterator[Inputs]:
    """Blocks of the file, in order. Only one is in memory at a time. `exposure` names a table's column."""
    encoder, options = saved.model.encoder, options or FileOptions()
    with naming(path):
        if holds_recordings(path, cut, getattr(encoder, "layout", None)):
            yield from starmap(
                Inputs, window_blocks(path, saved, CutRequest() if cut is None else cut, keep, options)
            )
        elif _is_signal_source(path, encoder, options):
            require(not isinstance(encoder, TableEncoder), "It holds signals, but the model is for tables.")
            file = read_signals(path)
            yield Inputs(file.signals, {name: file.column(name) for name in keep})
        else:
            yield from _table_blocks(path, encoder, saved.reading, keep, options, exposure)


def read_row(
    path: PathLike, saved: SavedModel, row: int, options: FileOptions, cut: CutRequest | None = None
) -> Any:
    """The row with this number, from 0, as a table of one row."""
    passed = 0
    for inputs in read_inputs(path, saved, (), options, cut):
        if row < passed + len(inputs.X):
            return _take(inputs.X, np.array([row - passed]))
        passed += len(inputs.X)
    raise InputError(f"There is no row {row:,}. The rows are numbered from 0 to {passed - 1:,}.")


def read_sample(
    path: PathLike, saved: SavedModel, count: int, options: FileOptions, cut: CutRequest | None = None
) -> Any:
    """At most `count` rows, drawn evenly from the whole file: those with the least random keys."""
    rng, sample, keys = np.random.default_rng(0), None, np.empty(0)
    for inputs in read_inputs(path, saved, (), options, cut):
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
        return holds_signals(path) and not is_table_folder(path)
    if isinstance(encoder, TableEncoder):
        return False
    file = TableFile(path, options, encoder.given_names or (), ragged=True)
    if encoder.given_names:
        return not any(map(file.places, encoder.given_names))
    return len(file.names) != encoder.layout.n_times


def _table_blocks(
    path: PathLike,
    encoder: Any,
    reading: Reading | None,
    keep: Sequence[str],
    options: FileOptions,
    exposure: str,
) -> Iterator[Inputs]:
    is_table = isinstance(encoder, TableEncoder)
    file = TableFile(path, options, [*_labels(encoder), *keep], ragged=not is_table)
    kept = [file.place(name) for name in keep]
    exposed = _exposure_column(file, exposure, reading)
    places = _input_places(file, encoder, [*kept, *exposed])
    columns = _columns_to_read(file, encoder, places, reading)
    spelled = exposed | columns
    usual = (
        dict(zip(places, map(encoder.usual_values, range(len(places))), strict=True)) if is_table else None
    )
    spelling = None
    for cells in file.blocks():
        is_first = spelling is None
        spelling = _settled(spelling or _given_spelling(options, columns), cells, spelled, file, reading)
        if is_first and cells.done < 1:
            numbers = [
                place for place, column in spelled.items() if column.kind == "number" and place not in kept
            ]
            file.expect_numbers(cells, numbers, spelling.decimal)
        values = dict(zip(columns, file.read(cells, columns, spelling, usual=usual), strict=True))
        gaps = np.full(len(cells), np.nan)
        frame = declared_frame(
            encoder.columns if is_table else columns.values(), (values.get(p, gaps) for p in places)
        )
        carried = {
            name: np.asarray(as_text(cells.columns[place], file.names[place]), dtype=object)
            for name, place in zip(keep, kept, strict=True)
        }
        exposures = [read_exposures(file, cells, *placed, spelling) for placed in exposed.items()]
        X = frame if is_table or encoder.given_names else frame.to_numpy()
        yield Inputs(X, carried, file.notes, *exposures)
        progress.advance("reading", round(100 * cells.done), 100)
    require(spelling, "It has a header but no rows.")


def _exposure_column(file: TableFile, name: str, reading: Reading | None) -> dict[int, Column]:
    """By its place, if there is one."""
    if not name:
        return {}
    require(
        file.places(name),
        f"It lacks {name!r}, the exposure. Name another column with {option('exposure', 'COLUMN')}, or give "
        f"{option('exposure', 1)} for the rate.",
    )
    return {file.place(name): Column(name, unit=dict(reading.units if reading else ()).get(name, ""))}


def _labels(encoder: Any) -> Sequence[str]:
    """Those of the columns that the model needs, or none if it was fitted on an array."""
    if not isinstance(encoder, TableEncoder):
        return encoder.given_names or ()
    return [column.name for column in encoder.columns if encoder.has_labels and not column.is_left_out]


def _input_places(file: TableFile, encoder: Any, kept: list[int]) -> list[int]:
    """The place in the file of each of the model's inputs; -1 for one that it leaves out."""
    labels = _labels(encoder)
    is_spelled_alike = labels and all(map(file.places, labels))
    is_numbered = not isinstance(encoder, TableEncoder) and encoder.layout.column_numbers is not None
    if is_numbered and file.source.has_header and not is_spelled_alike:
        return matching_columns(file.names, encoder.layout) or _places_in_order(file, encoder, kept)
    may_go_by_order = not (encoder.given_names and file.source.has_header)
    if not labels or (may_go_by_order and not is_spelled_alike):
        return _places_in_order(file, encoder, kept)
    places = dict(zip(labels, _named_places(file, labels), strict=True))
    return [places.get(name, -1) for name in getattr(encoder, "names", labels)]


def _columns_to_read(
    file: TableFile, encoder: Any, places: list[int], reading: Reading | None
) -> dict[int, Column]:
    if isinstance(encoder, TableEncoder):
        return {place: c for place, c in zip(places, encoder.columns, strict=True) if not c.is_left_out}
    units = dict(reading.units if reading else ())
    names = encoder.given_names or [file.names[place] for place in places]
    return {place: Column(name, unit=units.get(name, "")) for place, name in zip(places, names, strict=False)}


def _given_spelling(options: FileOptions, columns: dict[int, Column]) -> Spelling:
    """With no dates to read, any order will do, and ends the search for one."""
    has_dates = any(column.kind == "date" for column in columns.values())
    return Spelling(options.decimal, options.dates if has_dates else DAY_FIRST)


def _settled(
    spelling: Spelling, cells: Cells, columns: dict[int, Column], file: TableFile, reading: Reading | None
) -> Spelling:
    """What the cells leave open is as in the training file, or in the text of the training frame."""
    separator = file.source.separator
    orders = (column.notation for column in columns.values() if column.kind == "date")
    earlier = reading.spelling_for(separator) if reading else Spelling(dates=max(orders, default=""))
    kinds = ("date",) if spelling.decimal else ("date", "number")
    quantities = [cells.columns[place] for place, column in columns.items() if column.kind in kinds]
    if spelling.decimal:  # Only the order of dates is open, and dates repeat.
        quantities = [dates.unique() for dates in quantities]
    return spelling.settled(quantities, earlier, separator)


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
    """For columns that have no names. Signals may be shorter than the model's own; rows may not."""
    is_table = isinstance(encoder, TableEncoder)
    count = encoder.n_inputs if is_table else encoder.layout.n_times
    places = list(range(len(file.names)))
    if len(places) != count:
        places = [place for place in places if place not in kept]
    require(
        len(places) == count or (not is_table and len(places) < count),
        f"Without names, the model needs {count:,} columns; the file has {len(places):,}. "
        f"Remove the others, or set them aside with {option('keep')}.",
    )
    return places
