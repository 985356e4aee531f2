import networkx as nx
import numpy as np
import pytest
import torch

import coterie
from coterie.gaer.aggregators import peer_attention
from coterie.gaer.apam import WAYS, aligned_neighbours, incremental_kmeans
from coterie.live.placement import NO_EVIDENCE, NO_PATH
from coterie.metrics import nmi
from coterie.numeric.graph import Graph


def test_a_new_node_borrows_from_the_neighbour_that_shares_most_neighbours():
    old = [(2, 1), (2, 3), (0, 4)]  # of 5's neighbours, 2 shares 1 and 3, and 0 shares none
    new = [(5, 0), (5, 1), (5, 2), (5, 3), (6, 4), (7, 6), (8, 9)]
    graph = Graph.from_scipy(nx.to_scipy_sparse_array(nx.Graph(old + new), range(10)))
    lenders = aligned_neighbours(graph, np.arange(5, 10), 10, np.random.default_rng(0))
    assert lenders.tolist() == [2, 4, 4, -1, -1]


def test_peer_attention_is_equations_16_and_17():
    neighbours = torch.tensor([[[2.0, 0, 0, 0], [0, 1, 0, 0]]])
    first, second = np.exp(2) / (np.exp(2) + 1), np.exp(0.5) / (np.exp(0.5) + 1)  # √d is 2
    expected = [[2 * first, 1 - first, 0, 0], [2 * (1 - second), second, 0, 0]]
    assert peer_attention(neighbours)[0].numpy() == pytest.approx(np.array(expected), abs=1e-6)


def test_a_centre_moves_towards_each_node_that_joins():
    centres, sizes = np.array([[0.0], [10.0]]), np.array([1, 3])
    clusters, confidence = incremental_kmeans(np.array([[4.0], [5.0], [8.0]]), centres, sizes)
    assert clusters.tolist() == [0, 0, 1]
    assert confidence == pytest.approx([1 - 4 / 6, 1 - 3 / 5, 1 - 2 / 5])
    assert (centres.ravel().tolist(), sizes.tolist()) == ([3, 9.5], [3, 4])


@pytest.fixture(scope="module", params=["gcn", "two-stage"])
def found(request, arriving):
    options = {"encoder": request.param, "hidden": (16, 16), "dimensions": 4}
    method = coterie.GAER(k=4, recipe="paper", **options)
    return arriving.fit(with_features=request.param == "gcn", method=method)


@pytest.mark.parametrize("way", WAYS)
def test_each_way_places_new_nodes_as_well_as_the_fit_placed_old_ones(found, arriving, way):
    features = None if found.network.features is None else arriving.features[200:]
    given = {"nodes": arriving.new, "features": features, "inference": way}
    placed = found.assign(arriving.edges, **given)
    fitted = nmi(arriving.truth[:200], found.labels)
    assert nmi(arriving.truth, np.append(found.labels, placed.labels)) > fitted - 0.1 > 0.6
    again = found.assign(arriving.edges[::-1, ::-1], **given)
    assert again.confidence.tolist() == placed.confidence.tolist()


def test_apam_works_alike_on_an_updated_and_on_a_loaded_result(found, arriving, tmp_path):
    first = arriving.edges[:, 0] < 220
    later = found.update(arriving.edges[first])
    later.save(tmp_path / "model")
    edges = [*map(tuple, arriving.edges[~first]), (998, 999)]
    fresh, loaded = (
        result.assign(edges, nodes=[997], inference="apam1")
        for result in (later, coterie.load(tmp_path / "model"))
    )
    assert fresh.confidence.tolist() == loaded.confidence.tolist()
    assert fresh.labels.tolist() == loaded.labels.tolist()
    assert fresh.reasons == {997: NO_EVIDENCE, 998: NO_PATH, 999: NO_PATH}
