"""From format 1 to format 2: the records of models of tables."""

from collections.abc import Callable
from typing import Any

import numpy as np

from featlift.persistence.values import Record, map_records


def _model(record: Record) -> Record:
    """The loss followed from the classes."""
    classes = record.fields["classes"]
    loss = "squared" if classes is None else "logistic" if len(classes) == 2 else "softmax"
    return Record(record.kind, record.fields | {"loss": Record(f"{loss}_loss", {})})


def _proximal_block(record: Record) -> Record:
    """Its numbers, which had the code -1, are an additive block's lines, of code -4."""
    fields = dict(record.fields)
    codes, means = fields["codes"], fields.pop("means")
    lines = {
        "codes": np.where(codes == -1, -4, codes),
        "lows": np.zeros(len(means)),
        "highs": np.ones(len(means)),
    }
    return Record("window_block", fields | lines | {"fills": means})


CHANGES: dict[str, Callable[[Record], Record]] = {"model": _model, "proximal_block": _proximal_block}


def with_units_in_columns(model: Any, reading: Record | None) -> tuple[Any, Record | None]:
    """The reading held the units, where only the commands saw them. Models of signals have no columns."""
    if reading is None or model.fields["encoder"].kind != "table_encoder":
        return model, reading
    units = dict(reading.fields["units"])

    def with_unit(record: Record) -> Record:
        if record.kind != "column":
            return record
        return Record("column", record.fields | {"unit": units.get(record.fields["name"], "")})

    return map_records(model, with_unit), Record("reading", reading.fields | {"units": ()})
