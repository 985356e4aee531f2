"""Refining communities into well-linked pieces, and contracting pieces into nodes."""

from dataclasses import replace

import numpy as np

from coterie.leiden.moving import Scratch, shuffled_blocks
from coterie.leiden.objective import Objective, Tally, expected_weight, sum_by_label, tally_row
from coterie.numeric.graph import Graph, span, weight_at
from coterie.numeric.jit import kernel, prefetch, tight_kernel
from coterie.numeric.parallel import balanced_bounds, parts_for, run_parts
from coterie.partition.labels import members_by_label


def refine(objective: Objective, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Let each lone node join the best piece of its own community. Pieces stay connected.

    Communities do not affect each other here, so each thread takes whole ones.
    """
    graph, n_nodes = objective.graph, objective.n_nodes
    pieces = np.arange(n_nodes, dtype=np.uint32), objective.mass.copy(), np.ones(n_nodes, np.bool_)
    blocks = shuffled_blocks(n_nodes, rng)
    parts = parts_for(len(graph.indices) // 4)
    bounds = balanced_bounds(_entries_before(graph.indptr, labels, n_nodes), parts)
    scratches = Scratch.for_threads(parts, graph, n_nodes)
    run_parts(
        lambda part: _refine(
            graph, labels, pieces, scratches[part], blocks, bounds[part], bounds[part + 1]
        ),
        parts,
    )
    return pieces[0]


def contract(objective: Objective, groups: np.ndarray, count: int) -> Objective:
    """Make a node of each group. Links inside a group are dropped: no move can change them."""
    sizes, frozen = objective.sizes, objective.frozen
    return replace(
        objective,
        graph=contract_graph(objective.graph, groups, count),
        mass=sum_by_label(objective.mass, groups, count),
        sizes=np.bincount(groups, sizes, count).astype(np.int64) if len(sizes) else sizes,
        frozen=np.bincount(groups, frozen, count) > 0 if len(frozen) else frozen,
    )


def contract_graph(graph: Graph, groups: np.ndarray, count: int) -> Graph:
    members = members_by_label(groups, count)
    before = _entries_before(graph.indptr, groups, count)
    parts = parts_for(len(graph.indices) // 2)
    bounds = balanced_bounds(before, parts)
    # Each thread writes where its rows would start if no entries merged. Room that stays
    # unwritten costs no memory, and the gaps are closed afterwards.
    room = np.concatenate([[0], np.cumsum(np.minimum(np.diff(before), count))])
    coarse = Graph(
        np.zeros(count + 1, np.int64), np.empty(room[-1], np.uint32), np.empty(room[-1], np.float32)
    )

    def fill(part: int) -> int:
        rows = bounds[part], bounds[part + 1]
        return _contract(graph, groups, members, Tally.sized(count), rows, coarse, room[rows[0]])

    ends = run_parts(fill, parts)
    size = ends[0]
    for part in range(1, parts):
        start = int(room[bounds[part]])
        for column in (coarse.indices, coarse.weights):
            column[size : size + ends[part] - start] = column[start : ends[part]]
        coarse.indptr[bounds[part] + 1 : bounds[part + 1] + 1] -= start - size
        size += ends[part] - start
    for column in (coarse.indices, coarse.weights):
        column.resize(size, refcheck=False)
    return coarse


@kernel
def _entries_before(indptr: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """For each label, how many entries the nodes with lower labels have."""
    before = np.zeros(count + 1, np.int64)
    for node, label in enumerate(labels):
        before[label + 1] += indptr[node + 1] - indptr[node]
    for label in range(count):
        before[label + 1] += before[label]
    return before


@tight_kernel
def _refine(
    graph: Graph,
    labels: np.ndarray,
    pieces: tuple[np.ndarray, np.ndarray, np.ndarray],
    scratch: Scratch,
    blocks: tuple[np.ndarray, int],
    low_label: int,
    high_label: int,
) -> None:
    piece_of, totals, alone = pieces  # a piece is named after the node that it began with
    sums, ends, weights = scratch
    for start in blocks[0]:
        for node in range(np.uint64(start), np.uint64(min(start + blocks[1], len(labels)))):
            community = labels[node]
            if not (low_label <= community < high_label and alone[node]):
                continue
            best, best_score = np.uint32(node), 0.0
            count = np.uint64(0)
            for entry in span(graph.indptr, node):
                neighbour = graph.indices[entry]
                ends[count], weights[count] = neighbour, weight_at(graph.weights, entry)
                count += np.uint64((labels[neighbour] == community) & (neighbour != node))
            for slot in range(count):
                ends[slot] = piece = piece_of[ends[slot]]
                sums[piece] = weight = sums[piece] + weights[slot]
                score = weight - expected_weight(totals, node, totals, piece)
                best = piece if score > best_score else best
                best_score = max(best_score, score)
            for slot in range(count):
                sums[ends[slot]] = 0
            if best != node:
                piece_of[node], alone[best] = best, False
                for column in range(totals.shape[1]):
                    totals[best, column] += totals[node, column]


@tight_kernel
def _contract(
    graph: Graph,
    groups: np.ndarray,
    members: tuple[np.ndarray, np.ndarray],
    tally: Tally,
    rows: tuple[int, int],
    coarse: Graph,
    first_entry: int,
) -> int:
    offsets, nodes = members
    size, last = first_entry, len(nodes) - 1
    for group in range(rows[0], rows[1]):
        count = np.uint64(0)
        for slot in span(offsets, group):
            prefetch(graph.indptr, nodes[min(int(np.int64(slot)) + 8, last)])
            ahead = graph.indptr[nodes[min(int(np.int64(slot)) + 4, last)]]
            prefetch(graph.indices, ahead)
            prefetch(graph.indices, ahead + 16)
            count = tally_row(graph, groups, nodes[slot], tally, count)
        for slot in range(count):
            other = tally.touched[slot]
            if other != group:
                coarse.indices[size], coarse.weights[size] = other, tally.sums[other]
                size += 1
            tally.sums[other] = 0
        coarse.indptr[group + 1] = size
    return size
