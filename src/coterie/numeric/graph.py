"""The weighted graph that kernels work on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from coterie.numeric.jit import inline, kernel
from coterie.numeric.parallel import over_rows

if TYPE_CHECKING:
    from scipy.sparse import csr_array

UNIT_WEIGHTS = np.empty(0, np.float32)


class Graph(NamedTuple):
    """A CSR matrix. Unsigned indices spare Numba a test for negative ones at every look-up."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # uint32
    weights: np.ndarray  # float32; empty when all are 1

    @classmethod
    def from_scipy(cls, matrix: Any) -> Graph:
        matrix = matrix.tocsr()
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.uint32),
            matrix.data.astype(np.float32),
        )

    @property
    def n_nodes(self) -> int:
        return len(self.indptr) - 1

    def entry_weights(self) -> np.ndarray:
        return self.weights if len(self.weights) else np.ones(len(self.indices), np.float32)

    def rows(self) -> np.ndarray:
        """The node that each entry belongs to."""
        return np.repeat(np.arange(self.n_nodes, dtype=np.uint32), np.diff(self.indptr))

    def degrees(self) -> np.ndarray:
        return row_sums(self.indptr, self.weights)

    def to_scipy(self, n_columns: int | None = None) -> csr_array:
        from scipy.sparse import csr_array

        kind = np.int32 if len(self.indices) < 2**31 else np.int64
        parts = self.entry_weights().copy(), self.indices.astype(kind), self.indptr.astype(kind)
        return csr_array(parts, shape=(self.n_nodes, n_columns or self.n_nodes))

    def merged(self) -> Graph:
        """Add up neighbouring entries of one pair, and drop those that weigh nothing."""
        return Graph(*_merge(self))

    def with_mean_weight_one(self) -> Graph:
        """The same graph in the unit in which a typical link weighs 1."""
        if not len(self.weights):
            return self
        return self._replace(weights=self.weights / np.float32(self.weights.mean(dtype=np.float64)))

    def with_loops(self, weight: float, first_row: int = 0) -> Graph:
        """Append a loop to each row. The rows are those of a larger matrix, from `first_row` on."""
        ends, own = self.indptr[1:], np.arange(first_row, first_row + self.n_nodes)
        plain = weight == 1 and not len(self.weights)
        return Graph(
            self.indptr + np.arange(self.n_nodes + 1),
            np.insert(self.indices, ends, own),
            self.weights if plain else np.insert(self.entry_weights(), ends, weight),
        )

    def subgraph(self, nodes: np.ndarray) -> Graph:
        """The links among `nodes`, which are numbered by their position in it."""
        position = np.full(self.n_nodes, -1, np.int32)
        position[nodes] = np.arange(len(nodes))
        return Graph(*_select(self, nodes.astype(np.int64), position))


@inline
def weight_at(weights: np.ndarray, entry: Any) -> np.float32:
    return weights[entry] if len(weights) else np.float32(1)


@inline
def span(indptr: np.ndarray, node: Any) -> range:
    """The entries of a row, as unsigned numbers."""
    row = np.uint64(node)
    return range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)]))


def row_sums(indptr: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The float64 sum of each row, where empty `weights` stand for ones."""
    if not len(weights):
        return np.diff(indptr).astype(np.float64)
    sums = np.empty(len(indptr) - 1)
    over_rows(lambda start, stop: _row_sums(indptr, weights, sums, start, stop), indptr)
    return sums


def entries_of(indptr: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The entries of some rows, and for each the position in `nodes` of its row."""
    starts = indptr[nodes]
    lengths = indptr[nodes + 1] - starts
    owners = np.repeat(np.arange(len(nodes)), lengths)
    return np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners], owners


@kernel
def _row_sums(
    indptr: np.ndarray, weights: np.ndarray, sums: np.ndarray, start: int, stop: int
) -> None:
    for node in range(start, stop):
        total = 0.0
        for entry in span(indptr, node):
            total += weights[entry]
        sums[node] = total


@kernel
def _merge(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indptr = np.zeros(len(graph.indptr), np.int64)
    indices = np.empty(len(graph.indices), np.uint32)
    weights = np.empty(len(graph.indices), np.float32)
    size = 0
    for node in range(len(indptr) - 1):
        for entry in span(graph.indptr, node):
            if size > indptr[node] and indices[size - 1] == graph.indices[entry]:
                weights[size - 1] += graph.weights[entry]
            elif graph.weights[entry] > 0:
                indices[size], weights[size] = graph.indices[entry], graph.weights[entry]
                size += 1
        indptr[node + 1] = size
    return indptr, indices[:size], weights[:size]


@kernel
def _select(
    graph: Graph, nodes: np.ndarray, position: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    room = 0
    for node in nodes:
        room += graph.indptr[node + 1] - graph.indptr[node]
    indptr = np.zeros(len(nodes) + 1, np.int64)
    indices = np.empty(room, np.uint32)
    weights = np.empty(room if len(graph.weights) else 0, np.float32)
    size = 0
    for row, node in enumerate(nodes):
        for entry in span(graph.indptr, node):
            neighbour = position[graph.indices[entry]]
            indices[size] = neighbour
            if len(weights):
                weights[size] = graph.weights[entry]
            size += neighbour >= 0
        indptr[row + 1] = size
    return indptr, indices[:size], weights[:size]
