import numpy as np
import pytest

from featlift import SignalClassifier
from featlift.device import Device
from featlift.signals.encoder import SignalEncoder
from featlift.signals.families.convolutions.banks import SLOPE, VALUE
from featlift.signals.families.local.fitting import fit_local
from featlift.signals.families.quantiles.fitting import IntervalQuantiles
from featlift.signals.families.stages import STACKING, STAGES
from featlift.signals.inputs import as_signals
from featlift.signals.rules.block import ProbeBlock
from featlift.signals.rules.probe import Probe
from featlift.signals.training import SignalTraining
from featlift.training.outcomes import Classes
from featlift.training.stacking import Stack


def bumps(count, seed, starts=(50, 51)):
    """Noise in three channels. Every other signal has a bump of 12 samples in channel 1."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    X, starts = rng.normal(size=(count, 3, 128)), rng.integers(*starts, count)
    for signal, start in zip(X[1::2], starts[1::2], strict=True):
        signal[1, start : start + 12] += 5 * np.hanning(12)
    return X, y, starts


@pytest.fixture(scope="module", params=[2, 3])
def blocks(request):
    X, y = np.random.default_rng(0).normal(size=(60, 3, 45)), np.arange(60) % request.param
    X *= 1 + y[:, None, None]
    encoder, (outcome, targets) = SignalEncoder.fitted(as_signals(X)), Classes().learned(y, np.ones(60), None)
    signals = encoder.encode(X)
    training = SignalTraining.of(encoder, signals, outcome, targets, np.ones(60), 0, Device())
    families = [family for family in STAGES[0] if family.supports(training)]
    parts = [part for family in families for part in family.fit(training, None)]
    shapes = Stack(training.scored, STACKING).with_candidates(parts[:1])
    parts += IntervalQuantiles().fit(training, shapes)
    parts.append(fit_local(signals, targets, np.random.default_rng(0)))
    return signals, [block for part in parts for block in part.blocks]


def awkward(signals):
    """The same, then cut short, longer than any in training, with a dead channel, and flat."""
    cases = np.concatenate([signals, np.full_like(signals, np.nan)], axis=2)
    for row, length in enumerate([2, 3, 9, 22, 44]):
        cases[row, :, length:] = np.nan
    cases[5, :, 45:] = signals[6]
    cases[7, 1, :45] = cases[8, :, :45] = 0
    return cases


def assert_adds_up(block, signals):
    """To float32's rounding of the terms of the score."""
    split, features = block.attributions(signals, None), block.features(signals).astype(float)
    rounding = np.finfo(np.float32).eps * (abs(features) @ abs(block.weights)).max()
    totals = split.values.sum(axis=(1, 2)) + split.base
    np.testing.assert_allclose(totals, features @ block.weights, atol=rounding, rtol=0)
    assert not split.values[np.isnan(signals)].any()


def test_each_family_shares_out_its_whole_score(blocks):
    signals, blocks = blocks
    assert len({block.family for block in blocks}) == 5
    for block in blocks:
        assert_adds_up(block, signals)
        assert_adds_up(block, awkward(signals))


def test_a_short_signal_that_is_average_as_far_as_it_goes_has_no_shares(blocks):
    block = next(block for block in blocks[1] if block.family == "window means")
    average = np.repeat(block.average, block.width, axis=1)[None]
    average[..., 20:] = np.nan
    assert not block.attributions(average, None).values.any()
    assert_adds_up(block, average)


@pytest.mark.parametrize("threshold", [None, 1.5], ids=["peak", "share of time"])
@pytest.mark.parametrize("source", [VALUE, SLOPE])
def test_a_probe_shares_out_its_whole_score_where_it_looks(source, threshold):
    signals = np.random.default_rng(0).normal(size=(20, 3, 45)).astype(np.float32)
    probe = Probe(1, source, 2, 2, (-1, 2, -1), 1, 2, True, centre=0.0, unit=1.0, threshold=threshold)
    block = ProbeBlock(np.array([[1.0, -2.0]]), np.array([0.3]), np.ones(1), (probe,))
    assert_adds_up(block, awkward(signals))
    reached = np.argwhere(abs(block.attributions(signals, None).values).max(axis=(0, 3)) > 1e-9)
    # The second quarter is samples 11 to 21, and the shape reaches three samples to either side.
    assert reached.tolist() == [[1, sample] for sample in range(8, 25)]


@pytest.mark.parametrize("max_terms", [None, 4])
def test_explanations_add_up_and_padding_gets_nothing(max_terms):
    X, y, _ = bumps(60, 0)
    rows = [signal[:, : 70 + index] for index, signal in enumerate(X[:58])]
    model = SignalClassifier(max_terms).fit(rows, y[:58] + (np.arange(58) % 4 == 3))
    explanation = model.explain(rows[:6])
    totals = explanation.values.sum(axis=(1, 2)) + explanation.base_values
    np.testing.assert_allclose(totals, model.decision_function(rows[:6]), atol=1e-9 if max_terms else 1e-5)
    assert not explanation.values[0, :, 70:].any()


@pytest.mark.parametrize("max_terms", [None, 5])
@pytest.mark.parametrize("starts", [(50, 51), (5, 110)], ids=["fixed", "moving"])
def test_explanations_point_at_a_planted_bump(max_terms, starts):
    model = SignalClassifier(max_terms).fit(*bumps(100, 0, starts)[:2], channels=["Fz", "Cz", "Pz"])
    X, _, places = bumps(40, 1, starts)
    values, places = model.explain(X[1::2]).values, places[1::2]
    channels, times = np.unravel_index(values.reshape(20, -1).argmax(axis=1), (3, 128))
    assert ((channels == 1) & (times >= places) & (times < places + 12)).mean() >= 0.9
    # The bump is 3% of the samples.
    inside = sum(value[1, place : place + 12].sum() for value, place in zip(values, places, strict=True))
    assert inside > 0.4 * values.sum()
    assert "Cz" in model.describe().feature[0]


def test_shapes_are_named_in_the_users_terms_and_favour_the_right_class():
    X, y, _ = bumps(100, 0)
    model = SignalClassifier(1).fit(X, np.array(["calm", "event"])[y], times=400 + 2 * np.arange(128))
    shape = model.shapes().iloc[0]
    rises = model.transform(X[1::2]).mean() > model.transform(X[::2]).mean()
    assert (shape.channel, shape.favours) == ("channel 1", "event" if rises else "calm")
    assert shape["first"] <= 62 and shape["last"] >= 50
    assert str(400 + 2 * shape["first"]) in shape.feature
    assert np.abs(shape.curve).max() == 1
