"""What a model file remembers of its training file, so that later files are read the same way."""

from dataclasses import dataclass

from featlift.errors import require
from featlift.tables.schema.spelling import DAY_FIRST, MONTH_FIRST, Spelling


@dataclass(frozen=True)
class Reading:
    """`positive` is the class that a `threshold` applies to. The column `exposure` multiplies a rate.

    `units` pairs columns with their units, if they are that exposure or the samples of signals.
    """

    target: str = ""
    positive: str = ""
    separator: str = ""
    decimal: str = ""
    dates: str = ""
    units: tuple[tuple[str, str], ...] = ()
    exposure: str = ""
    threshold: float | None = None

    def spelling_for(self, separator: str) -> Spelling:
        """Another separator means another program wrote the file, so its decimal mark may differ too."""
        return Spelling(self.decimal if separator == self.separator else "", self.dates)

    def check(self) -> None:
        require(
            self.decimal in ("", ".", ",") and self.dates in ("", DAY_FIRST, MONTH_FIRST),
            "its spelling is unknown",
        )
        require(self.threshold is None or 0 <= self.threshold <= 1, "its threshold is no probability")
        require(all(list(map(type, pair)) == [str, str] for pair in self.units), "its units are not valid")
