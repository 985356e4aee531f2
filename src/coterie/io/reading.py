"""`read`: from a graph, its nodes and its features to a `Network`."""

from dataclasses import replace
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.feedback import collecting_notices, count, notify
from coterie.io import arrays, graphs
from coterie.io.options import Options
from coterie.io.sources import edges_of, is_table, read_features, read_nodes
from coterie.network.build import build_network, network_from_matrix, with_features
from coterie.network.features import is_sparse
from coterie.network.ids import NodeIds, join_ids
from coterie.network.network import Network
from coterie.network.raw import EdgeList, NodeList


def read(
    graph: Any,
    *,
    nodes: Any = None,
    features: Any = None,
    weighted: bool = True,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    layer: str | int | None = None,
    header: bool | None = None,
    format: str | None = None,
) -> Network:
    """Read a network from a file or from another library's object.

    `graph` is a path, "-" for standard input, a folder or glob of shards, a list of pairs, a
    table, a matrix, a NetworkX, igraph, PyTorch Geometric or AnnData object, or a mapping or list
    of such layers. `nodes` is a node table or a sequence of ids. `features` is a matrix whose rows
    follow `nodes` (else the graph's own order), or a table with an id column. `source`, `target`,
    `weight` and `layer` choose columns, by name or by number from 1.
    """
    options = Options(source, target, weight, layer, header, format, weighted)
    plain = nodes is None and options == Options(weighted=weighted)
    is_ready = isinstance(graph, Network) and graph.canonical and weighted >= graph.weighted
    if plain and is_ready and features is None:
        return graph
    with collecting_notices() as notices:
        if plain and is_sparse(graph) and not is_table(features):
            matrix = None if features is None else read_features(features)[1]
            network = network_from_matrix(arrays.checked_square(graph), None, matrix, weighted)
        else:
            network = _assembled(graph, nodes, features, options)
    earlier = graph.notices if isinstance(graph, Network) else ()
    return replace(network, notices=(*earlier, *notices)) if earlier or notices else network


def _assembled(graph: Any, nodes: Any, features: Any, options: Options) -> Network:
    edges = edges_of(graph, options)
    weighted = options.weighted and not (isinstance(graph, Network) and not graph.weighted)
    declared = None if nodes is None else read_nodes(nodes, edges.ids)
    if declared is not None and edges.anonymous and not is_table(nodes):
        edges, declared = _with_names(edges, declared), None

    owners, matrix = None, None
    if features is not None:
        owners, matrix = read_features(features, declared, edges.ids)
    elif (carried := graphs.own_features(graph)) is not None:
        owners, matrix = read_features(carried, NodeList(edges.ids, origin=edges.origin))
    if declared is None and not edges.ordered:
        declared = owners
    if owners is declared:
        owners = None
    # Handing over the only reference lets the builder free the records half-way.
    handed = [edges if owners is None else _with_nodes(edges, owners, declared)]
    del edges
    if owners is None:
        return build_network(handed.pop(), declared, matrix, weighted)
    network = build_network(handed.pop(), declared, None, weighted)
    if missing := network.n_nodes - len(owners.ids):
        notify(f"{owners.origin} has no row of features for {count(missing, 'node')}.")
    return with_features(network, matrix, network.ids.find(owners.ids))


def _with_names(edges: EdgeList, names: NodeList) -> EdgeList:
    if len(names.ids) != len(edges.ids):
        raise InputError(
            f"`nodes` has {count(len(names.ids), 'id')} to name the "
            f"{count(len(edges.ids), 'row')} of {edges.origin}"
        )
    return replace(edges, ids=names.ids, canonical=False, anonymous=False)


def _with_nodes(edges: EdgeList, owners: NodeList, declared: NodeList | None) -> EdgeList:
    """Add the nodes that only the feature table knows."""
    new = owners.ids[NodeIds(edges.ids).find_strictly(owners.ids, owners.origin) < 0]
    if declared is not None:
        new = new[NodeIds(declared.ids).find_strictly(new, owners.origin) < 0]
    if not len(new):
        return edges
    if len(new) == len(owners.ids):
        raise InputError(
            f"{owners.origin}: none of its ids (such as {new[:1].tolist()[0]!r}) occurs in "
            f"{edges.origin}"
        )
    columns = edges.columns
    if columns is not None:
        columns = columns.vstack(columns.clear(len(new)))
    ids: np.ndarray = join_ids(edges.ids, new)
    return replace(edges, ids=ids, columns=columns, canonical=False)
