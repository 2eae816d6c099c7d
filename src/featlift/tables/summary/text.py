"""The summary of a default table model, or of one of curves and pairs."""

from typing import Any

from featlift.model import words
from featlift.model.model import Model
from featlift.model.overview import Overview
from featlift.tables.block import encoder_of
from featlift.tables.curves.frames import curves_of
from featlift.tables.summary.columns import column_effects

_MOST_ROWS = 20
# Of a column's size: a gap that matters less is not mentioned.
_LEAST_GAP = 0.25


def table_overview(model: Model) -> Overview:
    frame = column_effects(model, _MOST_ROWS)
    if frame.empty:
        flat = "No column was found to move the score, so every case gets the same answer."
        return Overview([flat], [], [], [], _floor(model))
    headings = ["importance", model.loss.ratio_name or "difference", "in interactions", "direction", "column"]
    records = frame.reset_index().to_dict("records")
    notes = []
    if more := frame.attrs["count"] - len(frame):
        notes.append(f"... and {more:,} more, of importance {frame.importance.iloc[-1]:.2g} or less.")
    share = frame.attrs["interactions"]
    notes += [
        f"Interactions between columns make {share:.0%} of the score's variance.",
        *_pairs(model),
        f"Each {headings[1]} is the whole model's between the two values, averaged over the other columns.",
        "Importance is the standard deviation of all that a column does to the score.",
        *_floor(model),
    ]
    rows = [_cells(model, record) for record in records]
    return Overview([_title(model)], headings, rows, frame.importance.tolist(), notes)


def _title(model: Model) -> str:
    if (block := curves_of(model)) is None:
        return words.title(model)
    pairs = sum(table.is_pair for table in block.leading)
    curves = len(block.leading) - pairs
    counts = f"{curves:,} curve{'s' * (curves != 1)} and {pairs:,} pair{'s' * (pairs != 1)}"
    return f"{words.score_words(model)}: a bias plus {counts}."


def _cells(model: Model, row: dict[str, Any]) -> list[str]:
    what = f"{row['column']}: {row['value']} against {row['reference']}"
    if row["value"] != "missing" and abs(row["missing"]) > _LEAST_GAP * abs(row["size"]):
        what += f" (missing against known: {_size(model, row['missing'])})"
    if "class" in row:
        what += f", for {row['class']} over {row['rival']}"
    size, share = _size(model, row["size"]), f"{row['interactions']:.0%}"
    return [words.short(row["importance"]), size, share, row["direction"], what]


def _size(model: Model, difference: float) -> str:
    if model.loss.ratio_name:
        return words.ratio(difference)
    return f"{'+' if difference >= 0 else '-'}{words.short(abs(difference))}"


def _pairs(model: Model) -> list[str]:
    block = curves_of(model)
    pairs = [table for table in block.leading if table.is_pair] if block else []
    lines = [f"{words.short(own.spread):>10}  {' and '.join(own.names(encoder_of(model)))}" for own in pairs]
    return ["They lie in these pairs, by importance:", *lines] if pairs else []


def _floor(model: Model) -> list[str]:
    return (
        [] if model.floor is None else [f"A prediction below {model.floor:g} is raised to {model.floor:g}."]
    )
