import re

import numpy as np
import pytest

import featlift
from featlift import SignalClassifier
from featlift.datasets import make_cylinder_bell_funnel

FEATURE = re.compile(
    r"channel (?P<channel>\d), (samples? (?P<first>\d+)( to (?P<last>\d+))?"
    r"|(?P<from>\d+)% to (?P<to>\d+)% of the signal): "
    r"(share of time above (?P<threshold>\S+) of |peak of )?(?P<slope>slope )?shape \[(?P<taps>[-\d ]+)\]"
    r"( by (?P<spacing>\d+) samples?)?(, smoothed over (?P<width>\d+) samples)?"
)


def read_off(words, signal):
    """A feature's value, worked out from its name and the summary's notes alone."""
    told = FEATURE.fullmatch(words)
    x, taps = signal[int(told["channel"])], [int(tap) for tap in told["taps"].split()]
    x = np.diff(x, prepend=x[0]) if told["slope"] else x
    spacing, width = int(told["spacing"] or 1), int(told["width"] or 1)

    def smoothed(time):
        start = min(max(time - width // 2, 0), len(x) - width)
        return x[start : start + width].mean()

    if told["first"]:
        times = range(int(told["first"]), int(told["last"] or told["first"]) + 1)
    else:
        times = range(int(told["from"]) * len(x) // 100, int(told["to"]) * len(x) // 100)
    responses = np.array(
        [sum(tap * smoothed(t + (k - len(taps) // 2) * spacing) for k, tap in enumerate(taps)) for t in times]
    )
    return (responses > float(told["threshold"])).mean() if told["threshold"] else responses.max()


def make(count, seed, is_ragged):
    X, y = make_cylinder_bell_funnel(count, seed)
    X = np.stack([np.random.default_rng(seed).normal(size=X.shape), 30 * X + 500], axis=1)
    return [signal[:, : 128 - is_ragged * (index % 20)] for index, signal in enumerate(X)], y


@pytest.mark.parametrize("is_ragged", [False, True])
def test_the_printed_model_is_the_model(tmp_path, is_ragged):
    featlift.save(SignalClassifier(max_terms=8).fit(*make(90, 0, is_ragged)), tmp_path / "model.zip")
    model, (X, y) = featlift.load(tmp_path / "model.zip"), make(100, 1, is_ragged)
    terms = model.describe()
    weights = terms.filter(like="weight").to_numpy()
    assert len(terms) == 8
    assert all(float(f"{weight:.3g}") == weight for weight in weights.flat)
    assert all(words in model.summary() for words in terms.feature)
    values = [[read_off(words, signal) for words in terms.feature] for signal in X[:3]]
    np.testing.assert_allclose(values @ weights + model.intercept_, model.decision_function(X[:3]), atol=1e-4)
    assert model.score(X, y) > 0.93


def test_of_many_channels_the_one_that_matters_is_found():
    X, y = np.random.default_rng(0).normal(size=(120, 20, 16)), np.arange(120) % 2
    X[:, 17, 4:10] += 2 * y[:, None]
    assert SignalClassifier(max_terms=2).fit(X, y).describe().feature[0].startswith("channel 17")
