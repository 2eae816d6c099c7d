"""Simulated studies, each with a trap of its own. A design makes the arguments of `study_evoked`.

Trials have 2 channels of 128 samples of autocorrelated noise. Drifts and effects are in its deviations.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.signal import lfilter

Rng = np.random.Generator
Design = Callable[[Rng], dict]
Drift = Callable[[Rng, int], np.ndarray]

SHAPE = (2, 128)
BUMP = np.zeros(SHAPE)
BUMP[0, 40:60] = np.hanning(20)


def noise(rng: Rng, *shape: int, memory: float = 0.95) -> np.ndarray:
    """Stationary first-order autoregressive noise of unit variance."""
    shocks = rng.standard_normal(shape)
    shocks[..., 1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)


def mixed(rng: Rng, counts: tuple[int, int], gain: float | np.ndarray = 1, **settings: object) -> dict:
    """Trials in random order, with the noise of the first condition times `gain`."""
    y = rng.permutation(np.repeat([0, 1], counts))
    X = noise(rng, len(y), *SHAPE)
    X[y == 0] *= gain
    return {"X": X, "y": y, **settings}


def with_artefacts(rng: Rng, counts: tuple[int, int], gain: float = 1) -> dict:
    given = mixed(rng, counts, gain)
    given["X"][rng.random(sum(counts)) < 0.05] *= 10
    return given


def with_tails(rng: Rng, draw: Callable[[Rng, tuple], np.ndarray]) -> dict:
    y = rng.permutation(80) >= 12
    return {"X": draw(rng, (80, *SHAPE)) * (2 - y)[:, None, None], "y": y}


def offset_blocks(rng: Rng) -> dict:
    blocks = np.arange(60) // 20
    y = np.concatenate([rng.permutation(20) < count for count in (4, 10, 16)])
    return {"X": noise(rng, 60, *SHAPE) + 2 * noise(rng, 3, *SHAPE)[blocks], "y": y, "blocks": blocks}


def people(rng: Rng, counts: tuple[int, int], trials: tuple[int, int], spreads: tuple[float, float]) -> dict:
    """Two groups of subjects, in random order, each with its number of trials and its spread of subjects."""
    groups = rng.permutation(np.repeat([0, 1], counts))
    subjects = np.repeat(np.arange(len(groups)), np.array(trials)[groups])
    own = noise(rng, len(groups), *SHAPE) * np.array(spreads)[groups, None, None]
    X = noise(rng, len(subjects), *SHAPE) + own[subjects]
    return {"X": X, "y": groups[subjects], "subjects": subjects, "between_subjects": True}


def repeated(rng: Rng, pick: Callable[[Rng, np.ndarray], np.ndarray], counts: tuple[int, int]) -> dict:
    given = mixed(rng, counts)
    rows = pick(rng, given["y"])
    return {name: values[rows] for name, values in given.items()}


def repeated_people(rng: Rng) -> dict:
    """Each subject comes twice, under two names."""
    given = people(rng, (8, 8), (3, 3), (2, 2))
    twice = {name: np.concatenate([given[name]] * 2) for name in ("X", "y")}
    return given | twice | {"subjects": np.append(given["subjects"], given["subjects"] + 16)}


def several(rng: Rng, frame: str, effects: Callable[[Rng], np.ndarray]) -> dict:
    """Subjects of 30 trials, each with an effect of its own size. `frame` should stay empty."""
    sizes = effects(rng)
    subjects = np.repeat(np.arange(len(sizes)), 30)
    y = np.concatenate([rng.permutation(30) % 2 for _ in sizes])
    X = noise(rng, len(y), 128) + np.outer(y * sizes[subjects], BUMP[0])
    return {"X": X, "y": y, "subjects": subjects, "frame": frame}


def in_runs(rng: Rng, run: int, drift: Drift | None = None, effect: float = 0, count: int = 80) -> dict:
    y = np.arange(count) // run % 2
    X = noise(rng, count, *SHAPE) + effect * np.multiply.outer(y, BUMP)
    return {"X": X + drift(rng, count) if drift else X, "y": y}


def people_in_runs(rng: Rng, drift: Drift | None) -> dict:
    """Ten patients and then ten controls, with one trial each."""
    return in_runs(rng, 10, drift, count=20) | {"subjects": np.arange(20), "between_subjects": True}


def all_in_halves(rng: Rng, frame: str) -> dict:
    """Eight subjects, in each of whom a wave grows a little through the session."""
    parts = [in_runs(rng, 20, trend(0.6, BUMP), count=40) for _ in range(8)]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in ("X", "y")}
    return joined | {"subjects": np.repeat(np.arange(8), 40), "frame": frame}


def trend(rise: float, pattern: np.ndarray | float = 1) -> Drift:
    return lambda rng, count: np.linspace(0, rise, count)[:, None, None] * pattern


def walk(step: float, shape: tuple[int, int] = (1, 1)) -> Drift:
    """A random walk of the baseline, or with a `shape` of every sample."""
    return lambda rng, count: step * noise(rng, count, *shape).cumsum(axis=0)


def run_offsets(rng: Rng, count: int) -> np.ndarray:
    return 0.3 * noise(rng, count // 10, *SHAPE).repeat(10, axis=0)


def oversampled(rng: Rng, y: np.ndarray) -> np.ndarray:
    return np.append(np.flatnonzero(y), rng.choice(np.flatnonzero(y == 0), y.sum()))


_EARLY = np.where(np.arange(128) < 50, 3, 1)
NULL: dict[str, Design] = {
    "30 and 30 trials": partial(mixed, counts=(30, 30)),
    "9 and 51 trials, 5% artefacts": partial(with_artefacts, counts=(9, 51)),
    "blocks that differ in offset and shares": offset_blocks,
    "12 and 68 trials, the few twice as noisy": partial(mixed, counts=(12, 68), gain=2),
    "12 and 68 trials, the many twice as noisy": partial(mixed, counts=(12, 68), gain=0.5),
    "12 and 68 trials, the few 3 times as noisy on one channel": partial(
        mixed, counts=(12, 68), gain=np.c_[[3, 1]]
    ),
    "30 and 30 trials, one set 3 times as noisy early on": partial(mixed, counts=(30, 30), gain=_EARLY),
    "12 and 68 trials, the few twice as noisy, t with 3 degrees": partial(
        with_tails, draw=lambda rng, shape: rng.standard_t(3, shape)
    ),
    "12 and 68 trials, the few twice as noisy, skewed": partial(
        with_tails, draw=lambda rng, shape: rng.exponential(1, shape) - 1
    ),
    "every trial twice": partial(repeated, pick=lambda rng, y: np.arange(80) // 2, counts=(20, 20)),
    "trials drawn with replacement": partial(
        repeated, pick=lambda rng, y: rng.choice(60, 60), counts=(30, 30)
    ),
    "12 trials oversampled to 68": partial(repeated, pick=oversampled, counts=(12, 68)),
    "8 and 8 subjects": partial(people, counts=(8, 8), trials=(5, 5), spreads=(2, 2)),
    "5 subjects of 3 trials and 15 of 12": partial(people, counts=(5, 15), trials=(3, 12), spreads=(0, 0)),
    "8 and 24 subjects, the few twice as varied": partial(
        people, counts=(8, 24), trials=(4, 4), spreads=(2, 1)
    ),
    "8 and 24 subjects, the many twice as varied": partial(
        people, counts=(8, 24), trials=(4, 4), spreads=(1, 2)
    ),
    "every subject twice": repeated_people,
    "across 5 subjects, of whom one has an effect": partial(
        several, frame="across_subjects", effects=lambda rng: np.eye(5)[0] * 3
    ),
    "across 2 subjects with opposite effects": partial(
        several, frame="across_subjects", effects=lambda rng: np.array([2, -2])
    ),
    "population of 10 whose effects average 0": partial(
        several, frame="population", effects=lambda rng: rng.normal(0, 0.5, 10)
    ),
    "30 and 30 trials, fdr": partial(mixed, counts=(30, 30), correction="fdr"),
    "12 and 12 trials, paper's rule": partial(mixed, counts=(12, 12), correction="paper"),
}
DRIFTING: dict[str, Design] = {
    "sorted, no drift": partial(in_runs, run=40),
    "halves, baseline walks by 0.1 a trial": partial(in_runs, run=40, drift=walk(0.1)),
    "halves, baseline walks by 0.5 a trial": partial(in_runs, run=40, drift=walk(0.5)),
    "halves, every sample walks by 0.05 a trial": partial(in_runs, run=40, drift=walk(0.05, SHAPE)),
    "halves, baseline rises by 0.7": partial(in_runs, run=40, drift=trend(0.7)),
    "halves, baseline rises by 2": partial(in_runs, run=40, drift=trend(2)),
    "halves, one brief wave grows by 1.2": partial(in_runs, run=40, drift=trend(1.2, BUMP)),
    "runs of 20, baseline walks by 0.2 a trial": partial(in_runs, run=20, drift=walk(0.2)),
    "runs of 10, baseline walks by 0.5 a trial": partial(in_runs, run=10, drift=walk(0.5)),
    "runs of 10, baseline rises by 4": partial(in_runs, run=10, drift=trend(4)),
    "runs of 10, each with an offset of 0.3": partial(in_runs, run=10, drift=run_offsets),
    "runs of 5, every sample walks by 0.3 a trial": partial(in_runs, run=5, drift=walk(0.3, SHAPE)),
    "10 and 10 subjects, sorted, no drift": partial(people_in_runs, drift=None),
    "10 and 10 subjects, baseline rises by 3": partial(people_in_runs, drift=trend(3)),
    "10 and 10 subjects, baseline walks by 0.5 a subject": partial(people_in_runs, drift=walk(0.5)),
    "across 8 subjects in halves, a wave grows by 0.6": partial(all_in_halves, frame="across_subjects"),
    "population of 8 in halves, a wave grows by 0.6": partial(all_in_halves, frame="population"),
}
EFFECTS_IN_RUNS: dict[str, Design] = {
    f"peak {peak}, {order}": partial(in_runs, run=run, drift=drift, effect=peak)
    for peak in (0.6, 1, 1.5)
    for order, run, drift in (
        ("alternating", 1, None),
        ("sorted", 40, None),
        ("runs of 10, baseline rises by 4", 10, trend(4)),
    )
}
