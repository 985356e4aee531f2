"""Multiplex networks: accuracy, bad layers, speed, and what each part of MOEA-CPI adds."""

import functools
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import igraph
import infomap
import leidenalg
import numpy as np
from scipy import sparse

import coterie
from benchmarks.harness import SEEDS, Table, timed, times
from benchmarks.networks import adjacency_of, load_layers, rewired
from coterie.generate import planted_edges, planted_multiplex
from coterie.metrics import ari, nmi

NAMES = (
    "aucs",
    "snd",
    "mpd",
    "3sources",
    "ckm",
    "wbn",
    "us-politicians",
    "bbc",
    "cora1662",
    "citeseer",
    "freebase",
)

Layers = dict[str, Any]
Method = Callable[[Layers, int, int], np.ndarray]  # from the layers, the true k and a seed


def ours(k_given: bool = False, **settings: Any) -> Method:
    def run(layers: Layers, k: int, seed: int) -> np.ndarray:
        return coterie.MOEACPI(k=k if k_given else None, seed=seed, **settings).fit_predict(layers)

    return run


def summed(layers: Layers, k: int, seed: int, resolution: float = 1) -> np.ndarray:
    total = sum(layer / layer.sum() for layer in layers.values())
    return coterie.detect(total, seed=seed, resolution=resolution).labels


def as_igraphs(layers: Layers) -> list[igraph.Graph]:
    halves = [sparse.triu(layer).tocoo() for layer in layers.values()]
    return [
        igraph.Graph(
            half.shape[0], np.column_stack(half.coords), edge_attrs={"weight": half.data.tolist()}
        )
        for half in halves
    ]


def by_leidenalg(graphs: list[igraph.Graph], seed: int) -> np.ndarray:
    kind = leidenalg.ModularityVertexPartition
    return np.array(
        leidenalg.find_partition_multiplex(graphs, kind, seed=seed, weights="weight")[0]
    )


def by_majority(memberships: Any, n_nodes: int) -> np.ndarray:
    """One community for each node, from (node, community) pairs of its copies in the layers."""
    nodes, communities = np.array(list(memberships), int).T
    votes = sparse.csr_array(
        (np.ones(len(nodes)), (nodes, communities)), shape=(n_nodes, communities.max() + 1)
    )
    return np.where(votes.sum(axis=1) > 0, votes.argmax(axis=1), -1)


def by_infomap(layers: Layers, k: int, seed: int) -> np.ndarray:
    flow = infomap.Infomap(f"--two-level --silent --seed {seed + 1}")
    for index, layer in enumerate(layers.values()):
        half = sparse.triu(layer).tocoo()
        for link in zip(half.row.tolist(), half.col.tolist(), half.data.tolist(), strict=True):
            flow.add_multilayer_intra_link(index, *link)
    return by_majority(
        ((node.node_id, node.module_id) for node in flow.run().nodes(states=True)), half.shape[0]
    )


def by_glouvain(layers: Layers, k: int, seed: int) -> np.ndarray:
    from uunet import multinet

    network = multinet.empty()
    multinet.add_layers(network, list(layers), [False] * len(layers))
    for name, layer in layers.items():
        source, target = (list(map(str, ends)) for ends in sparse.triu(layer).nonzero())
        names = [name] * len(source)
        multinet.add_edges(
            network,
            {"from_actor": source, "from_layer": names, "to_actor": target, "to_layer": names},
        )
    found = multinet.glouvain(network)
    return by_majority(zip(map(int, found["actor"]), found["cid"], strict=True), layer.shape[0])


def with_random_layers(layers: Layers, rng: np.random.Generator) -> Layers:
    return layers | {
        f"{name} rewired {copy}": rewired(layer, rng)
        for name, layer in layers.items()
        for copy in (1, 2)
    }


def with_shuffled_layer(layers: Layers, rng: np.random.Generator) -> Layers:
    layer = list(layers.values())[rng.integers(len(layers))]
    order = rng.permutation(layer.shape[0])
    return layers | {"shuffled": layer[order][:, order]} if len(layers) >= 3 else layers


def scores(data: Path, method: Method, spoil: Any = None, seeds: Any = SEEDS) -> np.ndarray:
    """Networks × (NMI, ARI) on the labelled nodes, as means over the seeds."""
    rows = []
    for name in NAMES:
        layers, truth = load_layers(data, name)
        for seed in seeds:
            given = layers if spoil is None else spoil(layers, np.random.default_rng(seed))
            labels = method(given, truth.max() + 1, seed)
            rows.append([score(truth[truth >= 0], labels[truth >= 0]) for score in (nmi, ari)])
    return np.array(rows).reshape(len(NAMES), -1, 2).mean(axis=1)


def accuracy(data: Path) -> Table:
    found = {
        "fast": scores(data, ours()),
        "fast, k given": scores(data, ours(k_given=True)),
        "paper": scores(data, ours(recipe="paper")),
        "Leiden, summed": scores(data, summed),
        "leidenalg": scores(data, lambda layers, k, seed: by_leidenalg(as_igraphs(layers), seed)),
        "Infomap": scores(data, by_infomap, seeds=[0]),
        "glouvain": scores(data, by_glouvain, seeds=[0]),
    }
    table = Table(
        "Mean NMI on multiplex networks (Infomap and glouvain: one run)", ["network", *found]
    )
    for row, name in enumerate(NAMES):
        table.add(name, *(float(column[row, 0]) for column in found.values()))
    table.add_means()
    table.add("**mean ARI**", *(float(column[:, 1].mean()) for column in found.values()))
    return table


def ablation(data: Path) -> Table:
    table = Table(
        "Mean NMI with bad layers, and without each part",
        ["method", "real layers", "with rewired layers", "with a shuffled layer"],
    )
    methods = {
        "fast": ours(),
        "no prior": ours(prior=False),
        "no layer weights": ours(learn_weights=False),
        "no guided mutation": ours(guided_mutation=False),
        "none of the three": ours(prior=False, learn_weights=False, guided_mutation=False),
        "Leiden, summed, resolution 0.65": functools.partial(summed, resolution=0.65),
        "Leiden, summed": summed,
    }
    for name, method in methods.items():
        table.add(
            name,
            *(
                float(scores(data, method, spoil)[:, 0].mean())
                for spoil in (None, with_random_layers, with_shuffled_layer)
            ),
        )
    return table


def scattered(seed: int) -> tuple[Layers, np.ndarray]:
    """As `planted_multiplex(shown=5)`, but a hidden node links to any node, shown ones too."""
    rng, layers = np.random.default_rng(seed), {}
    truth = rng.permutation(10_000) % 20
    for layer in range(4):
        ends = planted_edges(truth, 50_000, 0.3, rng)
        hidden = truth[ends[0]] // 5 != layer
        ends[1, hidden] = rng.integers(10_000, size=hidden.sum())
        layers[str(layer)] = adjacency_of(*ends[:, ends[0] != ends[1]], 10_000)
    return layers, truth


def complementary() -> Table:
    table = Table(
        "Mean NMI when each of 4 layers shows 5 of 20 communities",
        ["hidden nodes link", "fast", "Leiden, summed"],
    )
    kinds = {
        "among themselves": lambda seed: planted_multiplex(10_000, 20, 4, shown=5, seed=seed),
        "to any node": scattered,
    }
    for name, make in kinds.items():
        networks = [make(seed) for seed in SEEDS]
        table.add(
            name,
            *(
                statistics.fmean(nmi(truth, method(layers, 20, 0)) for layers, truth in networks)
                for method in (ours(), summed)
            ),
        )
    return table


def speed(data: Path) -> Table:
    table = Table(
        "Time against leidenalg's multiplex, whose graphs are already built",
        ["network", "layers", "edges", "Coterie, s", "leidenalg, s", "speed-up"],
    )
    names = (
        "cora1662",
        "fao-trade",
        "arabidopsis",
        "citeseer",
        "bbc",
        "us-politicians",
        "freebase",
        "acm",
    )
    networks = {name: load_layers(data, name)[0] for name in names} | {
        "planted, 100,000 nodes": planted_multiplex(100_000, 50).graph
    }
    for name, layers in networks.items():
        graphs, edges = as_igraphs(layers), sum(layer.nnz for layer in layers.values()) // 2
        seconds, _ = timed(lambda seed, given=layers: coterie.detect(given, seed=seed))
        theirs, _ = timed(
            lambda seed, given=graphs: by_leidenalg(given, seed), SEEDS if edges < 10**6 else [0]
        )
        table.add(name, len(layers), f"{edges:,}", seconds, theirs, times(theirs / seconds))
    return table


def tables(data: Path) -> Iterator[Table]:
    yield accuracy(data)
    yield ablation(data)
    yield complementary()
    yield speed(data)
