"""The default table model: a stack of families, which for numbers may start from a straight line."""

from dataclasses import replace

from featlift.linear.blend import blend
from featlift.losses.targets import Targets
from featlift.tables.curves.fitting import ConstrainedCurves
from featlift.tables.families import stages
from featlift.tables.families.additive.design import Design
from featlift.tables.families.additive.fitting import fit_handful, is_handful
from featlift.tables.families.additive.straight import continuation, fit_line
from featlift.tables.families.projections.blocks import ProjectionBlock
from featlift.tables.training import TableTraining
from featlift.training.fit import Stages, fit_stages
from featlift.training.stacking import Candidate, Stacking

_BASELINE_ROUNDS = 3


def fit_default(training: TableTraining, chosen: tuple[Stages, Stacking] | None = None) -> Candidate:
    """Of the families that the settings ask for, unless they and their stacking were `chosen` already."""
    training = with_line(training)
    if is_handful(training):
        fit = fit_handful(training)
    else:
        fit = fit_stages(training, *(chosen or (wanted_stages(training), stages.STACKING)))
        fit = _with_its_baseline(fit, training.scored)
    if any(
        isinstance(block, ProjectionBlock) for block in fit.blocks
    ):  # That is a line that goes on already.
        return fit
    return replace(fit, blocks=fit.blocks + continuation(training))


def wanted_stages(training: TableTraining) -> Stages:
    first, *others = stages.STAGES
    every = [[*first, ConstrainedCurves()], *others]
    return [[family for family in stage if training.settings.wants(*family.names)] for stage in every]


def with_line(training: TableTraining) -> TableTraining:
    if training.targets.has_classes or len(training) < 3:
        return training
    return training.with_line(fit_line(Design.of(training), training.n_scored))


def _with_its_baseline(fit: Candidate, scored: Targets) -> Candidate:
    """Hazard ratios that were fitted under a weaker model's baseline are too small.

    The average row gets 1.
    """
    if scored.durations is None:
        return fit
    for _ in range(_BASELINE_ROUNDS):
        slope = blend([fit.held_out], scored.profiled(fit.held_out)).weights[0]
        fit = fit.rescaled(slope, -slope * scored.mean(fit.held_out))
    return fit
