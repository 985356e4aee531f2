"""The paper's encoding and objectives. Each node's gene names a node that it is together with."""

import numpy as np

from coterie.leiden.objective import inner_degrees
from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import kernel
from coterie.partition.labels import compact


def decode(genes: np.ndarray) -> np.ndarray:
    """The communities: the components of the graph that links each node to its gene."""
    return compact(_cycle_reached(genes))[0]


def kkm_and_rc(graph: Graph, degrees: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """KKM = 2(n − k) − Σ L(Vᵢ, Vᵢ)/|Vᵢ| and RC = Σ L(Vᵢ, V∖Vᵢ)/|Vᵢ|; L sums adjacency entries."""
    sizes, inner = np.bincount(labels), inner_degrees(graph, labels)
    kkm = 2 * (len(labels) - len(sizes)) - (inner / sizes[labels]).sum()
    return float(kkm), float(((degrees - inner) / sizes[labels]).sum())


@kernel
def encode(graph: Graph, labels: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """Genes for the connected parts of `labels`: breadth-first trees, from `roots` in turn."""
    genes, queue = np.full(len(labels), -1), np.empty(len(labels), np.int64)
    head = tail = 0
    for root in roots:
        if genes[root] < 0:
            genes[root], queue[tail] = root, root
            tail += 1
        while head < tail:
            node = queue[head]
            head += 1
            for entry in span(graph.indptr, node):
                other = graph.indices[entry]
                if genes[other] < 0 and labels[other] == labels[node]:
                    genes[other], queue[tail] = node, other
                    tail += 1
    return genes


@kernel
def _cycle_reached(genes: np.ndarray) -> np.ndarray:
    """Following genes ends in one cycle for each component, named by the first node to find it."""
    unseen, on_path = len(genes), len(genes) + 1
    names = np.full(len(genes), unseen, np.uint32)
    for start in range(len(genes)):
        node = start
        while names[node] == unseen:
            names[node], node = on_path, genes[node]
        name = start if names[node] == on_path else names[node]
        node = start
        while names[node] == on_path:
            names[node], node = name, genes[node]
    return names
