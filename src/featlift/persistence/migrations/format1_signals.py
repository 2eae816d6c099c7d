"""From format 1 to format 2: the records of models of signals."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from featlift.persistence.values import Record


def _with_ranges(encoder: Record) -> Record:
    """Format 1 kept only each channel's mean and spread, so bounds are wide and nothing is an overload."""
    centre, gain = encoder.fields["centre"], encoder.fields["gain"]
    spread = np.divide(1, gain, out=np.zeros(gain.shape), where=gain > 0)
    margin = np.where(gain > 0, 200 * spread, np.inf)
    ranges = {
        "plausible": np.array([centre - margin, centre + margin]),
        "possible": np.array([-np.inf, np.inf])[:, None].repeat(len(centre), axis=1),
        "faintest": spread / 1e4,
        "swing": 5 * spread,
    }
    return Record(encoder.kind, encoder.fields | {"ranges": Record("signal_ranges", ranges)})


CHANGES: dict[str, Callable[[Record], Record]] = {"signal_encoder": _with_ranges}
