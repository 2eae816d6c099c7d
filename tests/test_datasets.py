import numpy as np
import pytest

from featlift import InputError
from featlift.datasets import make_cylinder_bell_funnel, make_parity, make_waveform


def test_parity_lists_every_string_once():
    X, y = make_parity(4)
    assert len({tuple(row) for row in X}) == len(X) == 16
    assert y.tolist() == [list(row).count(1) % 2 for row in X]


def test_waveform_classes_average_to_two_triangles():
    X, y = make_waveform(9000, 1)
    triangle = {peak: np.maximum(6 - abs(np.arange(1, 33) - peak), 0) for peak in (7, 11, 15)}
    for label, (first, second) in enumerate([(7, 15), (7, 11), (15, 11)]):
        assert X[y == label].mean(axis=0) == pytest.approx((triangle[first] + triangle[second]) / 2, abs=0.15)


def test_shapes_are_level_rising_and_falling():
    X, y = make_cylinder_bell_funnel(9000, 1)
    cylinder, bell, funnel = (X[y == label].mean(axis=0) for label in range(3))
    assert cylinder[:15] == pytest.approx(0, abs=0.1)
    assert cylinder[31:48] == pytest.approx(6, abs=0.15)
    assert bell[31] < bell[47] and funnel[31] > funnel[47]
    assert bell + funnel == pytest.approx(cylinder, abs=0.3)


@pytest.mark.parametrize("make", [make_waveform, make_cylinder_bell_funnel])
def test_seeds_repeat_and_classes_are_equal(make):
    X, y = make(30, 5)
    assert np.array_equal(X, make(30, 5)[0]) and not np.array_equal(X, make(30, 6)[0])
    assert np.bincount(y).tolist() == [10, 10, 10]
    assert make(30, np.random.RandomState(0))[0].shape == X.shape


@pytest.mark.parametrize(("make", "size"), [(make_parity, 0), (make_parity, 64), (make_waveform, 2.5)])
def test_a_bad_size_is_refused(make, size):
    with pytest.raises(InputError, match="whole number"):
        make(size)
