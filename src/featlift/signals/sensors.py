"""What MNE knows of a recording's channels: which hold data, in what unit, and where they sat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.errors import listed, require

# By their codes in the FIF format.
_UNITS = {6: "M", 107: "V", 110: "S", 112: "T", 114: "°C", 117: "V/m²", 201: "T/m", 202: "Am"}


@dataclass(frozen=True)
class Sensor:
    """One channel. `kind` is MNE's, such as "eeg" or "grad". `position` is (x, y, z) in metres, if known."""

    name: str
    kind: str
    unit: str
    position: tuple[float, ...] | None


def good_channels(info: Any) -> tuple[str, ...]:
    """The data channels that are not marked bad, which leaves out triggers and the eyes' channels."""
    try:
        data_kinds = set(info.get_channel_types(only_data_chs=True))
    except ValueError:  # MNE's way of saying that there are none.
        return ()
    kinds = zip(info.ch_names, info.get_channel_types(), strict=True)
    return tuple(name for name, kind in kinds if kind in data_kinds and name not in info["bads"])


def sensors_of(info: Any, picks: Sequence[int]) -> tuple[Sensor, ...]:
    sensors = []
    for pick, kind in zip(picks, info.get_channel_types(picks), strict=True):
        channel = info["chs"][pick]
        place = channel["loc"][:3]
        position = tuple(place.tolist()) if np.isfinite(place).all() and place.any() else None
        sensors.append(Sensor(str(channel["ch_name"]), kind, _UNITS.get(channel["unit"], ""), position))
    return tuple(sensors)


def places_of(wanted: Sequence[str], given: Sequence[str], noun: str) -> list[int]:
    """Where each of a model's channels or columns is among those given."""
    places = {name: place for place, name in enumerate(given)}
    missing = [name for name in wanted if name not in places]
    require(not missing, f"The model needs {listed(missing)}, missing from the {noun} of these signals.")
    return [places[name] for name in wanted]
