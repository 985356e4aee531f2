"""Whether the communities are better than those found in a random network of the same degrees.

Optimising modularity finds communities in any network, so the test is against the best partition
of a rewired network, not against a random partition of this one.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coterie.leiden.bounds import conform
from coterie.leiden.objective import links_objective
from coterie.leiden.search import cycle, optimise
from coterie.network.links import NO_WEIGHTS, Links
from coterie.partition.labels import each_unassigned_alone
from coterie.partition.model import Model
from coterie.partition.options import Bounds
from coterie.partition.scores import layer_modularities
from coterie.report.rewiring import miniatures, rewired

SPARE_NATS = 5.0  # the counting argument errs with a probability below e to the minus this
MINIATURE_EDGES, MINIATURE_NODES = 3_000, 250
DENSE_EDGES = 50_000  # up to here a dense or layered network is rewired whole

# After so many rewired networks, Student's t for one more: 0.5%, 0.5% and 2% of wrong verdicts.
LOOKS = {4: 5.84, 8: 3.5, 16: 2.25}
# A longer search than the one used here finds up to this much more in a large random network.
ALLOWANCE = 0.1
FOR_HEAVY_WEIGHTS = 0.05  # and a miniature understates this much of what rare heavy links give


class Chance(NamedTuple):
    better: bool | None  # None without links
    modularity: float | None = None  # of rewired networks; None if none were needed


def chance_test(model: Model, by_layer: np.ndarray) -> Chance:
    """`by_layer` is the modularity of the model's partition in each layer."""
    links, fit = model.network.links, model.fit
    if not links.volumes.any():
        return Chance(None)
    # Learned weights favour the layers that happen to fit, so only given ones are used.
    weights = fit.layer_weights if model.options.get("layer_weights") else None
    observed = _mean(links, by_layer, weights)
    if observed < 1e-9 or not model.network.n_edges:
        return Chance(False)
    if _unexplained_nats(links, fit.labels, by_layer) > SPARE_NATS:
        return Chance(True)

    rng = np.random.default_rng(model.options.get("seed", 0))
    edges, linked = model.network.n_edges, int(np.count_nonzero(np.diff(links.indptr)))
    size = max(MINIATURE_NODES, max(MINIATURE_EDGES, 100 * links.n_layers) * linked // edges)
    crowded = links.n_layers > 1 or edges > linked**2 / 20
    whole = edges <= MINIATURE_EDGES or (crowded and edges <= DENSE_EDGES)
    networks = rewired(links, rng) if whole else miniatures(links, size, rng)
    same_search = model.method == "leiden" and model.options.get("effort") != "best"
    allowance = ALLOWANCE * min(1.0, np.sqrt(edges / (MINIATURE_EDGES if same_search else 500)))
    allowance += FOR_HEAVY_WEIGHTS * (not whole and len(links.weights) > 0)
    scores: list[float] = []
    while len(scores) < max(LOOKS):
        scores.append(_best_modularity(next(networks), weights, model.options.get("k"), rng))
        mean, count = float(np.mean(scores)), len(scores)
        lead = observed - mean * (1 + allowance)
        if lead <= 0 and (count > 1 or edges > MINIATURE_EDGES):
            break
        if count in LOOKS:
            # A tiny network has few possible scores, which may all come out the same.
            spread = max(float(np.std(scores, ddof=1)), 0.5 / edges) * np.sqrt(1 + 1 / count)
            if lead > LOOKS[count] * spread:
                return Chance(True, mean)
    return Chance(False, mean)


def _mean(links: Links, by_layer: np.ndarray, weights: np.ndarray | None) -> float:
    return float(np.nansum(by_layer * links.factors(weights) * links.volumes))


def _best_modularity(
    links: Links, weights: np.ndarray | None, k: int | None, rng: np.random.Generator
) -> float:
    objective = links_objective(links, weights)
    labels = optimise(objective, rng)
    linked = objective.mass.sum(axis=1) > 0
    if k and k < len(np.unique(labels[linked])):
        labels = conform(objective, labels, Bounds(k), rng, linked, polish=True)
        # Merging down to k leaves much to gain, which a method that aims at k would find.
        dense = np.maximum(labels, 0).astype(np.uint32)
        labels = cycle(objective.bounded(1, None), dense, rng)[0]
    return _mean(links, layer_modularities(links, labels), weights)


def _unexplained_nats(links: Links, labels: np.ndarray, by_layer: np.ndarray) -> float:
    """A counting argument that settles clear cases at no cost, whatever found the partition.

    About exp(n·H) partitions have these sizes. Each holds this many of m random links inside with
    a probability below exp(−m·KL(inside ‖ expected)). If m·KL exceeds n·H, it is unlikely that any
    does. Links are counted, not weighed.
    """
    degrees, dense = np.diff(links.indptr), each_unassigned_alone(labels)
    pairs = links.tally[0]
    if len(links.weights):
        links = replace(links, weights=NO_WEIGHTS)
        by_layer = layer_modularities(links, labels)
    if len(links.layers):
        expected = layer_modularities(links, labels, 0.0) - by_layer
    else:
        expected = np.square(np.bincount(dense, degrees) / len(links.indices)).sum(keepdims=True)
    # Loops are inside under any partition, so only the other links count.
    inside = 1 - (1 - by_layer - expected) * links.volumes / np.maximum(2 * pairs, 1)
    telling = (inside > expected) & (expected > 0)
    inside, expected, pairs = (
        np.minimum(inside[telling], 1 - 1e-12),
        expected[telling],
        pairs[telling],
    )
    divergence = inside * np.log(inside / expected)
    divergence += (1 - inside) * np.log((1 - inside) / (1 - expected))
    # Each layer that is counted pays for having been picked, and for its own share inside.
    saved = np.maximum(pairs * divergence - np.log(links.n_layers * (pairs + 1.0)), 0).sum()
    sizes = np.bincount(dense[degrees > 0])
    sizes = sizes[sizes > 0]
    return float(saved + (sizes * np.log(sizes / sizes.sum())).sum())
