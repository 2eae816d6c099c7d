import numpy as np
import pytest
from scipy.signal import lfilter


@pytest.fixture
def trials():
    """Make autocorrelated trials whose second condition is raised at samples 20 to 25 of the last channel."""

    def make(count=60, size=0.0, channels=2, length=64, seed=0):
        X = lfilter([0.6], [1, -0.8], np.random.default_rng(seed).standard_normal((count, channels, length)))
        y = np.arange(count) % 2
        X[y == 1, -1, 20:26] += size
        return X, y

    return make
