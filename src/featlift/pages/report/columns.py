"""What a table model does with its columns, in words. All of it comes from the model, and none from a row."""

import math
from typing import Any

import pandas as pd

from featlift.model.drawing import GREY, quoted
from featlift.model.words import ratio, short
from featlift.pages.panels import Bars
from featlift.pages.report.subject import Subject
from featlift.tables.block import encoder_of
from featlift.tables.summary.columns import column_effects

_MOST_ROWS, _MOST_SENTENCES = 10, 3
_LARGEST_RATIO = 10_000
# Of the leading column's importance. A column below this gets no sentence and no picture.
SLIGHT = 0.05
_SHAPES = {
    "rises": "Rises",
    "falls": "Falls",
    "peaks": "Rises, then falls",
    "dips": "Falls, then rises",
    "varies": "Goes up and down",
    "differs": "Differs",
}


def columns_of(subject: Subject) -> pd.DataFrame:
    """The `column_effects` of the scores that the page shows. True is not higher than false, only other."""
    effects = column_effects(subject.view)
    flags = [column.name for column in encoder_of(subject.view).columns if column.kind == "boolean"]
    effects.loc[effects.index.isin(flags) & (effects.direction != "depends"), "direction"] = "differs"
    return effects


def importance_bars(subject: Subject, effects: pd.DataFrame) -> Bars:
    shown = effects[:_MOST_ROWS]
    caption = f"Importance is the standard deviation of all that a column does to the {subject.score_name}."
    if more := effects.attrs["count"] - len(shown):
        caption += f" {more:,} more column{' matters' if more == 1 else 's matter'} less."
    if (share := effects.attrs["interactions"]) >= 0.01:
        caption += f" Interactions between columns make {share:.0%} of the score's variance."
    notes = [_note(subject, row) for row in shown.to_dict("records")]
    figures = [short(size, 2) for size in shown.importance]
    return Bars.of(
        f"What moves {subject.quantity}", caption, shown.importance, GREY, figures=figures, notes=notes
    )


def column_sentences(subject: Subject, effects: pd.DataFrame) -> list[str]:
    leading = effects[effects.importance >= SLIGHT * effects.importance.max()][:_MOST_SENTENCES]
    return [_sentence(subject, str(name), row) for name, row in leading.iterrows()]


def _sentence(subject: Subject, name: str, row: Any) -> str:
    if row["direction"] == "depends":
        return f"{quoted(name)} acts through other columns, and has no direction of its own."
    what = (
        f"the odds of {quoted(row['class'])} against {quoted(row['rival'])}"
        if "class" in row
        else subject.quantity
    )
    how = {"rises": "A higher {} raises {}", "falls": "A higher {} lowers {}"}.get(
        row["direction"], "{} moves {}"
    )
    return f"{how.format(quoted(name), what)}: {_contrast(subject, row)}."


def _note(subject: Subject, row: dict[str, Any]) -> str:
    if row["direction"] == "depends":
        return "Depends on other columns"
    whose = f", for {quoted(row['class'])} against {quoted(row['rival'])}" if "class" in row else ""
    return f"{_SHAPES[row['direction']]}{whose}: {_contrast(subject, row)}"


def _contrast(subject: Subject, row: Any) -> str:
    """From the lower effect to the higher, as a ratio above 1 is the easier to read."""
    high, low = map(_value, (row["value"], row["reference"])[:: 1 if row["size"] >= 0 else -1])
    size = abs(row["size"])
    at = "for" if row["direction"] == "differs" else "at"
    if subject.model.loss.ratio_name:
        times = ratio(size) if size < math.log(_LARGEST_RATIO) else f"over {_LARGEST_RATIO:,}"
        return f"{times} times as high {at} {high} as {at} {low}"
    return f"{short(size)} higher {at} {high} than {at} {low}"


def _value(text: str) -> str:
    """A large amount gets its commas."""
    is_long_number = (
        len(text.removeprefix("-").partition(".")[0]) > 5
        and text.replace(".", "", 1).removeprefix("-").isdigit()
    )
    return short(float(text), 15) if is_long_number else text
