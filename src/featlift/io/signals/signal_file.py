"""What every reader of signals gives."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from featlift.errors import require
from featlift.signals.layout import Signals


@dataclass(frozen=True, eq=False)
class SignalFile:
    """`labels` are the classes as the file names them. `annotations` hold one value per signal."""

    signals: Signals
    labels: np.ndarray | None
    annotations: dict[str, np.ndarray] = field(default_factory=dict)
    is_numeric: bool = False  # The file says that its labels are a quantity.

    @classmethod
    def of_epochs(cls, signals: Signals, metadata: Any) -> SignalFile:
        """Labels are the events' names, and annotations are the columns of the epochs' metadata."""
        assert signals.labels is not None and signals.label_names is not None
        labels = np.array([signals.label_names.get(code, str(code)) for code in signals.labels.tolist()])
        columns = () if metadata is None else metadata.items()
        return cls(signals, labels, {str(name): column.to_numpy() for name, column in columns})

    def column(self, name: str) -> np.ndarray:
        """The annotation of that name, such as `subject` or `run`."""
        held = ", ".join(map(repr, self.annotations)) or "none"
        require(name in self.annotations, f"The file has no {name!r} for its signals; it has {held}.")
        return self.annotations[name]
