"""Scalp maps of one value for each channel, drawn by MNE."""

from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from featlift.errors import import_extra, require

_LEAST_CHANNELS = 3
_CHANNELS_FOR_CURVES = 16  # Between fewer, a curved surface overshoots their values.
_JITTER = 1e-5  # In metres.
_MONTAGES = ("colin27_1005", "standard_1005")  # One montage, by its newer and its older name in MNE.
_MARK = {"marker": "o", "markerfacecolor": "white", "markeredgecolor": "black", "markersize": 4}


def mapped_channels(layout: Any, usable: np.ndarray) -> np.ndarray:
    """The channels that a map would show, of the `usable` ones. There are none if it cannot be drawn."""
    if not (layout.channels and find_spec("mne")):
        return np.empty(0, np.intp)
    return _largest_kind(layout, _positions(layout), usable)


def draw_scalp(ax: Any, values: np.ndarray, layout: Any, marked: np.ndarray | None = None) -> Any:
    """Map signed (channels,) values, leaving out NaN, and ring the `marked` channels. Returns the image.

    Positions are the recording's, or else those of the channels' names in the 10-05 system.
    """
    mne, positions = import_extra("mne", "mne"), _positions(layout)
    shown = _largest_kind(layout, positions, np.isfinite(values))
    require(
        len(shown),
        f"A scalp map needs {_LEAST_CHANNELS} or more channels with positions. Set a montage on the epochs, "
        "or name the channels as in the 10-20 system.",
    )
    # MNE cannot triangulate channels that lie exactly on one circle, as two symmetric pairs do.
    positions = positions + np.random.default_rng(0).normal(0, _JITTER, positions.shape)
    info = _info({str(channel): positions[channel] for channel in shown})
    limit = np.abs(values[shown]).max() or 1
    image, _ = mne.viz.plot_topomap(
        values[shown],
        info,
        mask=None if marked is None else marked[shown],
        mask_params=_MARK,
        image_interp="cubic" if len(shown) >= _CHANNELS_FOR_CURVES else "linear",
        extrapolate="head",
        contours=0,
        cmap="RdBu_r",
        vlim=(-limit, limit),
        axes=ax,
        show=False,
    )
    return image


def _largest_kind(layout: Any, positions: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Kinds of sensor have different units. Those that sit in pairs, as gradiometers do, have no one sign."""
    known = {sensor.name: sensor.kind for sensor in layout.sensors}
    kinds = np.array([known.get(name, "") for name in layout.channel_names])
    is_placed = usable & np.isfinite(positions).all(axis=1)
    groups = [np.flatnonzero(is_placed & (kinds == kind)) for kind in np.unique(kinds)]
    apart = [group for group in groups if len(np.unique(positions[group], axis=0)) == len(group)]
    largest = max(apart, key=len, default=groups[0][:0])
    return largest if len(largest) >= _LEAST_CHANNELS else largest[:0]


def _positions(layout: Any) -> np.ndarray:
    if np.isfinite(layout.positions).any():
        return layout.positions
    standard = _standard_positions()
    return np.array([standard.get(name.lower().rstrip("."), (np.nan,) * 3) for name in layout.channel_names])


@cache
def _standard_positions() -> dict[str, np.ndarray]:
    """By names in lower case, in MNE's coordinates of the head."""
    mne = import_extra("mne", "mne")
    name = next(name for name in _MONTAGES if name in mne.channels.get_builtin_montages())
    montage = mne.channels.make_standard_montage(name)
    info = mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage, verbose="error")
    return {channel["ch_name"].lower(): channel["loc"][:3] for channel in info["chs"]}


def _info(positions: dict[str, np.ndarray]) -> Any:
    mne = import_extra("mne", "mne")
    montage = mne.channels.make_dig_montage(positions, coord_frame="head")
    return mne.create_info(list(positions), 1.0, "eeg").set_montage(montage, verbose="error")
