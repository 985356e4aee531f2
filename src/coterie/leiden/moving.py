"""Moving single nodes to the community that gains most.

On a large graph, threads first propose moves for a batch of nodes. One thread then takes the nodes
in order, and works a proposal out again if a neighbour has moved since. So every move is a true
gain, which rules out cycles, and the result does not depend on the number of threads.
"""

from typing import Any, NamedTuple

import numpy as np

from coterie.leiden.objective import Objective, expected_weight, sum_by_label
from coterie.numeric.graph import Graph, span, weight_at
from coterie.numeric.jit import inline, kernel, prefetch, tight_kernel
from coterie.numeric.parallel import parts_for, run_parts

DUE, STALE = 1, 2  # flags: a node awaits a visit; its proposal is out of date
NOISE = 1e-6  # a gain below this share of the weights involved may be rounding
MOST_SWEEPS = 200  # a backstop, should rounding on a huge hub ever exceed NOISE
BATCH_ENTRIES = 200_000  # enough work to be worth waking threads for
FEWEST_BATCHES, MOST_BATCHES = 24, 256
CACHED_NODES = 400_000  # the labels of fewer nodes stay in the cache, and need no fetching ahead


class State(NamedTuple):
    labels: np.ndarray  # uint32 for each of n nodes; n + i is where node i goes to be alone
    mass: np.ndarray  # of each node
    totals: np.ndarray  # the mass of each community
    flags: np.ndarray  # uint8 for each node


class Limits(NamedTuple):
    frozen: np.ndarray
    sizes: np.ndarray  # of each node; empty when sizes are free
    filled: np.ndarray  # the size of each community
    min_size: int
    max_size: int


class Proposals(NamedTuple):
    first_node: int
    targets: np.ndarray  # uint32 for each node of the batch; empty when nothing was proposed
    extra: np.ndarray  # the node's weight to the target, less that to its own community


class Scratch(NamedTuple):
    """One thread's room for those links of a node that could win it."""

    sums: np.ndarray  # float32 for each community; all 0 between uses
    labels: np.ndarray  # where each link ends
    weights: np.ndarray

    @classmethod
    def for_threads(cls, threads: int, graph: Graph, communities: int) -> list["Scratch"]:
        longest = _longest_row(graph.indptr)
        return [
            cls(
                np.zeros(communities, np.float32),
                np.empty(longest, np.uint32),
                np.empty(longest, np.float32),
            )
            for _ in range(threads)
        ]


NO_PROPOSALS = Proposals(0, np.empty(0, np.uint32), np.empty(0))


def block_size(n_nodes: int) -> int:
    """Runs of nodes are visited together, which is random enough and kind to the cache."""
    return max(1, min(64, n_nodes // 128))


def shuffled_blocks(n_nodes: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
    size = block_size(n_nodes)
    starts = np.arange(0, n_nodes, size)
    rng.shuffle(starts)
    return starts, size


def move_nodes(
    objective: Objective,
    labels: np.ndarray,
    rng: np.random.Generator,
    tolerance: float = 0.0,
    due: np.ndarray | None = None,
) -> list[float]:
    """Improve `labels` in place until a sweep gains at most `tolerance`; return each one's gain.

    Labels must be below the number of nodes; they may be up to twice that afterwards. Only the
    nodes marked in `due` are visited at first; a move then wakes its neighbours.
    """
    graph, n_nodes = objective.graph, objective.n_nodes
    flags = np.full(n_nodes, DUE, np.uint8) if due is None else due.astype(np.uint8)
    state = State(labels, objective.mass, sum_by_label(objective.mass, labels, 2 * n_nodes), flags)
    filled = objective.sizes
    if len(filled):
        filled = np.bincount(labels, objective.sizes, 2 * n_nodes).astype(np.int64)
    limits = Limits(
        objective.frozen, objective.sizes, filled, objective.min_size, objective.max_size
    )
    batches = min(len(graph.indices) // BATCH_ENTRIES, MOST_BATCHES)
    in_batches = batches >= FEWEST_BATCHES and not len(objective.sizes)
    threads = parts_for(len(graph.indices) // batches) if in_batches else 1
    scratches = Scratch.for_threads(threads, graph, 2 * n_nodes)
    blocks = shuffled_blocks(n_nodes, rng)
    gains = []
    for _ in range(MOST_SWEEPS):
        if in_batches and np.count_nonzero(flags & DUE) > n_nodes // 5:
            gain = _sweep_in_batches(graph, state, limits, scratches, batches, rng)
        else:
            gain, _ = _visit(graph, state, limits, scratches[0], blocks, n_nodes, NO_PROPOSALS)
        gains.append(2 * gain / objective.volume)
        if gains[-1] <= tolerance:
            break
    return gains


def _sweep_in_batches(
    graph: Graph,
    state: State,
    limits: Limits,
    scratches: list[Scratch],
    batches: int,
    rng: np.random.Generator,
) -> float:
    n_nodes = len(state.labels)
    width = -(-n_nodes // batches)
    targets, extra = np.empty(width, np.uint32), np.empty(width)

    def propose(start: int, stop: int) -> Proposals:
        proposals, parts = Proposals(start, targets, extra), len(scratches)
        cuts = [start + (stop - start) * part // parts for part in range(parts + 1)]
        run_parts(
            lambda part: _propose(
                graph, state, limits, scratches[part], cuts[part], cuts[part + 1], proposals
            ),
            parts,
        )
        return proposals

    total, pause = 0.0, 0
    for start in rng.permutation(np.arange(0, n_nodes, width)).tolist():
        stop = min(start + width, n_nodes)
        proposals = NO_PROPOSALS if pause else propose(start, stop)
        starts, size = shuffled_blocks(stop - start, rng)
        blocks = starts + start, size
        gain, redone = _visit(graph, state, limits, scratches[0], blocks, stop, proposals)
        total += gain
        # Where neighbours have neighbouring ids, most proposals go stale: do without for a while.
        pause = pause - 1 if pause else 8 * (redone > 0.45)
    return total


@kernel
def _longest_row(indptr: np.ndarray) -> int:
    longest = 0
    for node in range(len(indptr) - 1):
        longest = max(longest, indptr[node + 1] - indptr[node])
    return longest


@inline
def _best_move(
    graph: Graph, state: State, limits: Limits, scratch: Scratch, node: Any
) -> tuple[np.uint32, float]:
    """The best neighbouring or empty community, and the node's extra weight to it."""
    own, (sums, labels, weights) = state.labels[node], scratch
    count, total, leaving = np.uint64(0), 0.0, 0.0
    for entry in span(graph.indptr, node):
        neighbour = graph.indices[entry]
        if neighbour != node:
            label, weight = state.labels[neighbour], weight_at(graph.weights, entry)
            # Writing always and advancing by a comparison avoids a branch that cannot be predicted.
            labels[count], weights[count] = label, weight
            count += np.uint64(label != own)
            total += float(weight)
    for slot in range(count):
        leaving += weights[slot]
    best, own_weight = own, total - leaving
    best_weight, best_score = own_weight, own_weight * (1 + NOISE) - _expected_at_home(state, node)
    if leaving > best_score:  # else all other communities together could not win the node
        # A community's score only grows as its links add up, so the highest yet seen is the best.
        for slot in range(count):
            label = labels[slot]
            sums[label] = weight = sums[label] + weights[slot]
            if len(limits.sizes) and limits.filled[label] + limits.sizes[node] > limits.max_size:
                continue
            score = weight * (1 - NOISE) - expected_weight(state.mass, node, state.totals, label)
            best = label if score > best_score else best
            best_score = max(best_score, score)
        best_weight = own_weight if best == own else sums[best]
        for slot in range(count):
            sums[labels[slot]] = 0
    alone = np.uint32(len(state.labels) + np.int64(node))
    if best_score < -NOISE * expected_weight(state.mass, node, state.mass, node):
        vacant = expected_weight(state.totals, alone, state.totals, alone) == 0
        if vacant and not limits.min_size:
            best, best_weight = alone, 0.0
    return best, best_weight - own_weight


@inline
def _expected_at_home(state: State, node: Any) -> float:
    whole = expected_weight(state.mass, node, state.totals, state.labels[node])
    return whole - expected_weight(state.mass, node, state.mass, node)


@inline
def _gain(state: State, node: Any, target: Any, extra: float) -> float:
    there = expected_weight(state.mass, node, state.totals, target)
    return extra - there + _expected_at_home(state, node)


@inline
def _must_stay(state: State, limits: Limits, node: Any) -> bool:
    if len(limits.frozen) and limits.frozen[node]:
        return True
    if not len(limits.sizes):
        return False
    return limits.filled[state.labels[node]] - limits.sizes[node] < limits.min_size


@tight_kernel
def _propose(
    graph: Graph,
    state: State,
    limits: Limits,
    scratch: Scratch,
    start: int,
    stop: int,
    proposals: Proposals,
) -> None:
    for node in range(np.uint64(start), np.uint64(stop)):
        state.flags[node] &= DUE
        if state.flags[node]:
            if len(state.labels) > CACHED_NODES and node + 2 < stop:
                for entry in span(graph.indptr, node + np.uint64(2)):
                    prefetch(state.labels, graph.indices[entry])
            slot = node - np.uint64(proposals.first_node)
            target, extra = _best_move(graph, state, limits, scratch, node)
            proposals.targets[slot], proposals.extra[slot] = target, extra
        else:
            state.flags[node] = STALE


@tight_kernel
def _visit(
    graph: Graph,
    state: State,
    limits: Limits,
    scratch: Scratch,
    blocks: tuple[np.ndarray, int],
    stop: int,
    proposals: Proposals,
) -> tuple[float, float]:
    """Move the nodes that are due. Return the gain, and the share that had no usable proposal."""
    labels, flags = state.labels, state.flags
    total, visited, redone = 0.0, 0, 0
    for start in blocks[0]:
        for node in range(np.uint64(start), np.uint64(min(start + blocks[1], stop))):
            flag = flags[node]
            if not flag & DUE:
                continue
            flags[node] = 0
            if _must_stay(state, limits, node):
                continue
            visited += 1
            own = target = labels[node]
            extra = 0.0
            usable = len(proposals.targets) > 0 and not flag & STALE
            if usable:
                slot = node - np.uint64(proposals.first_node)
                target, extra = proposals.targets[slot], proposals.extra[slot]
                usable = target == own or _gain(state, node, target, extra) > NOISE * abs(extra)
            if not usable:
                redone += 1
                target, extra = _best_move(graph, state, limits, scratch, node)
            if target == own:
                continue
            total += _gain(state, node, target, extra)
            labels[node] = target
            for column in range(state.mass.shape[1]):
                state.totals[own, column] -= state.mass[node, column]
                state.totals[target, column] += state.mass[node, column]
            if len(limits.sizes):
                limits.filled[own] -= limits.sizes[node]
                limits.filled[target] += limits.sizes[node]
            for entry in span(graph.indptr, node):
                neighbour = graph.indices[entry]
                flags[neighbour] |= STALE + DUE * (labels[neighbour] != target)
    return total, redone / max(visited, 1)
