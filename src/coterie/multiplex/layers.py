"""Taking layers apart, at a cost that follows the edges, and what a search returns."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from coterie.leiden.objective import Objective
from coterie.network.links import Links
from coterie.numeric.graph import Graph
from coterie.partition.labels import members_by_label


class Searched(NamedTuple):
    labels: np.ndarray
    objective: Objective  # that `labels` was chosen by
    weights: np.ndarray  # of the layers
    resolution: float
    front: list[np.ndarray]
    front_scores: np.ndarray
    objectives: tuple[str, str]


def split_entries(
    links: Links, group_of_entry: np.ndarray, count: int
) -> Iterator[tuple[np.ndarray, Graph]]:
    """For each of the first `count` groups of entries: the nodes in it, and its graph on them.

    Where a group has several layers, each gets the same total weight.
    """
    offsets, members = members_by_label(group_of_entry.astype(np.uint32), count + 1)
    rows, position = links.rows(), np.empty(links.n_nodes, np.uint32)
    factors = links.factors() * len(links.indices)
    for group in range(count):
        entries = members[offsets[group] : offsets[group + 1]]
        owners = rows[entries]
        starts = np.flatnonzero(np.append(len(owners) > 0, owners[1:] != owners[:-1]))
        nodes = owners[starts].astype(np.int64)
        position[nodes] = np.arange(len(nodes))
        weights = factors[links.layers[entries]] if len(links.layers) else np.ones(len(entries))
        weights *= links.weights[entries] if len(links.weights) else 1
        weights = np.maximum(weights, 1e-30, dtype=np.float32)
        yield (
            nodes,
            Graph(np.append(starts, len(entries)), position[links.indices[entries]], weights),
        )
