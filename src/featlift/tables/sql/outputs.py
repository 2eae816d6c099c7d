"""From a model's scores to the columns of `featlift predict`, in SQL."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from featlift.losses.cox import Cox
from featlift.model.decision import Decision
from featlift.model.model import Model
from featlift.tables.sql.layers import Layer, Layers
from featlift.tables.sql.text import Sql, case, greatest, literal, number, short_sum

# Some engines raise an error where an exponential overflows, or underflows.
_LARGEST_POWER = 700


def class_outputs(
    classes: np.ndarray, scores: list[Sql], layers: Layers, decision: Decision
) -> dict[str, Sql]:
    """Of classes that tie, the first is predicted."""
    labels = list(map(_label, classes.tolist()))
    if len(scores) == 1:
        prediction = case([(f"{scores[0]} > 0", labels[1])], labels[0])
        chances = [f"1 / (1 + {_exp(sign + scores[0])})" for sign in ("", "-")]
    else:
        top = layers.define(Layer.TOP, "top", greatest(scores))
        prediction = case(zip(scores[:-1], labels, strict=False), labels[-1], of=top)
        powers = [layers.define(Layer.POWERS, "power", _exp(f"{score} - {top}")) for score in scores]
        whole = layers.define(Layer.TOTAL, "total", *short_sum(powers))
        chances = [f"{power} / {whole}" for power in powers]
    if decision.threshold is not None and (place := decision.positive) is not None:
        others = [(scores[min(at, len(scores) - 1)], label) for at, label in enumerate(labels) if at != place]
        best = greatest([score for score, _ in others])
        runner_up = case(others[:-1], others[-1][1], of=best) if len(others) > 1 else others[0][1]
        prediction = case([(f"{chances[place]} >= {number(decision.threshold)}", labels[place])], runner_up)
    named = zip(classes, chances, strict=True)
    return {"prediction": prediction} | {f"probability_{label}": chance for label, chance in named}


def number_outputs(model: Model, score: Sql, exposure: Sql, times: Sequence[float]) -> dict[str, Sql]:
    if isinstance(model.loss, Cox):
        hazards = -np.log(model.loss.survival(np.zeros((1, 1)), np.array(times, float))[0].clip(1e-300))
        curve = [_exp(f"{number(-hazard)} * {_exp(score)}") for hazard in hazards]
        return {"prediction": score} | {
            f"survival_{time:.15g}": at for time, at in zip(times, curve, strict=True)
        }
    if model.floor is not None:
        score = greatest([score, number(model.floor)])
    if model.loss.takes_exposure:
        return {"prediction": f"{_exp(score)} * {exposure}" if exposure else _exp(score)}
    return {"prediction": score}


def _exp(power: Sql) -> Sql:
    return f"EXP(LEAST(GREATEST({power}, -{_LARGEST_POWER}), {_LARGEST_POWER}))"


def _label(label: object) -> Sql:
    """A class keeps its type, if SQL has it."""
    if isinstance(label, bool | Integral):
        return str(label).upper()
    return repr(label) if isinstance(label, float) else literal(str(label))
