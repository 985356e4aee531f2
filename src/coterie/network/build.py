"""Joining edges, declared nodes and features into a `Network`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from coterie.errors import InputError
from coterie.feedback import count, notify
from coterie.network.features import placed_rows
from coterie.network.ids import NodeIds, all_text, as_id_array, canonical_order, join_ids
from coterie.network.keys import links_from_keys, pair_keys
from coterie.network.links import NO_LAYERS, NO_WEIGHTS
from coterie.network.network import Network
from coterie.network.pairs import Pairs, links_from_pairs, symmetric_links
from coterie.network.raw import EdgeList, NodeList

if TYPE_CHECKING:
    import polars as pl


def build_network(
    edges: EdgeList, nodes: NodeList | None = None, features: Any = None, weighted: bool = True
) -> Network:
    """Validate the input and put it in working order. `features` has passed its own check."""
    edges.check_weights()
    ids, declared = edges.ids, None
    if nodes is not None:
        declared = NodeIds(ids).find_strictly(nodes.ids, nodes.origin)
        unlinked = declared < 0
        if len(ids) and len(declared) and unlinked.all():
            raise InputError(
                f"{nodes.origin}: none of its ids (such as {nodes.ids[:1].tolist()[0]!r}) occurs "
                f"in {edges.origin} (which has {ids[:1].tolist()[0]!r})"
            )
        declared[unlinked] = len(ids) + np.arange(unlinked.sum())
        ids = join_ids(ids, nodes.ids[unlinked])
    if not len(ids):
        raise InputError(f"{edges.origin}: there are no nodes")
    is_sorted = edges.canonical and len(ids) == len(edges.ids)
    if not is_sorted and ids.dtype == object and not all_text(ids):
        NodeIds(ids).refuse_twins(ids, edges.origin)

    position = np.arange(len(ids), dtype=np.uint32)
    if is_sorted:
        ends = [end.astype(np.uint32, copy=False) for end in (edges.source, edges.target)]
    else:
        ranked = canonical_order(ids)
        ids, position[ranked] = ids[ranked], position.copy()
        ends = [position.take(edges.source), position.take(edges.target)]
    layer_names, layers = _sorted_layers(edges)
    if edges.weights is None and len(layer_names) < 2:
        keys = pair_keys(*ends)
        # The largest networks come this way. Unless the caller holds them, this frees the records.
        edges, ends = replace(edges, source=position[:0], target=position[:0]), []
        links, repeats = links_from_keys(len(ids), keys, weighted)
    else:
        weights = (
            NO_WEIGHTS if edges.weights is None else np.ascontiguousarray(edges.weights, float)
        )
        pairs = Pairs(ends[0], ends[1], weights, layers)
        links, repeats = links_from_pairs(len(ids), pairs, max(len(layer_names), 1), weighted)
    if repeats:
        effect = "their weights add up" if weighted else "each pair counts once"
        notify(f"{edges.origin}: {count(repeats, 'record')} repeated or reversed a pair; {effect}.")

    own = position[: len(edges.ids)].astype(np.int64) if edges.ordered else None
    listed = own if declared is None else position[declared].astype(np.int64)
    tables: list[tuple[pl.DataFrame | None, np.ndarray]] = [
        (edges.columns, position[: len(edges.ids)])
    ]
    if nodes is not None and listed is not None:
        tables.append((nodes.columns, listed))
        if len(listed) < len(ids):
            missing = count(len(ids) - len(listed), "node")
            notify(f"{nodes.origin} does not list {missing} of {edges.origin}; they come last.")
    network = Network(
        NodeIds(ids),
        links,
        layer_names,
        order=None if listed is None else _completed(listed, len(ids)),
        columns=joined_columns(tables, len(ids)),
        weighted=weighted,
        origin=edges.origin,
    )
    return with_features(network, features, listed)


def network_from_matrix(
    matrix: Any,
    nodes: NodeList | None = None,
    features: Any = None,
    weighted: bool = True,
    origin: str = "matrix",
) -> Network:
    """Build from a square SciPy matrix, whose rows are the nodes 0, 1, 2 and so on."""
    links = symmetric_links(matrix, weighted) if nodes is None else None
    if links is None:
        return build_network(matrix_edges(matrix, origin), nodes, features, weighted)
    ids = np.arange(matrix.shape[0])
    network = Network(NodeIds(ids), links, weighted=weighted, origin=origin)
    return with_features(network, features, ids)


def matrix_edges(matrix: Any, origin: str = "matrix") -> EdgeList:
    """The records of a square SciPy matrix: one triangle if it is symmetric, else all entries."""
    matrix = matrix.astype(np.float64).tocsr(copy=True)
    matrix.sum_duplicates()
    entries = matrix.tocoo()
    keep = slice(None) if (matrix != matrix.T).nnz else entries.row <= entries.col
    source, target = entries.row[keep], entries.col[keep]
    return EdgeList(
        np.arange(matrix.shape[0]),
        source,
        target,
        entries.data[keep],
        ordered=True,
        origin=origin,
        place=lambda record: f"row {source[record]}, column {target[record]}",
        canonical=True,
        anonymous=True,
    )


def with_features(network: Network, features: Any, listed: np.ndarray | None) -> Network:
    """Attach a feature matrix whose rows belong to the nodes at the positions `listed`."""
    if features is None:
        return network
    if listed is None:
        raise InputError(
            f"{network.origin} gives no order of nodes, so the rows of the features cannot be "
            "matched to them. Give `nodes` (--nodes), with the ids in the order of those rows."
        )
    if features.shape[0] != len(listed):
        raise InputError(
            f"the features have {count(features.shape[0], 'row')} for {count(len(listed), 'node')}"
        )
    placed = placed_rows(features, listed, network.n_nodes)
    if isinstance(placed, np.ndarray) and len(listed) < network.n_nodes:
        placed[np.setdiff1d(np.arange(network.n_nodes), listed)] = np.nan  # zeros could be values
    return replace(network, features=placed)


def joined_columns(
    tables: list[tuple[pl.DataFrame | None, np.ndarray]], n_nodes: int
) -> pl.DataFrame | None:
    """Put tables side by side, each row at its node's position. A later column wins a name."""
    columns = {}
    for table, positions in tables:
        if table is not None and table.width:
            import polars as pl

            row_of = np.full(n_nodes, -1)
            row_of[positions] = np.arange(len(positions))
            rows = pl.Series(row_of).replace(-1, None)
            columns.update({column.name: column.gather(rows) for column in table})
    return pl.DataFrame(columns) if columns else None


def _completed(listed: np.ndarray, n_nodes: int) -> np.ndarray:
    unlisted = np.ones(n_nodes, bool)
    unlisted[listed] = False
    return np.concatenate([listed, np.flatnonzero(unlisted)])


def _sorted_layers(edges: EdgeList) -> tuple[tuple[Any, ...], np.ndarray]:
    if edges.layers is None or len(edges.layer_names) < 2:
        return edges.layer_names, NO_LAYERS
    ranked = canonical_order(as_id_array(edges.layer_names))
    position = np.argsort(ranked).astype(np.uint32)
    return tuple(edges.layer_names[layer] for layer in ranked), position[edges.layers]
