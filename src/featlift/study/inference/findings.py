"""From significant windows to signed findings, and from those to intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featlift.signals.layout import Layout
from featlift.study.inference.windows import Windows

# An amplitude shows its sign from this many standard errors. A window can be significant with less, by shape.
_CLEAR = 3.0
# An unclear window is the flank of an opposite one if it has less than this share of its clarity.
_FLANK = 0.5
_BEST = {"accuracy": np.maximum, "subjects": np.maximum, "opposed": np.maximum, "p_value": np.minimum}


@dataclass(frozen=True, eq=False)
class Significant:
    """Windows, each with a channel and a sign, and (windows, cells) nodes, differences and standard errors.

    `columns` are passed on to the table.
    """

    channels: np.ndarray
    cells: np.ndarray
    differences: np.ndarray
    errors: np.ndarray
    signs: np.ndarray
    columns: dict[str, np.ndarray]

    def __getitem__(self, kept: np.ndarray) -> Significant:
        columns = {name: column[kept] for name, column in self.columns.items()}
        channels, cells, signs = self.channels[kept], self.cells[kept], self.signs[kept]
        return Significant(channels, cells, self.differences[kept], self.errors[kept], signs, columns)

    def at_peak(self, values: np.ndarray) -> np.ndarray:
        """Of (windows, cells) values, that of the cell where the difference goes furthest in its sign."""
        peaks = (self.differences * self.signs[:, None]).argmax(axis=1)
        return values[np.arange(len(values)), peaks]

    @property
    def clarity(self) -> np.ndarray:
        """Each amplitude in standard errors."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.signs * self.at_peak(self.differences) / self.at_peak(self.errors)


@dataclass(frozen=True, eq=False)
class Tables:
    findings: pd.DataFrame
    intervals: pd.DataFrame


def peak_signs(differences: np.ndarray) -> np.ndarray:
    """The sign of the largest of (..., cells) differences."""
    return np.where(differences.max(axis=-1) >= -differences.min(axis=-1), 1, -1)


def tabulate(found: Significant, windows: Windows, layout: Layout, is_one_wave: bool = True) -> Tables:
    """Intervals of opposite sign may overlap only if they are not of one wave, but of different subjects."""
    found = found[~_are_flanks(found, windows)]
    waves = found.channels if is_one_wave else 2 * found.channels + (found.signs > 0)
    spans, times = windows.node_spans[found.cells], layout.sample_times
    peaks, levels = found.at_peak(spans).sum(axis=1) // 2, windows.node_levels[found.cells[:, 0]]
    ends = _interval_ends(found, waves, peaks, windows)
    is_member = ends[:, 0] >= 0
    columns = {
        "channel": np.array(layout.channel_names, dtype=object)[found.channels],
        "level": levels,
        "start": times[spans[..., 0].min(axis=1)],
        "stop": times[spans[..., 1].max(axis=1)],
        **found.columns,
        "sign": found.signs,
        "amplitude": found.at_peak(found.differences),
        "standard_error": found.at_peak(found.errors),
        "unit": np.array(layout.channel_units, dtype=object)[found.channels],
        "peak": times[peaks],
    }
    starts, stops = times[ends.T]
    members = columns | {"start": starts, "stop": stops}
    members = {name: column[is_member] for name, column in members.items() if name != "level"}
    intervals = _intervals(members, waves[is_member] * windows.length + ends[is_member, 0])
    columns["interval_start"], columns["interval_stop"] = np.where(is_member, [starts, stops], np.nan)
    return Tables(pd.DataFrame(columns), pd.DataFrame(intervals))


def _are_flanks(found: Significant, windows: Windows) -> np.ndarray:
    """A window that only grazes an effect gets its sign from noise. It must not claim the opposite one."""
    spans, clarity = windows.node_spans[found.cells], found.clarity
    firsts, lasts = spans[..., 0].min(axis=1), spans[..., 1].max(axis=1)
    are_flanks = np.zeros(len(clarity), bool)
    for one in np.flatnonzero(clarity < _CLEAR):
        overlaps = (found.channels == found.channels[one]) & (firsts <= lasts[one]) & (lasts >= firsts[one])
        are_flanks[one] = (
            overlaps & (found.signs != found.signs[one]) & (_FLANK * clarity > clarity[one])
        ).any()
    return are_flanks


def _cores(found: Significant, spans: np.ndarray) -> np.ndarray:
    """(windows, 2) first and last samples: around the peak, as far as the difference keeps its sign."""
    is_opposed = found.differences * found.signs[:, None] < 0
    stretches = np.cumsum(is_opposed, axis=1)
    inside = (stretches == found.at_peak(stretches)[:, None]) & ~is_opposed
    firsts = spans[..., 0].min(axis=1, where=inside, initial=np.iinfo(spans.dtype).max)
    return np.column_stack([firsts, spans[..., 1].max(axis=1, where=inside, initial=0)])


def _interval_ends(found: Significant, waves: np.ndarray, peaks: np.ndarray, windows: Windows) -> np.ndarray:
    """The first and the last sample of each finding's interval, or -1 if it is in none.

    A wide window is significant if it holds a narrow effect, so it counts only where it holds none of its
    sign. Findings claim samples from the narrowest and clearest on, and an interval is a run of one sign.
    """
    ends, clarity = np.full((len(peaks), 2), -1), found.clarity
    cores, levels = _cores(found, windows.node_spans[found.cells]), windows.node_levels[found.cells[:, 0]]
    for wave in np.unique(waves):
        own = np.flatnonzero(waves == wave)
        claims, claimed_at, members = np.zeros(windows.length, int), np.full(windows.length, np.inf), []
        for one in own[np.lexsort((-clarity[own], levels[own]))]:
            core, sign = slice(cores[one, 0], cores[one, 1] + 1), found.signs[one]
            if (
                claims[peaks[one]] == -sign
                or ((claims[core] == sign) & (claimed_at[core] < levels[one])).any()
            ):
                continue
            is_free = claims[core] == 0
            claims[core][is_free], claimed_at[core][is_free] = sign, levels[one]
            members.append(one)
        edges = np.flatnonzero(np.diff(claims, prepend=0, append=0))
        runs = np.searchsorted(edges, peaks[members], side="right")
        ends[members] = np.column_stack([edges[runs - 1], edges[runs] - 1])
    return ends


def _intervals(members: dict[str, np.ndarray], keys: np.ndarray) -> dict[str, np.ndarray]:
    """A row for each key: that of its largest amplitude, with the best of its findings' other figures."""
    order = np.lexsort((-np.abs(members["amplitude"]), keys))
    firsts = np.unique(keys[order], return_index=True)[1]
    return {
        name: _BEST[name].reduceat(column[order], firsts) if name in _BEST else column[order[firsts]]
        for name, column in members.items()
    }
