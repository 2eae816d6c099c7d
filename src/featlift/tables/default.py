"""The default table model: a stack of families, which for numbers start from a straight line."""

from __future__ import annotations

from featlift.linear.blend import blend
from featlift.losses.targets import Targets
from featlift.tables.families import stages
from featlift.tables.families.additive.fitting import fit_handful, is_handful
from featlift.tables.families.additive.start import fit_start
from featlift.tables.training import TableTraining
from featlift.training.fit import fit_stages
from featlift.training.stacking import Candidate

_BASELINE_ROUNDS = 3


def fit_default(training: TableTraining) -> Candidate:
    """Of the families that the settings ask for."""
    if is_handful(training):
        return fit_handful(training)
    wanted = [
        [family for family in stage if training.settings.wants(*family.names)] for stage in stages.STAGES
    ]
    if training.targets.has_classes:
        return fit_stages(training, wanted, stages.STACKING)
    start = fit_start(training, len(training))
    return _with_its_baseline(
        start + fit_stages(training.after(start), wanted, stages.STACKING), training.scored
    )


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
