"""New links, nodes and features, checked against a model and put in its numbering."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from coterie.errors import InputError
from coterie.feedback import count
from coterie.network.evidence import as_evidence
from coterie.network.features import placed_rows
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
    columns: pl.DataFrame | None  # a row for each of `declared`
    described: np.ndarray  # the positions that have a row of `features`
    features: Any

    def new_evidence(self, model: Model) -> Any:
        """The new nodes' features and attributes, as the method saw those of the old ones."""
        n_old, n_new = model.network.n_nodes, len(self.ids)
        features = columns = None
        if model.network.features is not None:
            from scipy.sparse import csr_array

            new = np.flatnonzero(self.described >= n_old)
            if len(new):
                rows = self.features if len(new) == len(self.described) else self.features[new]
                features = placed_rows(rows, self.described[new] - n_old, n_new)
            else:
                features = csr_array((n_new, model.network.features.shape[1]), dtype=np.float32)
        if model.encoding is not None and self.columns is not None:
            from coterie.network.build import joined_columns

            new = self.declared >= n_old
            columns = joined_columns(
                [(self.columns.filter(new), self.declared[new] - n_old)], n_new
            )
        return as_evidence(features, columns, model.encoding, n_new)


def arrivals_for(
    model: Model,
    edges: EdgeList,
    declared: NodeList | None,
    described: tuple[NodeList | None, Any] | None,
) -> Arrivals:
    network = model.network
    edges.check_weights()
    owners, features = described or (None, None)
    lists = [edges, *(given for given in (declared, owners) if given is not None)]
    positions = [network.ids.find_strictly(given.ids, given.origin) for given in lists]
    unknown = [given.ids[found < 0] for given, found in zip(lists, positions, strict=True)]
    ids = _distinct(unknown, edges.origin)
    for missing, found in zip(unknown, positions, strict=True):
        found[found < 0] = network.n_nodes + NodeIds(ids).find(missing)

    if features is not None:
        _check_features(network, features, owners is not None, len(ids))
    layer_names, layers = layers_in(network, edges)
    if layers is None and network.n_layers > 1 and len(edges.source):
        raise InputError(f"{edges.origin}: the network has layers, so each link must name one")
    ends = positions[0].astype(np.uint32)
    weights = (
        np.ones(len(edges.source)) if edges.weights is None else edges.weights.astype(np.float64)
    )
    pairs = Pairs(
        ends[edges.source],
        ends[edges.target],
        weights,
        np.zeros(len(weights), np.uint32) if layers is None else layers,
    ).take(weights > 0)
    if not network.weighted and len(pairs.first):
        rows = np.unique([np.minimum(*pairs[:2]), np.maximum(*pairs[:2]), pairs.layers], axis=1)
        pairs = Pairs(rows[0], rows[1], np.ones(rows.shape[1]), rows[2])
    listed, columns = (NO_NODES, None) if declared is None else (positions[1], declared.columns)
    if declared is None and edges.columns is not None:
        listed, columns = positions[0], edges.columns
    if owners is not None:
        rows = positions[-1]
    else:
        rows = NO_NODES if features is None else network.n_nodes + np.arange(len(ids))
    return Arrivals(ids, pairs, layer_names, listed, columns, rows, features)


def layers_in(network: Network, edges: EdgeList) -> tuple[tuple[Any, ...], np.ndarray | None]:
    """The network's layer names followed by new ones, and each record's place among them."""
    if not edges.layer_names or not len(edges.source):
        return network.layer_names, None
    if not network.layer_names:
        raise InputError(f"{edges.origin}: its links have layers, and the network's have none")
    given = as_id_array(edges.layer_names)
    unknown = given[
        NodeIds(as_id_array(network.layer_names)).find_strictly(given, edges.origin) < 0
    ]
    names = (*network.layer_names, *unknown[canonical_order(unknown)].tolist())
    places = np.array([names.index(name) for name in edges.layer_names], np.uint32)
    return names, places[np.zeros(len(edges.source), int) if edges.layers is None else edges.layers]


def _distinct(lists: list[np.ndarray], origin: str) -> np.ndarray:
    ids = lists[0]
    for other in lists[1:]:
        ids = join_ids(ids, other[NodeIds(ids).find(other) < 0])
    if len(ids) < 2:
        return ids
    if ids.dtype == object and not all_text(ids):
        NodeIds(ids).refuse_twins(ids, origin)
    return ids[canonical_order(ids)]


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
