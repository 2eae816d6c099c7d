"""`DiscriminativeLifting`: scikit-learn's interface to the transform."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_array

from featlift import progress
from featlift.errors import require
from featlift.model.estimator import ModelEstimator
from featlift.parallel import thread_map
from featlift.signals.events import public_classes, signal_targets
from featlift.signals.lifting.encoder import GridEncoder, signals_or_images
from featlift.signals.lifting.plan import plans_for
from featlift.signals.lifting.training import BinarySubproblem, fit_stage, subproblem_sides
from featlift.signals.lifting.transform import Lifting, LiftingModel, turned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MAX_BASIS_ENTRIES = 2**28


class DiscriminativeLifting(ModelEstimator):
    """A wavelet transform whose every detail coefficient is a small classifier (Jakuczun).

    Each level splits a signal into odd and even samples, averages them to a coarse signal, and fits
    a proximal SVM to each even sample and the coarse values around it. For two classes the output
    has one value for each input value: channel by channel, the coarse values and then levels 1 to
    `levels`. More classes give one such block for each pair, or above ten classes for each class.

    Parameters
    ----------
    window : int or list, default=4
        The number of coarse values that a classifier reads. Like `nu` and `degree`, it may be a list with an
        entry for each level. An entry is one value, or an array with one for each of the level's positions.
    levels : int, default=3
        The number of times that the signal is halved.
    nu : float or list, default=1.0
        The weight of the training errors against the penalty.
    variant : {"regularized", "unregularized"}, default="regularized"
        Whether the even sample's weight is learned, or fixed at 1.
    degree : int or list, optional
        Make the details zero for every polynomial up to this degree.
    ndim : {1, 2}, default=1
        2 for images, of shape (n, height, width) or (n, channels, height, width).
    kernel : {"linear", "quadratic", "gaussian"}, default="linear"
        The kernel of the local classifiers.
    class_weight : dict or "balanced", optional
        Weights by class.
    n_jobs : int, optional
        The number of threads. By default all that are allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes.
    coefficients_ : DataFrame
        Each output's contest, channel, level, position, support and leave-one-out error.
    analysis_basis_, synthesis_basis_ : ndarray of shape (n_coefficients, n_samples)
        The filters that give the coefficients, and the patterns that give back the signal.

    References
    ----------
    W. Jakuczun, *Classifying Signals With Local Classifiers*.

    Examples
    --------
    >>> import numpy as np
    >>> from featlift import DiscriminativeLifting
    >>> from featlift.datasets import make_waveform
    >>> X, y = make_waveform(90)
    >>> lifting = DiscriminativeLifting().fit(X, y == 0)
    >>> np.allclose(lifting.inverse_transform(lifting.transform(X)), X)
    True
    """

    model_: LiftingModel

    def __init__(
        self,
        window: Any = 4,
        levels: int = 3,
        nu: Any = 1.0,
        variant: str = "regularized",
        degree: Any = None,
        ndim: int = 1,
        *,
        kernel: str = "linear",
        class_weight: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.window = window
        self.levels = levels
        self.nu = nu
        self.variant = variant
        self.degree = degree
        self.ndim = ndim
        self.kernel = kernel
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        times: Any = None,
        channels: Any = None,
        sfreq: float | None = None,
        axis_name: str | None = None,
    ) -> Self:
        """Learn the local classifiers.

        Parameters
        ----------
        X : array-like, DataFrame, list or mne.Epochs
            Signals of one length, or images.
        y : array-like of shape (n_signals,), optional
            Their classes. By default those that `X` brings.
        sample_weight : array-like of shape (n_signals,), optional
            How much each signal counts.
        times : array-like of shape (n_times,), optional
            Each sample's place on the axis.
        channels : list of str, optional
            The channels' names.
        sfreq : float, optional
            The sampling rate in Hz, in place of `times`.
        axis_name : str, optional
            The name and unit of an axis that is not time.

        Returns
        -------
        self
            The fitted estimator.
        """
        with self._working():
            axes = {"times": times, "channels": channels, "sfreq": sfreq, "axis_name": axis_name}
            given, image_shape = signals_or_images(X, self.ndim, **axes)
            given, outcome, targets = signal_targets(X, given, y, sample_weight, self.class_weight)
            classes = outcome.classes
            encoder, signals = GridEncoder.fitted(given, image_shape)
            plans, every_sides = plans_for(encoder, self), subproblem_sides(len(classes))

            def fit_subproblem(index: int) -> Lifting:
                progress.advance("lifting", index, len(every_sides))
                sides = every_sides[index]
                # One class against many would otherwise lose everywhere.
                is_lopsided = (sides < 0).sum() > 1
                subproblem = BinarySubproblem.between(sides, targets.codes, targets.weights, is_lopsided)
                along = fit_stage(signals, subproblem, plans[0])
                if not encoder.is_image:
                    return Lifting(along)
                columns = turned(along.apply(signals[subproblem.rows]), encoder.height)
                return Lifting(along, fit_stage(columns, subproblem.alone(), plans[1]))

            liftings = tuple(thread_map(fit_subproblem, range(len(every_sides))))
        if self.degree is not None:  # Trends of any size are then welcome, since the details ignore them.
            encoder = replace(encoder, ranges=None)
        self.model_ = LiftingModel(encoder, classes, every_sides, liftings)
        return self

    def inverse_transform(self, X: Any) -> np.ndarray:
        """Give back the signals or images that have these coefficients.

        Parameters
        ----------
        X : array-like of shape (n_signals, n_coefficients)
            What `transform` gives.

        Returns
        -------
        ndarray
            In the shape and unit of the training data.
        """
        count = self._fitted.size * len(self.model_.liftings)
        coefficients = check_array(X, dtype=np.float64)
        given = coefficients.shape[1]
        require(given == count, f"X has {given} columns, but this transform gives {count} coefficients.")
        with self._working():
            return self.model_.invert(coefficients)

    @property
    def classes_(self) -> np.ndarray:
        """The labels. MNE's events are given by their codes."""
        return public_classes(self._fitted)

    @property
    def coefficients_(self) -> pd.DataFrame:
        """For each output: contest, channel, level, position, support and leave-one-out error."""
        return self._fitted.table()

    @property
    def analysis_basis_(self) -> np.ndarray:
        """(coefficients, samples) filters: `transform(X)` is the flattened `X @ analysis_basis_.T`."""
        return self._basis(lambda units: self.model_.apply(units.reshape(-1, *self.model_.signal_shape)).T)

    @property
    def synthesis_basis_(self) -> np.ndarray:
        """(coefficients, samples) patterns: one subproblem's coefficients times its rows give back `X`."""

        def patterns(units: np.ndarray) -> np.ndarray:
            blocks = [
                self.model_.invert_subproblem(index, units) for index in range(len(self.model_.liftings))
            ]
            return np.concatenate(blocks).reshape(-1, len(units))

        return self._basis(patterns)

    def _basis(self, of_unit_vectors: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        size, liftings = self._fitted.size, self.model_.liftings
        require(
            liftings[0].stages[-1].kernel is None,
            "A transform with a kernel is not linear, so it has no basis.",
        )
        require(
            size**2 * len(liftings) <= _MAX_BASIS_ENTRIES,
            f"The basis would be {size * len(liftings):,} by {size:,}, over 2 GB. Fit fewer channels.",
        )
        with self._working():
            return of_unit_vectors(np.eye(size))

    def plot(
        self, kind: str = "levels", X: Any = None, y: Any = None, *, contest: int = 0, channel: int | str = 0
    ) -> Figure:
        """Draw one of the paper's figures.

        Parameters
        ----------
        kind : {"levels", "examples", "bases", "supports"}, default="levels"
            "levels" shows each coefficient's error, with the coarse signals and the error on `X` where it is
            given. "examples" shows some signals of `X` by class. "bases" shows each level's best basis
            vectors, and "supports" the samples that each vector touches.
        X : array-like, optional
            Signals to show.
        y : array-like of shape (n_signals,), optional
            Their classes.
        contest : int, default=0
            The pair of classes, numbered as in `coefficients_`.
        channel : int or str, default=0
            The channel's number or name.

        Returns
        -------
        matplotlib.figure.Figure
            The figure.
        """
        from featlift.signals.lifting.plots import plot_lifting

        with self._working():
            return plot_lifting(self._fitted, kind, X, y, contest, channel)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.three_d_array = True
        return tags
