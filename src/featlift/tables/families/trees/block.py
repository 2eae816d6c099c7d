"""Fitted boxes. They stay trees, so that scoring a row visits only the boxes that hold it."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from featlift.errors import require
from featlift.model.block import Attributions, Term, weight_sizes
from featlift.parallel import slices, thread_map
from featlift.tables.block import GroupedBlock, background_of, quadrature
from featlift.tables.families.bins import find_bins
from featlift.tables.families.trees import conditions as boxes
from featlift.tables.families.trees.bitsliced import add_values, find_leaves, in_order
from featlift.tables.families.trees.trees import Trees
from featlift.tables.schema.encoder import TableEncoder
from featlift.tables.wording import Phrase, Wording, all_of

_DESCRIBED_BOXES = 12
_BOXES_AT_ONCE = 256
# Stands for a share of zero, so that it can be divided by.
_NEVER = 1e-30


@dataclass(frozen=True, eq=False)
class BoxBlock(GroupedBlock):
    """A feature is 1 for a row in one leaf, which held `shares` of the training rows.

    The trees' column i is the table's column `sources[i]`, cut into bins at `edges[i]`.
    """

    trees: Trees
    shares: np.ndarray
    sources: np.ndarray
    edges: np.ndarray

    def codes(self, inputs: np.ndarray) -> np.ndarray:
        uses_all = len(self.sources) == inputs.shape[1]
        return find_bins(inputs if uses_all else inputs.take(self.sources, axis=1), self.edges)

    def features(self, inputs: np.ndarray) -> np.ndarray:
        leaves = find_leaves(self.codes(inputs), self.trees.steps, 0, len(self.trees.sizes))
        features = np.zeros((len(inputs), len(self.weights)), bool)
        features[np.arange(len(inputs)), leaves] = True
        return features

    def add_scores(self, inputs: np.ndarray, scores: np.ndarray) -> None:
        add_values(self.codes(inputs), self.trees.steps, self._values_in_order, scores)

    @cached_property
    def _values_in_order(self) -> np.ndarray:
        return in_order(self.weights, self.trees.steps)

    @cached_property
    def conditions(self) -> boxes.Conditions:
        return boxes.conditions_of(self.trees.routes)

    def feature_names(self, encoder: TableEncoder) -> list[str]:
        return self._names(np.arange(len(self.weights)), encoder)

    def _names(self, leaves: np.ndarray, encoder: TableEncoder) -> list[str]:
        starts, columns, masks = self.conditions
        wordings = [Wording.of(encoder, source) for source in self.sources]

        @cache
        def in_words(column: int, mask: bytes) -> Phrase:
            return boxes.condition_in_words(
                wordings[column], self.edges[column], np.frombuffer(mask, np.uint64)
            )

        paths = (reversed(range(starts[leaf], starts[leaf + 1])) for leaf in leaves)
        return [
            all_of([in_words(columns[i], masks[i].tobytes()) for i in path]) or "always" for path in paths
        ]

    def terms(self, encoder: TableEncoder) -> list[Term]:
        """The strongest boxes, each with the summed weight of its repeats, and one row for the whole."""
        deviations = np.sqrt(self.shares * np.maximum(1 - self.shares, 0))
        leaves = np.argsort(-weight_sizes(self.weights) * deviations, kind="stable")[: 40 * _DESCRIBED_BOXES]
        names, firsts, repeats = np.unique(
            self._names(leaves, encoder), return_index=True, return_inverse=True
        )
        weights = np.zeros((len(names), self.weights.shape[1]))
        np.add.at(weights, repeats, self.weights[leaves])
        importances = weight_sizes(weights) * deviations[leaves[firsts]]
        whole = Term(
            f"{len(self.weights):,} boxes in {len(self.trees.sizes):,} trees, together", "boxes", self.spread
        )
        strongest = [i for i in np.argsort(-importances)[:_DESCRIBED_BOXES] if importances[i] > 0]
        return [whole, *(Term(str(names[i]), "boxes", float(importances[i]), weights[i]) for i in strongest)]

    def _means(self, encoder: TableEncoder) -> np.ndarray:
        """The share of the background that meets each condition. It is kept, as explanations repeat."""
        if "means" not in vars(self):
            codes = np.ascontiguousarray(self.codes(background_of(encoder)).T)
            vars(self)["means"] = boxes.met_shares(self.conditions, codes)
        return vars(self)["means"]

    def _by_length(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Batches of equally long boxes: their leaves, and (conditions, boxes) places of conditions."""
        starts = self.conditions.starts
        lengths, batches = np.diff(starts), []
        for length in range(lengths.max() + 1):
            leaves = np.flatnonzero(lengths == length)
            for part in slices(len(leaves), _BOXES_AT_ONCE):
                batches.append((leaves[part], starts[leaves[part]] + np.arange(length)[:, None]))
        return batches

    def attributions(self, inputs: np.ndarray, encoder: TableEncoder) -> Attributions:
        codes, means = self.codes(inputs), self._means(encoder)
        batches = [(places, means[places], self.weights[leaves]) for leaves, places in self._by_length()]
        shares = np.zeros((*codes.shape, self.weights.shape[1]))

        def fill(rows: slice) -> None:
            for batch in batches:
                boxes.add_shares(
                    codes[rows], self.conditions, *batch, quadrature(len(batch[0])), shares[rows]
                )

        thread_map(fill, slices(len(codes), 32))
        values = np.zeros((*inputs.shape, shares.shape[2]))
        values[:, self.sources] = shares
        return Attributions(
            values, np.sum([means.prod(axis=0) @ weights for _, means, weights in batches], axis=0)
        )

    def _by_source(self, encoder: TableEncoder) -> list[tuple[np.ndarray, ...]]:
        """For each source: its conditions' masks and leaves, and the share that meets those boxes' others."""
        if "by_source" not in vars(self):
            (starts, columns, masks), means = self.conditions, np.maximum(self._means(encoder), _NEVER)
            order = np.argsort(columns, kind="stable")
            leaves = np.searchsorted(starts, order, side="right") - 1
            others = np.multiply.reduceat(np.append(means, 1), starts[:-1])[leaves] / means[order]
            ends = np.searchsorted(columns[order], np.arange(1, len(self.sources)))
            parts = (np.split(part, ends) for part in (masks[order], leaves, others))
            vars(self)["by_source"] = list(zip(*parts, strict=True))
        return vars(self)["by_source"]

    def _effect_at(self, source: int, codes: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        masks, leaves, others = self._by_source(encoder)[source]
        bins, places = np.unique(codes, return_inverse=True)
        return (boxes.bits_of(masks)[:, bins].T @ (others[:, None] * self.weights[leaves]))[places]

    def effect(self, column: int, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        if column not in self.sources:
            return np.zeros((len(values), self.weights.shape[1]))
        own = int(np.searchsorted(self.sources, column))
        codes = find_bins(np.array(values, float).reshape(-1, 1), self.edges[own : own + 1])[:, 0]
        return self._effect_at(own, codes, encoder)

    def effects(self, values: np.ndarray, encoder: TableEncoder) -> np.ndarray:
        effects = np.zeros((*values.shape, self.weights.shape[1]))
        for source, codes in enumerate(self.codes(values).T):
            effects[:, self.sources[source]] = self._effect_at(source, codes, encoder)
        return effects

    def check(self, encoder: TableEncoder) -> None:
        require(
            self.sources.dtype == np.int64
            and self.sources.shape == self.edges.shape[:-1] != (0,)
            and self.edges.ndim == 2
            and self.edges.shape[1]
            and (np.diff(self.sources, prepend=-1, append=encoder.n_inputs) > 0).all()
            and encoder.background is not None,
            "its boxes do not match its columns",
        )
        self.trees.check(len(self.sources), self.edges.shape[1] + 2)
        require(self.shares.shape == (len(self.weights),) == (self.trees.n_leaves,), "its boxes lack weights")
