"""Restoring a good partition around a change, at a cost that follows the change."""

from dataclasses import replace

import numpy as np

from coterie.leiden.moving import move_nodes
from coterie.leiden.objective import Objective, sum_by_label
from coterie.leiden.search import optimise
from coterie.network.pairs import Pairs
from coterie.numeric.graph import Graph, entries_of, span
from coterie.numeric.jit import kernel
from coterie.partition.labels import compact, connected_parts


def move_around(
    objective: Objective, labels: np.ndarray, touched: np.ndarray, rng: np.random.Generator
) -> None:
    """Let the touched nodes move, and their neighbours in turn. `labels` are ids, with no -1."""
    dense, count = compact(labels.astype(np.uint32))
    start = dense.copy()
    due = np.zeros(len(labels), np.bool_)
    due[touched] = True
    move_nodes(objective, dense, rng, due=due)
    moved = np.flatnonzero(dense != start)
    if len(moved):
        ids = np.empty(count, np.int64)
        ids[start] = labels
        labels[moved] = _named(dense[moved], ids, labels)


def reoptimise(
    objective: Objective, labels: np.ndarray, region: np.ndarray, rng: np.random.Generator
) -> None:
    """Run the whole optimiser on `region`, with each other community as one frozen node."""
    graph = objective.graph
    groups = labels.astype(np.uint32)
    n_ids = int(groups.max()) + 1
    groups[region] = n_ids + np.arange(len(region))
    count = n_ids + len(region)
    entries, _ = entries_of(graph.indptr, region)
    # The frozen nodes come first and get empty rows: nothing looks outwards from them.
    lengths = graph.indptr[region + 1] - graph.indptr[region]
    rows = Graph(
        np.append(np.zeros(n_ids + 1, np.int64), np.cumsum(lengths)),
        groups[graph.indices[entries]],
        graph.weights[entries] if len(graph.weights) else graph.weights,
    )
    frozen = np.arange(count) < n_ids
    if len(objective.frozen):
        frozen[n_ids:] = objective.frozen[region]
    local = replace(
        objective,
        graph=rows,
        mass=sum_by_label(objective.mass, groups, count),
        sizes=np.bincount(groups, minlength=count) if len(objective.sizes) else objective.sizes,
        frozen=frozen,
    )
    # A community that lies wholly in the region starts apart from its empty frozen node.
    is_empty = np.bincount(groups, minlength=n_ids)[labels[region]] == 0
    start = np.append(np.arange(n_ids), labels[region] + n_ids * is_empty)
    found = optimise(local, rng, compact(start.astype(np.uint32))[0])
    # The optimiser numbers communities by first node, so the frozen ones keep their numbers.
    labels[region] = _named(found[n_ids:], np.arange(n_ids), labels)


def reconnect(graph: Graph, labels: np.ndarray, start: np.ndarray, lost: Pairs) -> None:
    """Split the communities that a change has cut in two.

    `start` is each node's community before the change, or -1. Those were connected, so it is
    enough to look where links were `lost` and where nodes have come and gone.
    """
    stayed = labels == start
    moved = np.flatnonzero(~stayed)
    entries, owners = entries_of(graph.indptr, moved)
    movers, neighbours = moved[owners], graph.indices[entries].astype(np.int64)
    # A mover must hang on to a node that stayed, or else its new community is looked at whole.
    anchored = stayed[neighbours] & (labels[neighbours] == labels[movers])
    suspect = [labels[np.setdiff1d(moved, movers[anchored])]]

    inside = (start[lost.first] == start[lost.second]) & stayed[lost.first]
    both_stayed = inside & stayed[lost.second] & (lost.first < lost.second)
    left_behind = neighbours[stayed[neighbours] & (labels[neighbours] == start[movers])]
    chain = np.union1d(left_behind, lost.first[inside & ~stayed[lost.second]])
    chain = chain[np.argsort(labels[chain], kind="stable")]
    links = np.flatnonzero(labels[chain[1:]] == labels[chain[:-1]])
    first = np.append(lost.first[both_stayed], chain[links]).astype(np.int64)
    second = np.append(lost.second[both_stayed], chain[links + 1]).astype(np.int64)
    suspect.append(labels[first[~_still_joined(graph, labels, first, second)]])

    if len(suspects := np.concatenate(suspect)):
        members = members_of(labels, suspects)
        parts = connected_parts(graph.subgraph(members), labels[members].astype(np.uint32))
        # The part with the first node keeps the label. Which part keeps the id is settled later.
        keepers = np.unique(labels[members], return_index=True)[1]
        apart = ~np.isin(parts, keepers)
        labels[members[apart]] = labels.max() + 1 + compact(parts[apart])[0]


def members_of(labels: np.ndarray, communities: np.ndarray) -> np.ndarray:
    wanted = np.zeros(labels.max() + 1, np.bool_)
    wanted[communities[communities < len(wanted)]] = True
    return np.flatnonzero(wanted[labels])


def _named(numbers: np.ndarray, ids: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """ids[numbers], where numbers beyond `ids` become labels that are not yet in use."""
    named = ids[np.minimum(numbers, len(ids) - 1)]
    new = numbers >= len(ids)
    named[new] = labels.max() + 1 + np.unique(numbers[new], return_inverse=True)[1]
    return named


@kernel
def _still_joined(
    graph: Graph, labels: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    """Whether a path inside their community joins each pair, by searching from both ends.

    Once the searches have cost as much as a pass over the graph, the rest are reported as cut.
    """
    joined = np.zeros(len(first), np.bool_)
    seen = np.zeros(len(labels) if len(first) else 0, np.uint32)
    queues = np.empty((2, len(seen)), np.uint32)
    heads, tails = np.zeros(2, np.int64), np.zeros(2, np.int64)
    budget = len(graph.indices)
    for pair in range(len(first)):
        stamp, label = 2 * pair + 2, labels[first[pair]]
        for side, node in enumerate((first[pair], second[pair])):
            queues[side, 0], seen[node], heads[side], tails[side] = node, stamp + side, 0, 1
        while heads[0] < tails[0] and heads[1] < tails[1] and budget > 0 and not joined[pair]:
            side = int(tails[1] < tails[0])
            node = queues[side, heads[side]]
            heads[side] += 1
            for entry in span(graph.indptr, node):
                neighbour = graph.indices[entry]
                budget -= 1
                if seen[neighbour] == stamp + 1 - side:
                    joined[pair] = True
                    break
                if seen[neighbour] != stamp + side and labels[neighbour] == label:
                    seen[neighbour], queues[side, tails[side]] = stamp + side, neighbour
                    tails[side] += 1
    return joined
