"""What a model minimises. Each loss is one small object, and all training is written against `Loss`."""

from featlift.losses.base import Loss
from featlift.losses.classes import Logistic, Softmax
from featlift.losses.squared import Squared

# A model file holds a loss under its name here.
LOSSES: dict[str, type[Loss]] = {
    "squared": Squared,
    "logistic": Logistic,
    "softmax": Softmax,
}
