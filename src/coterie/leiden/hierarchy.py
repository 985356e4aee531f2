"""Communities within communities."""

from collections.abc import Iterator

import numpy as np

from coterie.leiden.objective import Objective, sum_by_label
from coterie.leiden.search import optimise, within
from coterie.partition.labels import by_falling_size, each_unassigned_alone

WORTH_SPLITTING = 0.05  # modularity of the parts within their parent


def subdivide(objective: Objective, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Split every community by its own modularity, as if it were the whole network."""
    count = int(labels.max()) + 1
    graph = within(objective, labels).graph
    degrees = graph.degrees()
    volumes = np.maximum(np.bincount(labels, degrees, count), 1e-300)
    mass = (degrees / np.sqrt(volumes[labels]))[:, None].copy()
    parts = optimise(Objective(graph, mass, float(degrees.sum()) or 1.0), rng)

    parent = np.empty(int(parts.max()) + 1, np.int64)
    parent[parts] = labels
    inside = np.bincount(labels, within(objective, parts).graph.degrees(), count)
    expected = np.bincount(parent, sum_by_label(mass, parts, len(parent))[:, 0] ** 2, count)
    worthwhile = (inside - expected) / volumes > WORTH_SPLITTING
    return np.where(worthwhile[labels], count + parts, labels).astype(np.uint32)


def nested_levels(
    objective: Objective, labels: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Yield `labels`, then ever finer levels, each nested in the last, until nothing splits."""
    while True:
        yield labels
        parts = subdivide(objective, each_unassigned_alone(labels), rng).astype(np.int64)
        finer = by_falling_size(np.where(labels < 0, -1, parts))
        if finer.max() + 1 == len(np.unique(labels[labels >= 0])):
            return
        labels = finer
