"""Communities within communities."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from coterie.leiden.bounds import fit_within
from coterie.leiden.objective import Objective, graph_objective, links_objective, sum_by_label
from coterie.leiden.search import optimise, within
from coterie.partition.labels import by_falling_size, each_unassigned_alone
from coterie.partition.model import Model
from coterie.partition.options import Bounds, check_whole

WORTH_SPLITTING = 0.05  # modularity of the parts within their parent


def subdivide(
    objective: Objective, labels: np.ndarray, rng: np.random.Generator, min_size: int = 1
) -> np.ndarray:
    """Split every community by its own modularity, as if it were the whole network."""
    count = int(labels.max()) + 1
    graph = within(objective, labels).graph
    degrees = graph.degrees()
    volumes = np.maximum(np.bincount(labels, degrees, count), 1e-300)
    mass = (degrees / np.sqrt(volumes[labels]))[:, None].copy()
    inner = Objective(graph, mass, float(degrees.sum()) or 1.0)
    parts = optimise(inner, rng)
    large = np.bincount(parts)[parts] >= min_size
    if not large.all():  # at a resolution near 0, the small parts join whatever they are linked to
        parts = optimise(replace(inner, frozen=large).at_resolution(1e-3), rng, parts)

    parent = np.empty(int(parts.max()) + 1, np.int64)
    parent[parts] = labels
    inside = np.bincount(labels, within(objective, parts).graph.degrees(), count)
    expected = np.bincount(parent, sum_by_label(mass, parts, len(parent))[:, 0] ** 2, count)
    worthwhile = (inside - expected) / volumes > WORTH_SPLITTING
    worthwhile[parent[np.bincount(parts) < min_size]] = False
    return np.where(worthwhile[labels], count + parts, labels).astype(np.uint32)


def finer_levels(model: Model, most: int | None) -> Iterator[np.ndarray]:
    """Yield ever finer labels, each nested in the last, until nothing splits or `most` are out."""
    if most == 0:
        return
    objective = links_objective(model.network.links, model.fit.layer_weights)
    labels, rng = model.fit.labels, np.random.default_rng(model.options["seed"])
    min_size = model.options["min_size"] or 1
    for _ in range(most or len(labels)):
        parts = subdivide(objective, each_unassigned_alone(labels), rng, min_size).astype(np.int64)
        finer = by_falling_size(np.where(labels < 0, -1, parts))
        if finer.max() + 1 == len(np.unique(labels[labels >= 0])):
            return
        yield (labels := finer)


def split_community(model: Model, community: int, k: int | None) -> np.ndarray:
    """All the labels, with one community divided. Its new parts get ids never used before."""
    if k is not None:
        check_whole("k", k, 1)
    labels, rng = model.fit.labels.copy(), np.random.default_rng(model.options["seed"])
    members = np.flatnonzero(labels == community)
    graph = model.network.links.graph(model.fit.layer_weights).subgraph(members)
    objective = graph_objective(graph)
    parts = by_falling_size(
        fit_within(objective, optimise(objective, rng), Bounds(k, model.options["min_size"]), rng)
    )
    labels[members] = np.where(parts > 0, model.next_id + parts - 1, community)
    return labels
