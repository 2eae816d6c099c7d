"""Each leaf as a box: for each column on its path, the bins that lead to it."""

from typing import NamedTuple

import numpy as np

from featlift.jit import compiled
from featlift.simd import u64
from featlift.tables.block import product_shares
from featlift.tables.families.trees.trees import Routes, goes_right
from featlift.tables.wording import Phrase, Wording

_NAMED_CATEGORIES = 6


class Conditions(NamedTuple):
    """Leaf i has the conditions from `starts[i]` to `starts[i + 1]`, each on a column of its own."""

    starts: np.ndarray
    columns: np.ndarray
    masks: np.ndarray


def conditions_of(routes: Routes) -> Conditions:
    nodes = np.arange(len(routes.children))
    forks = nodes[routes.children != nodes]
    parents = np.full(len(nodes), -1)
    parents[routes.children[forks]] = parents[routes.children[forks] + 1] = forks
    starts, columns, masks = _trace(routes, parents, nodes[routes.children == nodes], routes.depths.max())
    return Conditions(starts, columns[: starts[-1]].copy(), masks[: starts[-1]].copy())


@compiled
def _trace(
    routes: Routes, parents: np.ndarray, leaves: np.ndarray, depth: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    starts, columns = np.zeros(len(leaves) + 1, np.int64), np.empty(len(leaves) * depth, np.int32)
    masks = np.empty((len(columns), routes.masks.shape[1]), u64)
    for leaf in range(len(leaves)):
        node, stop = leaves[leaf], starts[leaf]
        while parents[node] >= 0:
            parent, place = parents[node], starts[leaf]
            while place < stop and columns[place] != routes.columns[parent]:
                place += 1
            for word in range(masks.shape[1]):
                mask = routes.masks[parent, word]
                mask = ~mask if routes.children[parent] == node else mask
                masks[place, word] = mask if place == stop else mask & masks[place, word]
            columns[place], stop, node = routes.columns[parent], max(stop, place + 1), parent
        starts[leaf + 1] = stop
    return starts, columns, masks


@compiled
def met_shares(conditions: Conditions, codes_by_column: np.ndarray) -> np.ndarray:
    """The share of the given rows that meets each condition."""
    _, columns, masks = conditions
    shares = np.empty(len(columns))
    for place in range(len(columns)):
        met = 0
        for row in range(codes_by_column.shape[1]):
            met += goes_right(masks, place, codes_by_column[u64(columns[place]), row])
        shares[place] = met / codes_by_column.shape[1]
    return shares


@compiled
def add_shares(
    codes: np.ndarray,
    conditions: Conditions,
    places: np.ndarray,
    means: np.ndarray,
    weights: np.ndarray,
    rule: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add the Shapley values of some boxes, whose conditions are at (conditions, boxes) `places`."""
    _, columns, masks = conditions
    own = np.empty(places.shape)
    for row in range(len(codes)):
        for j in range(places.shape[0]):
            for box in range(places.shape[1]):
                place = u64(places[j, box])
                own[j, box] = goes_right(masks, place, codes[row, u64(columns[place])])
        shares = product_shares(own, means, rule)
        for j in range(places.shape[0]):
            for box in range(places.shape[1]):
                column = u64(columns[u64(places[j, box])])
                for output in range(weights.shape[1]):
                    values[row, column, output] += shares[j, box] * weights[box, output]


def bits_of(masks: np.ndarray) -> np.ndarray:
    """Masks as one boolean per bin."""
    return np.unpackbits(masks.astype("<u8").view(np.uint8), axis=-1, bitorder="little").astype(bool)


def condition_in_words(wording: Wording, edges: np.ndarray, mask: np.ndarray) -> Phrase:
    """Gaps, and rare or unseen categories, are mentioned only for a column that has them."""
    edges = edges[np.isfinite(edges)]
    bits = bits_of(mask)
    inside, takes_gaps = bits[1 : len(edges) + 2], bool(bits[0])
    if inside.all() or not inside.any():
        return wording.gap(is_negated=bool(inside.any()))
    if wording.column.is_category:
        return _categories(wording, inside, takes_gaps)
    first, last = np.flatnonzero(inside)[[0, -1]]
    above = wording.rounded(edges[first - 1], edges) if first else -np.inf
    up_to = wording.rounded(edges[last], edges) if last < len(edges) else np.inf
    return wording.interval(above, up_to).or_missing(wording.has_gaps and takes_gaps)


def _categories(wording: Wording, inside: np.ndarray, takes_gaps: bool) -> Phrase:
    """The last bin holds all rare and unseen categories. With it inside, those outside may be named."""
    named, has_rare = inside[:-1], (wording.usual >= len(inside) - 1).any()
    is_negated = bool(inside[-1] and (has_rare or not 0 < named.sum() <= len(named) / 2))
    gaps = [np.nan] * (wording.has_gaps and takes_gaps != is_negated)
    codes = np.flatnonzero(named != is_negated).tolist()
    return wording.among(codes + gaps, is_negated, _NAMED_CATEGORIES)
