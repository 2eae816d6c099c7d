"""The families of the default table model, in the stages in which they are fitted."""

from featlift.losses.classes import Logistic, LogLoss, Softmax
from featlift.losses.cox import Cox
from featlift.losses.squared import Squared
from featlift.losses.tweedie import LogLink, Tweedie
from featlift.tables.families.additive.fitting import Additive
from featlift.tables.families.additive.lookups import Lookups
from featlift.tables.families.kernels.fitting import Kernels, MoreCentres
from featlift.tables.families.projections.fitting import Directions
from featlift.tables.families.trees.fitting import Boosting
from featlift.tables.families.trees.forest import Forest, MoreTrees
from featlift.tables.streaming.refinement import AllRows
from featlift.training.family import Family
from featlift.training.stacking import Stacking

STAGES: list[list[Family]] = [
    [
        Kernels(power=2),
        Kernels(power=1, losses=(LogLoss,), most_rows=1000),  # Elsewhere, trees do all that ranks can.
        Additive(),
        Directions(),
        Boosting(losses=(Logistic,), rate=0.13, least_gain=0.004, sampled_share=1 / 6),
        Boosting(losses=(Softmax,), rate=0.2, least_gain=0.004, sampled_share=1 / 6),
        # A number says more than a class does, so its trees can choose among more columns.
        Boosting(losses=(Squared,), depth=8, boldness=5 / 3),
        Boosting(
            losses=(Squared,), from_line=(Squared,), depth=5, rate=0.12, penalty=10, cuts=2, boldness=10 / 3
        ),
        # A leaf cannot run away under a log link, as a sum of columns can: hence the prior.
        Boosting(losses=(Tweedie,), depth=7, penalty=1.5, cuts=1, boldness=1.5, patience=4, prior=8),
        Boosting(losses=(Cox,), cuts=1, boldness=2),
        Boosting(losses=(LogLink,), from_line=(LogLink,), depth=3, penalty=10, cuts=2, boldness=10 / 3),
        Forest(),
    ],
    [MoreCentres(), MoreTrees()],
    [AllRows()],
    [Lookups()],
]
# For the size of the residuals, which sets the width of prediction intervals.
NOISE_STAGES: list[list[Family]] = [[Additive(most_windows_per_column=4, most_windows=48)]]
STACKING = Stacking()


def family_names() -> list[str]:
    """What an estimator's `families` may hold."""
    return sorted({name for stage in STAGES for family in stage for name in family.names})
