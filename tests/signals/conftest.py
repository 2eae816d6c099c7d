"""Backgrounds that are as awkward as real ones, for tests that plant a cause in them."""

import numpy as np
import pytest

RATE = 128


def coloured(rng, shape, gain):
    """Noise of variance 1, whose spectrum is a function of hertz."""
    length = 2 * shape[-1]
    waves = np.fft.rfft(rng.normal(size=(*shape[:-1], length))) * gain(np.fft.rfftfreq(length, 1 / RATE))
    noise = np.fft.irfft(waves)[..., : shape[-1]]
    return noise / noise.std()


@pytest.fixture(scope="session")
def band_noise():
    return lambda rng, shape, low, high: coloured(rng, shape, lambda hertz: (low <= hertz) & (hertz <= high))


@pytest.fixture(scope="session")
def eeg(band_noise):
    """Pink sources and alpha waves whose loudness varies, mixed into all channels, at 128 Hz."""

    def eeg(rng, count, channels, length=128):
        shape = count, channels + 2, length
        sources = coloured(rng, shape, lambda hertz: (1 + hertz) ** -0.5)
        sources[:, :2] += band_noise(rng, (count, 2, length), 8, 12)
        sources *= np.exp(rng.normal(0, 0.25, (*shape[:2], 1)))
        signals = rng.normal(size=(channels, channels + 2)) * np.geomspace(1, 0.3, channels + 2) @ sources
        return signals / signals.std() + rng.normal(0, 0.1, signals.shape)

    return eeg


@pytest.fixture(scope="session")
def spectra():
    """Broad overlapping bands, with scatter and a sloping baseline, at 900, 902, ... nm."""

    def spectra(rng, count, length=200):
        places = np.linspace(0, 1, length)
        pure = np.exp(-(((places - np.linspace(0.05, 0.95, 7)[:, None]) / 0.1) ** 2))
        absorbed = rng.dirichlet(np.full(7, 4), count) @ pure * np.exp(rng.normal(0, 0.15, (count, 1)))
        baselines = rng.normal(0, 0.1, (count, 2)) @ [places**0, places]
        return absorbed + baselines + rng.normal(0, 5e-4, (count, length)), 900 + 2 * np.arange(length)

    return spectra
