"""The shared numeric pieces, against dense formulas and scikit-learn."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors

from coterie.generate import planted, planted_features
from coterie.numeric import neighbours, walks
from coterie.numeric.compression import fit_projection
from coterie.numeric.graph import Graph
from coterie.numeric.kmeans import kmeans
from coterie.numeric.projection import product, unit
from coterie.numeric.sampling import sample_neighbours
from coterie.numeric.sparse import SparseMatrix
from coterie.numeric.team import Team


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_both_products_and_the_gradient_equal_the_dense_ones(rng):
    matrix = sparse.random_array((30, 20), density=0.3, rng=rng, dtype=np.float32)
    dense = torch.tensor(rng.random((20, 7), np.float32), requires_grad=True)
    expected = matrix.toarray() @ dense.detach().numpy()
    result = SparseMatrix(Graph.from_scipy(matrix), Team.alone(30), 20) @ dense
    assert result.detach().numpy() == pytest.approx(expected, rel=1e-5)
    assert product(Graph.from_scipy(matrix), dense.detach().numpy()) == pytest.approx(
        expected, rel=1e-5
    )
    result.square().sum().backward()
    assert dense.grad.numpy() == pytest.approx(2 * matrix.T @ expected, rel=1e-5)


def test_smoothing_equals_the_recurrence(rng):
    adjacency, rows = planted(50, 2).graph, rng.random((50, 40), np.float32)
    walk = adjacency.toarray() + np.eye(50)
    expected = rows
    for _ in range(walks.SMOOTHING_STEPS):
        expected = 0.8 * walk / walk.sum(1, keepdims=True) @ expected + 0.2 * rows
    ours = SparseMatrix(walks.walk_rows(Graph.from_scipy(adjacency).with_loops(1)), Team.alone(50))
    assert walks.smooth(torch.tensor(rows), ours, 0.8).numpy() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("n_nodes", [6, 400])
def test_leading_eigenpairs_equal_the_dense_ones(rng, n_nodes):
    adjacency = planted(n_nodes, 4, degree=14, mixing=0.2).graph
    degrees = adjacency.sum(axis=1)
    operator = adjacency.toarray() / (degrees + walks.REGULARISATION * degrees.mean())[:, None]
    values, vectors = walks.leading_eigenpairs(
        Graph.from_scipy(adjacency), 4, Team.alone(n_nodes), rng
    )
    assert values.numpy() == pytest.approx(
        np.sort(np.linalg.eigvals(operator).real)[:-5:-1], abs=1e-3
    )
    assert operator @ vectors.numpy() == pytest.approx((vectors * values).numpy(), abs=1e-3)


@pytest.mark.parametrize("storage", [sparse.csr_array, np.asarray])
def test_counts_are_compressed_as_centred_tf_idf(rng, storage):
    counts = rng.poisson(0.3, (200, 40)).astype(np.float32)
    projection, _ = fit_projection(storage(counts), Team.alone(200), rng)
    weighted = TfidfTransformer().fit_transform(counts).toarray()
    expected, ours = unit(weighted - weighted.mean(axis=0)), projection.apply(storage(counts))
    assert ours @ ours.T == pytest.approx(expected @ expected.T, abs=1e-3)


def test_wide_features_keep_their_principal_directions(rng):
    features = planted_features(np.arange(500) % 6, width=400)
    projection, variances = fit_projection(features, Team.alone(500), rng)
    exact = np.linalg.svd((features - features.mean(axis=0)) * projection.scale, compute_uv=False)
    assert variances[:5] == pytest.approx(exact[:5] ** 2 / 500, rel=0.01)


@pytest.mark.parametrize(("exact_rows", "least_recall"), [(10_000, 0.999), (100, 0.9)])
def test_neighbours_are_those_of_scikit_learn(rng, monkeypatch, exact_rows, least_recall):
    monkeypatch.setitem(neighbours.EXACT_ROWS, "cpu", exact_rows)
    rows = unit(planted_features(np.arange(3000) % 15, width=16))
    expected = NearestNeighbors(n_neighbors=5).fit(rows).kneighbors_graph()
    found = neighbours.neighbour_graph(torch.tensor(rows), 5, rng).to_scipy()
    assert found.sign().multiply(expected).sum() >= least_recall * expected.sum()
    assert found.sum() <= 2 * 3000 * 6
    assert not found.diagonal().any()


@pytest.mark.parametrize("k", [3, 60])
def test_kmeans_is_as_tight_as_scikit_learns(rng, k):
    rows = planted_features(np.arange(3000) % k, noise=0.7)
    labels = kmeans(torch.tensor(rows), k, Team.alone(3000), rng).numpy()
    misfit = sum(np.square(rows[labels == c] - rows[labels == c].mean(0)).sum() for c in range(k))
    assert misfit <= 1.001 * KMeans(k, n_init=4, random_state=0).fit(rows).inertia_


def test_neighbours_are_sampled_in_proportion_to_weight(rng):
    graph = Graph.from_scipy(
        sparse.csr_array([[0, 1, 3, 6], [0, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]])
    )
    drawn = sample_neighbours(graph, np.array([0, 1]), rng.random(2), 10)
    assert drawn.tolist() == [[1, 2, 2, 2, 3, 3, 3, 3, 3, 3], [1] * 10]
