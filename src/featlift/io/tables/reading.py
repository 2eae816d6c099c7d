"""What a model file remembers of its training file, so that later files are read the same way."""

from __future__ import annotations

from dataclasses import dataclass

from featlift.errors import require
from featlift.tables.schema.spelling import DAY_FIRST, MONTH_FIRST, Spelling


@dataclass(frozen=True)
class Reading:
    """`positive` is the class that a threshold applies to.

    `units` pairs columns with their units, if they are the samples of signals.
    """

    target: str = ""
    positive: str = ""
    separator: str = ""
    decimal: str = ""
    dates: str = ""
    units: tuple[tuple[str, str], ...] = ()

    def spelling_for(self, separator: str) -> Spelling:
        """Another separator means another program wrote the file, so its decimal mark may differ too."""
        return Spelling(self.decimal if separator == self.separator else "", self.dates)

    def check(self) -> None:
        require(
            self.decimal in ("", ".", ",") and self.dates in ("", DAY_FIRST, MONTH_FIRST),
            "its spelling is unknown",
        )
        require(all(list(map(type, pair)) == [str, str] for pair in self.units), "its units are not valid")
