"""MOEA-CPI through `detect`."""

import networkx as nx
import numpy as np
import pytest

import coterie
from coterie.generate import planted, planted_features, planted_multiplex
from coterie.metrics import nmi
from coterie.multiplex.nsga import front_ranks
from coterie.numeric import parallel

RECIPES = pytest.mark.parametrize("recipe", ["fast", "paper"])


@RECIPES
def test_layers_with_missing_nodes_give_one_partition_and_a_front(recipe):
    layers, truth = planted_multiplex(400, 5, degree=10, mixing=0.25, missing=0.1)
    found = coterie.detect(layers, recipe=recipe)
    assert found.method == "moea-cpi"
    assert nmi(truth, found) > 0.95
    assert sum(found.layer_weights.values()) == pytest.approx(1)
    for name, score in found.layer_modularity.items():
        graph = nx.from_scipy_sparse_array(layers[name])
        assert score == pytest.approx(nx.community.modularity(graph, found.communities))
    assert not front_ranks(found.model.fit.front_scores).any()
    assert max(nmi(truth, member) for member in found.front) > 0.9


def test_the_front_runs_from_few_communities_to_many(tmp_path):
    layers = {"a": nx.les_miserables_graph(), "b": nx.Graph(nx.les_miserables_graph().edges)}
    found = coterie.detect(layers)
    counts = [member.k for member in found.front]
    assert counts == sorted(counts)
    assert counts[0] < counts[-1]
    assert len(found.summary().to_dict()["front"]) == len(counts)


def test_random_and_shuffled_layers_get_no_weight():
    layers, truth = planted_multiplex(1000, 8, degree=6, mixing=0.45, noisy_layers=6)
    layers["unrelated"] = planted(1000, 8, degree=8, mixing=0.1, seed=9).graph
    found = coterie.detect(layers)
    assert sum(w for name, w in found.layer_weights.items() if not name.startswith("layer")) < 0.01
    assert nmi(truth, found) > 0.95 > nmi(truth, coterie.detect(layers, method="leiden"))


def test_a_layer_about_other_nodes_is_kept():
    layers, truth = planted_multiplex(600, 4, layers=2)
    apart, more = planted(300, 3, degree=12, mixing=0.1)
    layers = {name: np.transpose(graph.nonzero()).tolist() for name, graph in layers.items()}
    layers["apart"] = (600 + np.transpose(apart.nonzero())).tolist()
    found = coterie.detect(layers)
    assert found.layer_weights["apart"] > 0.1
    assert nmi(np.append(truth, more + 4), found) > 0.97


@pytest.mark.parametrize("k", [None, 20])
def test_layers_that_each_show_some_communities(k):
    layers, truth = planted_multiplex(10_000, 20, layers=4, shown=5)
    assert nmi(truth, coterie.detect(layers, k=k)) > 0.95


def test_many_small_communities_are_not_merged():
    layers, truth = planted_multiplex(6000, 200, mixing=0.3)
    assert nmi(truth, coterie.detect(layers)) > 0.99


@RECIPES
def test_given_weights_decide_between_layers_that_disagree(recipe):
    one, other = planted(300, 3, mixing=0.1), planted(300, 3, mixing=0.1, seed=1)
    layers = {"one": one.graph, "other": other.graph}
    found = coterie.detect(layers, recipe=recipe, layer_weights={"one": 0, "other": 5})
    assert found.layer_weights == {"one": 0, "other": 1}
    assert nmi(other.labels, found) > 0.95


@RECIPES
@pytest.mark.parametrize(
    "bounds", [{"k": 2}, {"k": 9}, {"min_size": 70}, {"max_size": 25}], ids=str
)
def test_bounds_hold_for_the_answer_and_the_front(recipe, bounds):
    layers, _ = planted_multiplex(200, 4)
    found = coterie.detect(layers, method=coterie.MOEACPI(recipe=recipe, generations=3), **bounds)
    assert found.k == bounds.get("k", found.k)
    for member in [found, *found.front]:
        sizes = np.bincount(member.labels)
        assert (
            bounds.get("min_size", 1) <= sizes.min() <= sizes.max() <= bounds.get("max_size", 200)
        )


def test_features_count_as_a_layer():
    layers, truth = planted_multiplex(800, 4, layers=2, degree=2.5, mixing=0.45)
    features = planted_features(truth, noise=1)
    assert (
        nmi(truth, coterie.detect(layers, features=features))
        > 0.9
        > nmi(truth, coterie.detect(layers))
    )


@RECIPES
def test_the_order_of_layers_and_the_threads_change_nothing(recipe, monkeypatch):
    monkeypatch.setattr(parallel, "WORK_PER_THREAD", 100)
    layers, _ = planted_multiplex(300, 6, degree=5, mixing=0.5)
    method = coterie.MOEACPI(recipe=recipe, generations=4)
    one = coterie.detect(layers, method=method, threads=1)
    other = coterie.detect(dict(reversed(layers.items())), method=method, threads=3)
    assert one.labels.tolist() == other.labels.tolist()


@RECIPES
@pytest.mark.parametrize("without", ["prior", "learn_weights", "guided_mutation"])
def test_each_part_can_be_switched_off(recipe, without):
    layers, truth = planted_multiplex(150, 3, degree=12, mixing=0.1)
    found = coterie.detect(layers, method=coterie.MOEACPI(recipe=recipe, **{without: False}))
    assert nmi(truth, found) > (0.3 if (recipe, without) == ("paper", "prior") else 0.95)
    if without == "learn_weights":
        assert list(found.layer_weights.values()) == pytest.approx([1 / 3] * 3)


@RECIPES
@pytest.mark.parametrize("seed", range(12))
def test_tiny_odd_layers_give_connected_communities(recipe, seed):
    rng = np.random.default_rng(seed)
    n_nodes, n_layers = rng.integers(2, 9), rng.integers(1, 20)
    layers = {
        f"l{i}": rng.integers(n_nodes, size=(rng.integers(4), 2)).tolist() for i in range(n_layers)
    }
    layers = {name: [tuple(pair) for pair in pairs] for name, pairs in layers.items()}
    found = coterie.detect(layers, nodes=range(n_nodes), method="moea-cpi", recipe=recipe)
    union = nx.empty_graph(n_nodes)
    union.add_edges_from(pair for pairs in layers.values() for pair in pairs)
    assert all(nx.is_connected(union.subgraph(members)) for members in found.communities)
    assert sum(map(len, found.communities)) == n_nodes


def test_a_real_multiplex(data):
    folder = data / "multiplex" / "aucs"
    assert (
        coterie.detect(folder / "edges.csv", nodes=folder / "nodes.csv").summary("label").nmi > 0.8
    )
