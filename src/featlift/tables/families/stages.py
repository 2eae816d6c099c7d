"""The families of the default table model, in the stages in which they are fitted."""

from __future__ import annotations

from featlift.tables.families.additive.fitting import Additive
from featlift.tables.families.additive.lookups import Lookups
from featlift.tables.families.kernels.fitting import Kernels, MoreCentres
from featlift.tables.families.projections.fitting import Directions
from featlift.tables.families.trees.fitting import Boosting, Forest
from featlift.tables.streaming.refinement import AllRows
from featlift.training.family import Family
from featlift.training.stacking import Stacking

STAGES: list[list[Family]] = [
    [
        Kernels(power=2),
        Kernels(power=1),
        Additive(),
        Directions(),
        Boosting(),
        Forest(),
    ],
    [MoreCentres()],
    [AllRows()],
    [Lookups()],
]
# For the size of the residuals, which sets the width of prediction intervals.
NOISE_STAGES: list[list[Family]] = [[Additive(most_windows_per_column=4, most_windows=48)]]
STACKING = Stacking()


def family_names() -> list[str]:
    """What an estimator's `families` may hold."""
    return sorted({name for stage in STAGES for family in stage for name in family.names})
