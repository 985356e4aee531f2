"""A placed node's context: its features, mixed with the stored contexts of its neighbours.

A fit smooths features x along the links, with a loop of weight 1 at each node. For a node of
degree d and a reach r, that gives

    (d + 1 − r) · context = (1 − r)(d + 1) · x + r · Σ weight · (the neighbour's context).

The old nodes' contexts already see far, so solving this for the placed nodes alone is enough.
"""

from typing import NamedTuple

import numpy as np

from coterie.live.rows import Rows
from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import kernel, vector_kernel
from coterie.numeric.projection import product

ROUNDS = 4
SWAYED_DEGREE = 5  # an old node with no more links than this is changed much by a new one


class Stored(NamedTuple):
    """The old nodes' features and contexts, or one linear map of both."""

    inputs: np.ndarray
    context: np.ndarray
    degrees: np.ndarray | None  # None if the links to the placed nodes are already counted


def context_of(rows: Rows, inputs: np.ndarray, stored: Stored, reach: float) -> np.ndarray:
    degrees = rows.degrees()
    steps = (reach / (degrees + 1 - reach)).astype(np.float32)
    base = product(rows.outward, stored.context)
    base *= steps[:, None]
    base += (1 - steps * degrees).astype(np.float32)[:, None] * inputs
    swayed = None if stored.degrees is None else _Swayed.among(rows.outward, stored)
    if swayed is None and not len(rows.inward.indices):
        return base
    context = base + (steps * rows.inward.degrees()).astype(np.float32)[:, None] * inputs
    for _ in range(ROUNDS):
        heard = product(rows.inward, context)
        if swayed is not None:
            heard += product(swayed.links, swayed.shifts(context, reach))
        heard *= steps[:, None]
        context = np.add(heard, base, out=heard)
    return context


class _Swayed(NamedTuple):
    """The old neighbours whose own context the new links would change."""

    links: Graph  # from the placed nodes to these
    inputs: np.ndarray
    context: np.ndarray
    gained: np.ndarray  # the weight of each one's new links
    degrees: np.ndarray  # with those

    @classmethod
    def among(cls, outward: Graph, stored: Stored) -> "_Swayed | None":
        assert stored.degrees is not None
        light = Graph(*_to_light_nodes(outward, stored.degrees))
        if not len(light.indices):
            return None
        nodes, columns = np.unique(light.indices, return_inverse=True)
        gained = np.bincount(columns, light.weights)
        links = light._replace(indices=columns.astype(np.uint32))
        inputs, context = stored.inputs.take(nodes, 0), stored.context.take(nodes, 0)
        return cls(links, inputs, context, gained, stored.degrees[nodes] + gained)

    def shifts(self, placed: np.ndarray, reach: float) -> np.ndarray:
        """How far each context moves, by the equation above with and without the new links."""
        heard = np.zeros_like(self.context)
        _add_transposed(self.links, placed, heard)
        own = self.gained[:, None] * ((1 - reach) * self.inputs - self.context)
        return ((own + reach * heard) / (self.degrees + 1 - reach)[:, None]).astype(np.float32)


@kernel
def _to_light_nodes(graph: Graph, degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indptr = np.zeros_like(graph.indptr)
    indices, weights = np.empty_like(graph.indices), np.empty_like(graph.weights)
    size = 0
    for row in range(len(indptr) - 1):
        for entry in span(graph.indptr, row):
            indices[size], weights[size] = graph.indices[entry], graph.weights[entry]
            size += degrees[graph.indices[entry]] <= SWAYED_DEGREE
        indptr[row + 1] = size
    return indptr, indices[:size], weights[:size]


@vector_kernel
def _add_transposed(graph: Graph, dense: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(dense)):
        for entry in span(graph.indptr, row):
            for column in range(dense.shape[1]):
                out[graph.indices[entry], column] += graph.weights[entry] * dense[row, column]
