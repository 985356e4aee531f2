"""Coming back to k communities after a change, with as few of them disturbed as can be.

`conform` would get there too, but by optimising modularity everywhere. That would undo a partition
that is not an optimum of modularity.
"""

import numpy as np

from coterie.leiden.bounds import fit_within
from coterie.leiden.objective import UNBOUNDED, Objective
from coterie.leiden.search import optimise
from coterie.partition.labels import components, members_by_label
from coterie.partition.options import Bounds

ISLAND_SHARE = 0.5  # of the mean size; a smaller new component does not get to oust a community
TRIED_SPLITS = 8


def keep_count(
    objective: Objective,
    labels: np.ndarray,
    nodes: np.ndarray,
    homeless: np.ndarray,
    bounds: Bounds,
    rng: np.random.Generator,
) -> None:
    """Change `labels` in place. `nodes` can be placed, and the `homeless` are alone so far."""
    assert bounds.k
    if len(homeless := np.intersect1d(homeless, nodes, assume_unique=True)):
        _settle_islands(objective, labels, nodes, homeless, bounds)
    missing = bounds.k - np.count_nonzero(np.bincount(labels[nodes]))
    for _ in range(missing):
        _split_one(objective, labels, nodes, bounds, rng)


def _settle_islands(
    objective: Objective,
    labels: np.ndarray,
    nodes: np.ndarray,
    homeless: np.ndarray,
    bounds: Bounds,
) -> None:
    """Each small component joins the smallest community, which costs least modularity."""
    assert bounds.k
    sizes = np.bincount(labels[np.setdiff1d(nodes, homeless, assume_unique=True)])
    communities = np.flatnonzero(sizes)
    sizes, vacancies = sizes[communities], bounds.k - len(communities)
    islands = components(objective.graph.subgraph(homeless))
    offsets, members = members_by_label(islands, int(islands.max()) + 1)
    largest_first = sorted(np.split(homeless[members], offsets[1:-1]), key=len, reverse=True)
    for rank, island in enumerate(largest_first):
        labels[island] = labels[island[0]]
        if rank >= vacancies and len(sizes) and len(island) < ISLAND_SHARE * len(nodes) / bounds.k:
            host = sizes.argmin()
            if sizes[host] + len(island) <= (bounds.max_size or UNBOUNDED):
                labels[island] = communities[host]
                sizes[host] += len(island)


def _split_one(
    objective: Objective,
    labels: np.ndarray,
    nodes: np.ndarray,
    bounds: Bounds,
    rng: np.random.Generator,
) -> None:
    """Among the largest communities, halve the one that costs least modularity."""
    sizes, halves = np.bincount(labels[nodes]), []
    for community in np.argsort(-sizes, kind="stable")[:TRIED_SPLITS]:
        if sizes[community] >= 2 * (bounds.min_size or 1):
            members = nodes[labels[nodes] == community]
            inner = objective.restricted_to(members)
            parts = fit_within(inner, optimise(inner, rng), Bounds(2, bounds.min_size), rng)
            gain = inner.quality(parts) - inner.quality(np.zeros_like(parts))
            halves.append((gain, members[parts != parts[0]]))
    if halves:
        labels[max(halves, key=lambda half: half[0])[1]] = labels.max() + 1
