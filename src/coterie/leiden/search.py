"""The multilevel search: move nodes, contract, and repeat on the smaller graph."""

from dataclasses import replace

import numpy as np

from coterie.feedback import task
from coterie.leiden.coarsening import contract, refine
from coterie.leiden.moving import move_nodes
from coterie.leiden.objective import Objective
from coterie.partition.labels import compact, connected_parts

ROUGH, FINE = 3e-3, 1e-4  # gains in modularity at which a first and a later pass end a level
SETTLED = 3e-4  # a first pass that needed less correction than this found a clear structure
WORTH_ANOTHER = 1e-2  # a later pass that needed more than this is followed by another
MISLED = 5e-2  # a first pass that needed more than this merged on poor evidence
SMALL_GRAPH = 20_000  # entries; below this, running to the end costs next to nothing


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
    levels = []
    labels, count = compact(labels)
    while count < objective.n_nodes:
        groups, n_groups = compact(refine(objective, labels, rng)) if refined else (labels, count)
        if n_groups > 0.95 * objective.n_nodes:
            groups, n_groups = labels, count  # keeps the number of levels logarithmic
        levels.append((objective, groups))
        objective = contract(objective, groups, n_groups)
        coarse = np.empty(n_groups, np.uint32)
        coarse[groups] = labels
        # Coarse levels are cheap, and stopping them early would leave communities unmerged.
        small = len(objective.graph.indices) < SMALL_GRAPH
        move_nodes(objective, coarse, rng, 0.0 if small else min(tolerance, FINE))
        labels, count = compact(coarse)
    gain = 0.0
    while levels:
        objective, groups = levels.pop()
        labels = compact(labels)[0][groups]
        gain += move_nodes(objective, labels, rng, tolerance)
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
        move_nodes(objective, labels, rng, rough)
        advance()
        labels, correction = cycle(objective, labels, rng, rough, refined=start is not None)
        advance()
        from_scratch = start is None and not len(objective.frozen)
        misled = thorough and from_scratch and correction > MISLED
        if thorough and (small or correction > SETTLED):
            for _ in range(3):
                labels, correction = cycle(objective, labels, rng, fine)
                advance()
                if correction <= (0 if small else WORTH_ANOTHER):
                    break
        if misled:
            labels = max(labels, _rebuilt(objective, labels, rng), key=objective.quality)
    return connected(objective, labels)


def _rebuilt(objective: Objective, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Search each community afresh, which parts two that were merged early on noisy links."""
    parts = optimise(within(objective, labels), rng, thorough=False)
    move_nodes(objective, parts, rng, FINE)
    return cycle(objective, parts, rng)[0]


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
    graph = objective.graph
    inside = labels[graph.rows()] == labels[graph.indices]
    return replace(objective, graph=graph._replace(weights=graph.entry_weights() * inside).merged())
