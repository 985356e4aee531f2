"""Applying an update's nodes, links and features to a network."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from coterie.errors import InputError
from coterie.feedback import count, notify
from coterie.live.arrivals import Arrivals, layers_in
from coterie.live.node_data import columns_with, features_with
from coterie.network.editing import Edited, with_changes, without_nodes
from coterie.network.ids import NodeIds
from coterie.network.links import NO_LAYERS, NO_WEIGHTS
from coterie.network.network import Network
from coterie.network.pairs import Pairs
from coterie.network.raw import EdgeList, NodeList
from coterie.numeric.graph import entries_of
from coterie.partition.labels import UNASSIGNED
from coterie.partition.model import Model
from coterie.partition.options import LEARNED_BY_NODE, Fit


def departing(network: Network, leaving: NodeList | None, arrivals: Arrivals) -> np.ndarray:
    """The positions of the nodes to remove."""
    if leaving is None:
        return np.empty(0, np.int64)
    positions = network.ids.find_strictly(leaving.ids, leaving.origin)
    mentioned = np.concatenate([*arrivals.pairs[:2], arrivals.declared, arrivals.described])
    for wrong, why in (
        (positions < 0, "is not in the network"),
        (np.isin(positions, mentioned), "is both removed and given links or features"),
    ):
        if wrong.any():
            raise InputError(f"{leaving.origin}: the node {leaving.ids[wrong].tolist()[0]!r} {why}")
    if len(positions) == network.n_nodes + len(arrivals.ids):
        raise InputError(f"{leaving.origin}: removing these nodes would leave none")
    return np.sort(positions)


def grow(
    network: Network, arrivals: Arrivals, removed: EdgeList, leaving: np.ndarray
) -> tuple[Network, Edited]:
    """The changed network. Nodes that leave are still in it, but without links."""
    n_nodes = network.n_nodes + len(arrivals.ids)
    edited = with_changes(
        network.links,
        n_nodes,
        arrivals.pairs,
        _removals(network, removed, leaving),
        max(len(arrivals.layer_names), 1),
        network.weighted,
    )
    if len(edited.absent):
        raise _no_such_link(removed, int(edited.absent[0]))
    if edited.repeats and network.weighted:
        notify(f"{count(edited.repeats, 'added link')} repeated a pair; their weights add up.")
    order, new = network.order, np.arange(network.n_nodes, n_nodes)
    declared = arrivals.declared[arrivals.declared >= network.n_nodes]
    arriving = np.append(declared, np.setdiff1d(new, declared))
    if len(new) and (order is not None or (arriving != new).any()):
        order = np.append(np.arange(network.n_nodes) if order is None else order, arriving)
    features = network.features
    if features is not None:
        features = features_with(features, n_nodes, arrivals.described, arrivals.features)
    grown = replace(
        network,
        ids=network.ids.extended(arrivals.ids),
        links=edited.links,
        layer_names=arrivals.layer_names,
        order=order,
        features=features,
        columns=columns_with(network.columns, n_nodes, arrivals.tables),
        notices=(),
        canonical=network.canonical
        and not len(new)
        and arrivals.layer_names == network.layer_names,
    )
    return grown, edited


def shrink(network: Network, keep: np.ndarray) -> Network:
    order = network.order
    return replace(
        network,
        ids=NodeIds(network.ids.values[keep]),
        links=without_nodes(network.links, keep),
        order=None if order is None else (np.cumsum(keep) - 1)[order[keep[order]]],
        features=None if network.features is None else network.features[np.flatnonzero(keep)],
        columns=None if network.columns is None else network.columns.filter(keep),
    )


def lengthened(model: Model, network: Network) -> Fit:
    """A copy of the fit, with blank rows for the new nodes and a weight for each new layer."""
    fit, weights = model.fit, model.fit.layer_weights
    new_layers = network.n_layers - model.network.n_layers
    new_nodes = network.n_nodes - model.network.n_nodes
    if new_layers and model.options["layer_weights"] is not None:
        raise InputError(
            f"layer_weights has no weight for the new layer {network.layer_names[-1]!r}"
        )
    if new_layers and weights is not None:
        weights = np.append(weights, np.full(new_layers, weights.mean()))
        weights /= weights.sum()
    longer = _by_node(fit, lambda rows: np.pad(rows, [(0, new_nodes), (0, 0)][: rows.ndim]))
    labels = np.append(fit.labels, np.full(new_nodes, UNASSIGNED))
    return replace(
        longer, labels=labels, layer_weights=weights, confidence=None, front=None, front_scores=None
    )


def shortened(fit: Fit, keep: np.ndarray) -> Fit:
    return _by_node(fit, lambda rows: rows[keep])


def _by_node(fit: Fit, change: Callable[[np.ndarray], np.ndarray]) -> Fit:
    return replace(
        fit,
        evidence=change(fit.evidence),
        embedding=None if fit.embedding is None else change(fit.embedding),
        learned={
            name: change(rows) if name in LEARNED_BY_NODE else rows
            for name, rows in fit.learned.items()
        },
    )


def _removals(network: Network, removed: EdgeList, leaving: np.ndarray) -> Pairs:
    """The records of `removed`, then every link of the nodes that leave."""
    links = network.links
    positions = network.ids.find_strictly(removed.ids, removed.origin)
    first, second = positions[removed.source], positions[removed.target]
    if len(unknown := np.flatnonzero((first < 0) | (second < 0))):
        raise _no_such_link(removed, int(unknown[0]))
    layers = layers_in(network, removed)[1]
    entries, owners = entries_of(links.indptr, leaving)
    if layers is not None:
        layers = np.append(layers, links.layers[entries] if len(links.layers) else 0 * entries)
    ends = np.append(first, leaving[owners]), np.append(second, links.indices[entries])
    return Pairs(
        ends[0].astype(np.uint32),
        ends[1].astype(np.uint32),
        NO_WEIGHTS,
        NO_LAYERS if layers is None else layers.astype(np.uint32),
    )


def _no_such_link(removed: EdgeList, record: int) -> InputError:
    source, target = removed.ids[[removed.source[record], removed.target[record]]].tolist()
    where = " in that layer" if removed.layer_names else ""
    link = f"{source!r}-{target!r}{where}"
    return InputError(
        f"{removed.origin}, {removed.place(record)}: there is no link {link} to remove"
    )
