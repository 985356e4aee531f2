"""The communities of a model from the largest down, explained on demand."""

from functools import cached_property

import numpy as np

from coterie.leiden.objective import inner_degrees
from coterie.numeric.graph import Graph
from coterie.partition.labels import members_by_label
from coterie.partition.model import Model
from coterie.report.explanation import Community, Trait
from coterie.report.names import display_names

CENTRAL = 5


class Communities:
    """`ids` and `sizes` leave out the nodes that are alone for want of evidence."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._shifted = shifted = (model.fit.labels + 1).astype(np.uint32)
        offsets, self._members = members_by_label(shifted, int(shifted.max()) + 1)
        self._offsets = offsets[1:]
        sizes = np.diff(self._offsets)
        ids = np.flatnonzero(sizes)
        self.k, self.n_unassigned = len(ids), int(offsets[1])
        ids = ids[(sizes[ids] > 1) | model.fit.evidence[self._members[self._offsets[ids]]]]
        self.ids = ids[np.argsort(-sizes[ids], kind="stable")]
        self.sizes = sizes[self.ids]

    @cached_property
    def graph(self) -> Graph:
        """The layers summed, as the method weighed them."""
        return self.model.network.links.graph(self.model.fit.layer_weights)

    @cached_property
    def centrality(self) -> np.ndarray:
        """Each node's weight inside its community."""
        return inner_degrees(self.graph, self._shifted)

    def members(self, community: int, most: int) -> np.ndarray:
        """The `most` most central members in falling order; equals go by working order."""
        members = self._members[self._offsets[community] : self._offsets[community + 1]]
        weights = self.centrality[members]
        if len(members) > 20 * most:
            enough = weights >= np.partition(weights, -most)[-most]
            members, weights = members[enough], weights[enough]
        return members[np.argsort(-weights, kind="stable")[:most]]

    def explain(self, most: int | None = None) -> list[Community]:
        """The `most` largest communities, or all."""
        network, ids = self.model.network, self.ids[:most]
        if not len(ids):
            return []
        central = [self.members(community, CENTRAL) for community in ids.tolist()]
        names = iter(display_names(network, np.concatenate(central)))
        leaks = self._conductances()[ids]
        rows = ids.tolist(), self.sizes.tolist(), leaks.tolist(), central, self._traits(ids)
        return [
            Community(
                community,
                size,
                leak,
                network.ids.values[nodes].tolist(),
                [next(names) for _ in nodes],
                traits,
            )
            for community, size, leak, nodes, traits in zip(*rows, strict=False)
        ]

    def _conductances(self) -> np.ndarray:
        """`scores.conductances` by community id, from sums at hand, which saves a slow pass."""
        graph, inner = self.graph, self.centrality
        if self.model.network.n_layers > 1 and self.model.fit.layer_weights is not None:
            graph = self.model.network.links.graph()  # in a score, layers count equally
            inner = inner_degrees(graph, self._shifted)
        volumes = np.bincount(self._shifted, graph.degrees())
        smaller = np.minimum(volumes, volumes.sum() - volumes)
        cuts = volumes - np.bincount(self._shifted, inner)
        return (cuts / np.where(smaller > 0, smaller, np.nan))[1:]

    def _traits(self, ids: np.ndarray) -> list[list[Trait]]:
        if self.model.encoding is None and self.model.network.features is None:
            return [[] for _ in ids]
        from coterie.report.traits import traits_of

        return traits_of(self.model, ids)
