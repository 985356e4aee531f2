from itertools import islice

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import coterie
from coterie.report.rewiring import miniatures, rewired


def random_graph(n_nodes, n_edges, seed, weighted=False):
    """Links between nodes picked independently, some far more often than others."""
    rng = np.random.default_rng(seed)
    odds = rng.lognormal(0, 0.7, n_nodes)
    ends = rng.choice(n_nodes, (n_edges, 2), p=odds / odds.sum())
    ends = np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]], axis=1), axis=0)
    weights = rng.lognormal(0, 1.5, len(ends)) if weighted else np.ones(len(ends))
    upper = sparse.csr_array((weights, ends.T), shape=(n_nodes, n_nodes))
    return upper + upper.T


def summary_of(graph, **options):
    return coterie.detect(graph, method="leiden", **options).summary()


KINDS = {
    "tiny": lambda seed: summary_of(random_graph(15, 25, seed)),
    "small": lambda seed: summary_of(random_graph(60, 200, seed)),
    "weighted": lambda seed: summary_of(random_graph(60, 200, seed, True)),
    "k given": lambda seed: summary_of(random_graph(60, 200, seed), k=2),
    "isolated nodes": lambda seed: summary_of(random_graph(300, 100, seed)),
    "loops": lambda seed: summary_of(random_graph(60, 200, seed) + 3 * sparse.eye_array(60)),
    "layers": lambda seed: summary_of({n: random_graph(50, 90, [seed, n]) for n in range(3)}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_small_random_graphs_are_rarely_better_than_chance(kind):
    assert sum(KINDS[kind](seed).better_than_chance for seed in range(40)) <= 2


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_nodes", "n_edges"), [(20_000, 9_000), (4_000, 16_000), (500, 12_000)])
def test_a_miniature_predicts_the_modularity_of_a_large_random_graph(n_nodes, n_edges, weighted):
    summary = summary_of(random_graph(n_nodes, n_edges, 0, weighted))
    assert summary.better_than_chance is False and "no better than chance" in str(summary)
    assert summary.chance_modularity == pytest.approx(summary.modularity, rel=0.25)


@pytest.mark.parametrize("k", [None, 2])
@pytest.mark.parametrize("name", ["karate", "dolphins", "football", "lesmis", "power", "cora"])
def test_real_networks_are_better_than_chance(data, name, k):
    assert summary_of(data / name / "edges.csv", k=k).better_than_chance is True


def test_faint_and_weighted_structure_is_recognised(karate):
    assert karate.summary().better_than_chance is True
    faint = nx.random_partition_graph([300] * 4, 0.028, 0.007, seed=0)
    assert summary_of(faint).better_than_chance is True
    blocks = np.arange(40) // 10
    weights = np.random.default_rng(0).random((40, 40)) + (blocks[:, None] == blocks)
    complete = sparse.csr_array(np.triu(weights, 1) + np.triu(weights, 1).T)
    assert summary_of(complete).better_than_chance is True


@pytest.mark.parametrize("graph", [nx.complete_graph(5), nx.star_graph(9), nx.path_graph(2)])
def test_a_graph_that_cannot_be_rewired_is_no_better_than_chance(graph):
    assert summary_of(graph).better_than_chance is False
    assert summary_of(graph, k=2).better_than_chance is False


def test_rewiring_keeps_degrees_weights_and_loops_in_each_layer():
    looped = random_graph(60, 150, 0, True) + sparse.eye_array(60)
    links = coterie.read({"a": looped, "b": random_graph(60, 90, 1)}).links
    for copy in islice(rewired(links, np.random.default_rng(0)), 2):
        for layer in range(2):
            before, after = (each.layer(layer) / each.volumes[layer] for each in (links, copy))
            assert np.array_equal(before.indptr, after.indptr)
            assert np.allclose(np.sort(before.data), np.sort(after.data))
            assert np.allclose(before.diagonal(), after.diagonal())
            assert (before * after).nnz < 0.45 * before.nnz


def test_a_miniature_keeps_the_mean_degree_of_each_layer():
    links = coterie.read([random_graph(5000, edges, edges) for edges in (20_000, 8_000)]).links
    small = next(miniatures(links, 500, np.random.default_rng(0)))
    assert small.n_nodes == 500
    assert small.tally[0] / 500 == pytest.approx(links.tally[0] / 5000, rel=0.1)
