"""The multilevel search: move nodes, contract, and repeat on the smaller graph."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from coterie.feedback import task
from coterie.leiden.coarsening import contract, refine
from coterie.leiden.moving import move_nodes
from coterie.leiden.objective import Objective
from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import kernel
from coterie.numeric.parallel import balanced_bounds, run_each
from coterie.partition.labels import compact, connected_parts, members_by_label

ROUGH, FINE = 3e-3, 1e-4  # gains in modularity at which a first and a later pass end a level
SETTLED = 3e-4  # a first pass that needed less correction than this found a clear structure
WORTH_ANOTHER = 1e-2  # a later pass that needed more than this is followed by another
MISLED = 5e-2  # a first pass that needed more than this merged on poor evidence
SMALL_GRAPH = 20_000  # entries; below this, running to the end costs next to nothing
BUNDLE, MOST_BUNDLES = 200_000, 64  # entries that are searched afresh together; the most bundles
HUGE_LEVEL = 40_000_000  # entries; a coarse level above this is not kept for the way down


def singletons(n_nodes: int) -> np.ndarray:
    return np.arange(n_nodes, dtype=np.uint32)


def cycle(
    objective: Objective,
    labels: np.ndarray,
    rng: np.random.Generator,
    tolerance: float = FINE,
    refined: bool = True,
) -> tuple[np.ndarray, float]:
    """One pass up the levels and down again, from `labels` whose single moves are already made.

    With `refined`, the pieces of communities are contracted, as in Leiden; without, whole
    communities are, as in Louvain. Returns the labels and what the way down gained.
    """
    levels: list[tuple[Objective, np.ndarray]] = []
    labels, count = compact(labels)
    highest_moved = 1  # the finest level may have stopped short, so it is always visited again
    while count < objective.n_nodes:
        groups, n_groups = compact(refine(objective, labels, rng)) if refined else (labels, count)
        if n_groups > 0.95 * objective.n_nodes:
            groups, n_groups = labels, count  # keeps the number of levels logarithmic
        coarse = np.empty(n_groups, np.uint32)
        coarse[groups] = labels
        if levels and len(objective.graph.indices) > HUGE_LEVEL:
            # Noisy links hardly shrink from level to level. Free this one before making the next.
            objective, finer = levels.pop()
            groups = groups[finer]
        levels.append((objective, groups))
        objective = contract(objective, groups, n_groups)
        # Coarse levels are cheap, and stopping them early would leave communities unmerged.
        small = len(objective.graph.indices) < SMALL_GRAPH
        if any(move_nodes(objective, coarse, rng, 0.0 if small else min(tolerance, FINE))):
            highest_moved = len(levels)
        labels, count = compact(coarse)
    gain = 0.0
    while levels:
        objective, groups = levels.pop()
        labels = compact(labels)[0][groups]
        if len(levels) < highest_moved:  # above it, all is as the way up left it
            gain += sum(move_nodes(objective, labels, rng, tolerance))
    return labels, gain


def optimise(
    objective: Objective,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
    thorough: bool = True,
) -> np.ndarray:
    """Find a good partition into connected communities, from `start` or from single nodes."""
    small = len(objective.graph.indices) < SMALL_GRAPH
    rough, fine = (0.0, 0.0) if small else (ROUGH, FINE)
    labels = singletons(objective.n_nodes) if start is None else connected(objective, start)
    with task("Finding communities") as advance:
        gains = move_nodes(objective, labels, rng, rough)
        advance()
        labels, correction = cycle(objective, labels, rng, rough, refined=start is not None)
        advance()
        # Gains that come late are those of a few labels spreading, often over several communities.
        misled = correction > MISLED or sum(gains[2:]) > sum(gains[:2])
        if thorough and misled and start is None and not len(objective.frozen):
            labels, correction = _rebuilt(objective, labels, correction, rng, advance)
        if thorough and (small or correction > SETTLED):
            for _ in range(3):
                labels, correction = cycle(objective, labels, rng, fine)
                advance()
                if correction <= (0 if small else WORTH_ANOTHER):
                    break
    return connected(objective, labels)


def _rebuilt(
    objective: Objective,
    labels: np.ndarray,
    correction: float,
    rng: np.random.Generator,
    advance: Callable[[], None],
) -> tuple[np.ndarray, float]:
    """Search each community afresh while that pays, which parts those merged early on noisy links.

    Returns the labels, and the correction that they last needed.
    """
    quality = objective.quality(labels)
    for _ in range(4):
        parts = _parted(objective, *compact(labels), rng)
        move_nodes(objective, parts, rng, FINE)
        parts, needed = cycle(objective, parts, rng, refined=False)
        advance()
        gain = objective.quality(parts) - quality
        if gain > 0:
            labels, quality, correction = parts, quality + gain, needed
        if gain <= ROUGH:
            break
    return labels, correction


def _parted(
    objective: Objective, labels: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Search inside the communities, a bundle of them at a time, which then fits in the cache."""
    # Under the whole graph's null model, the first part to form would sweep up the rest again.
    shares = np.bincount(labels, objective.mass.sum(axis=1))
    boost = np.sqrt(np.clip(0.3 * shares.sum() / np.maximum(shares, 1e-300), 1, 1e6))
    offsets, members = members_by_label(labels, count)
    entries = len(objective.graph.indices)
    cuts = np.unique(offsets[balanced_bounds(offsets, min(1 + entries // BUNDLE, MOST_BUNDLES))])
    parts, streams = np.empty(len(labels), np.uint32), rng.spawn(len(cuts) - 1)

    def search(bundle: int) -> None:
        nodes = members[cuts[bundle] : cuts[bundle + 1]]
        mass = objective.mass[nodes] * boost[labels[nodes], None]
        volume = objective.volume * len(nodes) / len(labels)  # that tolerances are shares of
        inner = within(Objective(objective.graph.subgraph(nodes), mass, volume), labels[nodes])
        parts[nodes] = cuts[bundle] + optimise(inner, streams[bundle], thorough=False)

    run_each(search, len(streams), entries // len(streams))
    return parts


def connected(objective: Objective, labels: np.ndarray) -> np.ndarray:
    """Split communities into connected parts, which never lowers modularity.

    Parts that hold frozen nodes of one community stay together.
    """
    parts = connected_parts(objective.graph, labels)
    if len(objective.frozen):
        frozen = np.flatnonzero(objective.frozen)
        keeper = np.zeros(int(labels.max()) + 1, np.uint32)
        keeper[labels[frozen]] = parts[frozen]
        renamed = singletons(len(labels))
        renamed[parts[frozen]] = keeper[labels[frozen]]
        parts = renamed[parts]
    return compact(parts)[0]


def within(objective: Objective, labels: np.ndarray) -> Objective:
    """The same objective without the links between communities, so that none can merge."""
    return replace(objective, graph=Graph(*_inner_links(objective.graph, labels)))


@kernel
def _inner_links(graph: Graph, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    indptr = np.zeros(len(graph.indptr), np.int64)
    indices, weights = np.empty_like(graph.indices), np.empty_like(graph.weights)
    size = 0
    for node, label in enumerate(labels):
        for entry in span(graph.indptr, node):
            indices[size] = graph.indices[entry]
            if len(weights):
                weights[size] = graph.weights[entry]
            size += labels[graph.indices[entry]] == label
        indptr[node + 1] = size
    return indptr, indices[:size], weights[:size]
