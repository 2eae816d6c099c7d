"""The rows that every table family is fitted on."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featlift.losses.targets import Targets
from featlift.model.block import Block, summed_scores
from featlift.parallel import slices, thread_map
from featlift.tables.constraints import monotonic_signs, time_place
from featlift.tables.families.bins import find_bins, find_edges
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.settings import Settings
from featlift.tables.streaming.refinement import Stream
from featlift.training.family import Training
from featlift.training.hashing import hash_rows
from featlift.training.outcomes import Outcome
from featlift.training.stacking import Candidate
from featlift.training.validation import ValidationPlan, periods, without_copies

FOLDS = 4
_ALWAYS_SCORED, _MOST_SCORED = 4000, 20_000
_MOST_STRATA = 128


@dataclass(frozen=True, eq=False, kw_only=True)
class TableTraining(Training):
    """A small table scores all its rows.

    Attributes
    ----------
    folds : ndarray of shape (n_scored,)
    ordered : ndarray of shape (columns, rows)
        Each column sorted, gaps last.
    edges, codes : ndarray
        The columns' bins, and each cell's.
    column_order : ndarray of shape (columns,)
        The columns ranked by their content, for random draws among them.
    origins : ndarray of shape (rows,)
        The rows' places in the table that was given.
    signs : ndarray of shape (columns,)
        1 or -1 for a column that may only raise or only lower the score, and else 0.
    time : int, optional
        The place of the time column, if the model is for later rows.
    stream : Stream, optional
        All the rows, if these are only a sample of them.
    line : Candidate, optional
        For an outcome that is no class, a linear model that families may start from.
    """

    encoder: TableEncoder
    folds: np.ndarray
    ordered: np.ndarray
    edges: np.ndarray
    codes: np.ndarray
    column_order: np.ndarray
    origins: np.ndarray
    signs: np.ndarray
    time: int | None
    settings: Settings
    stream: Stream | None = None
    line: Candidate | None = None

    @classmethod
    def of(
        cls,
        encoder: TableEncoder,
        inputs: np.ndarray,
        outcome: Outcome,
        targets: Targets,
        settings: Settings,
        counts: np.ndarray | None = None,
    ) -> TableTraining:
        """Prepare encoded rows. `counts` are the sample weights, if other weights were applied too."""
        signs = monotonic_signs(settings.monotonic_cst, encoder, targets.n_outputs)
        time = None if settings.time_column is None else time_place(encoder, inputs, settings.time_column)
        rows, targets = without_copies(inputs, targets, counts)
        targets = replace(targets, weights=targets.weights / targets.weights.mean())
        inputs = inputs[rows]
        if time is not None and targets.groups is None:
            targets = replace(targets, groups=periods(inputs[:, time]))
        encoder = encoder.blank_empty(inputs).pool_rare(inputs)
        ordered = np.ascontiguousarray(inputs.T)
        ordered = ordered.copy() if np.shares_memory(ordered, inputs) else ordered
        thread_map(lambda part: ordered[part].sort(), slices(len(ordered), 1 + 2**17 // len(inputs)))
        edges = find_edges(ordered, encoder.levels)
        parts = slices(len(inputs), max(256, 2**16 // len(ordered)))
        codes = np.vstack(thread_map(lambda part: find_bins(inputs[part], edges), parts))
        order, column_order = _content_order(inputs, codes, targets)
        shuffle, folds = _deal_folds(targets[order], np.random.default_rng(settings.seed))
        order = order[shuffle]
        encoder = replace(encoder, background=strata_of(ordered, encoder.levels))
        return cls(
            encoder=encoder,
            inputs=inputs[order],
            targets=targets[order],
            outcome=outcome,
            n_scored=len(folds),
            seed=settings.seed,
            device=settings.device,
            folds=folds,
            ordered=ordered,
            edges=edges,
            codes=codes[order],
            column_order=column_order,
            origins=rows[order],
            signs=signs,
            time=time,
            settings=settings,
        )

    @cached_property
    def linearised(self) -> TableTraining:
        """The same rows, for families that are fitted by least squares."""
        return replace(self, targets=self.targets.linearised())

    def subset(self, rows: np.ndarray) -> TableTraining:
        """Some of the rows, in ascending order, with folds of their own."""
        shuffle, folds = _deal_folds(self.targets[rows], self.rng("subset"))
        rows, inputs = rows[shuffle], self.inputs[rows[shuffle]]
        by_row = {
            "inputs": inputs,
            "targets": self.targets[rows],
            "codes": self.codes[rows],
            "origins": self.origins[rows],
        }
        return replace(
            self, **by_row, ordered=np.sort(inputs.T.copy()), folds=folds, n_scored=len(folds), stream=None
        )

    def without(self, columns: np.ndarray) -> TableTraining:
        """With some columns empty, so that no family uses them."""
        inputs, ordered, codes = self.inputs.copy(), self.ordered.copy(), self.codes.copy()
        inputs[:, columns], ordered[columns], codes[:, columns] = np.nan, np.nan, 0
        return replace(self, inputs=inputs, ordered=ordered, codes=codes)

    def after(self, blocks: tuple[Block, ...]) -> TableTraining:
        """What is left to fit once blocks are given."""
        scores = summed_scores(blocks, np.zeros(self.targets.n_outputs), self.inputs)
        stream = self.stream and self.stream.after(blocks)
        return replace(self, targets=self.targets.after(scores), stream=stream)

    def with_line(self, line: Candidate) -> TableTraining:
        """Under the baseline hazard that suits the line, if the outcome has one."""
        targets = self.targets.profiled(summed_scores(line.blocks, line.bias, self.inputs))
        stream = self.stream and self.stream.under(targets.loss)
        return replace(self, targets=targets, stream=stream, line=line)

    @cached_property
    def after_line(self) -> TableTraining:
        assert self.line is not None
        scores = summed_scores(self.line.blocks, self.line.bias, self.inputs)
        return replace(self, targets=self.targets.after(scores), line=None)

    def scored_rows(self, targets: Targets) -> TableTraining:
        """The scored rows alone, with other targets."""
        rows, targets = slice(self.n_scored), replace(targets, groups=self.scored.groups)
        return replace(self, inputs=self.inputs[rows], codes=self.codes[rows], targets=targets, line=None)

    def fitting_rows(self, limit: int) -> slice:
        """All rows if there are no more than `limit`; else that many of those that are not scored."""
        first = self.n_scored
        takes_all = len(self) <= limit or first > len(self) / 2
        return slice(0, len(self)) if takes_all else slice(first, first + limit)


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
    folds = ValidationPlan.settled(targets).folds(max(FOLDS, int(FOLDS * len(targets) / wanted)), rng)
    # With a few large groups, fewer folds hold enough rows.
    is_scored = folds < np.clip((np.cumsum(np.bincount(folds)) <= 2 * wanted).sum(), 1, FOLDS)
    shuffle = rng.permutation(len(targets))
    shuffle = shuffle[np.argsort(~is_scored[shuffle], kind="stable")]
    return shuffle, folds[shuffle[: is_scored.sum()]]


def strata_of(ordered: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """(strata, columns): each sorted column cut into equal parts, of three rows or more, and averaged."""
    rows = ordered.shape[1]
    count = int(np.clip(rows // 3, 1, _MOST_STRATA))
    bounds = np.arange(count + 1) * rows // count
    means = np.add.reduceat(ordered / rows, bounds[:-1], axis=1) * (rows / np.diff(bounds))
    middles = ordered[:, (bounds[:-1] + bounds[1:]) // 2]
    # Categories, gaps and runs of one value have no mean but themselves.
    is_tied = (ordered[:, bounds[:-1]] == middles) | (ordered[:, bounds[1:] - 1] == middles)
    return np.ascontiguousarray(np.where((levels[:, None] > 0) | np.isnan(means) | is_tied, middles, means).T)
