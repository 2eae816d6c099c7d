"""The families of the default signal model, in the stages in which they are fitted."""

from featlift.signals.encoder import MAX_CHANNELS
from featlift.signals.families.convolutions.fitting import Convolutions
from featlift.signals.families.local.fitting import LocalClassifiers
from featlift.signals.families.means.fitting import WindowMeans
from featlift.signals.families.means.template import EvokedTemplate
from featlift.signals.families.quantiles.fitting import IntervalQuantiles
from featlift.signals.families.rhythms.fitting import Rhythms
from featlift.signals.families.rhythms.tangent import TangentSpace
from featlift.signals.families.slopes.fitting import SmoothedSlopes
from featlift.signals.families.trial import OnTrial
from featlift.training.family import Family
from featlift.training.stacking import Stacking

STAGES: list[list[Family]] = [
    [
        Convolutions(),
        SmoothedSlopes(prior=4.0),
        Rhythms(channels=(2, MAX_CHANNELS)),
        EvokedTemplate(),
        WindowMeans(),
        TangentSpace(),
    ],
    [
        LocalClassifiers(),
        OnTrial(family=IntervalQuantiles(), least_left=40.0),  # They seldom gain a tenth of what is left.
        # On one channel, the shapes see all but narrow bands.
        OnTrial(family=Rhythms(channels=(1, 1), widest=1.2)),
    ],
]
STACKING = Stacking(least_slope=0.5)
