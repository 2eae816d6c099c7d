"""The larger model that rules may imitate, if held-out rows show that it has learned something."""

from dataclasses import replace

import numpy as np

from featlift.model.block import summed_scores
from featlift.tables.curves.fitting import fit_curves
from featlift.tables.default import fit_default
from featlift.tables.families.additive.fitting import is_handful
from featlift.tables.rules.judging import lead_between
from featlift.tables.rules.lessons import least_noise
from featlift.tables.rules.noise import noise_of, robust
from featlift.tables.training import TableTraining
from featlift.training.stacking import Candidate

# More rows than this prove their rules without a teacher.
_MOST_ROWS = 8000
# Its least lead over a constant. Much is asked, since its families were blended on the held-out rows.
_STANDARD_ERRORS, _NATS = 2.0, 8.0
# Of the squared changes that a constrained column makes to the score, the share that may go the wrong way.
_WRONG_SHARE, _PROBED_ROWS = 0.05, 256


def skilled_teacher(training: TableTraining) -> Candidate | None:
    """What the rules are not allowed to say would be noise to them, so the teacher is held to their form."""
    if len(training) > _MOST_ROWS or is_handful(training):
        return None
    training = replace(training, stream=None)
    teacher = _default(training) if training.settings.interactions is None else fit_curves(training)
    return teacher if _has_skill(training, teacher) else None


def _default(training: TableTraining) -> Candidate:
    """Free of the constraints if it nearly keeps them anyway, since it may then use all its families."""
    free = fit_default(replace(training, signs=np.zeros_like(training.signs)))
    inputs = training.inputs[:_PROBED_ROWS]
    for column in np.flatnonzero(training.signs):
        moved = inputs.copy()
        moved[:, column] = inputs[::-1, column]
        after, before = (summed_scores(free.blocks, free.bias, own)[:, 0] for own in (moved, inputs))
        rises = (after - before) * np.sign(np.nan_to_num(moved - inputs)[:, column]) * training.signs[column]
        if np.square(rises.clip(max=0)).sum() > _WRONG_SHARE * np.square(rises).sum():
            return fit_default(training)
    return free


def _has_skill(training: TableTraining, teacher: Candidate) -> bool:
    scores = teacher.held_out
    scored = robust(training.scored.profiled(scores), scores)
    noise, constant = max(noise_of(scored, scores), least_noise(scored)), 0 * scores + scored.constant()
    lead = lead_between(scored, scores, constant, noise)
    return lead.exceeds(_STANDARD_ERRORS) and lead.nats > _NATS
