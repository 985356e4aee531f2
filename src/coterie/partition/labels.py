"""Arrays of community labels, in which -1 means unassigned."""

import numpy as np

from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import inline, kernel, tight_kernel

UNASSIGNED = -1


def each_unassigned_alone(labels: np.ndarray) -> np.ndarray:
    """Labels from 0 without gaps, as uint32, with a community for each unassigned node."""
    labels = labels.astype(np.int64)
    unassigned = np.flatnonzero(labels < 0)
    labels[unassigned] = labels.max(initial=-1) + 1 + np.arange(len(unassigned))
    return compact(labels.astype(np.uint32))[0]


def by_falling_size(labels: np.ndarray) -> np.ndarray:
    """Number communities from 0 by falling size, and equal ones by their first node."""
    assigned = labels >= 0
    dense, _ = compact(labels[assigned].astype(np.uint32))
    order = np.argsort(-np.bincount(dense), kind="stable")
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order))
    numbered = np.full(len(labels), UNASSIGNED, np.int64)
    numbered[assigned] = rank[dense]
    return numbered


def intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The partition that keeps two nodes together only where both of these do."""
    return _intersect(*members_by_label(first, int(first.max()) + 1), second)


def compact(labels: np.ndarray) -> tuple[np.ndarray, int]:
    """Renumber uint32 labels from 0 in order of first appearance, and count them."""
    dense = np.empty(len(labels), np.uint32)
    return dense, _renumber(labels, dense)


@kernel
def _renumber(labels: np.ndarray, dense: np.ndarray) -> int:
    highest = np.uint32(0)
    for label in labels:
        highest = max(highest, label)
    number = np.zeros(np.int64(highest) + 1, np.uint32)
    count = 0
    for node, label in enumerate(labels):
        if number[label] == 0:
            count += 1
            number[label] = count
        dense[node] = number[label] - 1
    return count


@kernel
def members_by_label(labels: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Offsets and nodes, such that nodes[offsets[c]:offsets[c + 1]] have the label c."""
    offsets = np.zeros(count + 2, np.int64)
    for label in labels:
        offsets[label + 2] += 1
    for label in range(count):
        offsets[label + 2] += offsets[label + 1]
    members = np.empty(len(labels), np.uint32)
    for node, label in enumerate(labels):
        members[offsets[label + 1]] = node
        offsets[label + 1] += 1
    return offsets[:-1], members


@kernel
def _intersect(offsets: np.ndarray, members: np.ndarray, other: np.ndarray) -> np.ndarray:
    joint = np.empty(len(members), np.uint32)
    number = np.full(np.int64(other.max()) + 1, -1, np.int64)
    count = 0
    for group in range(len(offsets) - 1):
        first_of_group = count
        for slot in span(offsets, group):
            label = other[members[slot]]
            if number[label] < first_of_group:
                number[label] = count
                count += 1
            joint[members[slot]] = number[label]
    return joint


@inline
def _root(parents: np.ndarray, node: np.uint32) -> np.uint32:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


def connected_parts(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """Split each community into its connected parts, each named by its first node.

    Two links of each node join nearly all of a community. Only the nodes that are then outside
    its largest part need their other links read, since every link is stored at both ends.
    """
    parents = np.arange(len(labels), dtype=np.uint32)
    _join(graph, labels, parents, parents.copy(), 2)
    sizes = np.bincount(parents)
    roots = np.flatnonzero(sizes)
    roots = roots[np.argsort(sizes[roots])]
    largest = np.empty(int(labels.max(initial=0)) + 1, np.uint32)
    largest[labels[roots]] = roots
    outside = np.flatnonzero(parents != largest.take(labels)).astype(np.uint32)
    _join(graph, labels, parents, outside, len(graph.indices))
    return parents


@tight_kernel
def _join(
    graph: Graph, labels: np.ndarray, parents: np.ndarray, nodes: np.ndarray, most: int
) -> None:
    """Join `nodes` to `most` neighbours in their community, then point every node at its root."""
    for node in nodes:
        root, left = _root(parents, node), most
        for entry in span(graph.indptr, node):
            neighbour = graph.indices[entry]
            if labels[neighbour] == labels[node]:
                other = _root(parents, neighbour)
                parents[max(root, other)] = min(root, other)
                root, left = min(root, other), left - 1
                if not left:
                    break
    for node in range(len(labels)):
        parents[node] = parents[parents[node]]


def components(graph: Graph) -> np.ndarray:
    return compact(connected_parts(graph, np.zeros(graph.n_nodes, np.uint32)))[0]
