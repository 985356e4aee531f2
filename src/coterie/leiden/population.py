"""The last digits of modularity: recombining a population of partitions."""

import numpy as np

from coterie.feedback import task
from coterie.leiden.coarsening import contract
from coterie.leiden.moving import move_nodes
from coterie.leiden.objective import Objective
from coterie.leiden.search import connected, cycle, optimise, singletons
from coterie.numeric.parallel import run_each
from coterie.partition.labels import compact, intersection

BROOD = 4  # offspring bred side by side; fixed, so that threads do not change the result
BUDGET = 60_000_000  # matrix entries × offspring
FEWEST_OFFSPRING, MOST_OFFSPRING = 16, 2400
PATIENCE = 300  # offspring without a new best before giving up


def recombine(
    objective: Objective, first: np.ndarray, second: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Contract the nodes on which two partitions agree, and search the small graph that is left."""
    groups, count = compact(connected(objective, intersection(first, second)))
    small = contract(objective, groups, count)
    start = np.empty(count, np.uint32)
    start[groups] = first
    inherited = optimise(small, rng, start)
    fresh = inherited if len(objective.frozen) else optimise(small, rng)
    return max(inherited, fresh, key=small.quality)[groups]


def _mutant(objective: Objective, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A partner for `labels` that differs from it: the same search at another resolution."""
    if len(objective.frozen):
        start = np.where(objective.frozen, labels, len(labels) + singletons(len(labels)))
        return optimise(objective, rng, compact(start.astype(np.uint32))[0])
    return optimise(objective.at_resolution(2 ** rng.uniform(-0.5, 2)), rng, thorough=False)


def evolve(
    objective: Objective,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
    budget: int = BUDGET,
) -> np.ndarray:
    """Breed partitions for a number of steps that depends only on the size of the graph."""
    entries = max(len(objective.graph.indices), 1)
    offspring = int(np.clip(budget // entries, FEWEST_OFFSPRING, MOST_OFFSPRING))
    size = int(np.clip(np.sqrt(offspring) // 2, 4, 24))
    streams = rng.spawn(size)
    # Unless it holds frozen nodes in place, only half begin at `start`, for variety.
    starts = [start if index % 2 == 0 or len(objective.frozen) else None for index in range(size)]
    members = run_each(lambda i: optimise(objective, streams[i], starts[i]), size, entries)
    scores = [objective.quality(member) for member in members]

    def breed(index: int) -> tuple[np.ndarray, float]:
        stream = streams[index]
        first, second = sorted(stream.choice(size, 2, replace=False), key=lambda i: -scores[i])
        mutate = stream.random() < 0.4
        partner = _mutant(objective, members[first], stream) if mutate else members[second]
        child = recombine(objective, members[first], partner, stream)
        move_nodes(objective, child, stream)
        child = connected(objective, cycle(objective, child, stream, 0.0)[0])
        return child, objective.quality(child)

    idle = 0
    with task("Recombining partitions", offspring // BROOD) as advance:
        for _ in range(offspring // BROOD):
            streams, best = rng.spawn(BROOD), max(scores)
            for child, score in run_each(breed, BROOD, entries):
                _admit(members, scores, child, score)
            idle = 0 if max(scores) > best + 1e-12 else idle + BROOD
            advance()
            if idle >= PATIENCE:
                break
    return members[int(np.argmax(scores))]


def _admit(
    members: list[np.ndarray],
    scores: list[float],
    child: np.ndarray,
    score: float,
) -> None:
    """Replace the most similar of the worse members, which keeps the population varied."""
    worse = [index for index, other in enumerate(scores) if other < score]
    if not worse or np.isclose(scores, score, rtol=0, atol=1e-12).any():
        return
    closest = min(worse, key=lambda index: _distance(child, members[index]))
    members[closest], scores[closest] = child, score


def _distance(first: np.ndarray, second: np.ndarray) -> int:
    """Twice the number of node pairs that are together in only one of two partitions."""
    pairs = [
        int(np.square(np.bincount(labels)).sum())
        for labels in (first, second, intersection(first, second))
    ]
    return pairs[0] + pairs[1] - 2 * pairs[2]
