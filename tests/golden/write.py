"""Write small models of the present format, with inputs and answers: python tests/golden/write.py [NAME...]

Once a format is released, its files are never written again: they show that old models still open.
A new kind of record gets a new entry in `models`, and only missing files are written.
"""

import sys
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
import pandas as pd

import featlift
from featlift.io.tables.reading import Reading
from featlift.persistence.archive import FORMAT
from featlift.persistence.model_file import write_model
from featlift.signals.inputs import as_signals

FOLDER = Path(__file__).parent / f"format{FORMAT}"
KEPT_ROWS = 12
ONE_FAMILY = {
    "signals_rhythms": "rhythms",
    "signals_slopes": "smoothed slopes",
    "signals_quantiles": "quantiles",
}


def table(rng, count=400):
    X = pd.DataFrame(rng.normal(size=(count, 3)).round(2), columns=["a", "b", "c"])
    X["ward"] = rng.choice(["east", "west", "süd"], count)
    X["seen"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, count), "D")
    amount = (
        np.sin(2 * X.a) * X.b + (X.c > 0.5) * (X.ward == "east") * 2 + abs(X.c) + rng.normal(size=count) / 4
    )
    X.loc[::9, "c"] = np.nan
    return X, amount


def epochs(rng, count=200):
    """Two channels, with a wave at a fixed time and a difference in power."""
    X, y = rng.normal(size=(count, 2, 16)).round(2), np.arange(count) % 2
    X[y == 1, :, 1:3] += 0.75
    X[y == 1, 0] *= 1.125
    return X, y


def hums(rng, count=120):
    """Three channels, two of which see a rhythm that is louder in one class."""
    y, phases = np.arange(count) % 2, rng.uniform(0, 7, (count, 1, 1))
    hum = np.array([[1.0], [0.6], [0.0]]) * np.sin(1.2 * np.arange(48) + phases)
    return (rng.normal(size=(count, 3, 48)) + y[:, None, None] * hum).round(2), y


def spectra(rng, count=60):
    amounts = rng.random(count)
    band = np.exp(-(((np.arange(24) - 9) / 2) ** 2))
    return (rng.normal(size=(count, 24)).cumsum(axis=1) / 20 + amounts[:, None] * band).round(3), amounts**2


def medians(rng, count=300):
    """Heavy tails hide a shift from all but the quantiles."""
    y = np.arange(count) % 2
    return (rng.standard_cauchy((count, 32)) + 0.7 * y[:, None]).round(2), y


def keep_only(family, estimator):
    """Drop the other families' blocks. The sliding shapes take most of a megabyte."""
    blocks = tuple(block for block in estimator.model_.blocks if block.family == family)
    assert blocks, f"The {family} were not kept."
    estimator.model_ = replace(estimator.model_, blocks=blocks)


def named_epochs(signals, y):
    info = mne.create_info(["C3", "C4"], 100.0, "eeg")
    info.set_montage(
        mne.channels.make_dig_montage({"C3": [-0.07, 0, 0.07], "C4": [0.07, 0, 0.07]}, coord_frame="head")
    )
    events = np.column_stack([100 * np.arange(len(y)), 0 * y, y + 1])
    return mne.EpochsArray(signals, info, events, event_id={"rest": 1, "move": 2}, verbose="error")


def windows(signals, y):
    frame = pd.DataFrame(np.hstack(signals).T, columns=["ax", "ay"]).assign(label=y.repeat(16))
    return featlift.cut_windows(frame, 2, sfreq=8)


def models(rng):
    """Each model's name, estimator and training data. Families are fitted apart, to keep the files small."""
    X, amount = table(rng)
    two, three = np.where(amount > 1, "high", "low"), np.digitize(amount, [0.5, 1.5])
    bits, parity = featlift.datasets.make_parity(7)
    shops = rng.integers(0, 300, 3000)
    is_busy = rng.normal(size=300)[shops] + rng.normal(size=3000) / 3 > 0
    signals, y = epochs(rng)

    follow_up = pd.DataFrame({"time": np.exp(-amount).round(1), "event": X.b > -1})

    def of(*families):
        return featlift.SupportFeatureClassifier(families=families)

    return [
        ("table", of("columns", "windows", "kernels"), X, two),
        ("table_boxes", of("boxes"), X[:40], three[:40]),
        ("table_projections", of("projections"), X, X.a + X.b > 0),
        ("table_clusters", of("clusters"), bits, parity),
        ("table_lookups", of("windows"), pd.DataFrame({"shop": shops}, dtype="category"), is_busy),
        ("table_small", featlift.SupportFeatureClassifier(max_terms=6), X, two),
        ("table_curves", featlift.SupportFeatureRegressor(interactions=2), X, amount),
        ("table_number", featlift.SupportFeatureRegressor(families=("windows",)), X, amount),
        *(
            (
                f"table_{loss}",
                featlift.SupportFeatureRegressor(families=("columns",), loss=loss),
                X,
                np.exp(amount),
            )
            for loss in ("poisson", "gamma", "tweedie")
        ),
        ("table_survival", featlift.SupportFeatureSurvival(families=("columns",)), X, follow_up),
        ("support_features", featlift.SupportFeatures(), X[:80], two[:80]),
        ("proximal", featlift.ProximalSVC(), X, two),
        ("signals", featlift.SignalClassifier(), signals, y),
        ("signals_small", featlift.SignalClassifier(max_terms=4), signals, y),
        ("signals_rhythms", featlift.SignalClassifier(), *hums(rng)),
        ("signals_powers", featlift.SignalClassifier(max_terms=2), *hums(rng)),
        ("signals_slopes", featlift.SignalRegressor(), *spectra(rng)),
        ("signals_quantiles", featlift.SignalClassifier(), *medians(rng)),
        ("lifting", featlift.DiscriminativeLifting(levels=2), signals, y),
        (
            "lifting_kernel",
            featlift.DiscriminativeLifting(levels=1, kernel="gaussian"),
            signals[:30, 0],
            y[:30],
        ),
        ("events", featlift.LocalVotingClassifier(3, levels=2), named_epochs(signals, y), y + 1),
        ("windows", featlift.LocalVotingClassifier(3, levels=2), *windows(signals, y)[:2]),
        ("vote", featlift.LocalVotingClassifier(3, levels=2), signals, y),
    ]


def main():
    FOLDER.mkdir(exist_ok=True)
    for name, estimator, X, y in models(np.random.default_rng(0)):
        path = FOLDER / f"{name}.featlift"
        if path.exists() or name not in (sys.argv[1:] or [name]):
            continue
        estimator.fit(X, y)
        if name in ONE_FAMILY:
            keep_only(ONE_FAMILY[name], estimator)
        write_model(estimator, path, Reading("state", "high", ",", ".") if name == "table" else None)
        method = next(m for m in ("decision_function", "predict", "transform") if hasattr(estimator, m))
        rows = X[:KEPT_ROWS]
        arrays = {"answers": getattr(estimator, method)(rows), "method": method}
        if isinstance(rows, pd.DataFrame):
            rows.to_csv(path.with_suffix(".csv"), index=False)
        else:
            arrays["X"] = np.asarray(as_signals(rows))
        np.savez_compressed(path.with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    main()
