"""GAER: accuracy beside the paper's tables, and speed beside dense PyTorch and scikit-learn."""

import json
import statistics
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.cluster import SpectralClustering

import coterie
from benchmarks.harness import SEEDS, Table, run_python, timed, times
from benchmarks.networks import Data, load
from coterie.metrics import nmi
from coterie.numeric.graph import Graph
from coterie.numeric.projection import product
from coterie.numeric.sparse import SparseMatrix
from coterie.numeric.team import Team

LABELLED = (
    "karate",
    "dolphins",
    "friendship",
    "football",
    "polblogs",
    "email_eu_core",
    "lastfm_asia",
)
PUBLISHED = ["GAER", "RMOEA", "GEMSEC", "DANMF", "DNR", "GAE"]
TABLE_III = {
    "karate": (1.0, 1.0, 1.0, 0.833, 1.0, 0.892),
    "dolphins": (0.893, 0.703, 0.632, 0.661, 0.532, 0.597),
    "friendship": (0.932, 0.602, 0.689, 0.573, 0.794, 0.813),
    "football": (0.893, 0.902, 0.734, 0.467, 0.544, 0.625),
    "polblogs": (0.764, 0.597, 0.372, 0.413, 0.337, 0.422),
    "cora": (0.411, 0.334, 0.231, 0.357, 0.308, 0.408),
}
TABLE_IV = {
    "lesmis": (0.5529, 0.4430, 0.4760, 0.2854, 0.4354, 0.4872),
    "adjnoun": (0.2873, 0.0800, 0.1900, 0.0410, -0.0026, 0.0038),
    "netscience": (0.8705, 0.9062, 0.7580, 0.5560, 0.3099, 0.5348),
    "ppi": (0.6464, 0.4213, 0.3921, 0.1237, 0.2254, 0.3328),
    "power": (0.7021, 0.6827, 0.6991, 0.6410, 0.1452, 0.3638),
    "lastfm_asia": (0.7288, 0.3546, 0.3272, 0.2549, 0.2740, 0.5595),
}

# Prints the seconds of an epoch of the one-step model, and the memory that it adds, in MB.
EPOCH = """
import json, pathlib, torch
from benchmarks.networks import load
from coterie.gaer.encoders import OneStepEncoder
from coterie.gaer.modularity import Modularity
from coterie.gaer.training import Schedule, train
from coterie.numeric.graph import Graph
from coterie.numeric.team import Team

def ours(adjacency, features):
    modularity = Modularity(Graph.from_scipy(adjacency), features, Team.alone(adjacency.shape[0]))
    encoder = OneStepEncoder(modularity, [64, 32])
    return list(encoder.parameters()), lambda rng: modularity.loss(encoder())

def dense(adjacency, features):
    a = torch.tensor(adjacency.astype("float32").toarray())
    degrees = a.sum(1)
    b = torch.addr(a, degrees, degrees, alpha=-1 / degrees.sum())
    inputs = torch.cat([b, torch.tensor(features.toarray())], 1)
    a.fill_diagonal_(1).div_((degrees + 1).sqrt()).div_((degrees + 1).sqrt()[:, None])
    weights = [0.01 * torch.randn(inputs.shape[1], 64), 0.1 * torch.randn(64, 32)]
    def loss(rng):
        z = torch.tanh(a @ (torch.tanh(a @ (inputs @ weights[0])) @ weights[1]))
        return (z @ z.T - b).square().sum()
    return [w.requires_grad_() for w in weights], loss

build, epochs = (ours, 50) if sys.argv[2] == "ours" else (dense, 2)
small, large = (load(pathlib.Path(sys.argv[1]), name) for name in ("cora", "facebook"))
train(*build(small.adjacency[:200, :200], small.features[:200]), Schedule(2, 0.01), 0)
idle, model = peak(), build(large.adjacency, large.features)
train(*model, Schedule(1, 0.01), 0)
started = time.perf_counter()
train(*model, Schedule(epochs, 0.01), 0)
print(json.dumps([(time.perf_counter() - started) / epochs, peak() - idle]))
"""

# Prints the seconds of start-up and of a warm call, and the memory that the calls add, in MB.
GROWTH = """
started = time.perf_counter()
import json, coterie
from benchmarks.harness import timed
from coterie.generate import planted, planted_features
n_nodes, width = map(int, sys.argv[1:])

def job(n_nodes):
    graph, truth = planted(n_nodes, 10, 20)
    features = planted_features(truth, width, 2) if width else None
    given = {"k": 10, "features": features}
    return lambda seed: coterie.metrics.nmi(truth, coterie.detect(graph, seed=seed, **given))

job(500)(0)
start_up, idle, large = time.perf_counter() - started, peak(), job(n_nodes)
large(0)
seconds, scores = timed(large, range(3))
print(json.dumps([start_up, seconds, peak() - idle, peak(), min(scores)]))
"""


def linked_nmi(network: Data, **settings: Any) -> float:
    keep = network.linked
    results = (
        coterie.detect(network.adjacency, k=network.k, seed=seed, **settings) for seed in SEEDS
    )
    return statistics.median(nmi(network.truth[keep], found.labels[keep]) for found in results)


def spectral(adjacency: Any, k: int, seed: int) -> np.ndarray:
    """scikit-learn's quickest setting; amg takes several times as long."""
    with warnings.catch_warnings(action="ignore"):
        settings = {"eigen_solver": "lobpcg", "assign_labels": "cluster_qr", "random_state": seed}
        return SpectralClustering(k, affinity="precomputed", **settings).fit_predict(adjacency)


def accuracy(data: Path) -> Table:
    table = Table("NMI on linked nodes, k given", ["network", "Coterie", "scikit-learn spectral"])
    for name in LABELLED:
        network = load(data, name)
        adjacency, truth = (
            network.adjacency[network.linked][:, network.linked],
            network.truth[network.linked],
        )
        theirs = statistics.median(
            nmi(truth, spectral(adjacency, network.k, seed)) for seed in SEEDS
        )
        table.add(name, linked_nmi(network), theirs)
    table.add_means()
    return table


def table_iii(data: Path) -> Table:
    ours = ["fast", "paper, one-step", "paper, two-stage"]
    table = Table(
        "The paper's Table III: NMI, k given; the last six as published",
        ["network", *ours, *PUBLISHED],
    )
    methods = (
        coterie.GAER(),
        coterie.GAER(recipe="paper"),
        coterie.GAER(recipe="paper", encoder="two-stage"),
    )
    for name, published in TABLE_III.items():
        network = load(data, name)
        table.add(
            name,
            *(linked_nmi(network, features=network.features, method=m) for m in methods),
            *published,
        )
    table.add_means()
    return table


def median_modularity(adjacency: Any, **settings: Any) -> float:
    return statistics.median(
        coterie.detect(adjacency, seed=seed, **settings).modularity for seed in SEEDS
    )


def table_iv(data: Path) -> Table:
    ours = ["fast", "fast, refined", "paper"]
    table = Table(
        "The paper's Table IV: modularity, k free; the last six as published",
        ["network", *ours, *PUBLISHED],
    )
    for name, published in TABLE_IV.items():
        variants = {}, {"refine": True}, {"recipe": "paper"}
        table.add(
            name,
            *(median_modularity(load(data, name).adjacency, method="gaer", **v) for v in variants),
            *published,
        )
    table.add_means()
    return table


def figure_3(data: Path) -> Table:
    table = Table(
        "The paper's Figure 3: modularity across k on lastfm_asia", ["k", "fast", "paper", "leiden"]
    )
    for k in (5, 10, 15, 20, 30):
        variants = {}, {"recipe": "paper"}, {"method": "leiden"}
        table.add(
            k, *(median_modularity(load(data, "lastfm_asia").adjacency, k=k, **v) for v in variants)
        )
    return table


def epoch(data: Path) -> Table:
    table = Table("An epoch of the one-step model on facebook", ["", "seconds", "memory added, MB"])
    ours, dense = (json.loads(run_python(EPOCH, data, which)) for which in ("ours", "dense"))
    for name, (seconds, memory) in (("Coterie", ours), ("dense PyTorch", dense)):
        table.add(name, seconds, f"{memory:.0f}")
    table.add("ratio", times(dense[0] / ours[0]), times(dense[1] / ours[1]))
    return table


def against_spectral(data: Path) -> Table:
    columns = ["network", "Coterie, s", "NMI", "scikit-learn, s", "NMI", "speed-up"]
    table = Table("k given on links alone, against SpectralClustering with lobpcg", columns)
    for name in ("facebook", "github"):
        network, cells = load(data, name), []
        for job in (
            lambda seed, n=network: coterie.detect(n.adjacency, k=n.k, seed=seed).labels,
            lambda seed, n=network: spectral(n.adjacency, n.k, seed),
        ):
            job(0)
            seconds, found = timed(job)
            cells += [seconds, statistics.median(nmi(network.truth, labels) for labels in found)]
        table.add(name, *cells, times(cells[2] / cells[0]))
    return table


def growth(title: str, sizes: tuple[int, int], width: int) -> Table:
    table = Table(
        title,
        ["nodes", "edges", "start-up, s", "warm call, s", "memory added, MB", "peak, MB", "NMI"],
    )
    runs = [json.loads(run_python(GROWTH, n_nodes, width)) for n_nodes in sizes]
    for n_nodes, (start_up, seconds, added, whole, score) in zip(sizes, runs, strict=True):
        table.add(
            f"{n_nodes:,}",
            f"{10 * n_nodes:,}",
            start_up,
            seconds,
            f"{added:.0f}",
            f"{whole:.0f}",
            score,
        )
    table.add("ratio", "", "", *(times(runs[1][i] / runs[0][i]) for i in (1, 2, 3)), "")
    return table


def sparse_product(data: Path) -> Table:
    table = Table("The sparse product on facebook, in ms", ["columns", "PyTorch CSR", "Numba"])
    rows = Graph.from_scipy(load(data, "facebook").adjacency)
    matrix = SparseMatrix(rows, Team.alone(rows.n_nodes))
    for width in (8, 32, 128):
        dense = torch.randn(rows.n_nodes, width)
        jobs = (
            (lambda _, d=dense: (matrix @ d).shape),
            (lambda _, d=dense: product(rows, d.numpy()).shape),
        )
        table.add(width, *(1000 * timed(job, range(51))[0] for job in jobs))
    return table


def tables(data: Path) -> Iterator[Table]:
    for question in (
        accuracy,
        table_iii,
        table_iv,
        figure_3,
        epoch,
        against_spectral,
        sparse_product,
    ):
        yield question(data)
    yield growth("GAER on ten times the links", (10_000, 100_000), 0)
