"""Tables 1 and 2 of Classifying Signals With Local Classifiers, and its three proposed extensions.

python -m benchmarks.local_classifiers_paper [--seeds N]
"""

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import markdown
from featlift import DiscriminativeLifting, LocalVotingClassifier, ProximalSVC
from featlift.datasets import make_cylinder_bell_funnel, make_waveform

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]

TEST_SIGNALS = 3000
GENERATORS = {"Waveform": make_waveform, "Shape": make_cylinder_bell_funnel}
READINGS = [
    ("Waveform", 300, 4),
    ("Waveform", 300, 8),
    *(("Shape", n, 4) for n in (300, 600, 1200)),
    ("Shape", 600, 8),
]


def error(model, split: Split) -> float:
    return 1 - model.fit(*split[:2]).score(*split[2:])


def drawn(generator: Callable, count: int, seed: int) -> Split:
    return *generator(count, seed), *generator(TEST_SIGNALS, 1000 + seed)


def tables(split: Split, window: int) -> dict[str, float]:
    """CART with C4.5's criterion and least leaf stands in for it. The paper's PSVM is one against one."""
    raw, lifted = (
        DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0) for _ in "12"
    )
    return {
        "Tree, raw": error(raw, split),
        "Tree, lifted": error(make_pipeline(DiscriminativeLifting(window), lifted), split),
        "Vote of 3": error(LocalVotingClassifier(3, window=window), split),
        "Vote of 15": error(LocalVotingClassifier(15, window=window), split),
        "Proximal SVM": error(OneVsOneClassifier(ProximalSVC()), split),
        "Leaves, raw": raw.get_n_leaves(),
        "Leaves, lifted": lifted.get_n_leaves(),
    }


def local_variance(count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """White noise, twice as strong at 16 of 128 samples in the second class."""
    X, y = np.random.default_rng(seed).standard_normal((count, 128)), np.arange(count) % 2
    X[y == 1, 50:66] *= 2
    return X, y


def extensions(seed: int) -> dict[str, float]:
    digits = load_digits()
    train, test, labels, answers = train_test_split(
        digits.images, digits.target, test_size=0.5, random_state=seed
    )
    images, rows = (
        (train, labels, test, answers),
        (train.reshape(-1, 64), labels, test.reshape(-1, 64), answers),
    )
    variance, shape = drawn(local_variance, 300, seed), drawn(make_cylinder_bell_funnel, 600, seed)
    cases = {
        "Digits, rows end to end": (rows, {}),
        "Digits, ndim=2": (images, {"ndim": 2}),
        "Local variance, linear": (variance, {}),
        "Local variance, quadratic": (variance, {"kernel": "quadratic"}),
        "Local variance, gaussian": (variance, {"kernel": "gaussian"}),
        "Shape, vote": (shape, {}),
        "Shape, blend": (shape, {"combine": "blend"}),
        "Shape, gaussian blend": (shape, {"combine": "blend", "kernel": "gaussian"}),
    }
    return {
        name: error(LocalVotingClassifier(**settings), split) for name, (split, settings) in cases.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(parser.parse_args().seeds)
    runs = {
        f"{name}, {count} signals, window {window}": pd.DataFrame(
            tables(drawn(GENERATORS[name], count, seed), window) for seed in seeds
        )
        for name, count, window in READINGS
    }
    for summary in ("mean", "std"):
        print(
            markdown(
                pd.DataFrame({name: one.agg(summary) for name, one in runs.items()}).T.rename_axis(summary)
            )
        )
    print(markdown(pd.DataFrame(map(extensions, seeds)).agg(["mean", "std"]).T.rename_axis("Error")))
