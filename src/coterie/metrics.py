"""Scores of a partition.

A partition is a result, a mapping from node to community, a list of sets of nodes, or a sequence
with a label for each node. A label of -1, None or NaN means unassigned: such a node is alone.
"""

from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.io import read
from coterie.network.ids import NodeIds
from coterie.network.network import Network
from coterie.partition import scores
from coterie.partition.given import given_partition
from coterie.partition.labels import each_unassigned_alone
from coterie.partition.options import check_positive

__all__ = ["accuracy", "ari", "conductance", "modularity", "nmi"]


def modularity(graph: Any, partition: Any, resolution: float = 1.0, weighted: bool = True) -> float:
    """Newman's modularity, averaged equally over the layers. NaN for a graph without links."""
    check_positive("resolution", resolution, or_zero=True)
    network = read(graph, weighted=weighted)
    return scores.modularity(network.links, _labels_on(network, partition), resolution)


def conductance(graph: Any, partition: Any, weighted: bool = True) -> float:
    """The mean over communities of cut / min(volume, the rest's volume). Lower is better."""
    network = read(graph, weighted=weighted)
    labels = _labels_on(network, partition)
    first_members = np.unique(each_unassigned_alone(labels), return_index=True)[1]
    values = scores.conductances(network.links, labels)[first_members]
    return float(np.nanmean(values)) if np.isfinite(values).any() else float("nan")


def nmi(first: Any, second: Any) -> float:
    """Normalised mutual information, with the arithmetic mean of the entropies."""
    return scores.nmi(*_aligned(first, second))


def ari(first: Any, second: Any) -> float:
    """The adjusted Rand index."""
    return scores.ari(*_aligned(first, second))


def accuracy(first: Any, second: Any) -> float:
    """The share of nodes that agree under the best one-to-one matching of communities."""
    return scores.accuracy(*_aligned(first, second))


def _labels_on(network: Network, partition: Any) -> np.ndarray:
    ids, labels = given_partition(partition)
    if ids is None:
        _check_lengths(len(labels), network.n_nodes)
        return network.in_working_order(labels)
    return _joined(network.ids.values, ids, labels)


def _aligned(first: Any, second: Any) -> tuple[np.ndarray, np.ndarray]:
    (first_ids, one), (second_ids, other) = given_partition(first), given_partition(second)
    _check_lengths(len(one), len(other))
    if first_ids is None or second_ids is None:
        return one, other
    return one, _joined(first_ids, second_ids, other)


def _joined(wanted: np.ndarray, ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The label of each wanted node. Other nodes have no links, so they change no score."""
    positions = NodeIds(ids).find_strictly(wanted, "the partition")
    if (positions < 0).any():
        raise InputError(f"the partition has no label for {wanted[positions < 0].tolist()[0]!r}")
    return labels[positions]


def _check_lengths(first: int, second: int) -> None:
    if first != second or not first:
        raise InputError(f"a partition of {first:,} nodes cannot be scored against {second:,}")
