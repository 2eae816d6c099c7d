"""Bring the records of an older model file up to the present format, one format at a time.

A step maps each record of one format to its like in the next. It sees only plain values, so no class is kept
for an old format, and a released step never changes.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from featlift.persistence.migrations import format1_signals, format1_tables
from featlift.persistence.values import Record, map_records

Step = dict[str, Callable[[Record], Record]]

# The first leads from format 1 to format 2. A kind that a step does not name stays as it is.
_STEPS: tuple[Step, ...] = (format1_tables.CHANGES | format1_signals.CHANGES,)


def migrated(value: Any, version: int) -> Any:
    """A model and its reading, unpacked from a file of that format, as the present format would hold them."""
    if version == 1:
        value = format1_tables.with_units_in_columns(*value)
    for step in _STEPS[version - 1 :]:
        value = map_records(value, partial(_changed, step))
    return value


def _changed(step: Step, record: Record) -> Record:
    return step[record.kind](record) if record.kind in step else record
