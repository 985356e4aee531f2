"""The default recipe, on planted networks of several kinds."""

import networkx as nx
import numpy as np
import polars as pl
import pytest
import torch
from scipy import sparse
from sklearn.cluster import KMeans

import coterie
from coterie.gaer import checkpoint, fast, training
from coterie.generate import planted, planted_features
from coterie.metrics import nmi
from coterie.numeric import memory

TRIANGLES = [("a", "b"), ("b", "c"), ("a", "c"), ("d", "e"), ("e", "f"), ("d", "f"), ("c", "d")]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def words(truth, seed=0):
    """A sparse bag of words, in which each class prefers its own tenth of the vocabulary."""
    rng = np.random.default_rng(seed)
    drawn = rng.integers(400, size=(len(truth), 20))
    drawn[:, :4] = 40 * truth[:, None] + drawn[:, :4] % 40
    rows = np.repeat(np.arange(len(truth)), 20)
    return sparse.csr_array((np.ones(drawn.size), (rows, drawn.ravel())))


def test_the_loss_reconstructs_the_two_step_modularity_matrix():
    rng = np.random.default_rng(0)
    walk = torch.tensor(rng.dirichlet(np.ones(9), 9))
    target = 9 * walk.T @ walk - 1  # n · B₂

    def ours_less_dense(codes):
        ours = fast.reconstruction_loss(codes, (walk @ codes).square().sum() / 9)
        return (ours - (codes @ codes.T - target / 2).square().mean()).item()

    gaps = [ours_less_dense(torch.tensor(rng.normal(size=(9, 3)))) for _ in range(3)]
    assert gaps == pytest.approx([-(target / 2).square().mean().item()] * 3)


@pytest.mark.parametrize("batch_size", [None, 512])
def test_links_alone_give_exactly_k_and_an_embedding(batch_size):
    graph, truth = planted(1200, 12, degree=14)
    found = coterie.detect(graph, method=coterie.GAER(k=12, batch_size=batch_size))
    assert found.k == 12
    assert nmi(truth, found) > 0.97
    assert np.linalg.norm(found.embedding, axis=1) == pytest.approx(1, abs=1e-4)
    assert nmi(truth, KMeans(12, n_init=5, random_state=0).fit_predict(found.embedding)) > 0.95


def test_training_stops_by_itself():
    epochs = coterie.detect(planted(600, 3).graph, k=3).model.fit.details["epochs"]
    assert 4 * training.WINDOW <= epochs < fast.SCHEDULE.epochs


@pytest.mark.parametrize("kind", ["dense", "words"])
def test_links_and_features_together_beat_either(kind):
    graph, truth = planted(1500, 6, degree=4, mixing=0.35)
    features = planted_features(truth, noise=2.2) if kind == "dense" else words(truth)
    both, links, only = (
        nmi(truth, coterie.detect(graph, k=6, features=features, feature_weight=weight))
        for weight in (None, 0, 1)
    )
    assert both > max(links, only) + 0.05
    assert coterie.detect(graph, features=features).k == 6


def test_features_that_are_noise_do_not_hurt():
    graph, truth = planted(1500, 6, degree=6)
    shuffled = planted_features(np.random.default_rng(0).permutation(truth), noise=0.5)
    found = coterie.detect(graph, k=6, features=shuffled)
    assert found.feature_weight < 0.05
    assert nmi(truth, found) > nmi(truth, coterie.detect(graph, k=6)) - 0.02


def test_links_that_are_noise_do_not_hurt():
    graph, truth = planted(1500, 6, degree=6, mixing=1)
    features = planted_features(truth, noise=1.5)
    found = coterie.detect(graph, k=6, features=features)
    assert found.feature_weight > 0.95
    plain = KMeans(6, n_init=5, random_state=0).fit_predict(features)
    assert nmi(truth, found) > nmi(truth, plain) - 0.02


def test_features_that_know_only_groups_of_communities_do_not_hide_the_rest():
    graph, truth = planted(1600, 16, degree=14)
    assert nmi(truth, coterie.detect(graph, k=16, features=planted_features(truth // 2))) > 0.97


@pytest.mark.parametrize("method", ["gaer", "leiden", "moea-cpi"])
@pytest.mark.parametrize("k", [None, 2])
def test_attributes_that_agree_with_two_triangles_keep_them(method, k):
    people = pl.DataFrame(
        {"node": list("abcdef"), "age": [21, 23, 22, 61, 64, 59], "role": list("xxxyyy")}
    )
    found = coterie.detect(TRIANGLES, nodes=people, attributes="all", method=method, k=k)
    assert found.communities == [set("abc"), set("def")]


@pytest.mark.parametrize("method", ["gaer", "leiden"])
def test_features_place_unlinked_nodes_and_blank_ones_stay_out(method):
    graph, truth = planted(400, 4, degree=8, mixing=0.1)
    graph.resize(402, 402)
    features = planted_features(np.append(truth, [2, 0]), noise=0.4)
    features[-1] = 0
    labels = coterie.detect(graph, k=4, features=features, method=method).labels
    assert labels[400] == np.bincount(labels[:400][truth == 2]).argmax()
    assert labels[401] == -1


@pytest.mark.parametrize(
    "features",
    [np.zeros((34, 3)), np.ones((34, 3)), np.full((34, 2), np.nan), sparse.csr_array((34, 500))],
    ids=["zeros", "constant", "missing", "empty"],
)
@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_features_that_say_nothing_leave_the_links(features, recipe):
    karate = nx.karate_club_graph()
    found = coterie.detect(karate, k=2, features=features, recipe=recipe)
    assert nmi(found, coterie.detect(karate, k=2)) > 0.8


def test_the_unit_of_a_column_and_missing_values_change_little():
    graph, truth = planted(600, 3, degree=3, mixing=0.5)
    features = planted_features(truth, width=6, noise=0.6)
    plain = coterie.detect(graph, k=3, features=features)
    features[:, 0] *= 1e6
    features[::7, 2] = np.nan
    assert nmi(plain, coterie.detect(graph, k=3, features=features)) > 0.85


def test_without_k_the_communities_are_found_and_connected():
    graph, truth = planted(1000, 10, degree=10, mixing=0.2)
    found = coterie.detect(graph, method="gaer")
    assert nmi(truth, found) > 0.97
    whole = nx.from_scipy_sparse_array(graph)
    assert all(nx.is_connected(whole.subgraph(members)) for members in found.communities)


def test_refining_reaches_the_best_modularity_and_keeps_k():
    karate = nx.Graph(nx.karate_club_graph().edges)
    refined = coterie.detect(karate, method="gaer", refine=True)
    assert refined.modularity == pytest.approx(0.419790, abs=1e-6)
    rough, polished = (coterie.detect(karate, k=6, refine=refine) for refine in (False, True))
    assert polished.k == 6
    assert polished.modularity > rough.modularity


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_a_killed_run_resumes_to_the_same_result(recipe, tmp_path, monkeypatch, caplog):
    graph, truth = planted(300, 3)
    features = planted_features(truth)
    method = coterie.GAER(k=3, recipe=recipe, epochs=30)
    straight = coterie.detect(graph, features=features, method=method)

    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    steps, adam = [], training.adam

    def mortal(*arguments, **settings):
        steps.append(None)
        if len(steps) == 12:
            raise KeyboardInterrupt
        adam(*arguments, **settings)

    monkeypatch.setattr(training, "adam", mortal)
    with pytest.raises(KeyboardInterrupt):
        coterie.detect(graph, features=features, method=method, checkpoint=tmp_path)
    coterie.detect(graph, features=features, method=method, checkpoint=tmp_path, seed=1)
    assert "Resuming" not in caplog.text  # another job does not take these files
    resumed = coterie.detect(graph, features=features, method=method, checkpoint=tmp_path)
    assert len(steps) == 12 + 30 + 19
    assert np.array_equal(resumed.embedding, straight.embedding)
    assert np.array_equal(resumed.labels, straight.labels)
    assert not list(tmp_path.iterdir())


def test_a_job_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**8)
    with pytest.raises(coterie.InputError, match=r"needs about 0\.\d GB"):
        coterie.detect(planted(300_000, 90, degree=2).graph, k=90)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_asking_for_cuda_without_it_is_a_clear_error():
    with pytest.raises(coterie.InputError, match="finds no CUDA device"):
        coterie.detect(TRIANGLES, k=2, device="cuda")


@needs_gpu
@pytest.mark.parametrize("recipe", ["fast", "paper"])
@pytest.mark.parametrize("n_nodes", [2000, 20_000])
def test_cuda_agrees_with_the_cpu(recipe, n_nodes):
    graph, truth = planted(n_nodes, 5, degree=12, mixing=0.2)
    features = planted_features(truth)
    on_cpu, on_gpu = (
        coterie.detect(graph, k=5, features=features, recipe=recipe, device=device)
        for device in ("cpu", "cuda")
    )
    assert on_gpu.model.fit.details["device"] == "cuda"
    assert nmi(truth, on_gpu) > nmi(truth, on_cpu) - 0.02


@pytest.mark.parametrize(("name", "k", "least"), [("cora", 7, 0.57), ("citeseer", 6, 0.43)])
def test_citation_networks(data, name, k, least):
    folder = data / name
    found = coterie.detect(
        folder / "edges.csv", nodes=folder / "nodes.csv", features=folder / "features.npz", k=k
    )
    assert found.summary("label").nmi > least


def test_weak_links_and_weak_features_add_up_where_links_are_independent():
    graph, truth = planted(4000, 8, degree=20, mixing=0.7)
    features = planted_features(truth, noise=3)
    smoothed_only = coterie.detect(graph, k=8, features=features, feature_weight=0.5)
    assert (
        nmi(truth, coterie.detect(graph, k=8, features=features)) > 0.8 > nmi(truth, smoothed_only)
    )


def test_a_node_without_a_row_of_one_feature_is_not_taken_for_a_zero():
    table = pl.DataFrame({"node": list("abcde"), "x": [0.0, 0, 0, 5, 5]})
    found = coterie.detect(TRIANGLES, features=table, k=2)
    assert found.model.fit.learned["inputs"].any(axis=1).tolist() == [True] * 5 + [False]


@pytest.mark.parametrize("k", [None, 3])
def test_one_attribute_that_equals_the_truth_is_followed(k):
    graph, truth = planted(90, 3, degree=6, mixing=0.6)
    people = pl.DataFrame({"node": range(90), "role": [f"role {label}" for label in truth]})
    assert nmi(truth, coterie.detect(graph, k=k, nodes=people, attributes="all")) == pytest.approx(
        1
    )
