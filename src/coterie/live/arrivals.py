"""New links, nodes and features, checked against a model and put in its numbering."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from coterie.errors import InputError
from coterie.feedback import count, notify
from coterie.live.node_data import rows_at
from coterie.network.build import joined_columns
from coterie.network.evidence import as_evidence
from coterie.network.ids import NodeIds, all_text, as_id_array, canonical_order, join_ids
from coterie.network.network import Network
from coterie.network.pairs import Pairs
from coterie.network.raw import EdgeList, NodeList
from coterie.partition.model import Model

if TYPE_CHECKING:
    import polars as pl

NO_NODES = np.empty(0, np.int64)


class Arrivals(NamedTuple):
    """Positions are the model's; the new nodes follow its own, in canonical order."""

    ids: np.ndarray  # of the new nodes
    pairs: Pairs  # with explicit weights, in the user's unit, and explicit layers
    layer_names: tuple[Any, ...]  # the model's, then any new ones
    declared: np.ndarray  # the positions of `nodes`, old ones too
    tables: list[tuple[pl.DataFrame, np.ndarray]]  # attributes, and the position of each row
    described: np.ndarray  # the positions that have a row of `features`
    features: Any

    def new_evidence(self, model: Model) -> Any:
        """The new nodes' features and attributes, as the method saw those of the old ones."""
        n_old, n_new, known = model.network.n_nodes, len(self.ids), model.network.features
        new = np.flatnonzero(self.described >= n_old)
        if not len(new) and not (self.tables and model.encoding is not None):
            return None
        features = columns = None
        if len(new):
            rows = self.features if len(new) == len(self.described) else self.features[new]
            features = rows_at(rows, self.described[new] - n_old, n_new)
        elif known is not None:
            features = rows_at(known[:0], NO_NODES, n_new)
        if model.encoding is not None:
            parts = [
                (rows.filter(at >= n_old), at[at >= n_old] - n_old) for rows, at in self.tables
            ]
            columns = joined_columns([*parts], n_new)
        return as_evidence(features, columns, model.encoding, n_new)

    def with_new_evidence(self, model: Model) -> np.ndarray:
        """The positions that were given features, or a value in a column that counts."""
        positions = [self.described]
        for table, owners in self.tables:
            for name in () if model.encoding is None else model.encoding.columns:
                if name in table:
                    positions.append(owners[table[name].is_not_null().to_numpy()])
        return np.unique(np.concatenate(positions))


def arrivals_for(
    model: Model,
    edges: EdgeList,
    declared: NodeList | None = None,
    owners: NodeList | None = None,
    features: Any = None,
) -> Arrivals:
    """`owners` has the ids of the rows of `features`. It may be None for a single new node."""
    network = model.network
    edges.check_weights()
    lists: list[EdgeList | NodeList] = [edges]
    lists += dict.fromkeys(given for given in (declared, owners) if given is not None)
    ids, positions = _numbered(network, lists)

    described = NO_NODES
    if features is not None:
        _check_features(network, features, owners is not None, len(ids))
        described = np.array([network.n_nodes]) if owners is None else positions[-1]
    tables = [
        (given.columns, found)
        for given, found in zip(lists, positions, strict=True)
        if given.columns is not None and given.columns.width
    ]
    if tables and model.encoding is not None:
        wanted = model.encoding.columns
        if not any(name in table for table, _ in tables for name in wanted):
            notify(f"The nodes have none of the attributes that count, such as {wanted[0]!r}.")
    layer_names, pairs = _pairs(network, edges, positions[0].astype(np.uint32))
    listed = NO_NODES if declared is None else positions[1]
    return Arrivals(ids, pairs, layer_names, listed, tables, described, features)


def layers_in(network: Network, edges: EdgeList) -> tuple[tuple[Any, ...], np.ndarray | None]:
    """The network's layer names followed by new ones, and each record's place among them."""
    if not edges.layer_names or not len(edges.source):
        return network.layer_names, None
    if not network.layer_names:
        raise InputError(f"{edges.origin}: its links have layers, and the network's have none")
    given, known = as_id_array(edges.layer_names), NodeIds(as_id_array(network.layer_names))
    unknown = given[known.find_strictly(given, edges.origin) < 0]
    names = (*network.layer_names, *unknown[canonical_order(unknown)].tolist())
    places = np.array([names.index(name) for name in edges.layer_names], np.uint32)
    return names, places[np.zeros(len(edges.source), int) if edges.layers is None else edges.layers]


def _numbered(
    network: Network, lists: list[EdgeList | NodeList]
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The new ids in canonical order, and the positions of each list's ids."""
    positions = [network.ids.find_strictly(given.ids, given.origin) for given in lists]
    unknown = [given.ids[found < 0] for given, found in zip(lists, positions, strict=True)]
    ids = unknown[0]
    for other in unknown[1:]:
        ids = join_ids(ids, other[NodeIds(ids).find(other) < 0])
    if len(ids) > 1:
        if ids.dtype == object and not all_text(ids):
            NodeIds(ids).refuse_twins(ids, lists[0].origin)
        ids = ids[canonical_order(ids)]
    new = NodeIds(ids)
    for missing, found in zip(unknown, positions, strict=True):
        found[found < 0] = network.n_nodes + (new.find(missing) if len(ids) > 1 else 0)
    return ids, positions


def _pairs(network: Network, edges: EdgeList, ends: np.ndarray) -> tuple[tuple[Any, ...], Pairs]:
    n_records = len(edges.source)
    layer_names, layers = layers_in(network, edges)
    if layers is None and network.n_layers > 1 and n_records:
        raise InputError(f"{edges.origin}: the network has layers, so each link must name one")
    pairs = Pairs(
        ends.take(edges.source),
        ends.take(edges.target),
        np.ones(n_records) if edges.weights is None else edges.weights.astype(np.float64),
        np.zeros(n_records, np.uint32) if layers is None else layers,
    )
    if edges.weights is not None and not edges.weights.all():
        pairs = pairs.take(edges.weights > 0)
    if not network.weighted and len(pairs.first):
        keys = np.minimum(*pairs[:2]).astype(np.int64) << 32 | np.maximum(*pairs[:2])
        if len(layer_names) > 1:
            keys = np.unique(keys, return_inverse=True)[1] * len(layer_names) + pairs.layers
        once = np.unique(keys, return_index=True)[1]
        pairs = pairs.take(once)._replace(weights=np.ones(len(once)))
    return layer_names, pairs


def _check_features(network: Network, features: Any, has_ids: bool, n_new: int) -> None:
    if network.features is None:
        raise InputError("features were given, but the network was fitted without a feature matrix")
    if features.shape[1] != network.features.shape[1]:
        raise InputError(
            f"the features have {count(features.shape[1], 'column')}, "
            f"and the network's have {network.features.shape[1]:,}"
        )
    if not has_ids and (n_new, features.shape[0]) != (1, 1):
        raise InputError("give `nodes` (--nodes), with the ids in the order of the features' rows")
