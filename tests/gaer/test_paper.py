"""The paper's recipe against a dense transcription of its equations."""

import networkx as nx
import numpy as np
import pytest
import torch
from scipy import sparse

import coterie
from coterie.gaer import encoders
from coterie.gaer.aggregators import peer_attention
from coterie.gaer.encoders import OneStepEncoder, TwoStageEncoder
from coterie.gaer.modularity import Modularity
from coterie.gaer.training import seeded_torch
from coterie.generate import planted
from coterie.numeric.graph import Graph
from coterie.numeric.sampling import sample_neighbours
from coterie.numeric.team import Team


def small_problem(seed, features=None):
    rng = np.random.default_rng(seed)
    upper = np.triu(rng.random((14, 14)) * (rng.random((14, 14)) < 0.3), 1)
    upper[:, -1] = 0  # an isolated node
    adjacency = (upper + upper.T) / upper[upper > 0].mean()
    x = (rng.random((14, 5)) * (rng.random((14, 5)) < 0.5)).astype(np.float32)
    given = {None: None, "dense": x, "sparse": sparse.csr_array(x)}[features]
    modularity = Modularity(Graph.from_scipy(sparse.csr_array(adjacency)), given, Team.alone(14))
    a = torch.tensor(adjacency)
    b = a - torch.outer(a.sum(1), a.sum(1)) / a.sum()
    return modularity, a, b, torch.cat([b, torch.tensor(x)], 1) if features else b


def assert_same_loss_and_gradients(ours, dense, encoder):
    weights = [w for w in encoder.parameters() if w.numel()]
    assert ours.item() == pytest.approx(dense.item(), rel=1e-4)
    for mine, theirs in zip(*(torch.autograd.grad(x, weights) for x in (ours, dense)), strict=True):
        assert theirs.abs().max() > 0
        assert (mine - theirs).abs().max() <= 1e-3 * theirs.abs().max()


def first_weights(encoder):
    return torch.cat([encoder.first.by_node, encoder.first.by_feature]).double()


@pytest.mark.parametrize("features", [None, "dense", "sparse"])
@pytest.mark.parametrize("widths", [[3], [6, 3], [6, 5, 3]])
def test_one_step_encoder_equals_equations_6_9_10_and_13(features, widths):
    modularity, a, b, codes = small_problem(len(widths), features)
    with seeded_torch(0):
        encoder = OneStepEncoder(modularity, widths)
    looped = a + torch.eye(14)
    normalised = looped / torch.outer(looped.sum(1), looped.sum(1)).sqrt()
    for weights in [first_weights(encoder), *(w.weight.T.double() for w in encoder.later)]:
        codes = torch.tanh(normalised @ codes @ weights)
    dense = (codes @ codes.T - b).square().sum()
    assert_same_loss_and_gradients(modularity.loss(encoder()), dense, encoder)


@pytest.mark.parametrize("features", [None, "sparse"])
@pytest.mark.parametrize("at_once", [20, 1000])
def test_two_stage_encoder_equals_equations_14_and_15(monkeypatch, features, at_once):
    monkeypatch.setattr(encoders, "SAMPLES_AT_ONCE", at_once)
    modularity, _, b, codes = small_problem(5, features)
    with seeded_torch(0):
        encoder = TwoStageEncoder(modularity, [6, 3], "mean", 4)
    rng, nodes = np.random.default_rng(1), np.arange(14)
    last, first = (sample_neighbours(modularity.graph, nodes, rng.random(14), 4) for _ in range(2))
    both = first_weights(encoder), encoder.layers[1].weights.weight.T.double()
    for drawn, weights in zip((first, last), both, strict=True):
        stacked = torch.cat(weights.chunk(2, dim=1))
        codes = torch.tanh(torch.cat([codes, codes[torch.tensor(drawn)].mean(1)], 1) @ stacked)
    dense = (codes @ codes.T - b).square().sum()
    ours = modularity.loss(encoder(None, np.random.default_rng(1)))
    assert_same_loss_and_gradients(ours, dense, encoder)


def test_batches_estimate_the_loss_without_bias():
    modularity, a, b, _ = small_problem(2)
    leading = torch.linalg.eigh(b)[1][:, -2:].float() + 0.3 * a.sum(1, keepdim=True).float() / 4
    rng = np.random.default_rng(0)
    batches = (leading[torch.tensor(modularity.draw_batch(16, rng))] for _ in range(3000))
    estimates = np.array([modularity.batch_loss(batch).item() for batch in batches])
    error = estimates.std() / np.sqrt(len(estimates))
    assert abs(estimates.mean() - modularity.loss(leading).item()) < 4 * error
    assert error < 0.02 * abs(estimates.mean())


def test_peer_attention_by_hand():
    neighbours = torch.tensor([[[2.0, 0, 0, 0], [0, 2.0, 0, 0]]])
    own = np.exp(2) / (np.exp(2) + 1)  # ⟨b, b⟩ / √4 = 2, and the other product is 0
    assert peer_attention(neighbours)[0, 0].tolist() == pytest.approx([2 * own, 2 - 2 * own, 0, 0])


class Median(torch.nn.Module):
    def forward(self, own, neighbours):
        return neighbours.median(dim=1).values


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"hidden": [16, 16], "l2": 0.01},
        {"batch_size": 256},
        {"encoder": "two-stage"},
        {"encoder": "two-stage", "batch_size": 512},
        *({"aggregator": name} for name in ("pool", "lstm", "attention")),
        {"aggregator": Median()},
    ],
    ids=str,
)
def test_every_variant_finds_planted_communities(settings):
    graph, truth = planted(120, 3, degree=16, mixing=0.1)
    found = coterie.GAER(k=3, recipe="paper", epochs=40, **settings).fit(graph)
    assert coterie.metrics.nmi(truth, found.labels_) > 0.9


@pytest.mark.parametrize("batch_size", [None, 2000])
def test_two_stage_training_stops_before_it_fits_noise(batch_size):
    graph, truth = planted(6000, 10, degree=10, mixing=0.2)
    method = coterie.GAER(k=10, recipe="paper", encoder="two-stage", batch_size=batch_size)
    assert coterie.metrics.nmi(truth, method.fit_predict(graph)) > 0.85


def test_l2_shrinks_the_weights():
    def size(l2):
        found = coterie.GAER(k=2, recipe="paper", l2=l2, epochs=60).fit(nx.karate_club_graph())
        return np.abs(found.result_.model.fit.learned["structure"]).mean()

    assert size(100) < size(0) / 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"encoder": "gcn"}, "fast recipe cannot honour encoder"),
        ({"recipe": "paper", "encoder": "gcn", "neighbours": 3}, "cannot honour neighbours"),
        ({"recipe": "paper", "aggregator": "sum"}, "aggregator must be"),
        ({"resolution": 2}, "with k cannot honour resolution"),
        ({"device": "tpu"}, "device must be"),
    ],
)
def test_options_are_never_ignored(settings, message):
    with pytest.raises(coterie.InputError, match=message):
        coterie.GAER(k=2, **settings).fit(nx.karate_club_graph())
