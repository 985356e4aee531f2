"""NSGA-II's selection (Deb et al. 2002). Scores are members × objectives, all minimised."""

import numpy as np


def front_ranks(scores: np.ndarray) -> np.ndarray:
    """0 for the members that none dominates, 1 for those that only they dominate, and so on."""
    mine, theirs = scores[:, None], scores[None]
    dominates = np.asarray((mine <= theirs).all(axis=2) & (mine < theirs).any(axis=2))
    ranks, rank = np.full(len(scores), -1), 0
    while (waiting := ranks < 0).any():
        ranks[waiting & ~dominates[waiting].any(axis=0)] = rank
        rank += 1
    return ranks


def crowding(scores: np.ndarray) -> np.ndarray:
    """The gap between each member's neighbours on one front; infinite at the ends."""
    distance = np.zeros(len(scores))
    for column in scores.T:
        order = np.argsort(column, kind="stable")
        ranked = column[order]
        distance[order[1:-1]] += (ranked[2:] - ranked[:-2]) / (ranked[-1] - ranked[0] or 1)
        distance[order[[0, -1]]] = np.inf
    return distance / scores.shape[1]


def best_first(scores: np.ndarray) -> np.ndarray:
    """Members by front, then by falling crowding distance. Repeats of a score come last."""
    distinct = np.sort(np.unique(scores, axis=0, return_index=True)[1])
    ranks, room = np.full(len(scores), len(scores)), np.zeros(len(scores))
    ranks[distinct] = front_ranks(scores[distinct])
    for rank in np.unique(ranks[distinct]):
        room[ranks == rank] = crowding(scores[ranks == rank])
    return np.lexsort((-room, ranks))


def tournament(size: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` pairs of parents, each the better of two, from a population that is best first."""
    return rng.integers(size, size=(count, 2, 2)).min(axis=2)


def pareto_front(scores: np.ndarray) -> np.ndarray:
    """The distinct members that none dominates."""
    distinct = np.unique(scores, axis=0, return_index=True)[1]
    return distinct[front_ranks(scores[distinct]) == 0]
