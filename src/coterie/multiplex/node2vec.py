"""Node2vec (Grover and Leskovec 2016): biased random walks, and skip-gram on them."""

from typing import NamedTuple

import numpy as np

from coterie.numeric.graph import Graph
from coterie.numeric.jit import inline, kernel, prefetch, scramble, uniform, vector_kernel
from coterie.numeric.projection import unit

WINDOW = 5
NEGATIVES = 4
LEARNING_RATE = 0.05
STARTS_AT_ONCE = 4096


class Walking(NamedTuple):
    p: float = 1.0
    q: float = 1.0
    dimensions: int = 32
    walks: int = 8
    walk_length: int = 20


def node2vec(graph: Graph, settings: Walking, rng: np.random.Generator) -> np.ndarray:
    """A unit vector for each node of a graph with sorted rows, none of them empty."""
    n_nodes, width = graph.n_nodes, settings.dimensions
    vectors = ((rng.random((n_nodes, width)) - 0.5) / width).astype(np.float32)
    contexts, change = np.zeros_like(vectors), np.zeros(width, np.float32)
    rivals = np.zeros(2 * WINDOW * NEGATIVES, np.int64)
    odds = graph.degrees() ** 0.75
    noise = rng.choice(n_nodes, max(8 * n_nodes, 10_000), p=odds / odds.sum()).astype(np.uint32)
    reach = np.cumsum(graph.entry_weights(), dtype=np.float64)
    starts = np.concatenate([rng.permutation(n_nodes) for _ in range(settings.walks)])
    for done in range(0, len(starts), STARTS_AT_ONCE):
        batch, seeds = starts[done : done + STARTS_AT_ONCE], rng.integers(2**60, size=2).tolist()
        paths = biased_walks(
            graph,
            reach,
            batch,
            settings.walk_length,
            float(settings.p),
            float(settings.q),
            seeds[0],
        )
        rates = LEARNING_RATE * (1 - (done + np.arange(len(batch))) / len(starts))
        _skip_gram(paths, rates, noise, (vectors, contexts, change, rivals), seeds[1])
    return unit(vectors - vectors.mean(axis=0))


@kernel
def biased_walks(
    graph: Graph, reach: np.ndarray, starts: np.ndarray, length: int, p: float, q: float, seed: int
) -> np.ndarray:
    """Walks that step back with odds 1/p, sideways with odds 1 and outwards with odds 1/q.

    `reach` is the running sum of all weights. A step is drawn by weight and then accepted by those
    odds, which needs no table for each pair of links.
    """
    indptr, indices = graph.indptr, graph.indices
    paths = np.empty((len(starts), length), np.int64)
    highest, draws = max(1 / p, 1.0, 1 / q), scramble(seed)
    for walk, node in enumerate(starts):
        paths[walk, 0] = node
        for step in range(1, length):
            first, last = int(indptr[node]), int(indptr[node + 1])
            low = reach[first - 1] if first else 0.0
            previous = paths[walk, max(step - 2, 0)]
            near = indices[indptr[previous] : indptr[previous + 1]]
            for _ in range(1000):
                draws += np.uint64(2)
                point = low + uniform(draws) * (reach[last - 1] - low)
                offered = int(
                    indices[
                        min(
                            first + int(np.searchsorted(reach[first:last], point, "right")),
                            last - 1,
                        )
                    ]
                )
                sideways = near[min(int(np.searchsorted(near, offered)), len(near) - 1)] == offered
                odds = 1 / p if offered == previous else 1.0 if sideways else 1 / q
                if step == 1 or uniform(draws + np.uint64(1)) * highest < odds:
                    break
            paths[walk, step] = node = offered
    return paths


@inline
def _nudge(
    vector: np.ndarray, context: np.ndarray, change: np.ndarray, wanted: float, rate: float
) -> None:
    score = np.float32(0)
    for column in range(len(vector)):
        score += vector[column] * context[column]
    step = np.float32(rate * (wanted - 1 / (1 + np.exp(-score))))
    for column in range(len(vector)):
        change[column] += step * context[column]
        context[column] += step * vector[column]


@vector_kernel
def _skip_gram(
    paths: np.ndarray,
    rates: np.ndarray,
    noise: np.ndarray,
    model: tuple[np.ndarray, ...],
    seed: int,
) -> None:
    """Draw each node towards those near it on a walk, and away from random ones."""
    vectors, contexts, change, rivals = model
    draws, length = scramble(seed), paths.shape[1]
    for walk in range(len(paths)):
        for node in paths[walk]:
            _fetch(vectors, node)
            _fetch(contexts, node)
        for step in range(length):
            draws += np.uint64(1 + len(rivals))
            window, vector = 1 + int(uniform(draws) * WINDOW), vectors[paths[walk, step]]
            first, last = max(step - window, 0), min(step + window, length - 1)
            # Drawing a step's random nodes together lets their rows load side by side.
            for slot in range(NEGATIVES * (last - first)):
                rivals[slot] = noise[int(uniform(draws + np.uint64(slot + 1)) * len(noise))]
                _fetch(contexts, rivals[slot])
            for slot in range(last - first):
                other = first + slot + (first + slot >= step)
                _nudge(vector, contexts[paths[walk, other]], change, 1.0, rates[walk])
                for rival in rivals[NEGATIVES * slot : NEGATIVES * (slot + 1)]:
                    _nudge(vector, contexts[rival], change, 0.0, rates[walk])
                for column in range(len(vector)):
                    vector[column] += change[column]
                    change[column] = 0


@inline
def _fetch(rows: np.ndarray, row: int) -> None:
    for column in range(0, rows.shape[1] + 15, 16):
        prefetch(rows, row * rows.shape[1] + column)
