"""Ridge regressions on several views of a spectrum, averaged by how well each does on held-out spectra.

A view is the spectrum, as it is or standardised, or its first or second derivative after Savitzky and Golay
(1964). Each gets a linear ridge, and one that adds the products of its leading principal components.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featlift.linear.ridge.held_out import RidgeFit
from featlift.linear.ridge.spectral import fit_ridge
from featlift.losses.targets import Targets
from featlift.parallel import thread_map
from featlift.signals.families.means.block import UNMEASURED, window_means, window_width
from featlift.signals.families.slopes.block import SlopeBlock, products_of, standardised
from featlift.signals.training import SignalTraining
from featlift.training.family import Family
from featlift.training.stacking import Candidate, Stack

# Spectra differ in directions that hold a millionth of their variance.
_PENALTIES = np.logspace(-6, 2, 13)


@dataclass(frozen=True)
class _View:
    """One view's two ridges. Both weigh the components on `axes`, and the second then their products."""

    is_standardised: bool
    axes: np.ndarray
    bounds: np.ndarray
    factors: np.ndarray
    ridges: tuple[RidgeFit, RidgeFit]


@dataclass(frozen=True, kw_only=True)
class SmoothedSlopes(Family):
    """For numbers, from signals of one channel and one length.

    Attributes
    ----------
    spans : tuple of int
        The windows that a derivative is smoothed over.
    components, multiplied : int
        The components that a view keeps, and those whose products it adds.
    product_size : float
        The products' size against the components'.
    reach : float
        Multiplied components are held within this many times their range in training.
    sharpness, least_share : float
        A ridge's share goes with (least loss / its loss) to that power, and small shares are dropped.
    swings : int
        The most principal components that explanations whiten.
    """

    most_windows: int = 1024
    spans: tuple[int, ...] = (7, 21, 63)
    components: int = 100
    multiplied: int = 10
    product_size: float = 0.3
    reach: float = 1.5
    sharpness: float = 6.0
    least_share: float = 0.05
    swings: int = 12

    def supports(self, training: SignalTraining) -> bool:
        return training.is_spectrum

    def fit(self, training: SignalTraining, stack: Stack) -> list[Candidate]:
        signals, targets = training.inputs[training.linear_rows], training.targets[training.linear_rows]
        width = window_width(signals, self.most_windows, self.most_windows)
        plain = window_means(signals, width)
        spectra = {False: plain, True: standardised(plain)}
        count = plain.shape[2]
        slopes = [(1, 0), *((span, order) for span in self.spans if span < count for order in (1, 2))]
        bases = {is_standardised: _Basis.of(windows[:, 0]) for is_standardised, windows in spectra.items()}
        tasks = [(*prepared, slope) for prepared in bases.items() for slope in slopes]
        views = thread_map(lambda task: self._view(targets, *task), tasks)
        losses = np.array([[ridge.loss + 1e-30 for ridge in view.ridges] for view in views])
        shares = (losses.min() / losses) ** self.sharpness
        shares[shares < self.least_share] = 0
        shares /= shares.sum()
        whole = Candidate((), np.zeros(1), np.zeros((training.n_scored, 1)))
        for is_standardised, windows in spectra.items():
            pairs = zip(views, shares, strict=True)
            if own := [
                pair for pair in pairs if pair[1].any() and pair[0].is_standardised == is_standardised
            ]:
                whole += _joined(own, windows, width, bases[is_standardised].swings(self.swings))
        return [whole]

    def _view(self, targets: Targets, is_standardised: bool, basis: _Basis, slope: tuple[int, int]) -> _View:
        axes = basis.components(*slope, self.components)
        components = basis.centred @ axes.T
        leading = components[:, : self.multiplied]
        squares = np.equal(*np.triu_indices(leading.shape[1]))
        factors = self.product_size * np.where(squares, 1, np.sqrt(2))
        curved = np.hstack([components, products_of(leading) * factors])
        ridges = fit_ridge(components, targets, _PENALTIES), fit_ridge(curved, targets, _PENALTIES)
        bounds = self.reach * np.array([leading.min(axis=0), leading.max(axis=0)])
        return _View(is_standardised, axes, bounds, factors, ridges)


@dataclass(frozen=True)
class _Basis:
    """Centred spectra, and at most as many `rows` as they have windows with the same covariance."""

    centred: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, spectra: np.ndarray) -> _Basis:
        centred = spectra - spectra.mean(axis=0)
        rows = np.linalg.qr(centred, mode="r") if len(centred) > centred.shape[1] else centred
        return cls(centred, rows / np.sqrt(len(centred)))

    def components(self, span: int, order: int, count: int) -> np.ndarray:
        """(components, windows) filters for a derivative's principal components, of variance 1 in all."""
        derivative = savitzky_golay(self.rows.shape[1], span, order)
        view = self.rows @ derivative.T
        powers, vectors = np.linalg.eigh(view @ view.T)
        powers, vectors = powers[: -count - 1 : -1].clip(0), vectors[:, : -count - 1 : -1]
        is_real = powers > 1e-12 * powers[0]
        sizes = np.sqrt(np.where(is_real, powers * powers.sum(), np.inf))
        return (vectors.T @ view / sizes[:, None]) @ derivative

    def swings(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The leading principal axes, and their standard deviations over that of the next one."""
        powers, vectors = (part[..., ::-1] for part in np.linalg.eigh(self.rows @ self.rows.T))
        count = min(most, len(powers) // 4, max(0, int((powers > 1e-12 * powers[0]).sum()) - 1))
        sizes = np.sqrt(powers[: count + 1].clip(1e-300))
        return vectors[:, :count].T @ self.rows / sizes[:count, None], sizes[:count] / sizes[count]


def savitzky_golay(length: int, span: int, order: int) -> Any:
    """The sparse matrix that gives a derivative of the parabola through each `span` of samples.

    Near the ends, where no span is centred, it gives nothing.
    """
    from scipy.sparse import diags_array

    places = np.arange(span) - span // 2
    taps = np.linalg.pinv(places[:, None] ** np.arange(3.0))[order]
    return diags_array(taps, offsets=range(span), shape=(length - span + 1, length)).tocsr()


def _joined(
    views: list[tuple[_View, np.ndarray]],
    windows: np.ndarray,
    width: int,
    swings: tuple[np.ndarray, np.ndarray],
) -> Candidate:
    """The views of one preparation, each with its two ridges' shares, as one block."""
    average = windows.mean(axis=0)
    parts = [
        (view, ridge, share)
        for view, shares in views
        for ridge, share in zip(view.ridges, shares, strict=True)
    ]
    linear = np.sum(
        [share * view.axes.T @ ridge.weights[: len(view.axes)] for view, ridge, share in parts], axis=0
    )
    curved = [(view, shares[1]) for view, shares in views if shares[1]]
    products = [
        share * view.factors[:, None] * view.ridges[1].weights[len(view.axes) :] for view, share in curved
    ]
    size = views[0][0].bounds.shape[1]
    axes = np.reshape([view.axes[:size] for view, _ in curved], (-1, size, average.size))
    bounds = np.reshape([view.bounds for view, _ in curved], (-1, 2, size)).swapaxes(0, 1).copy()
    weights, is_standardised = np.vstack([linear, *products]), views[0][0].is_standardised
    block = SlopeBlock(
        weights, UNMEASURED, UNMEASURED, width, average, is_standardised, axes, bounds, *swings
    )
    bias = np.sum([share * ridge.bias for _, ridge, share in parts], axis=0) - average[0] @ linear
    held_out = np.sum([share * ridge.held_out for _, ridge, share in parts], axis=0)
    return Candidate((block.measured(windows),), bias, held_out)
