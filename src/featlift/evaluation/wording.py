"""An evaluation in words, and in tables of text."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from featlift.errors import option
from featlift.evaluation.baseline import LINEAR
from featlift.evaluation.measures.estimates import Estimate
from featlift.evaluation.sections import Section

if TYPE_CHECKING:
    from featlift.evaluation.later import LaterRows
    from featlift.evaluation.result import Evaluation

TITLES = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "precision": "precision",
    "average_precision": "average precision",
    "brier": "Brier score",
    "calibration_slope": "calibration slope",
    "calibration_intercept": "calibration intercept",
    "rmse": "RMS error",
    "mae": "mean absolute error",
    "r2": "R²",
    "coverage": "coverage of 90% bounds",
    "interval_width": "width of 90% bounds",
    "deviance": "deviance",
    "deviance_explained": "deviance explained",
    "observed_over_expected": "observed / expected",
    "concordance": "concordance",
    "integrated_brier": "integrated Brier score",
}
# The few that fit beside one another, for each kind of outcome.
_HEADLINES = {
    "classes": ("accuracy", "auc", "log_loss", "calibration_intercept"),
    "numbers": ("r2", "rmse", "coverage"),
    "amounts": ("deviance_explained", "deviance", "observed_over_expected"),
    "survival": ("concordance", "integrated_brier"),
}
_CONSTANTS = {
    "classes": "always giving the classes' shares",
    "numbers": "always answering the mean",
    "amounts": "one rate for all",
    "survival": "one curve for all",
}


def sections(result: Evaluation) -> list[Section]:
    measures, *details = tables(result)
    remarks = [*result.notes, *(f"Warning: {message}" for message in result.warnings)]
    return [measures, Section("", None, verdict(result)), *details] + [Section("", None, remarks)] * bool(
        remarks
    )


def tables(result: Evaluation) -> list[Section]:
    found = [_measures(result)]
    if result.subgroups:
        found.append(_subgroups(result))
    if result.thresholds is not None and len(result.thresholds):
        found.append(_thresholds(result.thresholds, result.positive))
    if result.calibration is not None and len(result.calibration) > 1 and result.positive is not None:
        found.append(_calibration(result.calibration))
    if result.risk_groups is not None:
        found.append(_risk_groups(result.risk_groups))
    return found


def verdict(result: Evaluation) -> list[str]:
    name, *_, constant = result.measures
    subject = "The model" if name == "model" else name
    loss, sentences = TITLES[result.loss], []
    figures = {contender: own[result.loss].figures[0] for contender, own in result.measures.items()}
    if not result.beats_constant:
        order = result.own.get("auc") or result.own.get("concordance") or Estimate()
        sentences.append(
            f"{subject} ranks the cases better than chance, but its {loss} is not clearly below that of "
            f"{_CONSTANTS[result.outcome]}."
            if order.low > 0.5
            else f"These data do not show that the model is better than {_CONSTANTS[result.outcome]}."
        )
    if LINEAR in result.gaps and result.winner != constant:
        gap = result.gaps[LINEAR]
        margin = "" if gap.low > 0 or gap.high < 0 else ", by a margin that could be chance"
        if result.winner == LINEAR:
            lead, first, second = "The linear model wins", figures[LINEAR], figures[name]
        else:
            lead, first, second = f"{subject} is ahead of the linear model", figures[name], figures[LINEAR]
        ahead = f"{lead}{margin}: its {loss} is {first}, against {second}."
        level = f"{subject} is level with the linear model: the {loss} of both is {first}."
        sentences.append(level if first == second else ahead)
    elif not sentences:
        sentences.append(f"{subject} beats {_CONSTANTS[result.outcome]}.")
    return sentences + ([_later(result, result.later)] if result.later else [])


def _headlines(result: Evaluation) -> list[str]:
    keys = [key for key in _HEADLINES[result.outcome] if key in result.own]
    return ["average_precision", *keys[1:]] if result.has_rare_class else keys


def _later(result: Evaluation, later: LaterRows) -> str:
    keys = dict.fromkeys((_headlines(result)[0], result.loss))
    pairs = [(TITLES[key], later.forward[key], later.in_folds[key]) for key in keys]
    figures = " and ".join(
        f"{title} {forward.figures[0]} (random folds: {in_folds.figures[0]})"
        for title, forward, in_folds in pairs
        if not np.isnan(forward.value)
    )
    which = f"the {later.n_cases:,} cases with {later.column!r} from {later.start} on"
    found = f"Scored forward in time, {which} have {figures}."
    if not later.is_worse:
        return found
    return (
        f"It is clearly worse on later rows, so random folds flatter it. {found} "
        f"If the model is for later rows, give {option('time_column', later.column)}."
    )


def _measures(result: Evaluation) -> Section:
    columns = {
        name: [str(own.get(key, Estimate())) for key in result.own] for name, own in result.measures.items()
    }
    table = pd.DataFrame({"": [TITLES[key] for key in result.own], **columns})
    return Section(f"{result.method}, on {result.n_cases:,} cases", table, _legend(result))


def _legend(result: Evaluation) -> list[str]:
    first = "In brackets are 95% intervals."
    if result.horizon is not None:
        events = int(result.answers.event.sum())
        return [f"{first} There are {events:,} events. The Brier score runs up to time {result.horizon:,g}."]
    if not result.shares:
        return [first]
    if result.positive is None:
        lines = [f"{first} AUC, average precision, sensitivity and specificity are means over the classes."]
    else:
        start = "" if result.threshold is None else f", from a probability of {result.threshold:g} up"
        lines = [f"{first} The class to detect is {result.positive}{start}."]
        lines.append(
            "Probabilities that mean what they say have a calibration slope of 1 and an intercept of 0."
        )
    if result.has_rare_class:
        share, name = min((share, name) for name, share in result.shares.items() if share)
        lines.append(f"The class {name} is rare, at {_percent(share)} of the cases, so accuracy says little.")
    return lines


def _subgroups(result: Evaluation) -> Section:
    keys = _headlines(result)
    if result.threshold is not None:
        keys = [keys[0], "auc", "sensitivity", "specificity"]
    rows = [
        [label, f"{own.n_cases:,}", *(str(own.measures[key]) for key in keys)]
        for label, own in result.subgroups.items()
    ]
    return Section(
        f"By {result.by}", pd.DataFrame(rows, columns=["", "cases", *(TITLES[key] for key in keys)])
    )


def _thresholds(table: pd.DataFrame, positive: str | None) -> Section:
    shares = table[["flagged", "sensitivity", "specificity", "precision"]].map(_percent)
    benefits = table[["net_benefit", "net_benefit_of_all"]].map(lambda share: _figure(100 * share, "z.2f"))
    text = pd.concat([table.threshold.map("{:g}".format), shares, benefits], axis=1)
    note = (
        "Net benefit is hits in 100 cases, less false alarms at the threshold's odds. To flag nobody has 0."
    )
    titles = {"net_benefit": "net benefit", "net_benefit_of_all": "if all are flagged"}
    return Section(f"Flagging {positive} from a probability up", text.rename(columns=titles), [note])


def _calibration(table: pd.DataFrame) -> Section:
    columns = {
        "cases": table.cases.map("{:,}".format),
        "predicted": table.predicted.map(_percent),
        "observed": _observed(table),
    }
    return Section("Calibration, in bins of equal count", pd.DataFrame(columns))


def _risk_groups(table: pd.DataFrame) -> Section:
    last = table[table.time == table.time.max()]
    columns = {
        "risk group": last.group.map(str),
        "cases": last.cases.map("{:,}".format),
        "events": last.events.map("{:,}".format),
        "predicted": last.predicted.map(_percent),
        "Kaplan-Meier": _observed(last),
    }
    return Section(
        f"Survival to {table.time.max():,g}, from the lowest risk to the highest", pd.DataFrame(columns)
    )


def _observed(table: pd.DataFrame) -> list[str]:
    texts = table[["observed", "low", "high"]].map(_percent).itertuples(index=False)
    return [value if low == high else f"{value} ({low} to {high})" for value, low, high in texts]


def _percent(share: float) -> str:
    return _figure(share, ".2%" if 0 < share < 0.01 else ".1%")


def _figure(value: float, form: str) -> str:
    return "-" if np.isnan(value) else format(value, form)
