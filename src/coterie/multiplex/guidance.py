"""The node-level prior: mutation relinks a node to a neighbour drawn by Jaccard similarity.

Similarity is the mean of the Jaccard coefficients of two nodes' first and second neighbourhoods.
Exact ones cost up to nodes² on a graph with hubs, so they are estimated from MinHash sketches.
"""

from typing import Any

import numpy as np

from coterie.numeric.graph import Graph, span, weight_at
from coterie.numeric.jit import kernel, scramble, tight_kernel, uniform
from coterie.numeric.parallel import over_rows

HASHES = 32
LEAST_SIMILARITY = 0.01  # so that any neighbour can be drawn


def sketch_neighbourhoods(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """For each node, the smallest hashes within one step of it, and then within two."""

    def spread(hashes: np.ndarray) -> np.ndarray:
        smallest = hashes.copy()
        over_rows(
            lambda start, stop: _take_minima(graph, hashes, smallest, start, stop), graph.indptr
        )
        return smallest

    first = spread(rng.integers(2**32, size=(graph.n_nodes, HASHES), dtype=np.uint32))
    return np.hstack([first, spread(first)])


def no_sketches(graph: Graph) -> np.ndarray:
    """Sketches under which all nodes are alike, for mutation without guidance."""
    return np.zeros((graph.n_nodes, 1), np.uint32)


@kernel
def similarity(sketches: np.ndarray, node: Any, other: Any) -> float:
    equal = 0
    for column in range(sketches.shape[1]):
        equal += sketches[node, column] == sketches[other, column]
    return equal / sketches.shape[1]


@kernel
def draw_similar(graph: Graph, sketches: np.ndarray, nodes: np.ndarray, seed: int) -> np.ndarray:
    """A neighbour for each node, by weight × similarity; itself if it has none."""
    drawn = nodes.copy()
    for slot, node in enumerate(nodes):
        total, stream = 0.0, scramble(seed + slot)
        for entry in span(graph.indptr, node):
            other = graph.indices[entry]
            odds = float(weight_at(graph.weights, entry)) * (
                similarity(sketches, node, other) + LEAST_SIMILARITY
            )
            total += odds
            if uniform(stream + np.uint64(entry)) * total <= odds:
                drawn[slot] = other
    return drawn


@tight_kernel
def _take_minima(
    graph: Graph, hashes: np.ndarray, smallest: np.ndarray, start: int, stop: int
) -> None:
    for node in range(start, stop):
        mine = smallest[node]
        for entry in span(graph.indptr, node):
            theirs = hashes[graph.indices[entry]]
            for column in range(len(mine)):
                mine[column] = min(mine[column], theirs[column])
