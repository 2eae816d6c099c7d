"""Wild values: a few that a wide gap parts from all the others. A heavy tail has no such gap."""

import numpy as np

_MOST_WILD_SHARE = 0.01
_LEAST_ROWS = 20


def largest_tame(sizes: np.ndarray, gap: float) -> float:
    """The largest size that is not wild. Wild ones are at least `gap` times the next."""
    sizes = sizes[sizes > 0]  # Among zeros, any amount at all would be wild.
    if len(sizes) < _LEAST_ROWS:
        return float(sizes.max(initial=0))
    count = 1 + int(np.ceil(_MOST_WILD_SHARE * len(sizes)))
    top = np.sort(np.partition(sizes, -count)[-count:])
    return float(top[np.append(top[1:] / gap > top[:-1], True).argmax()])


def bulk_range(values: np.ndarray, gap: float) -> tuple[float, float]:
    """The least and the greatest value that is not wild in its distance from the median."""
    distances = np.abs(values - np.median(values))
    tame = values[distances <= largest_tame(distances, gap)]
    return float(tame.min()), float(tame.max())
