"""From format 1 to format 2: the records of models of signals."""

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


def _band_block(block: Record) -> Record:
    """An octave of cosines, with filters that whiten it. Their patterns are then the filters' inverse."""
    fields = dict(block.fields)
    octave, filters = fields.pop("octave"), fields.pop("spatial")
    # Octave k ran from 2 ** -(k + 1) to 2 ** -k of the cosines. So long a signal names its ends exactly.
    length = 2**40
    band = {"first": length >> octave + 1, "stop": length >> octave, "length": length, "floor": 0.05}
    band |= {"filters": filters, "patterns": np.linalg.pinv(filters).T, "is_coupled": True}
    return Record("band_block", fields | {"bands": (Record("band", band),)})


def _banks(banks: Record) -> Record:
    """Format 1 left unsaid what its loops did."""
    fields, intervals = dict(banks.fields), ((0, 4), (0, 2), (2, 4), (0, 1), (1, 2), (2, 3), (3, 4))
    fields |= {"orders": fields.pop("sources"), "recipe": (9, 8, 16, 4, intervals, 0.9999, 1e-6, 4)}
    return Record(banks.kind, fields)


def _probe(probe: Record) -> Record:
    fields = dict(probe.fields)
    fields |= {"order": fields.pop("source"), "tie": 2e-6}
    return Record(probe.kind, fields)


CHANGES: dict[str, Callable[[Record], Record]] = {
    "signal_encoder": _with_ranges,
    "covariance_block": _band_block,
    "shape_banks": _banks,
    "shape_probe": _probe,
}
