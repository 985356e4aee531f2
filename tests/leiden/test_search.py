import multiprocessing
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from graphs import all_connected, planted, random_graph
from scipy.sparse.csgraph import connected_components

import coterie
from coterie import metrics
from coterie.leiden import moving, population
from coterie.leiden.coarsening import contract
from coterie.leiden.objective import EXACT_LAYERS, links_objective
from coterie.leiden.search import singletons
from coterie.numeric import parallel
from coterie.partition.labels import compact, connected_parts


def objective_of(graph, layer_weights=None):
    return links_objective(coterie.read(graph).links, layer_weights)


def random_labels(n_nodes, seed, k=4):
    return compact(np.random.default_rng(seed).integers(k, size=n_nodes).astype(np.uint32))[0]


def networkx_modularity(graph, labels, resolution=1):
    parts = nx.utils.groups(dict(enumerate(labels.tolist()))).values()
    return nx.community.modularity(graph, parts, resolution=resolution)


def all_partitions(n_nodes):
    labellings = [[0]]
    for _ in range(n_nodes - 1):
        labellings = [[*row, label] for row in labellings for label in range(max(row) + 2)]
    return np.array(labellings)


@pytest.mark.parametrize("seed", range(6))
def test_the_objective_is_modularity(seed):
    graph, resolution = random_graph(seed), 0.5 * (seed + 1)
    labels = random_labels(len(graph), seed)
    quality = objective_of(graph).at_resolution(resolution).quality(labels)
    assert quality == pytest.approx(networkx_modularity(graph, labels, resolution), abs=1e-6)


@pytest.mark.parametrize("n_layers", [2, 5, EXACT_LAYERS + 4])
def test_on_layers_it_is_the_weighted_mean_of_their_modularities(n_layers):
    layers = {layer: nx.gnm_random_graph(30, 20 + 9 * layer, layer) for layer in range(n_layers)}
    nx.set_edge_attributes(layers[1], 1000, "weight")
    shares, labels = np.random.default_rng(0).dirichlet(np.ones(n_layers)), random_labels(30, 0)
    expected = shares @ [networkx_modularity(layer, labels) for layer in layers.values()]
    assert objective_of(layers, shares).quality(labels) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_contracting_keeps_the_differences_between_partitions(seed):
    objective = objective_of(random_graph(seed))
    groups = random_labels(objective.n_nodes, seed, k=12)
    coarse = contract(objective, groups, int(groups.max()) + 1)
    one, other = (random_labels(coarse.n_nodes, draw) for draw in (1, 2))
    expected = objective.quality(one[groups]) - objective.quality(other[groups])
    assert coarse.quality(one) - coarse.quality(other) == pytest.approx(expected, abs=1e-6)


@pytest.fixture
def in_batches(monkeypatch):
    """Give small graphs the batched sweeps and the threads of large ones."""
    monkeypatch.setattr(moving, "BATCH_ENTRIES", 500)
    monkeypatch.setattr(parallel, "WORK_PER_THREAD", 50)


@pytest.mark.parametrize("n_nodes", [300, 3000])
def test_moves_gain_what_they_claim(in_batches, n_nodes):
    objective, labels = objective_of(planted(n_nodes, 10, 0.4)[0]), singletons(n_nodes)
    before = objective.quality(labels)
    gain = sum(moving.move_nodes(objective, labels, np.random.default_rng(0)))
    assert gain == pytest.approx(objective.quality(labels) - before, abs=1e-6)
    assert gain > 0.2


@pytest.mark.parametrize("options", [{}, {"effort": "best"}, {"k": 40}, {"resolution": "auto"}])
def test_threads_change_nothing(in_batches, monkeypatch, options):
    monkeypatch.setattr(population, "MOST_OFFSPRING", 16)
    matrix = planted(2000, 20, 0.6)[0]
    matrix.data = np.random.default_rng(0).random(matrix.nnz)
    network = coterie.read(matrix + matrix.T)
    one, *others = (
        coterie.detect(network, method="leiden", threads=n, **options) for n in (1, 2, 5)
    )
    for other in others:
        assert np.array_equal(one.labels, other.labels)
    assert one.modularity > 0.3


def small_labels(seed):
    return coterie.detect(planted(3000, 10, 0.5)[0], seed=seed).labels.tolist()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_it_runs_from_several_threads_and_after_a_fork(in_batches):
    expected = list(map(small_labels, range(3)))
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(small_labels, range(3))) == expected
    with multiprocessing.get_context("fork").Pool(1) as processes:
        assert processes.apply_async(small_labels, [0]).get(60) == expected[0]


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_communities_are_connected_and_no_two_should_merge(effort):
    for seed in range(40):
        graph = random_graph(seed, 120)
        found = coterie.detect(graph, seed=seed, effort=effort)
        assert all_connected(graph, found.communities)
        assert found.modularity == pytest.approx(nx.community.modularity(graph, found.communities))
        if effort == "default":
            labels, objective = found.labels, objective_of(graph)
            for a, b in {(labels[u], labels[v]) for u, v in graph.edges}:
                merged = np.where(labels == a, b, labels).astype(np.uint32)
                assert objective.quality(merged) < found.modularity + 2e-3


@pytest.mark.parametrize("seed", range(10))
def test_connected_parts_are_scipys(seed):
    graph = objective_of(random_graph(seed, 400)).graph
    labels = random_labels(graph.n_nodes, seed, k=1 + seed % 3)
    matrix = graph.to_scipy()
    matrix.data *= labels[graph.rows()] == labels[graph.indices]
    matrix.eliminate_zeros()
    parts = connected_components(matrix)[1]
    first_nodes = np.unique(parts, return_index=True)[1]
    assert np.array_equal(connected_parts(graph, labels), first_nodes[parts])


@pytest.mark.parametrize("seed", range(6))
def test_best_effort_finds_the_optimum_of_a_tiny_graph(monkeypatch, seed):
    monkeypatch.setattr(population, "PATIENCE", 40)
    graph = nx.gnm_random_graph(8, 10 + seed, seed)
    dense, partitions = nx.modularity_matrix(graph), all_partitions(8)
    together = partitions[:, :, None] == partitions[:, None, :]
    optimum = (together * dense).sum(axis=(1, 2)).max() / (2 * graph.size())
    assert coterie.detect(graph, effort="best").modularity == pytest.approx(optimum)


@pytest.mark.parametrize(
    ("name", "record"),
    [("karate", 0.41979), ("dolphins", 0.52852), ("football", 0.60457), ("netscience", 0.9599)],
)
def test_best_effort_reaches_the_best_known_modularity(data, name, record):
    found = coterie.detect(data / name / "edges.csv", effort="best", weighted=False)
    assert round(found.modularity, 5) == record


def test_the_default_is_as_good_as_igraph(data):
    igraph = pytest.importorskip("igraph")
    network = coterie.read(data / "lastfm_asia" / "edges.csv")
    peer = igraph.Graph(np.transpose(network.links.records()[:2]))
    igraph.set_random_number_generator(random.Random(0))
    theirs = np.median([peer.community_leiden("modularity").modularity for _ in range(5)])
    igraph.set_random_number_generator(random)
    ours = np.median([coterie.detect(network, seed=seed).modularity for seed in range(5)])
    assert ours > theirs - 0.0005


def test_a_higher_resolution_gives_more_communities():
    graph = nx.les_miserables_graph()
    counts = [coterie.detect(graph, resolution=r).k for r in (1e-6, 0.5, 2, 8, 1e6)]
    assert counts == sorted(set(counts))
    assert (counts[0], counts[-1]) == (1, len(graph))


def test_layers_count_as_their_weights_say():
    (first, truth), second = planted(600, 4, 0.1), planted(600, 3, 0.1, seed=1)
    layers = {"first": first, "second": second[0] * 50}
    for name, expected in (("first", truth), ("second", second[1])):
        weights = dict.fromkeys(layers, 1) | {name: 9}
        found = coterie.detect(layers, method="leiden", layer_weights=weights)
        assert metrics.nmi(found, expected) > 0.98


def test_frozen_nodes_hold_in_the_kernel_too():
    objective = objective_of(nx.complete_graph(6))
    labels, frozen = singletons(6), np.arange(6) < 3
    moving.move_nodes(replace(objective, frozen=frozen), labels, np.random.default_rng(0))
    assert labels[:3].tolist() == [0, 1, 2]
    assert set(labels.tolist()) == {0, 1, 2}


def test_communities_merged_early_on_noisy_links_are_parted():
    matrix, truth = planted(5000, 10, 0.4, degree=8)
    scores = [coterie.detect(matrix, seed=seed).modularity for seed in range(5)]
    assert np.median(scores) > metrics.modularity(matrix, truth)


def test_levels_that_are_not_kept_cost_little_modularity(monkeypatch):
    from coterie.generate import planted
    from coterie.leiden import search

    graph, truth = planted(20_000, 20, degree=20, mixing=0.4)
    monkeypatch.setattr(search, "HUGE_LEVEL", 0)
    assert coterie.detect(graph).modularity > coterie.metrics.modularity(graph, truth) - 0.01


@pytest.mark.parametrize("bundle", [100_000, 10**9])
def test_parting_in_bundles_finds_the_planted_communities_on_any_threads(monkeypatch, bundle):
    from coterie.generate import planted
    from coterie.leiden import search

    graph, truth = planted(50_000, 20, degree=10, mixing=0.5)
    monkeypatch.setattr(search, "BUNDLE", bundle)
    one, two = (coterie.detect(graph, threads=threads) for threads in (1, 2))
    assert one.modularity > coterie.metrics.modularity(graph, truth) - 0.02
    assert one.labels.tolist() == two.labels.tolist()


@pytest.mark.parametrize(("k", "mixing"), [(10, 0.4), (20, 0.4), (20, 0.5)])
def test_labels_that_spread_over_several_communities_are_parted(k, mixing):
    matrix, truth = planted(5000, k, mixing)
    for seed in range(5):
        found = coterie.detect(matrix, seed=seed)
        assert found.k == k
        assert found.modularity > coterie.metrics.modularity(matrix, truth) - 0.001
