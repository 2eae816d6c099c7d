"""The parts of a date that come round again: its weekday, month and hour."""

import numpy as np

# Spelled out, since the standard library's names follow the locale.
CALENDAR = {
    "weekday": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    "month": (
        *("January", "February", "March", "April", "May", "June"),
        *("July", "August", "September", "October", "November", "December"),
    ),
    "hour": tuple(map(str, range(24))),
}


def calendar_part(days: np.ndarray, part: str) -> np.ndarray:
    """For days since 1970, each one's place among the part's names. A gap stays NaN."""
    is_gap = np.isnan(days)
    hours = np.floor(np.where(is_gap, 0, days) * 24 + 1e-6).astype(np.int64)
    if part == "month":
        counts = hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)
    else:
        counts = hours if part == "hour" else hours // 24 + 3
    return np.where(is_gap, np.nan, counts % len(CALENDAR[part]))
