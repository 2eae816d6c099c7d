"""The study's time and memory, beside MNE's SlidingEstimator under as many permutations.

python -m benchmarks.study_speed --data DIR

The peer is timed on two permutations of at most 50 time points, and scaled up.
"""

import argparse
import resource
from functools import partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from mne.decoding import SlidingEstimator, cross_val_multiscore
from sklearn.linear_model import RidgeClassifier

from benchmarks.harness import markdown, timed
from featlift import study_evoked

PERMUTATIONS = 999


def sliding_seconds(X: np.ndarray, y: np.ndarray) -> float:
    """Five-fold decoding at every time, with a linear model like ours, for the labels and each shuffle."""
    rng, some = np.random.default_rng(0), X[..., :50]
    decoder = SlidingEstimator(RidgeClassifier(), scoring="balanced_accuracy")
    seconds = timed(lambda: cross_val_multiscore(decoder, some, rng.permutation(y), cv=5), 2)[0]
    return seconds * X.shape[2] / some.shape[2] * (PERMUTATIONS + 1)


def cases(data: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    rng, muse = np.random.default_rng(0), np.load(data / "signals/evoked/muse_p300.npz")
    large, y = rng.standard_normal((500, 64, 1000)), np.arange(500) % 2
    large[1::2, :16, 300:500] += 0.3
    first = muse["subject"] == 1
    return {
        "100 x 1 x 1,500": (rng.standard_normal((100, 1, 1500)), y[:100]),
        "muse_p300, subject 1: 3,038 x 4 x 128": (muse["X"][first], muse["y"][first]),
        "500 x 64 x 1,000": (large, y),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    mne.set_log_level("error")
    rows = {}
    for name, (X, y) in cases(parser.parse_args().data).items():
        run = partial(study_evoked, X, y, permutations=PERMUTATIONS)
        ours, alone, theirs = timed(run, 2)[0], timed(partial(run, n_jobs=1), 2)[0], sliding_seconds(X, y)
        rows[name] = {
            "featlift": ours,
            "One thread": alone,
            "SlidingEstimator": theirs,
            "Ratio": theirs / alone,
        }
    print(markdown(pd.DataFrame(rows).T.rename_axis("Seconds; trials x channels x samples"), 2))
    print(f"Peak memory of this process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
