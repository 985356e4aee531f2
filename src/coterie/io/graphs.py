"""The graphs of other libraries. They are told by their class, so that none is imported."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.io.options import COLUMN_OPTIONS, Options, declined
from coterie.io.records import first_repeat, listed_nodes, numbered, weight_array
from coterie.network.build import matrix_edges
from coterie.network.ids import as_id_array
from coterie.network.network import Network
from coterie.network.raw import EdgeList


def comes_from(value: Any, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)


def converter_for(graph: Any) -> Callable[[Any, Options], EdgeList] | None:
    if isinstance(graph, Network):
        return _from_network
    for package, mark, convert in [
        ("networkx", "adjacency", _from_networkx),
        ("igraph", "get_edgelist", _from_igraph),
        ("torch_geometric", "num_nodes", _from_geometric),
        ("anndata", "obsp", _from_anndata),
    ]:
        if comes_from(graph, package) and hasattr(graph, mark):
            return convert
    return None


def own_features(graph: Any) -> Any:
    """The features that a graph carries, in the order of the ids of its `EdgeList`."""
    if isinstance(graph, Network):
        return None if graph.features is None else graph.in_caller_order(graph.features)
    return getattr(graph, "x", None) if converter_for(graph) is _from_geometric else None


def _from_network(network: Network, options: Options) -> EdgeList:
    options.refuse("a Network", *COLUMN_OPTIONS, "format")
    source, target, weights, layers = network.links.records()
    position = network.in_working_order(np.arange(network.n_nodes))
    columns = network.columns
    return EdgeList(
        network.nodes,
        position[source],
        position[target],
        weights,
        layers if network.layer_names else None,
        network.layer_names,
        ordered=True,
        columns=columns if columns is None or network.order is None else columns[network.order],
        origin=network.origin,
    )


def _from_networkx(graph: Any, options: Options) -> EdgeList:
    origin = "the NetworkX graph"
    position = dict(zip(graph, range(len(graph)), strict=True))
    # Whole rows of the adjacency are several times faster to walk than `graph.edges`.
    rows = dict(graph.adjacency())
    source = np.repeat(
        np.fromiter(map(position.__getitem__, rows), np.int64), list(map(len, rows.values()))
    )
    target = np.fromiter(map(position.__getitem__, chain.from_iterable(rows.values())), np.int64)
    details = list(chain.from_iterable(row.values() for row in rows.values()))
    if not graph.is_directed():
        once = np.flatnonzero(source <= target)
        source, target = source[once], target[once]
        details = list(map(details.__getitem__, once.tolist()))
    if graph.is_multigraph():
        copies = list(map(len, details))
        source, target = np.repeat(source, copies), np.repeat(target, copies)
        details = [detail for keyed in details for detail in keyed.values()]

    described = [attributes for _, attributes in graph.nodes(data=True)]
    names = dict.fromkeys(chain.from_iterable(described))
    columns = _columns({name: [node.get(name) for node in described] for name in names})
    edges = EdgeList(
        as_id_array(graph), source, target, ordered=True, columns=columns, origin=origin
    )
    return with_edge_attributes(
        edges,
        list(dict.fromkeys(chain.from_iterable(details))),
        lambda name: [detail.get(name) for detail in details],
        options,
    )


def _from_igraph(graph: Any, options: Options) -> EdgeList:
    origin = "the igraph graph"
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64, 2 * graph.ecount())
    attributes = {name: graph.vs[name] for name in graph.vs.attributes()}
    names = attributes.pop("name", None)
    if names is not None and len(numbered(names, origin, what="vertex name")[0]) < len(names):
        raise InputError(f"{origin}: two vertices have the name {first_repeat(names)!r}")
    edges = EdgeList(
        np.arange(graph.vcount()) if names is None else as_id_array(names),
        ends[0::2],
        ends[1::2],
        ordered=True,
        columns=_columns(attributes),
        origin=origin,
        anonymous=names is None,
    )
    return with_edge_attributes(edges, graph.es.attributes(), graph.es.__getitem__, options)


def _from_geometric(data: Any, options: Options) -> EdgeList:
    from scipy.sparse import coo_array

    from coterie.io.arrays import untensored

    origin = "the PyTorch Geometric graph"
    options.refuse(origin, "source", "target", "layer", "header", "format")
    if hasattr(data, "edge_types"):
        raise InputError(f"{origin} is heterogeneous. Pass data.to_homogeneous().")
    if getattr(data, "edge_index", None) is None:
        raise InputError(f"{origin} has no edge_index")
    index, n_nodes = untensored(data.edge_index), data.num_nodes
    if index.ndim != 2 or len(index) != 2 or ((index < 0) | (index >= n_nodes)).any():
        raise InputError(f"{origin}: edge_index must be 2 × m, with values below {n_nodes:,}")
    name = _chosen(options.weight, ("edge_weight",), data.keys(), origin)
    weights = np.ones(index.shape[1]) if name is None else np.ravel(untensored(data[name]))
    if len(weights) != index.shape[1]:
        raise InputError(f"{origin}: {name} does not hold one number for each edge")
    EdgeList(np.arange(n_nodes), index[0], index[1], weights, origin=origin).check_weights()
    # An undirected graph lists each link both ways, which is a symmetric matrix.
    edges = matrix_edges(coo_array((weights, index), (n_nodes, n_nodes)), origin)
    values = {key: untensored(data[key]) for key in sorted(set(data.node_attrs()) - {"x"})}
    flat = {key: value for key, value in values.items() if np.shape(value) == (n_nodes,)}
    return replace(edges, columns=_columns(flat))


def _from_anndata(data: Any, options: Options) -> EdgeList:
    from scipy.sparse import csr_array

    from coterie.io.tables.frames import pandas_columns

    origin = "the AnnData object"
    options.refuse(origin, "source", "target", "layer", "header", "format")
    key = options.weight or "connectivities"
    if key not in data.obsp:
        raise InputError(
            f"{origin} has no neighbour graph in obsp[{key!r}]. Run scanpy.pp.neighbors first, "
            f"or name one of {list(data.obsp)} with `weight`."
        )
    return replace(
        matrix_edges(csr_array(data.obsp[key]), origin),
        ids=listed_nodes(data.obs_names).ids,
        columns=_columns(pandas_columns(data.obs)),
        canonical=False,
        anonymous=False,
    )


def with_edge_attributes(
    edges: EdgeList,
    names: list[Any],
    values_of: Callable[[Any], list[Any]],
    options: Options,
    weight_names: tuple[str, ...] = ("weight",),
) -> EdgeList:
    """Take weights and layers from edge attributes. An edge without a weight weighs 1."""
    options.refuse(edges.origin, "source", "target", "header", "format")
    if not len(edges.source):
        return edges
    edges = replace(edges, place=lambda record: f"edge {record + 1}")
    if (name := _chosen(options.weight, weight_names, names, edges.origin)) is not None:
        values = [1 if value is None else value for value in values_of(name)]
        edges = replace(edges, weights=weight_array(values, edges.origin, edges.place))
    if (name := _chosen(options.layer, ("layer",), names, edges.origin)) is not None:
        layer_names, layers = numbered(values_of(name), edges.origin, what="layer")
        edges = replace(edges, layers=layers, layer_names=tuple(layer_names.tolist()))
    return edges


def _chosen(choice: Any, usual: tuple[str, ...], names: list[Any], origin: str) -> Any:
    if choice is None:
        spelled = {str(name).lower(): name for name in names}
        return next((n if n in names else spelled[n] for n in usual if n in spelled), None)
    if choice in names:
        return choice
    if declined(choice):
        return None
    raise InputError(f"{origin} has no edge attribute {choice!r}. It has {list(names)}.")


def _columns(attributes: dict[Any, Any]) -> Any:
    if not attributes:
        return None
    from coterie.io.tables.frames import attribute_table

    return attribute_table(attributes)
