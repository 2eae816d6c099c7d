"""`ProximalSVC`: the linear proximal SVM of Fung and Mangasarian (2001), on a table as it comes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.utils import Tags

from featlift.device import Device
from featlift.errors import require
from featlift.linear.ridge.cholesky import normal_equations, penalised_whitener
from featlift.losses.targets import Targets
from featlift.model.estimator import BlockClassifier
from featlift.model.model import Model
from featlift.tables.families.additive.block import AdditiveBlock
from featlift.tables.families.additive.line import line_features, row_blocks, standard_scales
from featlift.tables.schema.frames import as_table
from featlift.tables.schema.learning import learn_table
from featlift.training.labels import class_targets

_ROWS_FOR_CALIBRATION = 2000
_ROUNDING = 1e-12  # Keeps the system solvable for a huge nu and columns that repeat.
_MOST_INDICATORS = 100
_MAX_UNKNOWNS = 15_000

_Features = Callable[[slice | np.ndarray], np.ndarray]


class ProximalSVC(BlockClassifier):
    """The linear proximal support vector machine, with calibrated probabilities.

    It minimises ``|w|^2 + gamma^2 + nu * sum((1 - y * (w . x - gamma))^2)``, which is one linear system.
    Numbers are standardised, and categories and gaps become indicators. With two classes the score is
    ``w . x - gamma`` times one positive factor, which turns it into log odds. With more, each class faces the
    rest, and the scores are mixed so that a class which lies between two others can still win.

    Parameters
    ----------
    nu : float, default=1.0
        The weight of the training errors against the penalty.
    class_weight : "balanced" or dict, optional
        Weights by class.
    n_jobs : int, optional
        The number of threads. By default all that are allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, in the order of the columns of `predict_proba`.
    weights_ : ndarray of shape (n_features, n_outputs)
        The score is ``transform(X) @ weights_ + intercept_``.
    intercept_ : ndarray of shape (n_outputs,)
        The score of a row whose features are all zero.
    n_features_in_ : int
        The number of columns seen in training.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    References
    ----------
    G. Fung and O. Mangasarian, *Proximal Support Vector Machine Classifiers*, 2001.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from featlift import ProximalSVC
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> ProximalSVC().fit(X[:450], y[:450]).score(X[450:], y[450:]) > 0.95
    True
    """

    def __init__(self, nu: float = 1.0, *, class_weight: Any = None, n_jobs: int | None = None) -> None:
        self.nu = nu
        self.class_weight = class_weight
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve for the weights, and calibrate the scores.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_columns)
            An array, or a pandas or Polars table, with its text, dates and gaps.
        y : array-like of shape (n_rows,)
            The class of each row.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        is_positive = isinstance(self.nu, Real) and 0 < self.nu < np.inf
        require(is_positive, f"nu must be above 0 and finite, not {self.nu!r}.")
        with self._working():
            encoder, inputs, _ = learn_table(as_table(X))
            classes, targets = class_targets(y, len(inputs), sample_weight, self.class_weight)
            if not (kept := targets.weights > 0).all():
                inputs, targets = inputs[kept], targets[kept]
            encoder = encoder.blank_empty(inputs).pool_rare(inputs)
            block = line_features(inputs, encoder.levels, targets.weights, _MOST_INDICATORS)
            scorer = _fit_scorer(block, inputs, targets, self.nu)
        weights = scorer.weights * standard_scales(block)[:, None]
        bias = scorer.bias - block.fills @ weights
        self.model_ = Model(encoder, (replace(block, weights=weights),), bias, classes, targets.loss)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


@dataclass(frozen=True)
class _Scorer:
    """Weights and bias on centred, standardised features."""

    weights: np.ndarray
    bias: np.ndarray


def _fit_scorer(block: AdditiveBlock, inputs: np.ndarray, targets: Targets, nu: float) -> _Scorer:
    count, size, scales = len(inputs), len(block), standard_scales(block)
    require(
        min(count, size) <= _MAX_UNKNOWNS,
        f"The table has {count:,} rows and {size:,} features; one of them must be {_MAX_UNKNOWNS:,} or less.",
    )

    def standardised(rows: slice | np.ndarray) -> np.ndarray:
        features = block.features(inputs[rows])
        features -= block.fills
        features *= scales
        return features

    if size <= count:
        return _solve(standardised, size, targets, nu)
    # The weights lie in the span of the rows, so solve in that.
    features = standardised(slice(None))
    spectrum, vectors = np.linalg.eigh(features @ features.T)
    kept = spectrum > 1e-12 * spectrum[-1]
    vectors, roots = vectors[:, kept], np.sqrt(spectrum[kept])
    scorer = _solve(lambda rows: vectors[rows] * roots, len(roots), targets, nu)
    return replace(scorer, weights=features.T @ (vectors / roots @ scorer.weights))


def _solve(features_of: _Features, size: int, targets: Targets, nu: float) -> _Scorer:
    """The features are centred, so the bias is a problem of its own."""
    signs, total = 2 * targets.values - 1, targets.weights.sum()
    gram, moment = normal_equations(
        features_of, row_blocks(len(signs), size), replace(targets, values=signs), Device()
    )
    root = penalised_whitener(gram, 1 / nu + _ROUNDING * total, Device())[0]
    weights, bias = root @ (root.T @ moment), targets.weights @ signs / (total + 1 / nu)
    # Evenly spaced rows could all be of one class.
    some = np.random.default_rng(0).permutation(len(targets))[:_ROWS_FOR_CALIBRATION]
    features = features_of(some)
    whitened = features @ root
    # A weight of 3 is three rows, of which one is left out.
    leverages = np.einsum("nf,nf->n", whitened, whitened) + 1 / (total + 1 / nu)
    leverages = (leverages * np.minimum(targets.weights[some], 1))[:, None]
    held_out = (features @ weights + bias - leverages * signs[some]) / np.maximum(1 - leverages, 1e-12)
    if targets.n_outputs == 1:
        slope = _slope(held_out, np.zeros(1), targets[some])
        return _Scorer(weights * slope, bias * slope)
    sizes = targets.weights @ targets.values + 1e-12 * total
    mixing, offset = _unmasking(moment.T @ weights / 4, sizes)
    slope = _slope((held_out - bias) @ mixing + offset, np.log(sizes / total), targets[some])
    return _Scorer(weights @ mixing * slope, offset * slope + np.log(sizes / total))


def _unmasking(explained: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The map from centred one-against-the-rest scores to Gaussian log likelihoods (optimal scoring).

    `explained` is Y' H Y for the 0/1 class indicators Y, and `sizes` are the classes' total weights.
    """
    mixing = sizes.sum() / 2 * np.linalg.inv(np.diag(sizes * (1 + 1e-9)) - explained)
    return mixing, -np.diag(explained @ mixing) / sizes


def _slope(held_out: np.ndarray, fixed: np.ndarray, targets: Targets) -> float:
    """The positive factor that makes the best probabilities. A weak prior keeps it finite."""
    usual = 1 / (np.sqrt(targets.mean(held_out**2).mean()) or 1)

    def loss(log_slope: float) -> float:
        scores = usual * np.exp(log_slope) * held_out + fixed
        return targets.total_loss(scores) + log_slope**2 / 8

    return float(usual * np.exp(minimize_scalar(loss, bounds=(-8, 6), options={"xatol": 1e-3}).x))
