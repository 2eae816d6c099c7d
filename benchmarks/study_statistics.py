"""The evoked-potential study on simulations: its false findings, and its power beside MNE's tests.

python -m benchmarks.study_statistics {calibration,drift,paper,power,runs} [--runs N] [--only WORDS]
"""

import argparse
import re
import warnings
from itertools import product
from zlib import crc32

import numpy as np
import pandas as pd

from benchmarks.harness import markdown
from benchmarks.study_designs import DRIFTING, EFFECTS_IN_RUNS, NULL, Design, noise
from featlift import InputError, InputWarning, study_evoked

PAPER_INTERVALS = ((2.9, 4.0), (11.7, 12.8))


def outcome(given: dict, seed: int) -> dict[str, bool]:
    """Whether a study has a finding in the frame that its design is about, and whether it was refused."""
    frame = given.pop("frame", "findings")
    try:
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            study = study_evoked(**given, random_state=seed)
    except InputError:
        return {"Any finding": False, "Refused": True}
    return {"Any finding": len(getattr(study, frame)) > 0, "Refused": False}


def shares(designs: dict[str, Design], runs: int, only: str) -> pd.DataFrame:
    rows = [
        {"Study": name} | outcome(design(np.random.default_rng([seed, crc32(name.encode())])), seed)
        for name, design in designs.items()
        if re.search(only, name)
        for seed in range(runs)
    ]
    return pd.DataFrame(rows).groupby("Study", sort=False).mean()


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
        flagged = study.agreement["disagrees"]
        rows.append(
            {
                "Peak, in noise deviations": size,
                "Subjects with both": sum(finds_both(own) for _, own in study.intervals.groupby("subject"))
                / 5,
                "Both across subjects": finds_both(study.shared_intervals),
                "Wrong labels disagreeing": flagged[wrong].mean(),
                "Right labels disagreeing": flagged[~wrong].mean(),
                "Put down to chance": sum(one.disagreeing_by_chance for one in study.cohorts) / len(wrong),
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
    designs = {"calibration": NULL, "drift": DRIFTING, "runs": EFFECTS_IN_RUNS}
    others = {"paper": (paper, 20), "power": (power, 200)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*designs, *others])
    parser.add_argument("--runs", type=int)
    parser.add_argument("--only", default="", help="A pattern for the names of the designs to run.")
    arguments = parser.parse_args()
    if arguments.part in designs:
        print(markdown(shares(designs[arguments.part], arguments.runs or 1000, arguments.only)))
    else:
        run, usual_runs = others[arguments.part]
        print(markdown(run(arguments.runs or usual_runs)))
