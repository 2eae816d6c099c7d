"""`LocalVotingClassifier`: a few local classifiers, chosen on the training data, decide together."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from featlift import progress
from featlift.errors import require
from featlift.linear.blend import blend
from featlift.losses.targets import Targets
from featlift.model.estimator import require_count
from featlift.model.model import Model
from featlift.parallel import thread_map
from featlift.signals.events import EventClassifier, signal_targets
from featlift.signals.lifting.encoder import GridEncoder, signals_or_images
from featlift.signals.lifting.plan import plans_for
from featlift.signals.training import distinct_signals
from featlift.signals.voting.block import VoteBlock
from featlift.signals.voting.selection import Election
from featlift.training.labels import row_weights
from featlift.training.validation import ValidationPlan

_COMBINATIONS = ("vote", "blend")
_FOLDS = 5
_ROWS_FOR_SPREADS = 2000
# With a handful of signals, cross-validation says little, and a unanimous vote starts at odds of e^2.
_PRIOR_SLOPE, _PRIOR_PULL, _LEAST_SLOPE = 2.0, 0.25, 1e-3


class LocalVotingClassifier(EventClassifier):
    """The vote of the best coefficients of a `DiscriminativeLifting`, with calibrated probabilities.

    Parameters
    ----------
    n_coefficients : int, default=15
        The number of local classifiers for each binary subproblem.
    combine : {"vote", "blend"}, default="vote"
        "vote" takes those with the least leave-one-out error and counts their signs, as the paper does.
        "blend" learns sparse non-negative weights for their scores, which is multiple kernel learning with
        one kernel for each window.
    window : int or list, default=4
        The number of coarse values that a classifier reads. It and the next five are as in
        `DiscriminativeLifting`.
    levels : int, default=3
        The number of times that the signal is halved.
    nu : float or list, default=1.0
        The weight of the training errors against the penalty.
    variant : {"regularized", "unregularized"}, default="regularized"
        Whether the even sample's weight is learned, or fixed at 1.
    degree : int or list, optional
        Make the details zero for every polynomial up to this degree.
    ndim : {1, 2}, default=1
        2 for images.
    kernel : {"linear", "quadratic", "gaussian"}, default="linear"
        The kernel of the local classifiers.
    class_weight : dict or "balanced", optional
        Weights by class.
    random_state : int, Generator or None, default=0
        The seed of the folds that calibrate the probabilities.
    n_jobs : int, optional
        The number of threads. By default all that are allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, in the order of `predict_proba`.
    event_id_ : dict
        Their names, if they are MNE's events.
    weights_ : ndarray of shape (n_features, n_outputs)
        The score is ``transform(X) @ weights_ + intercept_``.
    intercept_ : ndarray of shape (n_outputs,)
        The score of a tied vote.

    References
    ----------
    W. Jakuczun, *Classifying Signals With Local Classifiers*.

    Examples
    --------
    >>> from featlift import LocalVotingClassifier
    >>> from featlift.datasets import make_waveform
    >>> X, y = make_waveform(400)
    >>> LocalVotingClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.75
    True
    """

    def __init__(
        self,
        n_coefficients: int = 15,
        combine: str = "vote",
        *,
        window: Any = 4,
        levels: int = 3,
        nu: Any = 1.0,
        variant: str = "regularized",
        degree: Any = None,
        ndim: int = 1,
        kernel: str = "linear",
        class_weight: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_coefficients = n_coefficients
        self.combine = combine
        self.window = window
        self.levels = levels
        self.nu = nu
        self.variant = variant
        self.degree = degree
        self.ndim = ndim
        self.kernel = kernel
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        channels: Any = None,
        sfreq: float | None = None,
        axis_name: str | None = None,
    ) -> Self:
        """Choose the voters.

        Parameters
        ----------
        X : array-like, DataFrame, list or mne.Epochs
            Signals of one length, or images.
        y : array-like of shape (n_signals,), optional
            Their classes. By default those that `X` brings.
        sample_weight : array-like of shape (n_signals,), optional
            How much each signal counts.
        groups : array-like of shape (n_signals,), optional
            Marks the signals that are left out together in calibration.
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
        require_count("n_coefficients", self.n_coefficients)
        require(
            self.combine in _COMBINATIONS, f"combine must be one of {_COMBINATIONS}, not {self.combine!r}."
        )
        with self._working():
            axes = {"times": times, "channels": channels, "sfreq": sfreq, "axis_name": axis_name}
            given, image_shape = signals_or_images(X, self.ndim, **axes)
            given, outcome, targets = signal_targets(X, given, y, sample_weight, self.class_weight, groups)
            classes = outcome.classes
            encoder, signals = GridEncoder.fitted(given, image_shape)
            election = Election(
                plans_for(encoder, self), self.n_coefficients, self.combine == "vote", classes
            )
            rows, targets = distinct_signals(signals, targets, row_weights(sample_weight, len(signals)))
            signals = signals[rows]
            block, held_out = _elect_and_validate(
                election, signals, targets, np.random.default_rng(self.random_state)
            )
            targets = replace(targets, weights=targets.weights / targets.weights.mean())
            calibration = blend([held_out], targets, np.array([_PRIOR_SLOPE]), _PRIOR_PULL)
            some = slice(None, None, 1 + len(signals) // _ROWS_FOR_SPREADS)
            votes = block.features(signals[some])
            spreads = np.sqrt(targets[some].mean((votes - targets[some].mean(votes)) ** 2))
        block = replace(block, spreads=spreads).scaled(max(calibration.weights[0], _LEAST_SLOPE))
        self.model_ = Model(encoder, (block,), calibration.bias, classes, targets.loss)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _elect_and_validate(
    election: Election, signals: np.ndarray, targets: Targets, rng: np.random.Generator
) -> tuple[VoteBlock, np.ndarray]:
    """The voters, and scores from elections that did not see the signal.

    Leave-one-out scores would not do: the best of a thousand classifiers looks good even on noise.
    """
    folds, codes = ValidationPlan.settled(targets).folds(_FOLDS, rng), targets.codes
    held_out = np.zeros((len(signals), targets.n_outputs))

    def elect(fold: int) -> VoteBlock:
        progress.advance("choosing local classifiers", fold + 1, _FOLDS + 1)
        left_out = folds == fold
        block = election.run(signals, codes, targets.weights * ~left_out)
        if left_out.any():
            held_out[left_out] = block.features(signals[left_out]) @ block.weights
        return block

    block = thread_map(elect, [-1, *np.unique(folds)])[0]
    # A signal whose class was missing from its election had no chance, which says nothing of the voters.
    is_fair = np.array([np.isin(np.arange(codes.max() + 1), codes[folds != fold]) for fold in range(_FOLDS)])
    return block, held_out * is_fair[folds, codes, None]
