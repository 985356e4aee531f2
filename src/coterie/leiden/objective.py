"""What the optimiser maximises: modularity on one or many layers.

For a partition with communities c, the quality is

    Σ_c [ (the sum of the graph's entries inside c) − ‖Σ_{i∈c} mass_i‖² ] / volume.

With mass_il = k_il·√(γ·s_l·volume)/2m_l, for degrees k and shares s of the layers l, this is the
mean of the layers' modularities at resolution γ, weighted by s.
"""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from coterie.network.links import Links
from coterie.numeric.graph import Graph, span, weight_at
from coterie.numeric.jit import inline, kernel
from coterie.numeric.parallel import over_rows

# Beyond this many layers the lightest share one null model, unless exact ones cost no more
# memory than the links do. That keeps the cost with the edges, not with layers × nodes.
EXACT_LAYERS = 16
UNBOUNDED = 2**62


@dataclass(frozen=True, eq=False)
class Objective:
    graph: Graph
    mass: np.ndarray  # float64, nodes × null models
    volume: float  # the sum of all entries of the original graph
    sizes: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # empty: no bounds
    frozen: np.ndarray = field(default_factory=lambda: np.empty(0, np.bool_))  # empty: none are
    min_size: int = 0  # no move takes a community below this; above 0, none is made or ended
    max_size: int = UNBOUNDED

    @property
    def n_nodes(self) -> int:
        return len(self.mass)

    def at_resolution(self, factor: float) -> "Objective":
        return self if factor == 1 else replace(self, mass=self.mass * np.sqrt(factor))

    def bounded(self, min_size: int | None, max_size: int | None) -> "Objective":
        if not min_size and not max_size:
            return self
        sizes = self.sizes if len(self.sizes) else np.ones(self.n_nodes, np.int64)
        largest = min(int(max_size or UNBOUNDED), UNBOUNDED)
        return replace(self, sizes=sizes, min_size=int(min_size or 0), max_size=largest)

    def restricted_to(self, nodes: np.ndarray) -> "Objective":
        if len(nodes) == self.n_nodes:
            return self
        frozen = self.frozen[nodes] if len(self.frozen) else self.frozen
        return Objective(self.graph.subgraph(nodes), self.mass[nodes], self.volume, frozen=frozen)

    def terms(self, labels: np.ndarray) -> tuple[float, float]:
        """The share of the weight that lies inside communities, and the share expected there."""
        totals = sum_by_label(self.mass, labels, int(labels.max()) + 1)
        inside = float(inner_degrees(self.graph, labels).sum())
        return inside / self.volume, float(np.square(totals).sum()) / self.volume

    def quality(self, labels: np.ndarray) -> float:
        inside, expected = self.terms(labels)
        return inside - expected


def graph_objective(graph: Graph) -> Objective:
    degrees = graph.degrees()
    volume = float(degrees.sum()) or 1.0
    return Objective(graph, (degrees / np.sqrt(volume))[:, None].copy(), volume)


def links_objective(links: Links, layer_weights: np.ndarray | None = None) -> Objective:
    graph = links.graph(layer_weights)
    if not len(links.layers):
        return graph_objective(graph)
    volume = float(links.volumes.sum())
    factors = links.factors(layer_weights)
    shares = factors * links.volumes
    if not shares.any():
        return graph_objective(graph)
    affordable = max(EXACT_LAYERS, 8 * len(links.layers) // links.n_nodes)
    width = min(int(np.count_nonzero(shares)), affordable)
    column = np.minimum(np.argsort(np.argsort(-shares, kind="stable")), width - 1)
    scale = factors * np.sqrt(volume / np.bincount(column, shares)[column])
    cells = links.rows().astype(np.int64) * width + column[links.layers]
    mass = np.bincount(cells, links.entry_weights() * scale[links.layers], links.n_nodes * width)
    return Objective(graph, mass.reshape(-1, width), volume)


def inner_degrees(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """The weight that each node has inside its own community."""
    inner = np.empty(graph.n_nodes)
    over_rows(lambda start, stop: _inner_degrees(graph, labels, inner, start, stop), graph.indptr)
    return inner


class Tally(NamedTuple):
    """One thread's scratch space for adding up a node's weight by community."""

    sums: np.ndarray  # float32 for each community; all 0 between uses
    touched: np.ndarray  # the communities whose sums are in use

    @classmethod
    def sized(cls, communities: int) -> "Tally":
        return cls(np.zeros(communities, np.float32), np.empty(communities + 1, np.uint32))


@inline
def tally_row(graph: Graph, labels: np.ndarray, node: Any, tally: Tally, used: Any) -> np.uint64:
    """Add a node's links, but for its loop, to `tally`. Return how many entries it then has."""
    count = np.uint64(used)
    for entry in span(graph.indptr, node):
        neighbour = graph.indices[entry]
        if neighbour != node:
            label = labels[neighbour]
            # Writing always and advancing by a comparison avoids a branch that cannot be predicted.
            tally.touched[count] = label
            count += np.uint64(tally.sums[label] == 0)
            tally.sums[label] += weight_at(graph.weights, entry)
    return count


@inline
def expected_weight(mass: np.ndarray, node: Any, totals: np.ndarray, label: Any) -> float:
    """What the null model expects between a node and a community."""
    if mass.shape[1] == 1:
        return mass[node, 0] * totals[label, 0]
    weight = 0.0
    for column in range(mass.shape[1]):
        weight += mass[node, column] * totals[label, column]
    return weight


def sum_by_label(mass: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    # NumPy asks for huge pages and Numba does not. They matter to an array that is read at random.
    totals = np.zeros((count, mass.shape[1]))
    _add_by_label(mass, labels, totals)
    return totals


@kernel
def _add_by_label(mass: np.ndarray, labels: np.ndarray, totals: np.ndarray) -> None:
    for node, label in enumerate(labels):
        for column in range(mass.shape[1]):
            totals[label, column] += mass[node, column]


@kernel
def _inner_degrees(
    graph: Graph, labels: np.ndarray, inner: np.ndarray, start: int, stop: int
) -> None:
    for node in range(start, stop):
        total = 0.0
        for entry in span(graph.indptr, node):
            total += weight_at(graph.weights, entry) * (
                labels[graph.indices[entry]] == labels[node]
            )
        inner[node] = total
