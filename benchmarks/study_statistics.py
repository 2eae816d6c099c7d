"""The evoked-potential study on simulations: its false findings, and its power beside MNE's tests.

python -m benchmarks.study_statistics {calibration,paper,power} [--runs N]
"""

from __future__ import annotations

import argparse
from itertools import product

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.harness import markdown
from featlift import study_evoked

PAPER_INTERVALS = ((2.9, 4.0), (11.7, 12.8))


def noise(rng: np.random.Generator, *shape: int, memory: float = 0.95) -> np.ndarray:
    """Stationary first-order autoregressive noise of unit variance."""
    shocks = rng.standard_normal(shape)
    shocks[..., 1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


def null_studies(rng: np.random.Generator) -> dict[str, dict]:
    """Studies with no effect, each with a trap of its own."""
    trials, people = noise(rng, 60, 2, 128), np.repeat(np.arange(16), rng.integers(3, 9, 16))
    even, runs = np.arange(60) % 2, np.arange(60) // 20
    uneven = np.concatenate([rng.permutation(20) < count for count in (4, 10, 16)])
    own = noise(rng, len(people), 2, 128) + 2 * noise(rng, 16, 2, 128)[people]
    artefacts = trials * np.where(rng.random((60, 1, 1)) < 0.05, 10, 1)
    drifting = trials + 2 * noise(rng, 3, 2, 128)[runs]
    few = np.repeat(np.arange(20), [3] * 5 + [12] * 15)
    return {
        "30 and 30 trials": {"X": trials, "y": even},
        "51 and 9 trials, 5% artefacts": {"X": artefacts, "y": np.arange(60) % 7 == 0},
        "runs that differ in offset and shares": {"X": drifting, "y": uneven, "blocks": runs},
        "8 and 8 subjects": {"X": own, "y": people % 2, "subjects": people, "between_subjects": True},
        "5 subjects of 3 trials and 15 of 12": {
            "X": noise(rng, 195, 128),
            "y": few < 5,
            "subjects": few,
            "between_subjects": True,
        },
        "30 and 30 trials, fdr": {"X": trials, "y": even, "correction": "fdr"},
        "12 and 12 trials, paper's rule": {"X": trials[:24], "y": even[:24], "correction": "paper"},
    }


def calibration(runs: int) -> pd.DataFrame:
    rows = []
    for seed in range(runs):
        rng = np.random.default_rng(seed)
        studies = {
            name: study_evoked(**study, random_state=seed) for name, study in null_studies(rng).items()
        }
        row = {name: len(study.findings) > 0 for name, study in studies.items()}
        X, y, subjects = noise(rng, 200, 128), np.arange(200) % 2, np.arange(200) // 40
        X[(y == 1) & (subjects == 0)] += 2 * np.sin(np.arange(128) / 3)
        across = study_evoked(X, y, subjects=subjects, random_state=seed).across_subjects
        rows.append(row | {"across 5 subjects, of whom one has an effect": len(across) > 0})
    return pd.DataFrame(rows).mean().rename_axis("Study").to_frame("Share with any finding")


def paper_study(rng: np.random.Generator, size: float) -> tuple[dict, np.ndarray]:
    """Five subjects, 150 ms at 10 kHz, two brief effects, and which labels are wrong: one in ten."""
    times, counts = np.arange(1500) / 10, [45, 60, 70, 85, 100]
    truth = np.concatenate([rng.permutation(count) % 2 for count in counts])
    wrong = np.concatenate([rng.permutation(count) < count / 10 for count in counts])
    effect = sum(np.sin(np.pi * np.clip((times - low) / (high - low), 0, 1)) for low, high in PAPER_INTERVALS)
    X = noise(rng, len(truth), 1500) + size * truth[:, None] * effect
    return {"X": X, "y": truth ^ wrong, "subjects": np.repeat(range(5), counts), "times": times}, wrong


def paper(runs: int) -> pd.DataFrame:
    def finds_both(table: pd.DataFrame) -> bool:
        return all(((table["start"] <= high) & (table["stop"] >= low)).any() for low, high in PAPER_INTERVALS)

    rows = []
    for size, seed in product((1.0, 1.5, 2.0), range(runs)):
        given, wrong = paper_study(np.random.default_rng(seed), size)
        study = study_evoked(**given)
        flagged = study.agreement["likely_wrong"]
        rows.append(
            {
                "Peak, in noise deviations": size,
                "Subjects with both": sum(finds_both(own) for _, own in study.intervals.groupby("subject"))
                / 5,
                "Both across subjects": finds_both(study.shared_intervals),
                "Wrong labels listed": flagged[wrong].mean(),
                "Right labels listed": flagged[~wrong].mean(),
            }
        )
    return pd.DataFrame(rows).groupby("Peak, in noise deviations").mean()


def detections(X: np.ndarray, y: np.ndarray, inside: np.ndarray, seed: int) -> dict[str, bool]:
    """Whether each test finds something that touches the effect, with 499 permutations."""
    from mne.stats import permutation_cluster_test, permutation_t_test

    settings = {"n_permutations": 499, "rng": seed, "verbose": "error"}
    findings = study_evoked(X, y, permutations=499, random_state=seed).findings
    # MNE's maximum-t test takes one sample, so it gets the differences of paired trials.
    by_sample = permutation_t_test(X[y == 1] - X[y == 0], **settings)[1]
    _, clusters, by_cluster, _ = permutation_cluster_test([X[y == 0], X[y == 1]], **settings)
    return {
        "featlift": any(inside[row.start : row.stop + 1].any() for row in findings.itertuples()),
        "Maximum t": bool((by_sample[inside] <= 0.05).any()),
        "Clusters": any(inside[one].any() for one, p in zip(clusters, by_cluster, strict=True) if p <= 0.05),
    }


def power(runs: int) -> pd.DataFrame:
    """A Hann bump at a random place in 512 samples, in 30 of 60 trials."""
    rows, y = [], np.arange(60) % 2
    white, drifting = (
        [(0.0, 5, 1.0), (0.0, 40, 0.4), (0.0, 200, 0.2)],
        [(0.95, 5, 0.7), (0.95, 40, 1.0), (0.95, 200, 0.7)],
    )
    for memory, width, peak in white + drifting:
        for seed in range(runs):
            rng, effect = np.random.default_rng(seed), np.zeros(512)
            start = rng.integers(512 - width)
            effect[start : start + width] = peak * np.hanning(width + 2)[1:-1]
            X = noise(rng, 60, 512, memory=memory) + y[:, None] * effect
            case = {"Autocorrelation": memory, "Width": width, "Peak": peak}
            rows.append(case | detections(X, y, effect > 0, seed))
    return pd.DataFrame(rows).groupby(["Autocorrelation", "Width", "Peak"]).mean()


if __name__ == "__main__":
    parts = {"calibration": (calibration, 1000), "paper": (paper, 20), "power": (power, 200)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--runs", type=int)
    arguments = parser.parse_args()
    run, usual_runs = parts[arguments.part]
    print(markdown(run(arguments.runs or usual_runs)))
