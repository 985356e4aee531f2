"""Links and features together: accuracy, safety, and speed beside pyagc's methods."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.cluster import KMeans

import coterie
from benchmarks.gaer import growth
from benchmarks.harness import SEEDS, Table, timed, times
from benchmarks.networks import Data, load, rewired
from coterie.generate import planted, planted_features
from coterie.metrics import nmi
from coterie.numeric.projection import unit

NAMES = ("cora", "citeseer", "amazon_photo")
NS4GC_EPOCHS = 200
# Communities, mean degree, mixing, and the features' noise.
PLANTED = (
    (8, 4, 0.3, 1.5),
    (8, 4, 0.3, 4),
    (8, 4, 0.6, 2),
    (8, 4, 0.8, 1.5),
    (8, 20, 0.5, 6),
    (8, 20, 0.7, 3),
    (30, 8, 0.4, 2),
)


def runs(network: Data, **settings: Any) -> list[coterie.Result]:
    given = {"graph": network.adjacency, "features": network.features, "k": network.k} | settings
    return [coterie.detect(seed=seed, **given) for seed in SEEDS]


def mean_nmi(network: Data, partitions: list[Any]) -> float:
    return statistics.fmean(nmi(network.truth, partition) for partition in partitions)


def kmeans_on(name: str, network: Data, results: list[coterie.Result]) -> float:
    """k-means on the compressed features ("inputs"), or on the smoothed ones ("context")."""
    rows = [found.model.fit.learned[name] for found in results]
    clusterer = KMeans(network.k, n_init=5, random_state=0)
    return mean_nmi(
        network, [clusterer.fit_predict(unit(part - part.mean(axis=0))) for part in rows]
    )


def accuracy(data: Path) -> Table:
    columns = ["network", "k given", "k-means on the smoothed input", "k free", "k found", "true k"]
    table = Table("Mean NMI with features", columns)
    for name in (*NAMES, "facebook"):
        network = load(data, name)
        given, free = runs(network), runs(network, k=None)
        scores = (
            mean_nmi(network, given),
            kmeans_on("context", network, given),
            mean_nmi(network, free),
        )
        table.add(name, *scores, statistics.median(found.k for found in free), network.k)
    table.add_means()
    return table


def safety(data: Path) -> Table:
    columns = [
        "network",
        "features shuffled",
        "links alone",
        "links rewired",
        "k-means on the features",
    ]
    table, rng = Table("Mean NMI when one side is noise", columns), np.random.default_rng(0)
    for name in NAMES:
        network = load(data, name)
        shuffled = runs(network, features=network.features[rng.permutation(len(network.truth))])
        random = runs(network, graph=rewired(network.adjacency, rng).sign())
        scores = (
            mean_nmi(network, found) for found in (shuffled, runs(network, features=None), random)
        )
        table.add(name, *scores, kmeans_on("inputs", network, random))
    return table


def planted_kinds() -> Table:
    columns = [
        "k, degree, mixing, noise",
        "both",
        "feature weight",
        "k free",
        "links alone",
        "features alone",
    ]
    table = Table("Mean NMI on planted networks of 5,000 nodes with 32 features", columns)
    for kind in PLANTED:
        graph, truth = planted(5000, *kind[:3])
        network = Data(graph, truth, planted_features(truth, noise=kind[3]))
        both = runs(network)
        others = (
            mean_nmi(network, runs(network, **s))
            for s in ({"k": None}, {"features": None}, {"feature_weight": 1})
        )
        table.add(
            ", ".join(map(str, kind)), mean_nmi(network, both), both[0].feature_weight, *others
        )
    return table


def tensors(network: Data) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.tensor(network.features.toarray()), torch.tensor(
        np.array(network.adjacency.nonzero())
    ).long()


def ms2cag(network: Data, x: torch.Tensor, edges: torch.Tensor, seed: int) -> np.ndarray:
    from pyagc.models.s2cag import MS2CAG, snem_rounding

    torch.manual_seed(seed)
    return snem_rounding(MS2CAG(network.k).embed(x, edges), network.k).numpy()


def ns4gc_seconds(network: Data, epochs: int = 10) -> float:
    """The time of a whole training, from that of its first epochs, which all cost the same."""
    from pyagc.encoders import create_tuned_gnn
    from pyagc.models import NS4GC
    from pyagc.transforms import GSSLTransform

    x, edges = tensors(network)
    encoder = create_tuned_gnn(
        "gcn", in_channels=x.shape[1], hidden_channels=256, out_channels=64, num_layers=2
    )
    model = NS4GC(encoder, *(GSSLTransform(p_feat_mask=0.1, p_edge_drop=0.6) for _ in range(2)))
    optimiser, seconds = torch.optim.Adam(model.parameters(), 1e-3), []
    for _ in range(epochs):
        started = time.perf_counter()
        optimiser.zero_grad()
        model.loss(x, edges).total.backward()
        optimiser.step()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds) * NS4GC_EPOCHS


def speed(data: Path) -> Table:
    columns = ["network", "Coterie, s", "M-S2CAG, s", "its NMI", "speed-up", "NS4GC, s", "speed-up"]
    table = Table(
        f"The whole call, against pyagc, untuned (NS4GC: {NS4GC_EPOCHS} × its median epoch)",
        columns,
    )
    for name in NAMES:
        network = load(data, name)
        ours, _ = timed(
            lambda seed, n=network: coterie.detect(
                n.adjacency, features=n.features, k=n.k, seed=seed
            )
        )
        inputs = tensors(network)
        theirs, found = timed(lambda seed, n=network, i=inputs: ms2cag(n, *i, seed), range(3))
        trained = ns4gc_seconds(network)
        table.add(
            name,
            ours,
            theirs,
            mean_nmi(network, found),
            times(theirs / ours),
            f"{trained:.0f}",
            times(trained / ours),
        )
    return table


def tables(data: Path) -> Iterator[Table]:
    yield accuracy(data)
    yield safety(data)
    yield planted_kinds()
    yield speed(data)
    yield growth("GAER on ten times the nodes, with 128 dense features", (20_000, 200_000), 128)
