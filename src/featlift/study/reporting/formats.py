"""Times, amplitudes and p-values as people write them."""

import numpy as np
import pandas as pd

from featlift.pages.numbers import shown_unit
from featlift.signals.layout import Layout

_LEAST_P_VALUE = 1e-4


def samples(layout: Layout, start: float, stop: float) -> tuple[int, int]:
    first, last = np.searchsorted(layout.sample_times, [start, stop]).tolist()
    return first, last


def span(layout: Layout, start: float, stop: float) -> str:
    return layout.span(*samples(layout, start, stop))


def amplitude(layout: Layout, channel: str, value: float, error: float | None = None) -> str:
    """Such as "+3.1 µV", or with its standard error "+3.1 ± 0.4 µV"."""
    factor, unit = shown_unit(layout, channel)
    power = int(np.floor(np.log10(abs(value * factor) or 1)))
    exponent = 0 if -4 < power < 6 else power
    digits = 2 if power - exponent < 0 else 3
    factor, decimals = factor / 10.0**exponent, max(0, digits - 1 - power + exponent)
    suffix = f"e{exponent}" * bool(exponent)
    margin = "" if error is None else f" ± {error * factor:,.{decimals}f}{suffix}"
    sign = "\N{MINUS SIGN}" if value < 0 else "+"
    return f"{sign}{abs(value) * factor:,.{decimals}f}{suffix}{margin} {unit}".strip()


def p_value(value: float) -> str:
    return f"<{_LEAST_P_VALUE}" if value < _LEAST_P_VALUE else f"{value:.2g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(words: list[str], most: int, between: str = ", ") -> str:
    return between.join(words[:most]) + f"{between}and {len(words) - most:,} more" * (len(words) > most)


def clearest_first(intervals: pd.DataFrame) -> pd.DataFrame:
    """The one order of the summary and the page's tables."""
    clarity = intervals.get("accuracy", intervals["amplitude"].abs())
    return intervals.iloc[np.lexsort((-clarity, intervals["p_value"]))]
