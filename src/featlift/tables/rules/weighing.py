"""From chosen rules to the printed model: straight lines let go on, and weights fitted and rounded."""

from dataclasses import dataclass, replace

import numpy as np

from featlift.linear.glm import fit_glm
from featlift.losses.targets import Targets
from featlift.model.model import Model
from featlift.tables.rounding import to_digits
from featlift.tables.rules.block import RuleBlock
from featlift.tables.rules.conditions import Condition, Conditions, Products
from featlift.tables.rules.grid import Grid, Rule
from featlift.tables.rules.lessons import Lesson
from featlift.tables.rules.limits import LEAST_ROWS
from featlift.tables.rules.noise import noise_of, robust
from featlift.tables.time.clock import clocks
from featlift.tables.training import TableTraining

_PENALTY, _ROUNDS, _DIGITS = 0.02, 4, 3
_WEIGHED_CELLS, _LEAST_WEIGHED_ROWS = 400_000, 20_000
_LEAST_NOISE, _MOST_ROWS_MET, _LATEST_START = 1e-4, 0.6, 0.65
# A tail is long if it reaches further beyond the bulk than the bulk is wide. It must then earn these nats.
_BULK, _EARNED_BY_A_LONG_TAIL = (0.02, 0.98), 2.0


def weighed(lesson: Lesson, chosen: list[Rule]) -> Model:
    training, form = lesson.training, lesson.form
    inputs, targets = lesson.inputs, lesson.targets
    if not lesson.is_taught and len(training) > len(inputs):
        rows = slice(max(_LEAST_WEIGHED_ROWS, _WEIGHED_CELLS // targets.n_outputs, lesson.origins[-1] + 1))
        inputs, targets = training.inputs[rows], training.targets[rows]
    chosen = [_about_the_few(rule, form.grid) for rule in chosen]
    rules, signs = list(map(form.grid.conditions, chosen)), np.array(list(map(form.sign, chosen)))
    fit = _Fit.of(Products(rules).values(inputs), targets, signs, lesson.is_taught)
    weights, units = fit.weights.copy(), np.ones(len(rules))
    for place, rule in enumerate(rules):
        ramps = [own for own in rule if own.kind == "ramp"]
        if len(ramps) == 1:
            opens = _open_ends(rule, ramps[0], inputs, fit, place) & _ends_open_in_time(ramps[0], training)
            rules[place], units[place] = _opened(rule, ramps[0], opens)
    shift, scale = training.outcome.score_unit
    precision = 1.0 if targets.loss.ratio_name else 10 * scale * np.sqrt(fit.noise)
    for own, unit in zip(weights, units, strict=True):
        own[:] = to_digits(own * scale / unit, precision / abs(unit), _DIGITS)
    kept = np.flatnonzero(weights.any(axis=1))
    rules, weights = [rules[place] for place in kept], weights[kept]
    features = Products(rules).values(inputs)
    level = fit.targets.mean(fit.scores * scale + shift - features @ weights)
    blocks = (RuleBlock(weights, tuple(rules), _spreads(features[: len(training)])),) if rules else ()
    bias, outcome = to_digits(level, precision, _DIGITS), training.outcome
    return Model(training.encoder, blocks, bias, outcome.classes, outcome.loss)


def _about_the_few(rule: Rule, grid: Grid) -> Rule:
    """A lone test that most rows meet is turned round, so that its count of rows shows what it rests on."""
    choice, *others = rule
    if others or grid.is_ramp(choice) or grid.degrees(choice).mean() < _MOST_ROWS_MET:
        return rule
    opposite = grid.opposite(choice)
    return rule if opposite.is_negated and grid.lines[choice.line].kind == "categories" else (opposite,)


@dataclass(frozen=True, eq=False)
class _Fit:
    """`targets` are under the baseline hazard, or the bend, that suits the `scores`."""

    weights: np.ndarray
    scores: np.ndarray
    targets: Targets
    noise: float

    @classmethod
    def of(cls, features: np.ndarray, targets: Targets, signs: np.ndarray, is_taught: bool) -> _Fit:
        """A weight that would break a constraint is zero. A few wild targets move only the level."""
        own, noise, is_kept = targets, 1.0, np.ones(len(signs), bool)
        rounds = 1 if targets.has_classes else _ROUNDS
        while rounds:
            fit = fit_glm(features[:, is_kept], own, _PENALTY * noise, tolerance=0.01 * noise)
            weights = np.zeros((len(signs), targets.n_outputs))
            weights[is_kept] = fit.weights
            scores, leeways = features @ weights + fit.bias, weights[:, 0] * signs
            if leeways.min(initial=0) < 0:
                is_kept[leeways.argmin()] = False
            elif rounds := rounds - 1:
                own = own if is_taught else robust(own.profiled(scores), scores, LEAST_ROWS - 1)
                noise = max(noise_of(own, scores), _LEAST_NOISE)
        if not targets.loss.ratio_name:
            scores += targets.after(scores).constant()
        return cls(weights, scores, own, noise)


def _open_ends(rule: Conditions, ramp: Condition, inputs: np.ndarray, fit: _Fit, place: int) -> np.ndarray:
    """Whether the ramp may go on past its low and its high end, which no training value then passes."""
    (low, high), cells = ramp.values, inputs[:, ramp.column]
    cells = cells[~np.isnan(cells)]
    bulk = np.quantile(cells, _BULK)
    reaches = np.array([bulk[0] - cells.min(), cells.max() - bulk[1]])
    opens = np.array([low <= cells.min(), cells.max() <= high])
    for side in np.flatnonzero(opens & (reaches > np.ptp(bulk))):
        clipped = inputs.copy()
        clipped[:, ramp.column] = (np.maximum, np.minimum)[side](inputs[:, ramp.column], bulk[side])
        change = (Products([rule]).values(clipped) - Products([rule]).values(inputs)) * fit.weights[place]
        gain = fit.targets.total_loss(fit.scores + change) - fit.targets.total_loss(fit.scores)
        opens[side] = gain > _EARNED_BY_A_LONG_TAIL * fit.noise
    return opens


def _ends_open_in_time(ramp: Condition, training: TableTraining) -> list[bool]:
    """Which ends time lets go on. A date has no zero to count a line from, and a trend needs judging.

    Only with a time column was it judged, and only if it began well before the latest rows.
    """
    is_date = training.encoder.columns[ramp.column].kind == "date"
    inputs, time = training.inputs, training.time
    if time is None or ramp.column not in clocks(inputs, training.encoder.levels, time):
        return [not is_date] * 2
    return [not is_date, bool(np.mean(inputs[:, ramp.column] <= ramp.values[0]) < _LATEST_START)]


def _opened(rule: Conditions, ramp: Condition, opens: np.ndarray) -> tuple[Conditions, float]:
    """The rule with its ramp going on past the open ends, and its rise along the ramp.

    The training rows' scores stay as they are. Beside other conditions a ramp stays level at its foot.
    """
    low, high = ramp.values
    is_alone, direction = len(rule) == 1, -1 if ramp.is_negated else 1
    if is_alone and all(opens) and abs(low) < 1e4 * (high - low):
        return (replace(ramp, kind="line", values=(), is_negated=False),), direction * (high - low)
    for falls in (ramp.is_negated, not ramp.is_negated)[: 1 + is_alone]:
        if opens[0 if falls else 1]:
            excess = replace(ramp, kind="excess", values=(high if falls else low,), is_negated=falls)
            rise = (high - low) * (1 if falls == ramp.is_negated else -1)
            return tuple(excess if own is ramp else own for own in rule), rise
    return rule, 1.0


def _spreads(features: np.ndarray) -> np.ndarray:
    """Standard deviations, at any magnitude."""
    sizes = np.abs(features).max(axis=0) + 1e-300
    return (features / sizes).std(axis=0) * sizes
