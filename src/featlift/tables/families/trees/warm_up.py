"""Compile the trees' loops on made-up rows, so that other processes can do it while a first fit starts."""

import gc
import sys

import numpy as np

from featlift.losses.targets import Targets
from featlift.tables.families.trees.bitsliced import find_leaves
from featlift.tables.families.trees.booster import Batch, Rows
from featlift.tables.families.trees.growing import Binned, Growth
from featlift.tables.families.trees.trees import Trees

_CODES = np.ones((1000, 2), np.uint8)


def grow() -> None:
    """The loops that grow trees."""
    binned = Binned(_CODES, np.full(2, 2), np.zeros(2, bool), np.arange(2), np.zeros(2, np.int64))
    rows = Rows.of(binned, Targets.of_classes(np.arange(len(_CODES)) % 2, 2, np.ones(len(_CODES))))
    rng = np.random.default_rng(0)
    rows.sample(1.0, rng).grow(1, Growth(1, 1, 1, 0.0, 1.0, 1.0), rng)


def apply() -> None:
    """The loops that send rows through trees, and that read their leaves."""
    from featlift.tables.families.trees.conditions import conditions_of, met_shares

    stump = Trees(np.array([3]), np.array([0, -1, -1], np.int32), np.zeros((1, 1), np.uint64))
    Batch(stump, np.zeros((2, 1)), np.zeros(2)).scores(_CODES)
    find_leaves(_CODES, stump.steps, 0, 1)
    met_shares(conditions_of(stump.routes), _CODES.T.copy())


JOBS = {job.__name__: job for job in (grow, apply)}

if __name__ == "__main__":
    gc.disable()  # Compiling makes many small objects, and little garbage.
    JOBS[sys.argv[1]]()
