"""What a model minimises. Each loss is one small object, and all training is written against `Loss`."""

from featlift.losses.base import Loss
from featlift.losses.classes import Logistic, Softmax
from featlift.losses.cox import Cox
from featlift.losses.squared import Squared
from featlift.losses.tweedie import Gamma, Poisson, Tweedie

# A model file holds a loss under its name here.
LOSSES: dict[str, type[Loss]] = {
    "squared": Squared,
    "poisson": Poisson,
    "gamma": Gamma,
    "tweedie": Tweedie,
    "cox": Cox,
    "logistic": Logistic,
    "softmax": Softmax,
}
