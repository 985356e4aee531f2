"""The facts that `coterie info` and `coterie score` print."""

from typing import Any

import numpy as np

from coterie import io, metrics
from coterie.errors import InputError
from coterie.network.ids import NodeIds
from coterie.network.network import Network
from coterie.partition.given import given_partition
from coterie.partition.labels import components

COMMUNITY_COLUMNS = ("community", "cluster", "modularity_class", "module", "group", "label")


def facts_of(network: Network) -> dict[str, Any]:
    degrees = np.diff(network.links.indptr)
    sizes = np.bincount(components(network.links.graph()))
    facts = {
        "n_nodes": network.n_nodes,
        "n_edges": network.n_edges,
        "total_weight": float(f"{network.total_weight:.12g}"),
        "n_self_loops": network.n_self_loops,
        "n_isolated": np.count_nonzero(degrees == 0),
        "n_components": len(sizes),
        "largest_part": sizes.max(),
        "mean_degree": degrees.mean(),
        "n_layers": network.n_layers,
    }
    if network.layer_names:
        facts["layer_edges"] = dict(
            zip(network.layer_names, network.links.tally[0].tolist(), strict=True)
        )
    if network.features is not None:
        facts["n_features"] = network.features.shape[1]
    if network.columns is not None:
        facts["columns"] = network.columns.columns
    return facts


def scores_of(network: Network, path: str, truth: str | None) -> dict[str, Any]:
    table = io.read_nodes(path, network.ids.values)
    names = [] if table.columns is None else table.columns.columns
    usual = [name for wanted in COMMUNITY_COLUMNS for name in names if name.lower() == wanted]
    if table.columns is None or not (usual or len(names) == 1):
        raise InputError(f"{path}: no column is named community; the columns are {names}")
    rows = NodeIds(table.ids).find_strictly(network.ids.values, path)
    if (rows < 0).any():
        raise InputError(
            f"{path}: there is no row for the node {network.ids.values[rows < 0].tolist()[0]!r}"
        )
    labels = given_partition(table.columns[(usual or names)[0]].to_list())[1]
    ordered = network.in_caller_order(labels[rows])
    facts = {
        "k": len(np.unique(labels[labels >= 0])),
        "n_unassigned": np.count_nonzero(labels < 0),
        "modularity": metrics.modularity(network, ordered),
        "conductance": metrics.conductance(network, ordered),
    }
    if truth is None:
        return facts
    from coterie.report.summary import agreement

    return facts | agreement(network, labels[rows], truth)
