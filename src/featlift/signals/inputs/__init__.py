"""The one place where arrays, frames, lists and MNE's objects become `Signals`."""

from featlift.signals.inputs.conversion import as_signals, as_signals_like
from featlift.signals.inputs.epochs import is_epochs

__all__ = ["as_signals", "as_signals_like", "is_epochs"]
