"""The paper's algorithm as a scikit-learn transformer."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_random_state

from featlift.errors import require
from featlift.model.estimator import ModelEstimator, require_count
from featlift.tables.families.space import Space
from featlift.tables.schema.frames import as_table
from featlift.tables.schema.learning import learn_table
from featlift.tables.settings import Settings
from featlift.tables.support.candidates import (
    ENEMY,
    Candidates,
    cluster_candidates,
    kernel_candidates,
    measured,
    projection_candidates,
)
from featlift.tables.support.features import (
    KERNELS,
    STATISTICS,
    ColumnFeatures,
    Features,
    KernelFeatures,
    SupportModel,
)
from featlift.tables.support.lines import DIRECTIONS, make_directions
from featlift.tables.support.selection import AUTO, select
from featlift.tables.training import TableTraining
from featlift.training.labels import row_weights
from featlift.training.outcomes import Classes

FAMILIES = ("columns", "projections", "clusters", "kernels")


class SupportFeatures(ModelEstimator):
    """Build and select the features of a Support Feature Machine, for any classifier after it.

    This is Algorithm 1 of the paper, with its settings. For the best accuracy with no tuning, use
    `SupportFeatureClassifier`.

    Parameters
    ----------
    families : list of str, default=all
        Some of "columns" (X in the paper), "projections" (Z), "clusters" (H) and "kernels" (K).
    directions : list of str, default=all
        What projections and clusters lie on: "random" directions in [0, 1]^n; those between the "means" of
        classes, and of clusters within them; and those "tuned" to part the classes, by the QPC index.
    n_directions : int, default=100
        The most directions of each kind.
    window : {"hard", "soft"}, default="hard"
        An interval around each pure cluster, or a window with sloping sides.
    weight_clusters : bool, default=False
        Make each window's height proportional to its cluster's size.
    kernels : list of str, default=("gaussian",)
        Some of "gaussian", "laplace", "cauchy", "polynomial" and "sigmoid".
    beta : float, "enemy" or list, default=2**-5
        The kernels' sharpness on standardised columns. "enemy" is one over each centre's distance to the
        nearest row of another class.
    eta : int, default=10
        The fewest rows that a cluster, or a kernel's neighbourhood, must cover.
    epsilon : float, default=0.001
        A kernel's neighbourhood is the rows on which it exceeds this.
    alpha : float or "auto", default="auto"
        A feature's mutual information with the class, in bits, must exceed this.
    delta : float or "auto", default=0.0
        The probability of a kernel's likeliest class must reach this.
    keep : float, default=0.3
        If `alpha` or `delta` is "auto", it is set so that this many features remain for each training row.
    max_features : int, default=1200
        The most features that remain in any case. Neither limit counts the columns.
    random_state : int, RandomState or None, default=0
        The seed of the directions and the centres.
    n_jobs : int, optional
        The number of threads. By default all that are allowed.
    verbose : bool, default=False
        Print progress to standard error.

    Attributes
    ----------
    support_ : ndarray of int
        The training rows that the kept kernels are centred on.
    n_features_in_ : int
        The number of columns seen in training.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    References
    ----------
    T. Maszczyk and W. Duch, *Support Feature Machines: Support Vectors are not enough*, 2010.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.pipeline import make_pipeline
    >>> from featlift import ProximalSVC, SupportFeatures
    >>> X, y = load_iris(return_X_y=True)
    >>> make_pipeline(SupportFeatures(), ProximalSVC()).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    model_: SupportModel

    def __init__(
        self,
        families: Sequence[str] = FAMILIES,
        *,
        directions: Sequence[str] = DIRECTIONS,
        n_directions: int = 100,
        window: str = "hard",
        weight_clusters: bool = False,
        kernels: Sequence[str] = ("gaussian",),
        beta: float | str | Sequence[float | str] = 2**-5,
        eta: int = 10,
        epsilon: float = 0.001,
        alpha: float | str = AUTO,
        delta: float | str = 0.0,
        keep: float = 0.3,
        max_features: int = 1200,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.families = families
        self.directions = directions
        self.n_directions = n_directions
        self.window = window
        self.weight_clusters = weight_clusters
        self.kernels = kernels
        self.beta = beta
        self.eta = eta
        self.epsilon = epsilon
        self.alpha = alpha
        self.delta = delta
        self.keep = keep
        self.max_features = max_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Build the candidate features, and keep those that pass the thresholds.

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
        self._check_settings()
        encoder, inputs, _ = learn_table(as_table(X))
        outcome, targets = Classes().learned(y, row_weights(sample_weight, len(inputs)), None)
        settings = Settings(seed=check_random_state(self.random_state).randint(2**31 - 1))
        with self._working():
            self.model_ = self._fit(TableTraining.of(encoder, inputs, outcome, targets, settings))
        return self

    def describe(self) -> pd.DataFrame:
        """List the columns of `transform`, with what they were selected by.

        Returns
        -------
        DataFrame
            The ``feature`` in words, its ``family``, the rows in its ``coverage``, its mutual ``information``
            with the class, and for a cluster or a kernel the ``probability`` of its likeliest class.
        """
        model = self._fitted
        families = [part.family for part in model.parts for _ in range(len(part))]
        statistics = dict(zip(STATISTICS, model.statistics.T, strict=True))
        frame = pd.DataFrame({"feature": model.feature_names(), "family": families, **statistics})
        is_local = frame["family"].isin(["clusters", "kernels"])
        return frame.astype({"coverage": int}).assign(probability=frame["probability"].where(is_local))

    @property
    def support_(self) -> np.ndarray:
        """The training rows that the kept kernels are centred on."""
        rows = [part.rows for part in self._fitted.parts if isinstance(part, KernelFeatures)]
        return np.unique(np.concatenate([np.empty(0, np.intp), *rows]))

    def _fit(self, training: TableTraining) -> SupportModel:
        space = Space.of(training, softness=0.0)
        require(len(space), "Every column is constant, so no feature can be built. Give columns that vary.")
        points = space.points(training.inputs)
        parts: list[Features] = []
        statistics = []
        if "columns" in _listed(self.families):
            parts.append(ColumnFeatures(space))
            statistics.append(measured(lambda part: points.T[part], len(space), training.targets))
        families = self._candidates(training, space, points)
        for found, kept in zip(families.values(), self._select(families, len(training)), strict=True):
            if len(kept):
                parts += found.build(kept)
                statistics.append(found.statistics[kept])
        require(parts, f"The selection leaves no feature. {self._cure(families)}")
        return SupportModel(training.encoder, tuple(parts), np.vstack(statistics))

    def _candidates(self, training: TableTraining, space: Space, points: np.ndarray) -> dict[str, Candidates]:
        families, targets, found = _listed(self.families), training.targets, {}
        if {"projections", "clusters"} & set(families):
            rng = training.rng("support")
            lines = make_directions(points, targets.codes, _listed(self.directions), self.n_directions, rng)
        if "projections" in families:
            found["projections"] = projection_candidates(space, points, lines, targets)
        if "clusters" in families:
            shape = (self.window == "soft", self.weight_clusters)
            found["clusters"] = cluster_candidates(space, points, lines, targets, self.eta, *shape)
        if "kernels" in families:
            kinds, widths = _listed(self.kernels), _listed(self.beta)
            found["kernels"] = kernel_candidates(training, space, points, kinds, widths, self.epsilon)
        return found

    def _select(self, families: dict[str, Candidates], n_rows: int) -> list[np.ndarray]:
        """The places of each family's selected candidates."""
        sizes = [len(found.statistics) for found in families.values()]
        names = np.repeat(np.array(list(families), dtype=str), np.array(sizes, dtype=int))
        wanted = max(len(families), round(self.keep * n_rows)) if AUTO in (self.alpha, self.delta) else np.inf
        least_coverage = self.eta * (names != "projections")  # A projection has no neighbourhood.
        count = int(min(wanted, self.max_features))
        is_kept = np.zeros(len(names), bool)
        is_kept[select(_statistics(families), names, least_coverage, self.alpha, self.delta, count)] = True
        return [np.flatnonzero(is_kept[names == name]) for name in families]

    def _cure(self, families: dict[str, Candidates]) -> str:
        statistics = _statistics(families)
        covering = statistics[statistics[:, 0] >= self.eta]
        if not len(covering):
            wider = "lower beta" if "kernels" in families else "raise n_directions"
            return (
                f"No candidate covers eta={self.eta} rows: lower eta, {wider}, or add the family 'columns'."
            )
        _, bits, probability = covering.max(axis=0)
        return (
            f"Lower alpha ({self.alpha}) or delta ({self.delta}): the candidates' information is at most "
            f"{bits:.3g} bits, and their class probability at most {probability:.3g}."
        )

    def _check_settings(self) -> None:
        for name, known in (("families", FAMILIES), ("directions", DIRECTIONS), ("kernels", KERNELS)):
            given = getattr(self, name)
            is_valid = len(_listed(given)) and all(item in known for item in _listed(given))
            require(is_valid, f"{name} must list one or more of {known}, not {given!r}.")
        for name in ("n_directions", "eta", "max_features"):
            require_count(name, getattr(self, name))
        betas = _listed(self.beta)
        rules = {
            "window": (self.window in ("hard", "soft"), "'hard' or 'soft'"),
            "weight_clusters": (self.weight_clusters in (False, True), "True or False"),
            "beta": (
                betas and all(beta == ENEMY or _is_within(beta, 1e-30, 1e30) for beta in betas),
                "a positive number, 'enemy', or a list of these",
            ),
            "epsilon": (_is_within(self.epsilon, 0, 1) and self.epsilon < 1, "at least 0 and below 1"),
            "alpha": (self.alpha == AUTO or _is_within(self.alpha, 0, np.inf), "'auto', or 0 or more"),
            "delta": (self.delta == AUTO or _is_within(self.delta, 0, 1), "'auto', or from 0 to 1"),
            "keep": (_is_within(self.keep, 1e-30, 1e30), "a positive number"),
        }
        for name, (holds, wanted) in rules.items():
            require(holds, f"{name} must be {wanted}, not {getattr(self, name)!r}.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _statistics(families: dict[str, Candidates]) -> np.ndarray:
    return np.vstack([np.empty((0, len(STATISTICS))), *(found.statistics for found in families.values())])


def _listed(setting: Any) -> list[Any]:
    """A setting of one value or several, as a list without repeats."""
    items = list(setting) if isinstance(setting, list | tuple | set | np.ndarray) else [setting]
    items = sorted(items, key=str) if isinstance(setting, set) else items
    return [item for place, item in enumerate(items) if item not in items[:place]]


def _is_within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) <= high
