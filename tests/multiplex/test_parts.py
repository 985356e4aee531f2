"""The parts of MOEA-CPI, against pymoo, NetworkX and dense formulas."""

import networkx as nx
import numpy as np
import pytest
from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting
from scipy import sparse

from coterie.generate import planted, planted_multiplex
from coterie.metrics import modularity, nmi
from coterie.multiplex import guidance, nsga
from coterie.multiplex.locus import decode, encode, kkm_and_rc
from coterie.multiplex.node2vec import Walking, biased_walks, node2vec
from coterie.numeric.graph import Graph


@pytest.mark.parametrize("seed", range(10))
def test_sorting_and_crowding_equal_pymoos(seed):
    rng = np.random.default_rng(seed)
    tied = rng.integers(8, size=(40, 2)).astype(float)
    assert (
        nsga.front_ranks(tied).tolist()
        == NonDominatedSorting().do(tied, return_rank=True)[1].tolist()
    )
    scores = rng.random((60, 2))
    front = scores[nsga.pareto_front(scores)]
    assert nsga.crowding(front) == pytest.approx(calc_crowding_distance(front))


def test_selection_prefers_the_first_front_then_room_and_puts_repeats_last():
    scores = np.array([[5, 5], [1, 3], [0, 4], [1, 3], [1.2, 2.9], [4, 0]])
    assert nsga.best_first(scores).tolist() == [2, 5, 4, 1, 0, 3]


@pytest.mark.parametrize("seed", range(10))
def test_genes_decode_to_components_and_encode_back(seed):
    rng = np.random.default_rng(seed)
    genes = (np.arange(60) + rng.integers(-2, 3, size=60)) % 60
    linked = nx.Graph(enumerate(genes.tolist()))
    labels = decode(genes)
    assert nmi(
        dict(enumerate(labels.tolist())), list(nx.connected_components(linked))
    ) == pytest.approx(1)
    graph = Graph.from_scipy(nx.to_scipy_sparse_array(linked, range(60)))
    assert decode(encode(graph, labels, rng.permutation(60))).tolist() == labels.tolist()


def test_kkm_and_rc_equal_their_definitions():
    adjacency, labels = planted(40, 3)
    dense = adjacency.toarray()
    sets = [labels == label for label in range(3)]
    kkm = 2 * (40 - 3) - sum(dense[s][:, s].sum() / s.sum() for s in sets)
    rc = sum(dense[s][:, ~s].sum() / s.sum() for s in sets)
    graph = Graph.from_scipy(adjacency)
    assert kkm_and_rc(graph, graph.degrees(), labels.astype(np.uint32)) == pytest.approx((kkm, rc))


def test_walks_follow_p_q_and_the_weights():
    # From 0 to 1, and then back to 0, sideways to 2, or outwards to 3 on a link of weight 3.
    graph = Graph.from_scipy(
        sparse.csr_array([[0, 1, 1, 0], [1, 0, 1, 3], [1, 1, 0, 0], [0, 3, 0, 0]])
    )
    paths = biased_walks(
        graph, np.cumsum(graph.weights, dtype=float), np.zeros(20_000, int), 3, 0.5, 4.0, 0
    )
    third = paths[paths[:, 1] == 1, 2]
    assert np.bincount(third) / len(third) == pytest.approx(
        np.array([2, 0, 1, 3 / 4]) / 3.75, abs=0.02
    )


def test_node2vec_puts_communities_together():
    adjacency, truth = planted(200, 4, degree=12, mixing=0.1)
    vectors = node2vec(Graph.from_scipy(adjacency), Walking(), np.random.default_rng(0))
    nearest = (vectors @ vectors.T - 2 * np.eye(200)).argmax(axis=1)
    assert (truth[nearest] == truth).mean() > 0.97


def test_sketches_estimate_jaccard_similarity_and_guide_mutation():
    adjacency, truth = planted(300, 10, degree=10, mixing=0.3)
    graph, rng = Graph.from_scipy(adjacency), np.random.default_rng(0)
    sketches = guidance.sketch_neighbourhoods(graph, rng)
    near = adjacency.toarray() + np.eye(300) > 0
    source, target = adjacency.nonzero()
    exact = (
        sum(
            (s[source] & s[target]).sum(1) / (s[source] | s[target]).sum(1)
            for s in (near, near @ near)
        )
        / 2
    )
    estimated = [guidance.similarity(sketches, *pair) for pair in zip(source, target, strict=True)]
    assert np.abs(estimated - exact).mean() < 0.06

    def stays_inside(sketches):
        nodes = np.tile(np.arange(300), 20)
        return (truth[guidance.draw_similar(graph, sketches, nodes, 0)] == truth[nodes]).mean()

    assert stays_inside(sketches) > stays_inside(guidance.no_sketches(graph)) + 0.04


def test_the_generator_plants_what_it_says():
    layers, truth = planted_multiplex(4000, 8, 2, degree=20, noisy_layers=1, missing=0.25, shown=4)
    assert list(layers) == ["layer 0", "layer 1", "noise 0"]
    assert modularity(layers["noise 0"], truth) == pytest.approx(0, abs=0.01)
    source, target = layers["layer 1"].nonzero()
    assert len(np.unique(source)) == pytest.approx(3000, rel=0.03)
    inside = [(truth[target[truth[source] == c]] == c).mean() for c in range(8)]
    assert inside == pytest.approx([0.7 / 4 + 0.3 / 8] * 4 + [0.7 + 0.3 / 8] * 4, abs=0.04)
