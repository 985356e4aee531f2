"""`recipe="fast"`: MOEA-CPI's four ideas on the shared optimiser.

The two objectives are the two terms of modularity, so each resolution picks a member of the front.
"""

from dataclasses import replace

import numpy as np

from coterie.feedback import task
from coterie.leiden.bounds import fit_within
from coterie.leiden.coarsening import contract
from coterie.leiden.likelihood import choose_resolution, planted_model
from coterie.leiden.moving import move_nodes
from coterie.leiden.objective import Objective, links_objective
from coterie.leiden.population import recombine
from coterie.leiden.search import connected, cycle, optimise
from coterie.multiplex.guidance import draw_similar, no_sketches, sketch_neighbourhoods
from coterie.multiplex.layers import Searched
from coterie.multiplex.nsga import best_first, pareto_front, tournament
from coterie.multiplex.options import MultiplexOptions
from coterie.multiplex.uneven import uneven_partition
from coterie.multiplex.worth import Worth, judge_layers, size_weights
from coterie.network.links import Links
from coterie.numeric.graph import row_sums
from coterie.numeric.parallel import run_each
from coterie.partition.labels import compact, each_unassigned_alone, intersection
from coterie.partition.options import Bounds
from coterie.partition.scores import nmi

RESOLUTION = 0.65  # layers blur each other's boundaries, and resolution 1 cuts along the blur
LADDER = (1, 1.6, 3.2)  # multiples of it at which the whole network is searched
POPULATION, GENERATIONS, BROOD = 8, 3, 2
MUTATION = 0.05
MOST_MUTATED = 500
PRIOR = 0.1  # how much more a link weighs when every layer's own partition agrees with it
TOO_COARSE = 0.6  # of the best modularity on the ladder
STABLE = 0.95  # the NMI at which two partitions are the same but for noise
OBJECTIVES = ("weight between communities", "weight expected inside")


def search(
    links: Links, fixed: np.ndarray | None, options: MultiplexOptions, rng: np.random.Generator
) -> Searched:
    soft = softened(links)
    worth = (
        judge_layers(soft, rng) if links.n_layers > 1 and (fixed is None or options.prior) else None
    )
    weights = (
        fixed if fixed is not None else size_weights(links) if worth is None else worth.weights
    )
    if options.prior and worth is not None:
        soft = with_consensus(soft, worth, weights)
    whole = links_objective(soft, weights)

    given = choose_resolution(whole, rng) if options.resolution == "auto" else options.resolution
    rungs = [float(given or RESOLUTION) * step for step in LADDER]
    streams = rng.spawn(len(rungs))
    ladder = run_each(
        lambda i: optimise(whole.at_resolution(rungs[i]), streams[i], thorough=False),
        len(rungs),
        len(whole.graph.indices),
    )
    resolution = rungs[0] if given else _clearest(whole, rungs, ladder, rng)

    # The search goes on among the pieces that no member of the ladder divides.
    pieces = ladder[0]
    for labels in ladder[1:]:
        pieces = intersection(pieces, labels)
    pieces, count = compact(connected(whole, pieces))
    first_node = np.unique(pieces, return_index=True)[1]
    members = _evolve(
        whole,
        pieces,
        [compact(labels[first_node])[0] for labels in ladder],
        resolution,
        options,
        rng,
    )

    objective = whole.at_resolution(resolution)
    coarse = contract(whole, pieces, count)
    terms = np.array([coarse.terms(member) for member in members])
    labels = members[int(np.argmax(terms[:, 0] - resolution * terms[:, 1]))][pieces]
    uneven = (
        None
        if worth is None or given
        else uneven_partition(soft, weights, worth, whole, ladder, rng)
    )
    if uneven is not None:
        resolution = planted_model(whole, uneven).resolution
        objective = whole.at_resolution(resolution)
        labels = uneven if options.k else connected(objective, uneven)
    elif options.k:
        labels = _best_with_k(objective, pieces, members, options.k, rng)
    else:
        move_nodes(objective, labels, rng, 1e-4)
        labels = connected(objective, labels)

    front = [labels, *(member[pieces] for member in members)]
    scores = np.array([whole.terms(member) for member in front]) * [-1, 1] + [1, 0]
    kept = pareto_front(scores)
    return Searched(
        labels, objective, weights, resolution, [front[i] for i in kept], scores[kept], OBJECTIVES
    )


def softened(links: Links) -> Links:
    """Damp the heaviest links and the largest hubs, so that a few do not speak for their layer."""
    weights, layers = links.entry_weights(), links.entry_layers()
    if len(links.weights):
        counts = np.maximum(np.bincount(layers, minlength=links.n_layers), 1)
        typical = np.exp(
            np.bincount(layers, np.log(np.maximum(weights, 1e-300)), links.n_layers) / counts
        )
        weights = np.log1p(weights / typical[layers])
    degrees = row_sums(links.indptr, weights * links.factors()[layers])
    scale = (degrees / degrees.mean() + 0.2) ** -0.5
    weights = weights * (np.repeat(scale, np.diff(links.indptr)) * scale[links.indices])
    return replace(links, weights=weights)


def with_consensus(links: Links, worth: Worth, weights: np.ndarray) -> Links:
    """The prior: strengthen each link by the share of the layers whose own partition keeps it."""
    rows, agreed = links.rows(), np.ones(len(links.indices), np.float32)
    shares = np.bincount(worth.group, weights / weights.sum())
    for trial, share in zip(worth.trials, shares, strict=True):
        if share:
            agreed += np.float32(PRIOR * share) * (trial[rows] == trial[links.indices])
    return replace(links, weights=links.weights * agreed)


def _clearest(
    whole: Objective, rungs: list[float], ladder: list[np.ndarray], rng: np.random.Generator
) -> float:
    """The usual resolution, unless a finer partition explains more and holds across resolutions."""
    models = [planted_model(whole, labels) for labels in ladder]
    best = int(np.argmax([model.evidence for model in models]))
    usual = int(whole.quality(ladder[0]) < TOO_COARSE * whole.quality(ladder[1]))
    if best <= usual or nmi(ladder[usual], ladder[best]) > 0.99:
        return rungs[usual]
    resolution = models[best].resolution
    again = optimise(whole.at_resolution(resolution), rng, thorough=False)
    if nmi(again, ladder[best]) < STABLE:
        return rungs[usual]
    ladder.append(again)
    return resolution


def _evolve(
    whole: Objective,
    pieces: np.ndarray,
    members: list[np.ndarray],
    resolution: float,
    options: MultiplexOptions,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """NSGA-II on partitions of the pieces, whose offspring the optimiser improves."""
    coarse, graph = contract(whole, pieces, len(members[0])), whole.graph
    generations, size = options.generations_from(GENERATIONS), options.population or POPULATION
    if not generations:
        return members
    sketches = sketch_neighbourhoods(graph, rng) if options.guided_mutation else no_sketches(graph)
    mutated = min(
        int((MUTATION if options.mutation is None else options.mutation) * len(pieces)),
        MOST_MUTATED,
    )

    def child(parents: np.ndarray, aim: float, stream: np.random.Generator) -> np.ndarray:
        objective = coarse.at_resolution(aim)
        labels = recombine(objective, members[parents[0]], members[parents[1]], stream)
        nodes = stream.integers(len(pieces), size=mutated)
        mutant = labels.copy()
        mutant[pieces[nodes]] = labels[
            pieces[draw_similar(graph, sketches, nodes, int(stream.integers(2**60)))]
        ]
        move_nodes(objective, mutant, stream)
        return max(labels, compact(cycle(objective, mutant, stream)[0])[0], key=objective.quality)

    with task("Evolving partitions", generations) as advance:
        for _ in range(generations):
            # One offspring aims at the answer, and the others at any part of the front.
            aims = resolution * np.append(1, 2 ** rng.uniform(-1, 1.5, BROOD - 1))
            members += map(child, tournament(len(members), BROOD, rng), aims, rng.spawn(BROOD))
            scores = np.array([coarse.terms(member) for member in members]) * [-1, 1]
            leader = int(np.argmin(scores @ [1, resolution]))
            order = best_first(scores)
            members = [members[index] for index in (leader, *order[order != leader][: size - 1])]
            advance()
    return members


def _best_with_k(
    objective: Objective,
    pieces: np.ndarray,
    members: list[np.ndarray],
    k: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Merge down to k each member of the front that has more communities, and take the best."""
    coarse = contract(objective, pieces, len(members[0]))
    linked = np.flatnonzero(coarse.mass.any(axis=1))
    coarse = coarse.restricted_to(linked)
    starts = [member[linked] for member in members if len(np.unique(member[linked])) >= k]
    if not starts:
        return max(members, key=np.max)[pieces]  # the bounds will split it further
    merged = np.full(len(members[0]), -1)
    merged[linked] = max(
        (fit_within(coarse, start, Bounds(k), rng) for start in starts), key=coarse.quality
    )
    labels = each_unassigned_alone(merged[pieces])
    move_nodes(objective.bounded(1, None), labels, rng, 1e-4)
    return labels
