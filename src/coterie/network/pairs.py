"""From edge records or a sparse matrix to `Links`, in linear time."""

from typing import Any, NamedTuple

import numpy as np

from coterie.network.keys import AHEAD, links_from_keys, pair_keys
from coterie.network.links import NO_LAYERS, NO_WEIGHTS, Links
from coterie.numeric.graph import span
from coterie.numeric.jit import kernel, prefetch, scramble
from coterie.numeric.parallel import over_rows


class Pairs(NamedTuple):
    """Edge records. Empty `weights` stand for ones, and empty `layers` for zeros."""

    first: np.ndarray  # uint32
    second: np.ndarray  # uint32
    weights: np.ndarray  # float64
    layers: np.ndarray  # uint32

    def take(self, chosen: np.ndarray | slice) -> "Pairs":
        return Pairs(*(column[chosen] if len(column) else column for column in self))

    def swapped(self) -> "Pairs":
        return Pairs(self.second, self.first, self.weights, self.layers)


def links_from_pairs(
    n_nodes: int, pairs: Pairs, n_layers: int = 1, weighted: bool = True
) -> tuple[Links, int]:
    """Drop direction and add up repeats. Also return how many records were repeats."""
    if len(pairs.weights) and not pairs.weights.all():
        pairs = pairs.take(pairs.weights > 0)
    # Scaling before adding keeps sums finite; scaling after makes equal weights all 1.
    pairs, scales = _rescaled(pairs if weighted else pairs._replace(weights=NO_WEIGHTS), n_layers)
    if n_layers == 1 and not len(pairs.weights):
        return links_from_keys(n_nodes, pair_keys(pairs.first, pairs.second), weighted, scales[0])
    records = len(pairs.first)
    pairs = distinct_pairs(n_nodes, pairs, add_up=weighted)
    pairs, growth = _rescaled(pairs, n_layers)
    with np.errstate(over="ignore"):
        scales = scales * growth
    return Links(*mirrored(n_nodes, pairs), scales), records - len(pairs.first)


def distinct_pairs(n_nodes: int, pairs: Pairs, add_up: bool = True) -> Pairs:
    """Each pair once in each layer, lower end first, sorted by ends and then by layer."""
    if len(pairs.layers):
        pairs = pairs.take(np.argsort(pairs.layers, kind="stable"))
    pairs = pairs._replace(
        first=np.minimum(pairs.first, pairs.second), second=np.maximum(pairs.first, pairs.second)
    )
    if not _is_sorted(pairs):
        pairs = Pairs(*_sort_by_first(pairs.swapped(), n_nodes))
        pairs = Pairs(*_sort_by_first(pairs.swapped(), n_nodes))
    repeats = (pairs.first[1:] == pairs.first[:-1]) & (pairs.second[1:] == pairs.second[:-1])
    if len(pairs.layers):
        repeats &= pairs.layers[1:] == pairs.layers[:-1]
    if not repeats.any():
        return pairs
    starts = np.flatnonzero(np.concatenate([[True], ~repeats]))
    if not add_up:
        return pairs.take(starts)
    lengths = np.diff(starts, append=len(pairs.first))
    if not len(pairs.weights):
        return pairs.take(starts)._replace(weights=lengths.astype(np.float64))
    # Three or more terms round differently in another order, so add them from the smallest.
    crowded = np.flatnonzero(np.repeat(lengths > 2, lengths))
    runs = np.repeat(starts[lengths > 2], lengths[lengths > 2])
    weights = pairs.weights.copy()
    weights[crowded] = weights[crowded][np.lexsort((weights[crowded], runs))]
    return pairs.take(starts)._replace(weights=np.add.reduceat(weights, starts))


def mirrored(n_nodes: int, pairs: Pairs) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The CSR arrays of `Links` for the result of `distinct_pairs`."""
    loops = pairs.first == pairs.second
    if loops.any():
        pairs = pairs._replace(weights=(1.0 + loops) * (pairs.weights if len(pairs.weights) else 1))
    return _mirror(pairs, n_nodes)


def symmetric_links(matrix: Any, weighted: bool = True) -> Links | None:
    """Take a tidy symmetric CSR matrix as it is. Return None for any other matrix."""
    if matrix.format != "csr" or not matrix.nnz:
        return None
    data = matrix.data[: matrix.nnz]
    low, high = float(data.min()), float(data.max())
    if not 0 < low <= high < np.inf:
        return None
    indptr = matrix.indptr.astype(np.int64)
    indices = matrix.indices[: matrix.nnz].astype(np.uint32)
    weights = NO_WEIGHTS if low == high else data.astype(np.float64) / high
    bits = weights.view(np.uint64)
    checks = over_rows(lambda start, stop: _inspect(indptr, indices, bits, start, stop), indptr)
    imbalance, disorder, loops = (sum(map(int, column)) for column in zip(*checks, strict=True))
    if imbalance % 2**64 or disorder or loops:
        return None
    if not weighted:
        weights, high = NO_WEIGHTS, 1.0
    return Links(indptr, indices, weights, NO_LAYERS, np.array([high]))


def _rescaled(pairs: Pairs, n_layers: int) -> tuple[Pairs, np.ndarray]:
    """Divide each layer by its largest weight, which is returned too."""
    if not len(pairs.weights):
        return pairs, np.ones(n_layers)
    if len(pairs.layers):
        scales = np.zeros(n_layers)
        np.maximum.at(scales, pairs.layers, pairs.weights)
        scales[scales == 0] = 1
        weights = pairs.weights / scales[pairs.layers]
    else:
        scales = np.full(n_layers, pairs.weights.max())
        weights = pairs.weights / scales[0]
    return pairs._replace(weights=NO_WEIGHTS if weights.min() == 1 else weights), scales


@kernel
def _inspect(
    indptr: np.ndarray, indices: np.ndarray, weight_bits: np.ndarray, start: int, stop: int
) -> tuple[np.uint64, int, int]:
    """Hash entries so that (i, j, w) cancels (j, i, w), which tests symmetry in one stream.

    Also count the entries that are out of order, and those on the diagonal.
    """
    imbalance, disorder, loops = np.uint64(0), 0, 0
    for node in range(start, stop):
        row, previous = np.uint64(node), -1
        for entry in span(indptr, node):
            column = np.uint64(indices[entry])
            code = scramble(min(row, column) << np.uint64(32) | max(row, column))
            if len(weight_bits):
                code = scramble(code ^ weight_bits[entry])
            imbalance += code if row < column else np.uint64(0) - code
            disorder += int(np.int64(column) <= previous)
            loops += int(row == column)
            previous = int(np.int64(column))
    return imbalance, disorder, loops


@kernel
def _is_sorted(pairs: Pairs) -> bool:
    first, second = pairs.first, pairs.second
    for record in range(1, len(first)):
        if (first[record - 1], second[record - 1]) > (first[record], second[record]):
            return False
    return True


@kernel
def _sort_by_first(
    pairs: Pairs, n_nodes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A stable counting sort."""
    first, second = np.empty_like(pairs.first), np.empty_like(pairs.second)
    weights, layers = np.empty_like(pairs.weights), np.empty_like(pairs.layers)
    cursors = np.zeros(n_nodes, np.int64)
    for node in pairs.first:
        cursors[node] += 1
    start = 0
    for node in range(n_nodes):
        stop = start + int(cursors[node])
        for place in range(start, stop):
            first[place] = node
        cursors[node], start = start, stop
    for record, node in enumerate(pairs.first):
        if record + AHEAD < len(first):
            prefetch(second, cursors[pairs.first[record + AHEAD]])
        slot = cursors[node]
        cursors[node] += 1
        second[slot] = pairs.second[record]
        if len(weights):
            weights[slot] = pairs.weights[record]
        if len(layers):
            layers[slot] = pairs.layers[record]
    return first, second, weights, layers


@kernel
def _mirror(pairs: Pairs, n_nodes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    cursors = np.zeros(n_nodes, np.int64)
    for record, low in enumerate(pairs.first):
        cursors[low] += 1
        cursors[pairs.second[record]] += low != pairs.second[record]
    indptr = np.zeros(n_nodes + 1, np.int64)
    for node in range(n_nodes):
        indptr[node + 1] = indptr[node] + cursors[node]
        cursors[node] = indptr[node]
    indices = np.empty(indptr[-1], np.uint32)
    weights = np.empty(indptr[-1] if len(pairs.weights) else 0, np.float64)
    layers = np.empty(indptr[-1] if len(pairs.layers) else 0, np.uint32)
    for record, row in enumerate(pairs.first):
        if record + AHEAD < len(pairs.first):
            prefetch(indices, cursors[pairs.second[record + AHEAD]])
        column = pairs.second[record]
        for _ in range(1 if row == column else 2):
            slot = cursors[row]
            cursors[row] += 1
            indices[slot] = column
            if len(weights):
                weights[slot] = pairs.weights[record]
            if len(layers):
                layers[slot] = pairs.layers[record]
            row, column = column, row
    return indptr, indices, weights, layers
