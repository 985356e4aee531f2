"""Reading what `assign` and `update` are given, by the rules of `read`."""

from dataclasses import replace
from typing import Any

from coterie.io import graphs
from coterie.io.options import NO_COLUMN
from coterie.io.sources import is_table, read_edges, read_features, read_nodes
from coterie.live.arrivals import Arrivals, arrivals_for
from coterie.network.network import Network
from coterie.network.raw import EdgeList, NodeList
from coterie.partition.model import Model


def read_arrivals(
    model: Model, graph: Any, nodes: Any, features: Any, options: dict[str, Any]
) -> Arrivals:
    edges = _read(model.network, graph, options)
    known = edges.ids if len(edges.ids) else model.network.ids.values
    declared = None if nodes is None else read_nodes(nodes, known)
    names_rows = edges.anonymous and not is_table(nodes)
    if declared is not None and names_rows and len(declared.ids) == len(edges.ids):
        edges, declared = replace(edges, ids=declared.ids, canonical=False), None
    own_order = NodeList(edges.ids, origin=edges.origin) if edges.ordered else None

    owners = declared
    if features is None and model.network.features is not None:
        features, owners = graphs.own_features(graph), None
    if features is None:
        return arrivals_for(model, edges, declared)
    if owners is None and getattr(features, "shape", (0,))[0] != 1:
        owners = own_order
    return arrivals_for(model, edges, declared, *read_features(features, owners, known))


def read_removals(network: Network, graph: Any, options: dict[str, Any]) -> EdgeList:
    """A whole link goes whatever its weight, so the column of weights need not be there."""
    return _read(
        network, graph, options | {"weight": NO_COLUMN} if "weight" in options else options
    )


def _read(network: Network, graph: Any, options: dict[str, Any]) -> EdgeList:
    """The options describe whichever of the inputs were given, and so not an absent one."""
    if graph is None or (isinstance(graph, tuple | list) and not graph):
        return read_edges((), **dict.fromkeys(options))
    return read_edges(graph, known=network.ids, **options)
