import math

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from graphs import TRIANGLES, random_graph
from scipy.optimize import linear_sum_assignment
from sklearn import metrics as sklearn

import coterie
from coterie import InputError, metrics

HALVES = {"a": 0, "b": 0, "c": 0, "d": 1, "e": 1, "f": 1}


@pytest.mark.parametrize("seed", range(12))
def test_agreement_scores_match_scikit_learn_and_scipy(seed):
    rng = np.random.default_rng(seed)
    first, second = (rng.integers(rng.integers(1, 12), size=5 + 20 * seed) for _ in range(2))
    second[::2] = first[::2]
    table = sklearn.cluster.contingency_matrix(first, second)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    assert metrics.nmi(first, second) == pytest.approx(
        sklearn.normalized_mutual_info_score(first, second)
    )
    assert metrics.ari(first, second) == pytest.approx(sklearn.adjusted_rand_score(first, second))
    assert metrics.accuracy(first, second) == pytest.approx(matched / len(first))


@pytest.mark.parametrize("score", [metrics.nmi, metrics.ari, metrics.accuracy])
@pytest.mark.parametrize("labels", [[0], [3, 3, 3], [0, 1, 2], np.arange(200_000) // 2])
def test_a_partition_agrees_fully_with_itself(score, labels):
    assert score(labels, labels) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(8))
def test_modularity_and_conductance_match_networkx(seed):
    graph = random_graph(seed)
    parts = [set(list(graph)[start::3]) for start in range(3)]
    expected = nx.community.modularity(graph, parts, resolution=1.5)
    assert metrics.modularity(graph, parts, 1.5) == pytest.approx(expected)
    expected = nx.community.modularity(graph, parts, weight=None)
    assert metrics.modularity(graph, parts, weighted=False) == pytest.approx(expected)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    expected = np.mean([nx.conductance(graph, part, weight="weight") for part in parts])
    assert metrics.conductance(graph, parts) == pytest.approx(expected)


def test_layers_count_equally():
    heavy = [("a", "d", 100), ("b", "c", 300), ("e", "f", 100)]
    each = [metrics.modularity(layer, HALVES) for layer in (TRIANGLES, heavy)]
    assert metrics.modularity({"x": TRIANGLES, "y": heavy}, HALVES) == pytest.approx(np.mean(each))


@pytest.mark.parametrize(
    "partition",
    [
        HALVES,
        dict(reversed(HALVES.items())),
        ({*"fed"}, frozenset("abc")),
        [[*"abc"], [*"def"]],
        [np.array([*"abc"]), np.array([*"def"])],
        ["x", "x", "x", "y", "y", "y"],
        np.array([-7, -7, -7, 2**40, 2**40, 2**40]),
        np.array([0, 0, 0, 255, 255, 255], np.uint8),
        np.array([0.5, 0.5, 0.5, 2, 2, 2]),
        pd.Series(HALVES).iloc[[0, 3, 1, 4, 2, 5]],
        pl.Series([*"xxxyyy"]),
    ],
)
def test_every_form_of_partition_scores_the_same(partition):
    graph = nx.Graph(TRIANGLES)
    assert metrics.modularity(graph, partition) == pytest.approx(5 / 14)
    assert metrics.nmi(coterie.detect(graph), partition) == pytest.approx(1)


@pytest.mark.parametrize("blank", [-1, None, math.nan, np.float32("nan"), pd.NA])
def test_each_unassigned_node_is_alone(blank):
    assert metrics.ari([0, 0, blank, blank], [5, 5, 6, 7]) == 1


def test_scores_without_links_are_nan():
    assert math.isnan(metrics.modularity(nx.empty_graph(3), [0, 1, 2]))
    assert math.isnan(metrics.conductance(TRIANGLES, dict.fromkeys("abcdef", 0)))


@pytest.mark.parametrize(
    ("partition", "reason"),
    [
        ([0, 1], "2 nodes"),
        ({"a": 0}, "no label for 'b'"),
        ([{*"abc"}, {*"cdef"}], "more than one community"),
        (None, "partition"),
        ("labels", "partition"),
        (np.zeros((6, 2), int), "partition"),
        ({node: [0] for node in "abcdef"}, "label"),
        (pd.DataFrame({"node": [*"abcdef"]}), "partition"),
    ],
)
def test_a_faulty_partition_is_refused(partition, reason):
    with pytest.raises(InputError, match=reason):
        metrics.modularity(TRIANGLES, partition)


def test_a_faulty_resolution_is_refused():
    with pytest.raises(InputError, match="resolution"):
        metrics.modularity(TRIANGLES, HALVES, "auto")
