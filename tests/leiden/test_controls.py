"""Warm starts, frozen nodes, the automatic resolution, the hierarchy and confidence."""

from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from graphs import METHODS, TRIANGLES, all_connected, groups, planted, random_graph, sizes
from scipy import sparse
from sklearn.metrics import roc_auc_score

import coterie
from coterie import InputError, Leiden, metrics
from coterie.leiden import population


@pytest.fixture(autouse=True)
def short_evolution(monkeypatch):
    monkeypatch.setattr(population, "MOST_OFFSPRING", 16)


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
def test_a_warm_start_is_never_made_worse(effort):
    for seed in range(8):
        graph = random_graph(seed, 100)
        start = coterie.detect(graph, effort="best", seed=seed)
        found = coterie.detect(graph, method=Leiden(initial=start), effort=effort, seed=seed + 1)
        assert found.modularity >= start.modularity - 1e-6
        assert all_connected(graph, found.communities)


def test_a_warm_start_decides_between_equal_answers():
    ring = nx.cycle_graph(np.random.default_rng(0).permutation(16).tolist())
    for shift in range(4):
        start = np.roll(np.arange(16) // 4, shift)
        assert metrics.nmi(Leiden(initial=start).fit_predict(ring), start) == pytest.approx(1)


@pytest.mark.parametrize(
    "initial", [{"a": "x", "f": "x", "gone": "y"}, [{"a", "d"}, {"b"}], [0, 0, 0, None, -1, 5], {}]
)
def test_a_warm_start_takes_any_form_of_partition(initial):
    assert groups(Leiden(initial=initial).fit(nx.Graph(TRIANGLES)).result_) == "abc|def"


@pytest.mark.parametrize("effort", ["fast", "default", "best"])
def test_frozen_nodes_stay_together_and_apart(effort):
    for seed in range(25):
        graph, rng = random_graph(seed), np.random.default_rng(seed)
        start, frozen = rng.integers(4, size=len(graph)), rng.permutation(len(graph))[::3]
        labels = Leiden(initial=start, frozen=frozen, effort=effort).fit_predict(graph)
        assert metrics.ari(labels[frozen], start[frozen]) == 1, seed


def test_frozen_nodes_draw_in_the_rest():
    matrix, truth = planted(1000, 5, 0.3)
    seeds = {node: truth[node] for node in range(50)}
    assert metrics.nmi(Leiden(initial=seeds, frozen=seeds).fit_predict(matrix), truth) > 0.97


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"frozen": ["a"]}, "need `initial`"),
        ({"initial": {"a": 0}, "frozen": ["b"]}, "'b' is not a node with a community"),
        ({"initial": {"a": 0}, "frozen": ["z"]}, "'z' is not a node"),
        ({"initial": {"a": 0}, "frozen": "a"}, "collection of nodes"),
        ({"initial": {"a": 0}, "frozen": 3}, "collection of nodes"),
        ({"initial": {"a": 0}, "frozen": ["a"], "k": 2}, "cannot be combined"),
        ({"initial": [0, 1]}, "2 labels for 6 nodes"),
        ({"initial": {"z": 0}}, "none of its nodes"),
        ({"initial": 3}, "partition"),
    ],
)
def test_a_faulty_start_is_refused(options, reason):
    with pytest.raises(InputError, match=reason):
        Leiden(**options).fit(TRIANGLES)


def test_the_automatic_resolution_passes_the_resolution_limit():
    ring = nx.ring_of_cliques(100, 5)
    assert coterie.detect(ring).k < 100
    found = coterie.detect(ring, resolution="auto")
    assert sizes(found).tolist() == [5] * 100
    assert found.resolution > 1
    assert found.modularity == pytest.approx(nx.community.modularity(ring, found.communities))


@pytest.mark.parametrize(("k", "mixing"), [(2, 0.15), (20, 0.4), (250, 0.4)])
def test_the_automatic_resolution_finds_few_or_many(k, mixing):
    matrix, truth = planted(5000, k, mixing)
    assert metrics.nmi(coterie.detect(matrix, resolution="auto"), truth) > 0.95


@pytest.fixture(scope="module")
def nested():
    """Six rings of four cliques, with every clique tied to the others of its ring."""
    graph = nx.caveman_graph(24, 6)
    graph.add_edges_from((node, node // 24 * 24 + (node + 6) % 24) for node in range(0, 144, 2))
    graph.add_edges_from((ring * 24, (ring + 1) % 6 * 24) for ring in range(6))
    return coterie.detect(graph, resolution=0.2)


def test_the_hierarchy_finds_both_planted_levels(nested):
    top, bottom, *finer = nested.hierarchy()
    assert not finer
    assert metrics.ari(top.labels, nested.nodes // 24) == 1
    assert metrics.ari(bottom.labels, nested.nodes // 6) == 1
    assert len(nested.hierarchy(1)) == 1
    assert nested.to_frame(depth=2)["level_2"].to_list() == bottom.labels.tolist()


@pytest.mark.parametrize("options", [{}, {"k": 2, "method": "leiden"}, {"min_size": 4}])
def test_each_level_nests_in_the_one_above(options):
    for seed in range(10):
        found = coterie.detect(random_graph(seed, 200), **options)
        levels = found.hierarchy()
        assert levels[0].parents == {}
        for above, level in pairwise(levels):
            parents = level.parents | {-1: -1}
            assert [parents[label] for label in level.labels] == above.labels.tolist()
            assert level.labels.max() > above.labels.max()
            assert np.bincount(level.labels[level.labels >= 0]).min() >= options.get("min_size", 1)


@pytest.mark.parametrize(("k", "parts"), [(None, 4), (1, 1), (2, 2), (24, 24)])
def test_splitting_one_community_leaves_the_others(nested, k, parts):
    later, inside = nested.split(2, k), nested.labels == 2
    assert np.array_equal(later.labels[~inside], nested.labels[~inside])
    assert set(later.labels[inside]) == {2, *range(6, 5 + parts)}


@pytest.mark.parametrize(("community", "k"), [(9, None), (-1, None), (0, 25), (0, 0)])
def test_an_impossible_split_is_refused(nested, community, k):
    with pytest.raises(InputError):
        nested.split(community, k)


def test_a_split_keeps_the_size_bounds():
    found = coterie.detect(nx.les_miserables_graph(), min_size=5, resolution=0.1)
    later = found.split(0)
    assert later.k > found.k
    assert sizes(later).min() >= 5


@pytest.mark.parametrize("method", METHODS)
def test_confidence_tells_wrong_nodes_from_right(method):
    matrix, truth = planted(2000, 8, 0.38, degree=8)
    found = coterie.detect(matrix, method=method, k=8)
    majority = sparse.csr_array((np.ones(2000), (found.labels + 1, truth))).argmax(axis=1)
    right = majority[found.labels + 1] == truth
    assert 0.05 < 1 - right.mean() < 0.25
    assert roc_auc_score(right, found.confidence) > 0.75


def test_confidence_is_a_probability_and_lowest_on_a_bridge():
    for seed in range(20):
        confidence = coterie.detect(random_graph(seed)).confidence
        assert ((confidence >= 0) & (confidence <= 1)).all()
    found = coterie.detect(nx.barbell_graph(6, 1))
    assert found.nodes[found.confidence.argmin()] == 6
    assert np.sort(found.confidence)[1] > 0.95


def test_confidence_with_features_is_a_probability():
    for seed in range(10):
        graph = random_graph(seed, 20)
        features = np.random.default_rng(seed).normal(size=(len(graph), 3))
        found = coterie.detect(graph, method=Leiden(feature_weight=0.05), features=features)
        assert 0 <= found.confidence.min() <= found.confidence.max() <= 1


def test_features_alone_that_say_nothing_leave_every_node_alone():
    found = coterie.detect(
        nx.path_graph(4), method=Leiden(feature_weight=1), features=np.ones((4, 2))
    )
    assert (found.k, found.confidence.max()) == (4, 0)
