"""Numbers and units as people write them."""

from functools import partial

from matplotlib.axis import Axis, XAxis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator

from featlift.model.words import short
from featlift.signals.layout import Layout

# MNE keeps SI units, and people read these.
_CUSTOMARY = {"V": (1e6, "µV"), "T": (1e15, "fT"), "T/m": (1e13, "fT/cm"), "M": (1e6, "µM")}
_LEAST_GROUPED = 10_000  # A year has no comma.
_SHORT_NUMBERS = (0.01, 1e5)


def shown_unit(layout: Layout, channel: str) -> tuple[float, str]:
    """The factor from a channel's values to what text and plots show, and the unit of that."""
    sensor = next((sensor for sensor in layout.sensors if sensor.name == channel), None)
    if sensor is None:
        return 1, ""
    return _CUSTOMARY[sensor.unit] if sensor.kind and sensor.unit in _CUSTOMARY else (1, sensor.unit)


def signed(number: float, reach: float = 0) -> str:
    """Such as +0.42, or with the reach of its interval +0.42 ± 0.1."""
    text = "+" * bool(number > 0) + short(number, 2 if abs(number) < 1 else 3)
    return f"{text} ± {short(reach, 2)}" if reach else text


def chance(share: float) -> str:
    """A percentage that is never rounded to none or to all."""
    if 0 < min(share, 1 - share) < 0.0005:
        return "under 0.1%" if share < 0.5 else "over 99.9%"
    return f"{share:.1%}"


def plain_ticks(*axes: Axis, are_shares: bool = False) -> None:
    """For what is drawn so far: a few numbers written out, with no offset or exponent at the axis's end."""
    for axis in axes:
        size = max(map(abs, axis.get_view_interval()))
        is_long = isinstance(axis, XAxis) and not _SHORT_NUMBERS[0] < size < _SHORT_NUMBERS[1]
        axis.set_major_locator(MaxNLocator(3 if is_long else 6, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(FuncFormatter(partial(_tick, size, are_shares)))


def date_ticks(axis: Axis) -> None:
    """For an axis in days since 1970."""
    axis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
    axis.set_major_formatter(ConciseDateFormatter(locator))


def _tick(size: float, is_share: bool, value: float, _: int) -> str:
    text = short(0 if abs(value) < 1e-12 * size else value * (100 if is_share else 1), 12)
    return (text if size >= _LEAST_GROUPED else text.replace(",", "")) + "%" * is_share
