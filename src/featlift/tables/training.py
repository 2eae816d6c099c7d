"""The rows that every table family is fitted on."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from zlib import crc32

import numpy as np

from featlift.device import Device
from featlift.linear.targets import Targets
from featlift.model.block import Block
from featlift.model.model import Model
from featlift.parallel import slices, thread_map
from featlift.tables.families.bins import find_bins, find_edges
from featlift.tables.repeats import hash_rows, settle_repeats
from featlift.tables.schema.encoder import TableEncoder

FOLDS = 4
_ALWAYS_SCORED, _MOST_SCORED = 4000, 20_000
_MOST_STRATA = 128


@dataclass(frozen=True, eq=False)
class Training:
    """Encoded rows, shuffled into an order that depends on their content alone.

    So the first rows are a fair sample, and the order of the user's rows makes no difference.
    The first `len(folds)` rows are *scored*: each family gives them scores from fits that saw
    neither them nor their groups. A small table scores all its rows.

    `ordered` is (columns, rows) with each column sorted, gaps last. `codes` are the rows' bins
    between `edges`. `column_order` ranks the columns by content, for random draws among them.
    `origins` are the rows' places in the table that was given.
    """

    encoder: TableEncoder
    inputs: np.ndarray
    targets: Targets
    folds: np.ndarray
    ordered: np.ndarray
    edges: np.ndarray
    codes: np.ndarray
    column_order: np.ndarray
    origins: np.ndarray
    seed: int
    device: Device = field(default_factory=Device)

    @classmethod
    def of(
        cls,
        encoder: TableEncoder,
        inputs: np.ndarray,
        targets: Targets,
        seed: int = 0,
        counts: np.ndarray | None = None,
    ) -> Training:
        """Prepare encoded rows. `counts` are the sample weights, if class weights were applied too."""
        rows, targets = settle_repeats(inputs, targets, targets.weights if counts is None else counts)
        inputs = inputs[rows]
        encoder = encoder.blank_empty(inputs).pool_rare(inputs)
        ordered = np.ascontiguousarray(inputs.T)
        ordered = ordered.copy() if np.shares_memory(ordered, inputs) else ordered
        thread_map(lambda part: ordered[part].sort(), slices(len(ordered), 1 + 2**17 // len(inputs)))
        edges = find_edges(ordered, encoder.levels)
        parts = slices(len(inputs), 1 + 2**16 // len(ordered))
        codes = np.vstack(thread_map(lambda part: find_bins(inputs[part], edges), parts))
        order, column_order = _content_order(inputs, codes, targets)
        shuffle, folds = _deal_folds(targets[order], np.random.default_rng(seed))
        order = order[shuffle]
        encoder = replace(encoder, background=_strata(ordered, encoder.levels))
        shuffled = (inputs[order], targets[order], folds)
        return cls(encoder, *shuffled, ordered, edges, codes[order], column_order, rows[order], seed)

    def __len__(self) -> int:
        return len(self.inputs)

    @property
    def scored(self) -> Targets:
        """The targets that held-out scores are judged against."""
        return self.targets[: len(self.folds)]

    def fitting_rows(self, limit: int) -> slice:
        """All rows if there are no more than `limit`; else that many of those that are not scored."""
        first = len(self.folds)
        return (
            slice(0, len(self))
            if len(self) <= limit or first > len(self) / 2
            else slice(first, first + limit)
        )

    def scores_of(self, block: Block, bias: np.ndarray, rows: slice) -> np.ndarray:
        return Model(self.encoder, (block,), bias, None).scores_of_encoded(self.inputs[rows])

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator for one purpose, so that results do not depend on which thread runs first."""
        return np.random.default_rng([self.seed, crc32(purpose.encode())])


def _content_order(inputs: np.ndarray, codes: np.ndarray, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Orders of the rows and of the columns that no shuffle or change of unit alters."""
    ranks = np.unique(targets.labels, return_inverse=True)[1].astype(np.uint64)
    blank = np.zeros(codes.shape[1], np.uint64)
    column_keys = hash_rows(np.ascontiguousarray(codes.T), ranks, blank)
    column_order = np.argsort(column_keys, kind="stable")
    return np.lexsort((inputs[:, column_order[0]], hash_rows(codes, column_keys, ranks))), column_order


def _deal_folds(targets: Targets, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A shuffle that puts the scored rows first, and their folds. Large tables spare a smaller share."""
    wanted = np.clip(len(targets) // 5, _ALWAYS_SCORED, _MOST_SCORED)
    folds = targets.folds(max(FOLDS, int(FOLDS * len(targets) / wanted)), rng)
    # With a few large groups, fewer folds hold enough rows.
    is_scored = folds < np.clip((np.cumsum(np.bincount(folds)) <= 2 * wanted).sum(), 1, FOLDS)
    shuffle = rng.permutation(len(targets))
    shuffle = shuffle[np.argsort(~is_scored[shuffle], kind="stable")]
    return shuffle, folds[shuffle[: is_scored.sum()]]


def _strata(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(strata, columns): each sorted column cut into equal parts, of three rows or more, and averaged."""
    rows = ordered.shape[1]
    count = int(np.clip(rows // 3, 1, _MOST_STRATA))
    bounds = np.arange(count + 1) * rows // count
    means = np.add.reduceat(ordered / rows, bounds[:-1], axis=1) * (rows / np.diff(bounds))
    middles = ordered[:, (bounds[:-1] + bounds[1:]) // 2]
    # Categories, gaps and runs of one value have no mean but themselves.
    is_tied = (ordered[:, bounds[:-1]] == middles) | (ordered[:, bounds[1:] - 1] == middles)
    return np.ascontiguousarray(np.where((levels[:, None] > 0) | np.isnan(means) | is_tied, middles, means).T)
