"""`Evaluation`: all that was measured, as plain data."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from featlift.evaluation import wording
from featlift.evaluation.later import LaterRows
from featlift.evaluation.measures.estimates import Estimate
from featlift.evaluation.sections import Section, as_html, as_lines

_TABLES = ("calibration", "thresholds", "decision_curve", "risk_groups")


@dataclass(frozen=True)
class Subgroup:
    n_cases: int
    measures: dict[str, Estimate]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation:
    """What `evaluate` found. It shows itself as text and in notebooks.

    An estimate has a ``value``, and the ``low`` and ``high`` of its 95% interval. NaN stands for what the
    cases leave undefined, and None for a table that this kind of outcome lacks.

    Attributes
    ----------
    outcome : {"classes", "numbers", "amounts", "survival"}
        Counts and amounts are those with a log link.
    method : str
        How the cases were scored, in words.
    held_out : bool
        Whether the model was scored as it is, and not through clones.
    n_cases, n_units : int
        The cases that were scored, and how many of them are independent.
    measures : dict of dict of estimates
        By contender, and then by key, with those first that say the most. The model comes first, then
        ``"linear"``, and last the constant.
    loss : str
        The key of the measure that decides between them.
    gaps : dict of estimates
        The model's loss less each baseline's, on the same cases. For ``"rmse"`` it is that of the squares.
    answers : DataFrame
        The single cases, indexed by their places: the ``truth``, or the ``time`` and
        ``event``; the columns of ``featlift predict``; and the ``weight``.
    shares : dict of float
        Each class's share of the cases, in the model's order.
    has_rare_class : bool
    positive : str, optional
        The class that is to be detected. With none, what speaks of one class is a mean over all.
    threshold : float, optional
    confusion : DataFrame, optional
        Counts, with a row for each true class and a column for each predicted one.
    curves : DataFrame, optional
        ROC and precision-recall curves: ``class``, ``sensitivity``, ``specificity`` and ``precision``.
    calibration : DataFrame, optional
        Bins of equal count: ``cases``, the mean ``predicted`` and ``observed``, and the latter's ``low`` and
        ``high``. With no positive class, they are of the most probable one. Numbers also have the outcomes'
        ``first_decile`` and ``last_decile``.
    thresholds : DataFrame, optional
        ``threshold``, the share ``flagged``, ``sensitivity``, ``specificity``, ``precision``,
        ``negative_predictive_value``, ``net_benefit``, and ``net_benefit_of_all`` for flagging every case.
    decision_curve : DataFrame, optional
        ``threshold``, and the net benefit of the model, of ``linear``, and of flagging ``all``.
    horizon : float, optional
        The time up to which survival is scored.
    risk_groups : DataFrame, optional
        A row for each ``group``, from 1 for the lowest risk, and each ``time``: ``cases``, ``events``,
        ``at_risk``, the mean ``predicted`` survival, and Kaplan-Meier's ``observed``, ``low`` and ``high``.
    by : str, optional
        The name of what parts the `subgroups`.
    subgroups : dict
        By label, each one's ``n_cases`` and the model's ``measures``.
    later : LaterRows, optional
        For a table with dates, how the model does on its latest rows when fitted on the others.
    notes, warnings : list of str
        How to take the figures, and what looked wrong about the data.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> import featlift
    >>> result = featlift.evaluate(featlift.SupportFeatureRegressor(), *load_diabetes(return_X_y=True))
    >>> list(result.measures)
    ['featlift', 'linear', 'mean']
    >>> result.to_dict()["r2"] > 0.4
    True
    """

    outcome: str
    method: str
    held_out: bool = False
    n_cases: int
    n_units: int
    measures: dict[str, dict[str, Estimate]]
    loss: str
    gaps: dict[str, Estimate]
    answers: pd.DataFrame
    shares: dict[str, float] = field(default_factory=dict)
    has_rare_class: bool = False
    positive: str | None = None
    threshold: float | None = None
    confusion: pd.DataFrame | None = None
    curves: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    thresholds: pd.DataFrame | None = None
    decision_curve: pd.DataFrame | None = None
    horizon: float | None = None
    risk_groups: pd.DataFrame | None = None
    by: str | None = None
    subgroups: dict[str, Subgroup] = field(default_factory=dict)
    later: LaterRows | None = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def own(self) -> dict[str, Estimate]:
        """The model's measures."""
        return next(iter(self.measures.values()))

    @property
    def winner(self) -> str:
        """The contender with the least loss, whether or not its lead could be chance."""
        return min(self.measures, key=lambda name: self.measures[name][self.loss].value)

    @property
    def beats_constant(self) -> bool:
        """Whether the model's loss is below the constant's by more than chance explains."""
        return bool(list(self.gaps.values())[-1].high < 0)

    @property
    def verdict(self) -> list[str]:
        """Sentences on how the model stands against the baselines, and on later rows."""
        return wording.verdict(self)

    def sections(self) -> list[Section]:
        """Give all that is printed, for those who lay it out themselves.

        Returns
        -------
        list of Section
            Each has a ``title``, a ``table`` of text or None, and ``sentences``.
        """
        return wording.sections(self)

    def to_dict(self) -> dict[str, Any]:
        """Give what ``featlift evaluate`` prints as JSON.

        Returns
        -------
        dict
            The model's measures stand at the top, with their ``intervals``, and the others' under
            ``baselines``. It holds no single case, and None in place of NaN.
        """
        own, *baselines = map(_with_intervals, self.measures.values())
        found = own | {
            "baselines": dict(zip(list(self.measures)[1:], baselines, strict=True)),
            "method": self.method,
            "rows": self.n_cases,
            "positive": self.positive,
            "outcome": self.outcome,
            "units": self.n_units,
            "winner": self.winner,
            "verdict": self.verdict,
            "notes": self.notes,
            "warnings": self.warnings,
        }
        if self.confusion is not None:
            found |= {"threshold": self.threshold, "shares": self.shares}
            found["confusion"] = self.confusion.to_numpy().tolist()
        if self.horizon is not None:
            found["horizon"] = self.horizon
        tables = {name: getattr(self, name) for name in _TABLES}
        found |= {name: table.to_dict("records") for name, table in tables.items() if table is not None}
        if self.by is not None:
            parts = self.subgroups.items()
            found["by"] = self.by
            found["subgroups"] = {
                label: {"rows": own.n_cases} | _with_intervals(own.measures) for label, own in parts
            }
        if later := self.later:
            found["later"] = {
                "column": later.column,
                "start": later.start,
                "rows": later.n_cases,
                "is_worse": later.is_worse,
                "forward": _with_intervals(later.forward),
                "in_folds": _with_intervals(later.in_folds),
            }
        return _strict(found)

    def __repr__(self) -> str:
        return "\n".join(as_lines(self.sections()))

    def _repr_html_(self) -> str:
        return as_html(self.sections())


def _with_intervals(measures: dict[str, Estimate]) -> dict[str, Any]:
    intervals = {key: [estimate.low, estimate.high] for key, estimate in measures.items()}
    return {key: estimate.value for key, estimate in measures.items()} | {"intervals": intervals}


def _strict(value: Any) -> Any:
    """JSON has no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _strict(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_strict, value))
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else None
    return value
