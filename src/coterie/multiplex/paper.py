"""`recipe="paper"`: MOEA-CPI as far as it is known. docs/layers.md says which parts are ours."""

import numpy as np
import torch

from coterie.feedback import task
from coterie.leiden.evidence import with_layer
from coterie.leiden.likelihood import choose_resolution
from coterie.leiden.objective import graph_objective, links_objective
from coterie.leiden.search import optimise
from coterie.multiplex.guidance import draw_similar, no_sketches, sketch_neighbourhoods
from coterie.multiplex.layers import Searched, split_entries
from coterie.multiplex.locus import decode, encode, kkm_and_rc
from coterie.multiplex.node2vec import Walking, node2vec
from coterie.multiplex.nsga import best_first, pareto_front, tournament
from coterie.multiplex.options import MultiplexOptions
from coterie.network.links import Links
from coterie.numeric.graph import Graph
from coterie.numeric.neighbours import neighbour_graph
from coterie.numeric.parallel import run_each
from coterie.numeric.projection import unit
from coterie.partition.scores import layer_modularities

POPULATION, GENERATIONS = 40, 40
CROSSOVER, MUTATION = 0.8, 0.02
REWEIGH_EVERY = 10  # generations
PRIOR_NEIGHBOURS = 10
PRIOR_WIDTH = 256  # the layers' vectors side by side are projected down to this


def search(
    links: Links, fixed: np.ndarray | None, options: MultiplexOptions, rng: np.random.Generator
) -> Searched:
    n_layers, n_nodes = links.n_layers, links.n_nodes
    layers = list(split_entries(links, links.entry_layers(), n_layers))
    weights = (
        _by_modularity([_own_modularity(graph, rng) for _, graph in layers])
        if fixed is None
        else fixed
    )
    prior = prior_layer(layers, weights > 0, n_nodes, options, rng) if options.prior else None
    every = links if prior is None else with_layer(links, prior)

    def fused(weights: np.ndarray) -> Graph:
        """The prior counts as an average layer."""
        shares = weights if prior is None else np.append(weights, weights[weights > 0].mean())
        return every.graph(shares).with_mean_weight_one()

    def scores_of(members: list[np.ndarray]) -> np.ndarray:
        degrees = graph.degrees()
        return np.array(
            run_each(
                lambda i: kkm_and_rc(graph, degrees, decode(members[i])),
                len(members),
                len(graph.indices),
            )
        )

    def answer() -> np.ndarray:
        objective = links_objective(links, weights).at_resolution(resolution)
        return max(
            (decode(members[index]) for index in pareto_front(scores)), key=objective.quality
        )

    graph, size = fused(weights), options.population or POPULATION
    auto = options.resolution == "auto"
    resolution = (
        choose_resolution(links_objective(links, weights), rng)
        if auto
        else float(options.resolution or 1)
    )
    sketches = sketch_neighbourhoods(graph, rng) if options.guided_mutation else no_sketches(graph)
    members = _first_population(graph, prior, sketches, size, rng)
    scores = scores_of(members)
    generations = options.generations_from(GENERATIONS)
    with task("Evolving partitions", generations) as advance:
        for generation in range(generations):
            if fixed is None and generation % REWEIGH_EVERY == REWEIGH_EVERY - 1:
                weights = _by_modularity(layer_modularities(links, answer()).tolist())
                graph = fused(weights)
                scores = scores_of(members)
            kept = best_first(scores)[:size]
            members = [members[index] for index in kept]
            children = _offspring(
                members,
                graph,
                sketches,
                MUTATION if options.mutation is None else options.mutation,
                rng,
            )
            members, scores = members + children, np.vstack([scores[kept], scores_of(children)])
            advance()
    front = pareto_front(scores)
    objective = links_objective(links, weights).at_resolution(resolution)
    return Searched(
        answer(),
        objective,
        weights,
        resolution,
        [decode(members[i]) for i in front],
        scores[front],
        ("KKM", "RC"),
    )


def prior_layer(
    layers: list[tuple[np.ndarray, Graph]],
    used: np.ndarray,
    n_nodes: int,
    options: MultiplexOptions,
    rng: np.random.Generator,
) -> Graph:
    """Link each node to those most like it in Node2vec's view, with layers weighed by density.

    Separately trained vectors are not aligned, so they are set side by side: the cosine of the
    result is a weighted mean of the layers' cosines.
    """
    given = {name: getattr(options, name) for name in Walking._fields}
    settings = Walking(**{name: value for name, value in given.items() if value is not None})
    layers = [layer for layer, wanted in zip(layers, used, strict=True) if wanted and len(layer[0])]
    streams, width = rng.spawn(len(layers)), settings.dimensions
    vectors = run_each(lambda i: node2vec(layers[i][1], settings, streams[i]), len(layers), 2**20)
    exact = len(layers) * width <= PRIOR_WIDTH
    joint = np.zeros((n_nodes, len(layers) * width if exact else PRIOR_WIDTH), np.float32)
    for index, ((nodes, graph), rows) in enumerate(zip(layers, vectors, strict=True)):
        rows *= np.sqrt(len(graph.indices) / n_nodes**2)
        if exact:
            joint[nodes, index * width : (index + 1) * width] = rows
        else:
            joint[nodes] += rows @ rng.standard_normal((width, PRIOR_WIDTH), np.float32)
    return neighbour_graph(
        torch.from_numpy(unit(joint)), min(PRIOR_NEIGHBOURS, max(n_nodes // 6, 1)), rng
    )


def _own_modularity(graph: Graph, rng: np.random.Generator) -> float:
    if not graph.n_nodes:
        return 0.0
    objective = graph_objective(graph)
    return objective.quality(optimise(objective, rng, thorough=False))


def _by_modularity(modularities: list[float]) -> np.ndarray:
    weights = np.maximum(np.nan_to_num(modularities), 1e-3)
    return weights / weights.sum()


def _first_population(
    graph: Graph, prior: Graph | None, sketches: np.ndarray, size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Clusterings at several sizes, of the prior alone and with the layers; else random genes."""
    everyone, streams = np.arange(graph.n_nodes), rng.spawn(size)
    if prior is None:
        return [
            draw_similar(graph, sketches, everyone, int(seed))
            for seed in rng.integers(2**60, size=size)
        ]
    objectives, resolutions = (
        (graph_objective(graph), graph_objective(prior)),
        np.geomspace(0.3, 3, size),
    )

    def member(index: int) -> np.ndarray:
        labels = optimise(
            objectives[index % 2].at_resolution(resolutions[index]), streams[index], thorough=False
        )
        return encode(graph, labels, streams[index].permutation(everyone))

    return run_each(member, size, len(graph.indices))


def _offspring(
    members: list[np.ndarray],
    graph: Graph,
    sketches: np.ndarray,
    mutation: float,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    parents, streams = tournament(len(members), len(members), rng), rng.spawn(len(members))

    def child(index: int) -> np.ndarray:
        (mother, father), stream = parents[index], streams[index]
        from_father = stream.random(graph.n_nodes) < (0.5 if stream.random() < CROSSOVER else 0)
        genes = np.where(from_father, members[father], members[mother])
        relinked = np.flatnonzero(stream.random(graph.n_nodes) < mutation)
        genes[relinked] = draw_similar(graph, sketches, relinked, int(stream.integers(2**60)))
        return genes

    return run_each(child, len(members), len(graph.indices) // 4)
