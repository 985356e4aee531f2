"""Bringing any partition to exactly k communities, and within bounds on their sizes."""

from dataclasses import replace

import numpy as np

from coterie.errors import InputError
from coterie.feedback import count as counted
from coterie.leiden.coarsening import contract
from coterie.leiden.moving import move_nodes
from coterie.leiden.objective import UNBOUNDED, Objective, expected_weight
from coterie.leiden.search import FINE, SETTLED, cycle, optimise, singletons, within
from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import kernel
from coterie.partition.labels import (
    UNASSIGNED,
    compact,
    components,
    each_unassigned_alone,
    members_by_label,
)
from coterie.partition.options import Bounds

MOST_POLISHES = 3


def assignable(graph: Graph, evidence: np.ndarray, bounds: Bounds) -> np.ndarray:
    """The nodes that can be given a community: with evidence, in a large enough component."""
    if bounds.min_size and bounds.min_size > 1:
        component = components(graph)
        evidence = evidence & (np.bincount(component)[component] >= bounds.min_size)
    return np.flatnonzero(evidence)


def possible_counts(bounds: Bounds, n_nodes: int) -> tuple[int, int]:
    """The fewest and the most communities that the bounds allow; an error if they allow none."""
    k, smallest, largest = bounds.k, bounds.min_size or 1, bounds.max_size or max(n_nodes, 1)
    fewest, most = -(-n_nodes // largest), n_nodes // smallest
    nodes = f"{counted(n_nodes, 'node')} that can be placed"
    if k and k > n_nodes:
        raise InputError(f"k={k} is more than the {nodes}")
    if k and k > most:
        raise InputError(f"k={k} with min_size={smallest} needs {k * smallest}, not the {nodes}")
    if k and k < fewest:
        raise InputError(f"k={k} with max_size={largest} holds {k * largest}, not the {nodes}")
    if fewest > most:
        raise InputError(f"the {nodes} cannot form communities of {smallest} to {largest}")
    return (k, k) if k else (fewest, most)


def conform(
    objective: Objective,
    labels: np.ndarray,
    bounds: Bounds,
    rng: np.random.Generator,
    evidence: np.ndarray,
    polish: bool = False,
    joined: bool = False,
) -> np.ndarray:
    """Make `labels` meet the bounds, losing little modularity. Meeting them already, they stay.

    A node without evidence is alone, or unassigned under `k` or `min_size`. With `polish`, a
    repair is followed by the moves that the bounds allow. With `joined`, features join
    the components, so that none is too small for `min_size`.
    """
    result = labels.astype(np.int64)
    if any(bounds):
        nodes = assignable(objective.graph, evidence, Bounds() if joined else bounds)
        result[:] = UNASSIGNED
        result[nodes] = fit_within(objective, labels, bounds, rng, polish, nodes)
    alone = np.flatnonzero(~evidence)
    if not bounds.k and not bounds.min_size:
        result[alone] = result.max() + 1 + np.arange(len(alone))
    return result


def fit_within(
    objective: Objective,
    labels: np.ndarray,
    bounds: Bounds,
    rng: np.random.Generator,
    polish: bool = True,
    nodes: np.ndarray | None = None,
) -> np.ndarray:
    """Labels that meet the bounds, for `nodes` or else for all."""
    nodes = np.arange(len(labels)) if nodes is None else nodes
    counts = possible_counts(bounds, len(nodes))
    labels = each_unassigned_alone(labels[nodes])
    sizes = np.bincount(labels)
    if (
        counts[0] <= len(sizes) <= counts[1]
        and (sizes >= (bounds.min_size or 1)).all()
        and (sizes <= (bounds.max_size or len(labels))).all()
    ):
        return labels
    return _repair(objective.restricted_to(nodes), labels, bounds, counts, rng, polish)


def _repair(
    objective: Objective,
    labels: np.ndarray,
    bounds: Bounds,
    counts: tuple[int, int],
    rng: np.random.Generator,
    polish: bool,
) -> np.ndarray:
    smallest, largest = bounds.min_size or 1, min(bounds.max_size or UNBOUNDED, len(labels))
    capped = objective.bounded(None, largest)
    oversized = np.bincount(labels)[labels] > largest
    if oversized.any():
        start = np.where(oversized, len(labels) + singletons(len(labels)), labels)
        labels = optimise(within(capped, labels), rng, compact(start.astype(np.uint32))[0])
    if labels.max() + 1 < counts[0]:
        labels = _split(within(capped, labels), counts[0], rng)
    labels = _merge(capped, labels, smallest, counts)
    # The count now admits the bounds, so both transfers can be completed.
    for size in (largest, smallest):
        sizes = np.bincount(labels)
        if sizes.max() > largest or sizes.min() < smallest:
            _transfer(objective.graph, labels, *members_by_label(labels, len(sizes)), size)
    if polish:
        bounded = objective.bounded(smallest, largest)
        move_nodes(bounded, labels, rng, FINE)
        for _ in range(MOST_POLISHES):
            labels, correction = cycle(bounded, labels, rng)
            if correction <= SETTLED:
                break
    return labels


def _split(inner: Objective, wanted: int, rng: np.random.Generator) -> np.ndarray:
    """Raise the resolution just far enough to give `wanted` communities or more."""
    too_low, enough = 1.0, np.inf
    best = singletons(inner.n_nodes)
    for _ in range(60):
        trial = too_low * 3 if enough == np.inf else np.sqrt(too_low * enough)
        labels = optimise(inner.at_resolution(trial), rng, thorough=False)
        if labels.max() + 1 >= wanted:
            best, enough = labels, trial
        else:
            too_low = trial
        if best.max() + 1 <= wanted * 1.1 or enough < too_low * 1.2:
            break
    return best


def _merge(
    objective: Objective, labels: np.ndarray, smallest: int, counts: tuple[int, int]
) -> np.ndarray:
    """Merge communities, best gain first, while some are too small or there are too many."""
    groups, count = labels, int(labels.max()) + 1
    mapping = singletons(count)
    while True:
        objective = contract(objective, groups, count)
        undersized = objective.sizes < smallest
        # Several merges a round keep the rounds few; a small share keeps them near greedy.
        if undersized.any() and count > counts[0]:
            movers, budget = undersized, min(count - counts[0], 1 + undersized.sum() // 2)
        elif count > counts[1]:
            movers, budget = np.ones(count, np.bool_), 1 + (count - counts[1]) // 8
        else:
            return mapping[labels]
        limits = objective.sizes, objective.max_size
        merged = _merge_round(objective.graph, objective.mass, limits, movers, budget)
        groups, fewer = compact(merged)
        if fewer == count and count <= counts[1]:
            return mapping[labels]  # what is still too small is filled up afterwards
        if fewer == count:
            objective = replace(objective, max_size=UNBOUNDED)  # the excess is moved out later
        mapping, count = groups[mapping], fewer


@kernel
def _merge_round(
    graph: Graph, mass: np.ndarray, limits: tuple[np.ndarray, int], movers: np.ndarray, budget: int
) -> np.ndarray:
    sizes, largest = limits[0].copy(), limits[1]
    count = len(sizes)
    gains, partners = np.full(count, -np.inf), np.arange(count)
    # Unlinked communities may have to merge too; a neighbour in the order of size costs least.
    by_size = np.argsort(sizes, kind="mergesort")
    for rank, node in enumerate(by_size):
        if not movers[node]:
            continue
        other = by_size[rank - 1 if rank else 1]
        if sizes[node] + sizes[other] <= largest:
            gains[node], partners[node] = -expected_weight(mass, node, mass, other), other
        for entry in span(graph.indptr, node):
            other = graph.indices[entry]
            gain = graph.weights[entry] - expected_weight(mass, node, mass, other)
            if gain > gains[node] and sizes[node] + sizes[other] <= largest:
                gains[node], partners[node] = gain, other
    merged = np.arange(count).astype(np.uint32)
    weight = mass.sum(axis=1)
    received = np.full(count, -1.0)  # the weight taken in, or -1 for none
    for mover in np.argsort(-gains, kind="mergesort")[: 2 * budget]:
        node, other = mover, partners[mover]
        if weight[node] > weight[other]:  # a hub stays put, so that many can join it in one round
            node, other = other, node
        free = other != node and merged[other] == other and merged[node] == node
        # Gains were worked out before the round, and hold only while the partner is much the same.
        fresh = received[node] < 0 and received[other] <= weight[other] / 4
        if budget and free and fresh and sizes[node] + sizes[other] <= largest:
            merged[node], received[other] = other, max(received[other], 0) + weight[node]
            sizes[other] += sizes[node]
            budget -= 1
    return merged


@kernel
def _transfer(
    graph: Graph, labels: np.ndarray, offsets: np.ndarray, members: np.ndarray, size: int
) -> None:
    """Let communities below `size` take nodes from those above it, linked nodes first."""
    sizes = offsets[1:] - offsets[:-1]
    queue = np.empty(len(labels), np.uint32)
    spare = 0
    for take_unlinked in (False, True):
        for label in range(len(sizes)):
            head = tail = 0
            for slot in span(offsets, label):
                queue[tail] = members[slot]
                tail += 1
            while sizes[label] < size:
                if head < tail:
                    offered = graph.indices[
                        graph.indptr[queue[head]] : graph.indptr[queue[head] + 1]
                    ]
                    head += 1
                elif take_unlinked and spare < len(members):
                    offered = members[spare : spare + 1]
                    spare += 1
                else:
                    break
                for node in offered:
                    if sizes[labels[node]] > size and sizes[label] < size:
                        sizes[labels[node]] -= 1
                        sizes[label] += 1
                        labels[node], queue[tail] = label, node
                        tail += 1
