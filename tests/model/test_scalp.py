from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from featlift import InputError
from featlift.model.scalp import draw_scalp, mapped_channels
from featlift.signals.layout import Layout
from featlift.signals.sensors import Sensor


def layout_of(*names, **fields):
    return Layout(len(names), 2, True, channels=names, **fields)


def peak_of(values, layout):
    """Where the map is highest: to the right, and to the front."""
    image = draw_scalp(Figure().subplots(), np.array(values, float), layout)
    heights, (left, right, back, front) = np.ma.masked_invalid(image.get_array()), image.get_extent()
    row, column = np.unravel_index(heights.argmax(), heights.shape)
    return np.linspace(left, right, heights.shape[1])[column], np.linspace(back, front, len(heights))[row]


def test_channels_are_placed_by_name_in_any_case_and_others_are_left_out():
    layout = layout_of("FZ", "c3", "Cz", "C4..", "Pz", "EOG", "Oz")
    values = [0, 0, 0, 1, 0, 9, np.nan]
    assert mapped_channels(layout, np.isfinite(values)).tolist() == [0, 1, 2, 3, 4]
    assert peak_of(values, layout)[0] > 0.04 and peak_of([0, 0, 0, 0, 1, 9, 0], layout)[1] < -0.02


def test_a_recording_s_own_positions_come_first_and_paired_sensors_are_not_mapped():
    places = {"C3": (0.07, 0, 0.06), "C4": (-0.07, 0, 0.06), "Fz": (0, 0.07, 0.06), "Pz": (0, -0.07, 0.06)}
    sensors = [Sensor(name, "eeg", "V", place) for name, place in places.items()]
    pairs = [replace(one, name=one.name + end, kind="grad") for one in sensors for end in "ab"]
    layout = layout_of(*(one.name for one in sensors + pairs), sensors=(*sensors, *pairs))
    assert mapped_channels(layout, np.ones(12, bool)).tolist() == [0, 1, 2, 3]
    assert peak_of(np.eye(12)[0], layout)[0] > 0.04


def test_three_channels_in_a_line_are_enough_and_two_are_not():
    assert peak_of([1, 0, 0], layout_of("Fz", "Cz", "Pz"))[1] > 0.03
    assert not len(mapped_channels(Layout(8, 2, True), np.ones(8, bool)))
    with pytest.raises(InputError, match="3 or more channels with positions"):
        peak_of([1, 0, 0], layout_of("Fz", "Cz", "x"))
