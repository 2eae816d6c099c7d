"""A spectrum's values with the products of a few of its components, as a block."""

from dataclasses import dataclass

import numpy as np

from featlift.errors import require
from featlift.signals.encoder import SignalEncoder
from featlift.signals.families.means.block import MeanBlock


def standardised(windows: np.ndarray) -> np.ndarray:
    """Each less its own mean, over its own spread: the standard normal variate (Barnes et al. 1989)."""
    centred = windows - windows.mean(axis=2, keepdims=True)
    return centred / (centred.std(axis=2, keepdims=True) + 1e-12)


def products_of(components: np.ndarray) -> np.ndarray:
    """The products of each pair along the last axis, squares included."""
    rows, columns = np.triu_indices(components.shape[-1])
    return components[..., rows] * components[..., columns]


@dataclass(frozen=True, eq=False)
class SlopeBlock(MeanBlock):
    """The windows of one channel, and then the products of each view's components.

    Slopes are linear, so theirs are folded into the windows' weights. `axes` is (views, components, windows).
    A component is held within its `bounds`, (2, views, components), as a product would run away beyond them.
    `swings` are the (swings, windows) unit directions in which the spectra vary most, such as their baseline,
    and `swing_sizes` says how many times more than in any other.
    """

    family = "smoothed slopes"

    is_standardised: bool
    axes: np.ndarray
    bounds: np.ndarray
    swings: np.ndarray
    swing_sizes: np.ndarray

    def windows(self, signals: np.ndarray) -> np.ndarray:
        windows = super().windows(signals)
        return standardised(windows) if self.is_standardised else windows

    def _components(self, windows: np.ndarray) -> np.ndarray:
        """(n, views, components), before they are bounded."""
        return np.tensordot(windows[:, 0] - self.average, self.axes, (1, 2))

    def of_windows(self, windows: np.ndarray) -> np.ndarray:
        products = products_of(self._components(windows).clip(*self.bounds))
        return np.hstack([windows[:, 0], products.reshape(len(windows), -1)])

    def base(self, length: int) -> np.ndarray:
        return self.average[0] @ self.weights[: self.average.size]

    def shares(self, signals: np.ndarray) -> np.ndarray:
        """A product is shared equally between its two components, and those are sums over the windows.

        A baseline would add to one window what it takes from the next. So the spectrum is whitened, and the
        weights take up the inverse, which leaves the sum as it is (Zuber and Strimmer 2011).
        """
        windows, count = self.windows(signals), self.average.size
        free = self._components(windows)
        bounded, (views, size, _) = free.clip(*self.bounds), self.axes.shape
        forms = np.zeros((views, size, size, self.weights.shape[1]))
        forms[:, *np.triu_indices(size)] = self.weights[count:].reshape(
            views, size * (size + 1) // 2, forms.shape[3]
        )
        slopes = np.einsum("nva,vabk->nvbk", bounded, forms + forms.swapaxes(1, 2)) / 2
        slopes *= np.divide(bounded, free, out=np.ones_like(free), where=free != 0)[..., None]
        gains = self.weights[:count] + np.tensordot(slopes, self.axes, ((1, 2), (0, 1))).mT
        whitened = self._stretched((windows[:, 0] - self.average)[..., None], 1 / self.swing_sizes)
        parts = self._stretched(gains, self.swing_sizes) * whitened / self.width
        values = np.zeros((*signals.shape, parts.shape[2]))
        values[:, 0, : count * self.width] = np.repeat(parts, self.width, axis=1)
        return values

    def _stretched(self, values: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """(n, windows, outputs) values, with their part along each swing multiplied by its factor."""
        return values + self.swings.T * (factors - 1) @ (self.swings @ values)

    def feature_names(self, encoder: SignalEncoder) -> list[str]:
        views, size, _ = self.axes.shape
        pairs = np.transpose(np.triu_indices(size)) + 1
        products = [f"view {view + 1}: component {a} times {b}" for view in range(views) for a, b in pairs]
        return [
            name + ", standardised" * self.is_standardised
            for name in super().feature_names(encoder) + products
        ]

    def _whole(self, encoder: SignalEncoder) -> str:
        spectrum = "standardised signal" if self.is_standardised else "signal"
        return f"smoothed slopes of the {spectrum}" + ", and their products" * bool(len(self.axes))

    def check(self, encoder: SignalEncoder) -> None:
        self._check_windows(encoder)
        views, size, count = self.axes.shape
        fits = self.average.shape == (1, count) and self.bounds.shape == (2, views, size)
        has_swings = self.swings.shape == (*self.swing_sizes.shape, count) and (self.swing_sizes > 0).all()
        require(fits and has_swings and not encoder.any_length, "its slopes do not fit its signals")
        self._require_count(count + views * size * (size + 1) // 2)
