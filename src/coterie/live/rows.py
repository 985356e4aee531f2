"""The links of the nodes that are being placed, cut out of the network or built from records."""

from typing import NamedTuple

import numpy as np

from coterie.network.pairs import Pairs
from coterie.numeric.graph import Graph, entries_of
from coterie.numeric.jit import kernel

LIGHTEST, HEAVIEST = 1e-15, 1e15  # so that sums and products stay well inside float32


class Rows(NamedTuple):
    """A row for each node, without loops, in the unit in which a typical link weighs 1."""

    outward: Graph  # to the nodes that stay as they are, by their position in the model
    inward: Graph  # to each other, by row

    @property
    def n_rows(self) -> int:
        return self.outward.n_nodes

    def degrees(self) -> np.ndarray:
        return self.outward.degrees() + self.inward.degrees()


def rows_of_new(pairs: Pairs, n_old: int, n_new: int) -> Rows:
    """For the nodes from `n_old` on. The order of the records changes nothing."""
    graphs = []
    for inward in (False, True):
        keys, weights = _entries(pairs, n_old, inward)
        if len(keys) and (weights != weights[0]).any():
            order = np.argsort(keys)
            keys, weights = keys[order], weights[order]
        else:
            keys.sort()  # several times faster than finding the order
        graphs.append(Graph(*_compressed(keys, weights, n_new)))
    return Rows(*graphs)


def rows_within(graph: Graph, nodes: np.ndarray, unit: float, together: bool = True) -> Rows:
    """For the sorted `nodes` of a graph. Unless `together`, each sees the others as they are."""
    entries, rows = entries_of(graph.indptr, nodes)
    columns = graph.indices[entries]
    weights = (graph.weights[entries] if len(graph.weights) else np.ones(len(entries))) / unit
    places = np.minimum(np.searchsorted(nodes, columns), len(nodes) - 1)
    inward, no_loop = (nodes[places] == columns) & together, nodes[rows] != columns
    keys, weights = rows << 32 | np.where(inward, places, columns), weights.astype(np.float64)
    parts = no_loop & ~inward, no_loop & inward
    return Rows(*(Graph(*_compressed(keys[part], weights[part], len(nodes))) for part in parts))


@kernel
def _entries(pairs: Pairs, n_old: int, inward: bool) -> tuple[np.ndarray, np.ndarray]:
    """The row above the column of each entry, as one key; and its weight."""
    keys, weights = np.empty(2 * len(pairs.first), np.int64), np.empty(2 * len(pairs.first))
    size = 0
    for record, weight in enumerate(pairs.weights):
        one, other = np.int64(pairs.first[record]), np.int64(pairs.second[record])
        low, row = min(one, other), max(one, other) - n_old
        # Writing always and advancing by a comparison avoids a branch that cannot be predicted.
        counts = (weight > 0) & (one != other) & (row >= 0) & ((low >= n_old) == inward)
        keys[size], weights[size] = row << 32 | (low - n_old * inward), weight
        size += counts
        if inward:
            keys[size], weights[size] = (low - n_old) << 32 | row, weight
            size += counts
    return keys[:size], weights[:size]


@kernel
def _compressed(
    keys: np.ndarray, weights: np.ndarray, n_rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The parts of a `Graph` from sorted keys, with repeats added up."""
    indptr = np.zeros(n_rows + 1, np.int64)
    indices, sums = np.empty(len(keys), np.uint32), np.empty(len(keys), np.float32)
    size, total = 0, 0.0
    for entry, key in enumerate(keys):
        total += weights[entry]
        if entry + 1 == len(keys) or keys[entry + 1] != key:
            indices[size], sums[size] = key & 0xFFFFFFFF, min(max(total, LIGHTEST), HEAVIEST)
            size, total = size + 1, 0.0
            indptr[(key >> 32) + 1] = size
    for row in range(n_rows):
        indptr[row + 1] = max(indptr[row + 1], indptr[row])
    return indptr, indices[:size], sums[:size]
