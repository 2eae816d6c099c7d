import numpy as np
import pytest

from featlift.device import Device
from featlift.signals.families.convolutions.arrays import (
    bank_responses,
    events,
    features_on,
    interval_means,
    interval_slices,
)
from featlift.signals.families.convolutions.banks import (
    INTERVALS,
    LOSSES,
    PEAK,
    SHARE,
    SLOPE,
    WINS,
    draw_banks,
)
from featlift.signals.families.convolutions.sliding import (
    pooled_features,
    pooled_scores,
    position_shares,
    with_thresholds,
)


def make(channels, lengths):
    rng = np.random.default_rng(0)
    signals = rng.normal(size=(len(lengths), channels, max(lengths))).astype(np.float32)
    for signal, length in zip(signals, lengths, strict=True):
        signal[:, length:] = np.nan
    return with_thresholds(draw_banks(np.ones(channels, bool), max(lengths), rng), signals, rng), signals


def naive_bank(banks, bank, signal):
    trace = banks.mixes[bank] @ signal[:, ~np.isnan(signal[0])].astype(float)
    trace = np.diff(trace, prepend=trace[0]) if banks.orders[bank] == SLOPE else trace
    scale, width = banks.scales[bank], min(banks.widths[bank], len(trace))
    step, taps = max(1, scale // 4), banks.taps[bank].astype(float)

    def mean_at(centre):
        start = min(max(centre - width // 2, 0), len(trace) - width)
        return trace[start : start + width].mean()

    seen = [[mean_at(t + step // 2 + k * scale) for k in range(-4, 5)] for t in range(0, len(trace), step)]
    responses = seen @ taps.T / np.linalg.norm(taps, axis=1)
    rivals = responses.reshape(-1, 8, 16)
    wins = (rivals >= rivals.max(1, keepdims=True) - 1e-9) * rivals.clip(0)
    losses = (rivals <= rivals.min(1, keepdims=True) + 1e-9) * (rivals < -1e-6)
    series = responses > banks.thresholds[bank], responses, wins.reshape(-1, 128), losses.reshape(-1, 128)
    edges = np.arange(5) * len(responses) // 4
    quarters = [np.array(series)[:, edges[q] : max(edges[q + 1], edges[q] + 1)] for q in range(4)]
    for first, stop in INTERVALS:
        share, _, won, lost = np.mean([part.mean(axis=1) for part in quarters[first:stop]], axis=0)
        yield share, np.vstack([part[1] for part in quarters[first:stop]]).max(axis=0), won**0.5, lost**0.5


@pytest.mark.parametrize(("channels", "lengths"), [(1, [2, 2]), (3, [5, 41]), (1, [150, 3])])
def test_the_compiled_loops_match_the_definition(channels, lengths):
    banks, signals = make(channels, lengths)
    features = pooled_features(banks, signals).reshape(-1, *banks.feature_shape)
    naive = [[list(naive_bank(banks, bank, signal)) for bank in range(len(banks))] for signal in signals]
    # The loops let a near tie win too.
    assert (np.abs(features - np.swapaxes(naive, 1, 2)) > 1e-4).mean() < 1e-3


def test_array_operations_match_the_compiled_loops(device):
    (banks, signals), device = make(2, [70, 2, 70, 33]), Device.named(device)
    features = device.get(features_on(device, banks, signals, samples=80))
    assert (np.abs(features - pooled_features(banks, signals)) > 1e-4).mean() < 1e-4


def test_scores_are_features_times_weights_whatever_the_batch():
    banks, signals = make(1, [40] * 5)
    features = pooled_features(banks, signals)
    weights = np.random.default_rng(1).normal(size=(features.shape[1], 3)).astype(np.float32)
    scores = pooled_scores(banks, signals, weights)
    np.testing.assert_allclose(scores, features.astype(float) @ weights, atol=2e-3)
    np.testing.assert_array_equal(scores[3:4], pooled_scores(banks, signals[3:4], weights))


def test_every_live_channel_is_read_and_no_flat_one():
    live = np.arange(300) % 3 > 0
    np.testing.assert_array_equal(draw_banks(live, 50, np.random.default_rng(0)).mixes.any(axis=0), live)


@pytest.mark.parametrize("length", [2, 70])
def test_positions_share_the_score_as_the_definition_does(length):
    (banks, signals), rng = make(2, [length] * 5), np.random.default_rng(0)
    features = pooled_features(banks, signals).reshape(-1, *banks.feature_shape)
    means, weights = features.mean(axis=0) + 0.1, rng.normal(size=(*banks.feature_shape, 2))
    found = position_shares(banks, signals, means.ravel(), weights.reshape(-1, 2))
    for bank, (shares, responses) in enumerate(zip(found, bank_responses(banks, signals), strict=True)):
        naive, count = np.zeros(shares.shape), responses.shape[1]
        happened = dict(zip((SHARE, WINS, LOSSES), events(responses, banks.thresholds[bank]), strict=True))
        for interval, (part, evenly) in enumerate(
            zip(interval_slices(count), interval_means(count), strict=True)
        ):
            own, usual = features[:, interval, bank, :, None], means[interval, bank]
            parts = {SHARE: happened[SHARE] - usual[SHARE]}
            parts |= {s: (happened[s] - usual[s] ** 2) / (own[:, s] + usual[s]) for s in (WINS, LOSSES)}
            for statistic, values in parts.items():
                naive += evenly * (values @ weights[interval, bank, statistic]).mT
            is_peak = np.arange(count)[:, None] == part.start + responses[:, part].argmax(axis=1)[:, None]
            naive += (is_peak * (own[:, PEAK] - usual[PEAK]) @ weights[interval, bank, PEAK]).mT
        np.testing.assert_allclose(shares.sum(axis=2), naive.sum(axis=2), atol=0.02)
        # Rounding may settle a tie for the peak otherwise.
        assert length == 2 or np.median(abs(shares - naive)) < 1e-3 * abs(naive).mean()
