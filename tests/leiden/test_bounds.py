import networkx as nx
import numpy as np
import pytest
from graphs import METHODS, TRIANGLES, cliques, planted, random_graph, sizes

import coterie
from coterie import InputError, metrics
from coterie.leiden import bounds


def random_request(graph, rng):
    n_nodes = len(graph)
    highest = {"k": n_nodes // rng.choice([1, 4]), "min_size": 8, "max_size": n_nodes}
    chosen = rng.choice(list(highest), rng.integers(1, 4), replace=False).tolist()
    return {name: int(rng.integers(1, highest[name] + 1)) for name in chosen}


def placeable(graph, min_size):
    parts = nx.connected_components(graph)
    return {n for part in parts if len(part) >= min_size for n in part if graph.degree(n)}


@pytest.mark.parametrize(("method", "trials"), [("leiden", 400), ("gaer", 40), ("moea-cpi", 40)])
def test_a_request_is_met_or_is_impossible(method, trials):
    for seed in range(trials):
        graph = random_graph(seed)
        request = random_request(graph, np.random.default_rng(seed))
        k, smallest = request.get("k"), request.get("min_size", 1)
        largest, nodes = request.get("max_size", 1000), placeable(graph, smallest)
        counts = [k] if k else range(len(graph) + 1)
        possible = any(count * smallest <= len(nodes) <= count * largest for count in counts)
        options = {"method": method, "effort": "default" if method == "leiden" else "fast"}
        if not possible or smallest > largest:
            with pytest.raises(InputError, match=r"k=|min_size|communities of"):
                coterie.detect(graph, **options, **request)
            continue
        found = coterie.detect(graph, **options, **request)
        assert k in (None, found.k), (seed, request)
        assert ((sizes(found) >= smallest) & (sizes(found) <= largest)).all(), (seed, request)
        placed = nodes if k or "min_size" in request else set(graph)
        assert set(found.nodes[found.labels >= 0]) == placed, (seed, request)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ({"k": 7}, "more than the 6 nodes"),
        ({"k": 3, "min_size": 3}, "needs 9"),
        ({"k": 2, "max_size": 2}, "holds 4"),
        ({"min_size": 4, "max_size": 5}, "cannot form communities of 4 to 5"),
        ({"min_size": 3, "max_size": 2}, "above max_size"),
        ({"k": 0}, "1 or more"),
        ({"k": 2.5}, "whole number"),
        ({"max_size": True}, "whole number"),
    ],
)
def test_an_impossible_request_says_why(method, request_, reason):
    with pytest.raises(InputError, match=reason):
        coterie.detect(TRIANGLES, method=method, **request_)


@pytest.mark.parametrize("method", METHODS)
def test_a_bound_beyond_any_network_binds_nothing(method):
    assert coterie.detect(TRIANGLES, method=method, max_size=10**30).k == 2
    assert coterie.detect(TRIANGLES, method=method, min_size=10**30).k == 0


@pytest.mark.parametrize("effort", ["fast", "default"])
def test_the_right_k_gives_the_planted_communities(effort):
    matrix, truth = planted(6000, 300, 0.3)
    assert coterie.detect(matrix, effort=effort).k < 200
    found = coterie.detect(matrix, k=300, effort=effort)
    assert (found.method, found.k) == ("leiden", 300)
    assert metrics.nmi(found, truth) > 0.99


def test_fewer_communities_are_unions_of_the_natural_ones():
    found = coterie.detect(nx.ring_of_cliques(12, 5), k=3, method="leiden")
    assert (found.labels.reshape(12, 5) == found.labels[::5, None]).all()
    assert found.modularity > 0.6


def test_small_communities_do_not_all_pile_into_one():
    found = coterie.detect(planted(6000, 60, 0.3)[0], min_size=200)
    assert found.k >= 20


def test_bounds_that_already_hold_change_nothing():
    graph = cliques(5, 4)
    bounded = coterie.detect(graph, method="leiden", k=5, min_size=4, max_size=4)
    assert np.array_equal(bounded.labels, coterie.detect(graph).labels)


@pytest.mark.parametrize("shape", [nx.star_graph, nx.path_graph])
@pytest.mark.parametrize("request_", [{"k": 2}, {"k": 900}, {"min_size": 40, "max_size": 50}])
def test_merging_takes_few_rounds(monkeypatch, shape, request_):
    rounds, merge_round = [], bounds._merge_round
    monkeypatch.setattr(bounds, "_merge_round", lambda *a: rounds.append(1) or merge_round(*a))
    found = coterie.detect(nx.to_scipy_sparse_array(shape(5000)), method="leiden", **request_)
    assert request_.get("k") in (None, found.k)
    assert len(rounds) < 150
