"""Whether signal models point at a cause that is planted in real data, and at nothing under shuffled labels.

python -m benchmarks.signal_findings --data DIR [--repeats N]
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import butter, sosfiltfilt

from benchmarks.harness import markdown
from featlift import SignalClassifier, SignalRegressor

_MOST_SIGNALS = 240
_BAND = (0.15, 0.17)  # In cycles a sample.


class Planted(NamedTuple):
    """`cause` is a mask, shaped like one signal."""

    X: np.ndarray
    y: np.ndarray
    cause: np.ndarray


def backgrounds(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    """EEG is (n, channels, time), and spectra are (n, wavelengths)."""
    for path in sorted(folder.glob("rhythms/*.npz")):
        yield path.stem, np.load(path)["X"].astype(float)
    for path in sorted(folder.glob("spectra/*.csv*")):
        yield path.name.partition(".")[0], pd.read_csv(path).drop(columns="target").to_numpy()


def bump(X: np.ndarray, rng: np.random.Generator) -> Planted:
    """Of 12 samples and three standard deviations, on one channel of every other signal."""
    y, cause = np.arange(len(X)) % 2, np.zeros(X.shape[1:], bool)
    channel, start, X = rng.integers(X.shape[1]), rng.integers(20, X.shape[2] - 32), X.copy()
    X[y == 1, channel, start : start + 12] += 3 * np.median(X[:, channel].std(axis=1)) * np.hanning(12)
    cause[channel, start - 2 : start + 14] = True
    return Planted(X, y, cause)


def rhythm(X: np.ndarray, rng: np.random.Generator) -> Planted:
    """A narrow band that two channels see, and that is four times as loud in every other signal."""
    y, pattern = np.arange(len(X)) % 2, np.zeros(X.shape[1])
    pattern[rng.choice(len(pattern), 2, replace=False)] = 1, 0.7
    source = sosfiltfilt(butter(4, _BAND, "band", output="sos", fs=1), rng.normal(size=X[:, :1].shape))
    source *= np.where(y == 1, 0.4, 0.1)[:, None, None] / source.std()
    amplitudes = (pattern * np.median(X.std(axis=2), axis=0))[:, None]
    return Planted(X + amplitudes * source, y, np.broadcast_to(amplitudes > 0, X.shape[1:]))


def absorption(X: np.ndarray, rng: np.random.Generator) -> Planted:
    """A Gaussian band, a hundredth of the spectrum wide, whose height is the target."""
    y, length = rng.normal(size=len(X)), X.shape[1]
    distances = (np.arange(length) - rng.uniform(0.2, 0.8) * length) / max(1.5, length / 100)
    return Planted(
        X + X.std(axis=0).mean() * np.outer(y, np.exp(-(distances**2) / 2)), y, abs(distances) <= 3
    )


def estimator(X: np.ndarray, max_terms: int | None = None) -> Any:
    return (SignalClassifier if X.ndim == 3 else SignalRegressor)(max_terms)


def findings_of(model: Any) -> list[Any]:
    findings = model.model_.encoder.findings
    return sorted([*findings.rhythms, *findings.places], key=lambda finding: -finding.importance)


def names_the_cause(finding: Any, cause: np.ndarray) -> bool:
    """By its strongest channel, and its band or its place."""
    along = np.atleast_2d(cause)[finding.pattern.argmax()]
    if hasattr(finding, "low"):
        return bool(along.all()) and finding.low < _BAND[1] and _BAND[0] < finding.high
    return bool(along[finding.first : finding.last + 1].any()) and not along.all()


def measure(planted: Planted) -> dict[str, float]:
    (X, y, cause), count = planted, 2 * len(planted.X) // 3
    model = estimator(X).fit(X[:count], y[:count])
    new, seen = model.explain(X[count:]).relevance(), model.explain(X[:count]).relevance()
    return {
        "relevance on it": new[cause].sum(),
        "in training": seen[cause].sum(),
        "peak on it": cause.flat[new.argmax()],
        "named first": any(names_the_cause(finding, cause) for finding in findings_of(model)[:1]),
    }


def measure_noise(X: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    y = np.arange(len(X)) % 2 if X.ndim == 3 else rng.normal(size=len(X))
    default, small = estimator(X).fit(X, y), estimator(X, 10).fit(X, y)
    return {"names anything": bool(findings_of(default)), "keeps a rule": not small.describe().empty}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=10)
    options, rng, planted, noise = parser.parse_args(), np.random.default_rng(0), [], []
    for name, signals in backgrounds(options.data):
        for _ in range(options.repeats):
            X = rng.permutation(signals)[:_MOST_SIGNALS]
            for plant in (bump, rhythm) if X.ndim == 3 else (absorption,):
                planted.append({"cause": plant.__name__, "background": name, **measure(plant(X, rng))})
            noise.append({"background": name, **measure_noise(X, rng)})
    print(markdown(pd.DataFrame(planted).groupby(["cause", "background"]).mean(), 2), end="\n\n")
    print(markdown(pd.DataFrame(noise).groupby("background").sum()))


if __name__ == "__main__":
    main()
