"""The default table model: fit each family by itself, and blend those that earn a place."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np

from featlift.linear.loss import constant_scores
from featlift.model.model import Candidate, Model
from featlift.parallel import thread_map
from featlift.progress import advance
from featlift.tables.families.additive.fitting import fit_windows
from featlift.tables.families.additive.lookups import fit_lookups, lookup_keys
from featlift.tables.families.kernels.bandwidth import Pilot, run_pilot
from featlift.tables.families.kernels.fitting import cheap_centres, fit_kernels, useful_centres
from featlift.tables.families.kernels.relevance import with_relevance
from featlift.tables.families.projections.fit import fit_directions
from featlift.tables.families.space import Space
from featlift.tables.families.trees.ensembles import fit_boosted, fit_forest
from featlift.tables.mixing import Mix, mix
from featlift.tables.settings import Settings
from featlift.tables.streaming.refinement import Refinable, Stream
from featlift.tables.training import Training

_HANDFUL = 14
_SHARE_THAT_EARNS_CENTRES = 0.3
_SECOND_PILOT_ROWS = 2400


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, with its scores for the scored rows from fits that did not see them."""

    model: Model
    held_out: np.ndarray


def fit_default(
    training: Training, settings: Settings, classes: np.ndarray | None, stream: Stream | None
) -> Fit:
    """`stream` has all the rows, if `training` is only a sample of them."""
    if _is_handful(training):
        return _fit_plainly(training, classes)
    pilots: dict[str, Pilot] = {}
    families = _families(training, settings, pilots)
    fitted = dict(zip(families, thread_map(call, families.values()), strict=True))
    mixed = mix({name: candidate for name, candidate in fitted.items() if candidate}, training.scored)
    mixed = _with_more_centres(mixed, training, settings, pilots)
    if stream:
        mixed = _with_all_rows(mixed, training, stream)
    model = Model.blended(training.encoder, list(mixed.candidates.values()), mixed.blend, classes)
    fit = Fit(model, mixed.held_out(len(training.folds)))
    return _with_lookups(fit, training) if "windows" in settings.families else fit


def _families(
    training: Training, settings: Settings, pilots: dict[str, Pilot]
) -> dict[str, Callable[[], Candidate | None]]:
    """What to fit, the slowest first. Kernels leave their pilots in `pilots`."""
    space, wanted = Space.of(training), set(settings.families)

    def kernels(name: str, power: int) -> Candidate | None:
        own = space if power == 2 else Space.of(training, ranked=True)
        if not (pilot := run_pilot(training, own, power, settings.rows_per_centre)):
            return None
        pilots[name] = pilot = with_relevance(training, pilot)
        count = settings.centres(useful_centres(training, pilot))
        is_alone = wanted == {"kernels"} or settings.rows_per_centre == 1
        return fit_kernels(
            training,
            pilot,
            count if is_alone and len(training) < 8000 else min(count, cheap_centres(training)),
        )

    directions = () if settings.is_auto else wanted
    fits: list[tuple[set[str], str, Callable[[], Candidate | None]]] = [
        ({"kernels"}, "gaussian", partial(kernels, "gaussian", 2)),
        ({"kernels"}, "laplace", partial(kernels, "laplace", 1)),
        ({"columns", "windows"}, "windows", partial(fit_windows, training, space, wanted)),
        ({"projections", "clusters"}, "directions", partial(fit_directions, training, directions)),
        ({"boxes"}, "boosted", partial(fit_boosted, training, settings.budget.leaf_values)),
        ({"boxes"}, "forest", partial(fit_forest, training, settings.budget.leaf_values)),
    ]
    return {name: fit for families, name, fit in fits if families & wanted}


def _with_more_centres(mixed: Mix, training: Training, settings: Settings, pilots: dict[str, Pilot]) -> Mix:
    """Kernels are costly on large tables, so only the better one, if it counts, gets all its centres."""
    name = max(sorted(pilots), key=lambda name: mixed.shares.get(name, 0), default="")
    if mixed.shares.get(name, 0) < _SHARE_THAT_EARNS_CENTRES:
        return mixed
    pilot, present = pilots[name], len(mixed.candidates[name].blocks[0].weights)
    if len(training) > 3 * _SECOND_PILOT_ROWS:
        arguments = (
            pilot.plain_space,
            pilot.basis.power,
            pilot.rows_per_centre,
            _SECOND_PILOT_ROWS,
            pilot.rung,
        )
        pilot = run_pilot(training, *arguments) or pilot
    count = min(settings.centres(useful_centres(training, pilot)), len(training) // settings.rows_per_centre)
    if count <= present * (1 if settings.n_centres else 1.25):
        return mixed
    return mix(mixed.candidates | {name: fit_kernels(training, pilot, count)}, training.scored)


def _with_all_rows(mixed: Mix, training: Training, stream: Stream) -> Mix:
    """One pass over all rows refines each family that can be. A step that does not help is undone."""
    refinable = {name: part for name, part in mixed.candidates.items() if isinstance(part, Refinable)}
    totals = stream.totals([part.summer for part in refinable.values()])
    for step, ((name, part), total) in enumerate(zip(refinable.items(), totals, strict=True)):
        advance("refining", step, len(refinable))
        if total.weight:
            trial = mix(mixed.candidates | {name: part.refined(total)}, training.scored)
            mixed = min(mixed, trial, key=lambda option: option.blend.loss)
    return mixed


def _with_lookups(fit: Fit, training: Training) -> Fit:
    if not lookup_keys(training.encoder):
        return fit
    scores = np.vstack([fit.held_out, fit.model.scores_of_encoded(training.inputs[len(fit.held_out) :])])
    if not (lookups := fit_lookups(training, scores)):
        return fit
    return Fit(replace(fit.model, blocks=fit.model.blocks + lookups.blocks), fit.held_out + lookups.held_out)


def _is_handful(training: Training) -> bool:
    """Whether leaving a row out takes away so much of its class that held-out scores point the wrong way."""
    if not training.targets.are_classes:
        return len(training) < _HANDFUL
    counts = np.bincount(training.targets.codes)
    return len(training) < _HANDFUL or counts.max() < 5


def _fit_plainly(training: Training, classes: np.ndarray | None) -> Fit:
    """A linear model with a fixed penalty. For classes, 4 is the slope of the log odds at even chances."""
    targets, bias = training.targets, constant_scores(training.targets)
    slope, penalty = (4.0, 0.5) if targets.are_classes else (1.0, 0.05)
    linear = fit_windows(training, Space.of(training), {"columns"}, np.array([penalty]))
    blocks = tuple(block.scaled(slope) for block in linear.blocks) if linear else ()
    bias = bias + slope * (linear.bias - targets.mean(targets.values)) if linear else bias
    model = Model(training.encoder, blocks, bias, classes)
    return Fit(model, model.scores_of_encoded(training.inputs[: len(training.folds)]))
