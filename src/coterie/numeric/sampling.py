"""Drawing neighbours."""

import numpy as np

from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import kernel


@kernel
def sample_neighbours(
    graph: Graph, nodes: np.ndarray, offsets: np.ndarray, count: int
) -> np.ndarray:
    """`count` neighbours of each node, in proportion to weight; a node without any gets itself.

    The draws are evenly spaced from the node's offset in [0, 1), so a node with few neighbours
    gets each of them about equally often, which independent draws would not give.
    """
    drawn = np.empty((len(nodes), count), np.int64)
    for row, node in enumerate(nodes):
        start, stop = graph.indptr[node], graph.indptr[node + 1]
        if start == stop:
            drawn[row] = node
        elif not len(graph.weights):
            for draw in range(count):
                step = int((draw + offsets[row]) * (stop - start) / count)
                drawn[row, draw] = graph.indices[min(start + step, stop - 1)]
        else:
            total = 0.0
            for entry in span(graph.indptr, node):
                total += graph.weights[entry]
            reached = float(graph.weights[start])
            for draw in range(count):
                while reached <= (draw + offsets[row]) * total / count and start + 1 < stop:
                    start += 1
                    reached += graph.weights[start]
                drawn[row, draw] = graph.indices[start]
    return drawn
