"""From format 1 to format 2: the records of models of signals."""

from __future__ import annotations

from collections.abc import Callable

from featlift.persistence.values import Record

CHANGES: dict[str, Callable[[Record], Record]] = {}
