"""What modularity is optimised on: the links, and features as a layer of nearest neighbours."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from coterie.network.links import Links
from coterie.network.network import Network
from coterie.network.pairs import Pairs, links_from_pairs
from coterie.numeric.graph import Graph
from coterie.partition.options import Fit

if TYPE_CHECKING:
    from coterie.numeric.blend import Blend


@dataclass(frozen=True, eq=False)
class Evidence:
    links: Links  # the network's layers, then perhaps one of nearest neighbours
    similarity_share: float = 0.0  # of that last layer; 0 when there is none
    feature_weight: float | None = None
    learned: dict[str, np.ndarray] = field(default_factory=dict)

    def shares(self, layer_weights: np.ndarray | None) -> np.ndarray | None:
        """The weights of all layers, given those of the network's own."""
        if not self.similarity_share:
            return layer_weights
        own = (self.links.volumes[:-1] > 0) * (1.0 if layer_weights is None else layer_weights)
        return np.append(
            own / (own.sum() or 1) * (1 - self.similarity_share), self.similarity_share
        )

    def fit(self, labels: np.ndarray, has_evidence: np.ndarray, **findings: Any) -> Fit:
        return Fit(
            labels,
            has_evidence,
            feature_weight=self.feature_weight,
            learned=dict(self.learned),
            **findings,
        )


def gather_evidence(
    network: Network,
    layer_weights: np.ndarray | None,
    feature_weight: float | None,
    rng: np.random.Generator,
) -> Evidence:
    if network.features is None:
        return Evidence(network.links)
    mix, learned = weigh_features(network, layer_weights, feature_weight, rng)
    weight = mix.mixture.weight
    if not feature_weight and not mix.mixture.similarity_share:
        return Evidence(network.links, 0.0, weight, learned)
    # Here this layer is the only way in which features count, so it gets their whole weight.
    return Evidence(with_layer(network.links, mix.similarity_graph(rng)), weight, weight, learned)


def weigh_features(
    network: Network,
    layer_weights: np.ndarray | None,
    feature_weight: float | None,
    rng: np.random.Generator,
) -> tuple[Blend, dict[str, np.ndarray]]:
    """How far features count, and what placing a new node by its features will need."""
    from coterie.numeric.blend import blend
    from coterie.numeric.sparse import SparseMatrix
    from coterie.numeric.team import Team
    from coterie.numeric.walks import smooth, walk_rows

    graph, team = (
        network.links.graph(layer_weights).with_mean_weight_one(),
        Team.alone(network.n_nodes),
    )
    mix = blend(graph, network.features, feature_weight, None, team, rng)
    context = smooth(
        mix.inputs.clone(), SparseMatrix(walk_rows(graph.with_loops(1.0)), team), mix.mixture.reach
    )
    learned = mix.projection._asdict() | {"inputs": mix.inputs.numpy(), "context": context.numpy()}
    return mix, learned


def with_layer(links: Links, graph: Graph) -> Links:
    """The links with one more layer, in stored units."""
    source, target, weights, layers = replace(links, scales=np.ones(links.n_layers)).records()
    rows = graph.rows()
    once = rows < graph.indices
    extra = (
        rows[once],
        graph.indices[once],
        graph.entry_weights()[once],
        np.full(once.sum(), links.n_layers, np.uint32),
    )
    columns = zip((source, target, weights, layers), extra, strict=True)
    return links_from_pairs(
        links.n_nodes, Pairs(*map(np.concatenate, columns)), links.n_layers + 1
    )[0]
