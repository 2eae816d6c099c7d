"""All of a study's trials in one array, each with its condition, subject and block."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from featlift.errors import InputError, listed, option, require
from featlift.io.signals.files import SignalFile
from featlift.signals.layout import Layout
from featlift.signals.sensors import Sensor
from featlift.study.design.recordings import named_sources, read_recordings, subject_of
from featlift.training.copies import Copies

_BLOCK_ANNOTATIONS = ("session", "run", "block")
# Bare times this close together are seconds: as milliseconds they would mean over 50 kHz.
_LARGEST_STEP_IN_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class Trials:
    """`values` is (trials, channels, time), with NaN where a recording lacks a channel.

    `table` has a row for each trial of the two `conditions`, indexed by its place in `values`: its
    `recording` and number there (`trial`), `subject`, `block`, `code`, 0 or 1, for its condition, and the
    place of the `original` that it is a copy of, or its own.
    """

    values: np.ndarray
    layout: Layout
    table: pd.DataFrame
    conditions: tuple[Any, Any]
    skipped: dict[Any, str]


def gather_trials(
    X: Any,
    y: Any,
    conditions: Any,
    subjects: Any,
    blocks: Any,
    times: Any,
    channels: Any,
    time_unit: str | None,
    unit: str | None,
) -> Trials:
    sources = named_sources(X)
    recordings, skipped = read_recordings(sources, times, channels)
    given = {
        name: _by_recording(value, name, list(sources), recordings)
        for name, value in {
            "y": y,
            "subjects": subjects,
            "blocks": None if blocks is False else blocks,
        }.items()
    }
    layouts = [recording.signals.layout for recording in recordings.values()]
    usual = max(layouts, key=lambda layout: sum(_share_a_clock(layout, other) for other in layouts))
    tables, kept = [], []
    for name, recording in recordings.items():
        if not _share_a_clock(layout := recording.signals.layout, usual):
            skipped[name] = f"It has {_clock(layout)}, and the others {_clock(usual)}. Crop and resample it."
            continue
        own = recording.annotations
        labels, whose = (
            given["y"].get(name, recording.labels),
            given["subjects"].get(name, own.get("subject")),
        )
        require(labels is not None, "The trials have no conditions. Give y, with one label for each trial.")
        if blocks is None:
            runs = [[name] * len(recording.signals), *(own[key] for key in _BLOCK_ANNOTATIONS if key in own)]
            given["blocks"][name] = pd.Series(list(zip(*runs, strict=True))).map(str).to_numpy()
        columns = {
            "recording": name,
            "trial": np.arange(len(recording.signals)),
            "subject": subject_of(name, sources[name]) if whose is None else whose,
            "block": given["blocks"].get(name, 0),
            "label": labels,
        }
        tables.append(pd.DataFrame(columns))
        kept.append(recording)
    every = pd.concat(tables, ignore_index=True)
    table, pair = _with_codes(every, conditions)
    for name in every["subject"][~every["subject"].isin(table["subject"])].dropna().unique():
        skipped[name] = f"It has no trial of {pair[0]!r} or {pair[1]!r}."
    values, layout = _stacked(kept, usual)
    table = table.assign(original=_originals(values, table))
    return Trials(values, _with_unit(_with_time_unit(layout, time_unit), unit), table, pair, skipped)


def _originals(values: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    """The first trial of each one's case, whichever subject or recording that is in."""
    rows, codes = table.index.to_numpy(), table["code"].to_numpy()
    cases = Copies.among(values if len(rows) == len(values) else values[rows], codes, codes).case_numbers()
    return rows[np.unique(cases, return_index=True)[1][cases]]


def _by_recording(
    value: Any, name: str, names: list[Any], recordings: dict[Any, SignalFile]
) -> dict[Any, Any]:
    """Cut up an argument given as an annotation's name, for each recording, or for each trial."""
    if value is None:
        return {}
    if isinstance(value, str):
        return {key: recording.column(value) for key, recording in recordings.items()}
    require(np.ndim(value) == 1, f"{name} must be a flat list, with one value for each trial.")
    values = pd.Series(list(value) if isinstance(value, list | tuple) else np.asarray(value)).to_numpy()
    counts = [len(recording.signals) for recording in recordings.values()]
    if len(values) == len(names) != sum(counts):
        values = np.repeat(values[[names.index(key) for key in recordings]], counts)
    require(
        len(values) == sum(counts), f"There are {sum(counts)} trials but {name} has {len(values)} values."
    )
    return dict(zip(recordings, np.split(values, np.cumsum(counts)[:-1]), strict=True))


def _share_a_clock(first: Layout, second: Layout) -> bool:
    ours, theirs = first.sample_times, second.sample_times
    return len(ours) == len(theirs) and np.abs(ours - theirs).max() <= abs(ours[1] - ours[0]) / 2


def _clock(layout: Layout) -> str:
    return f"{layout.n_times} samples over {layout.span(0, layout.n_times - 1)}"


def _stacked(recordings: list[SignalFile], usual: Layout) -> tuple[np.ndarray, Layout]:
    """Match channels by name, so that one subject's bad channel is not lost to the others."""
    parts = [recording.signals for recording in recordings]
    if len(parts) == 1:
        return parts[0].values, usual
    names = pd.Index(dict.fromkeys(name for part in parts for name in part.layout.channel_names))
    ends = np.cumsum([len(part) for part in parts])
    values = np.full(
        (ends[-1], len(names), usual.n_times), np.nan, np.result_type(*(p.values for p in parts))
    )
    for part, end in zip(parts, ends, strict=True):
        values[end - len(part) : end, names.get_indexer(part.layout.channel_names)] = part.values
    sensors = {sensor.name: sensor for part in parts[::-1] for sensor in part.layout.sensors}
    return values, replace(usual, n_channels=len(names), channels=tuple(names), sensors=(*sensors.values(),))


def _with_unit(layout: Layout, unit: str | None) -> Layout:
    if unit is None:
        return layout
    require(isinstance(unit, str), f"{option('unit')} must be text, such as 'µV', not {unit!r}.")
    others = sorted(set(layout.channel_units) - {"", unit})
    require(
        not others, f"{option('unit', unit)} does not agree with the epochs, which are in {listed(others)}."
    )
    known = {sensor.name: sensor for sensor in layout.sensors}
    sensors = (known.get(name, Sensor(name, "", "", None)) for name in layout.channel_names)
    return replace(layout, sensors=tuple(replace(sensor, unit=unit) for sensor in sensors))


def _with_time_unit(layout: Layout, time_unit: str | None) -> Layout:
    require(time_unit in (None, "s", "ms"), f"time_unit must be 's' or 'ms', not {time_unit!r}.")
    if layout.times is None:
        return layout
    require(layout.times[1] > layout.times[0], "times must rise from the first sample to the last.")
    are_seconds = layout.times[1] - layout.times[0] < _LARGEST_STEP_IN_SECONDS
    return replace(layout, time_unit=time_unit or layout.time_unit or "s" * bool(are_seconds))


def _with_codes(table: pd.DataFrame, conditions: Any) -> tuple[pd.DataFrame, tuple[Any, Any]]:
    """Keep the trials of the two conditions."""
    if conditions is None:
        _require_filled(table, "label")
    held = sorted(table["label"].dropna().unique().tolist(), key=str)
    listing = ", ".join(map(repr, held[:12])) + ", ..." * (len(held) > 12)
    if conditions is None:
        require(len(held) > 1, f"All trials have one condition, {listing}. A study compares two.")
        require(
            len(held) == 2, f"There are {len(held)} conditions: {listing}. Name two of them as conditions."
        )
        pair, members = held, [[label] for label in held]
    else:
        pair = list(conditions) if np.ndim(conditions) == 1 else []
        require(len(pair) == 2, f"conditions must name two of {listing}, not {conditions!r}.")
        members = [[label for label in held if _answers_to(label, name)] for name in pair]
    for name, labels in zip(pair, members, strict=True):
        require(labels, f"No trial has the condition {name!r}. The conditions are {listing}.")
    both = [label for label in members[0] if label in members[1]]
    require(not both, f"The trials labelled {both} belong to both {pair[0]!r} and {pair[1]!r}.")
    table = table[table["label"].isin(members[0] + members[1])]
    for column in ("subject", "block"):
        _require_filled(table, column)
    return table.assign(code=table["label"].isin(members[1]).astype(int)), (pair[0], pair[1])


def _answers_to(label: Any, name: Any) -> bool:
    """As in MNE, "left" selects "auditory/left" and "visual/left"."""
    return bool(label == name) or set(str(name).split("/")) <= set(str(label).split("/"))


def _require_filled(table: pd.DataFrame, column: str) -> None:
    if (empty := table[column].isna()).any():
        raise InputError(f"Trial {empty.idxmax()} has no {column}. Fill it in, or drop the trial.")
