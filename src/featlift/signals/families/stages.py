"""The families of the default signal model, in the stages in which they are fitted."""

from __future__ import annotations

from featlift.signals.families.convolutions.fitting import Convolutions
from featlift.signals.families.local.fitting import LocalClassifiers
from featlift.signals.families.means.fitting import WindowMeans
from featlift.signals.families.rhythms.fitting import Covariances
from featlift.training.family import Family
from featlift.training.stacking import Stacking

STAGES: list[list[Family]] = [
    [
        WindowMeans(),
        Convolutions(),
        Covariances(),
    ],
    [LocalClassifiers()],
]
STACKING = Stacking(least_slope=0.5)
