"""How well and how fast new nodes are placed and results are updated."""

import itertools
import logging
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import coterie
from benchmarks.harness import Table, timed, times
from benchmarks.networks import Data, adjacency_of, lfr, load
from coterie import Placement, Result
from coterie.generate import planted_features
from coterie.metrics import accuracy, nmi

ATTRIBUTED = ("cora", "citeseer", "amazon_photo", "facebook")
SPLITS = range(5)
THREE_LAYERS = {"recipe": "paper", "hidden": (64, 32)}
# The paper's Table V for facebook: seconds, and NMI.
PUBLISHED = {
    "plain3": (20.1534, 0.537),
    "plain2": (1.3720, 0.493),
    "plain1": (0.2436, 0.447),
    "apam1": (0.4034, 0.472),
    "apam2": (3.2762, 0.516),
}


def tables(data: Path) -> Iterator[Table]:
    logging.getLogger("coterie").disabled = True
    try:
        yield placing_quality(data, with_features=True)
        yield placing_quality(data, with_features=False)
        yield from papers_experiment(load(data, "facebook"))
        yield placing_speed()
        yield updating_speed()
        yield growing(load(data, "com_dblp").adjacency)
    finally:
        logging.getLogger("coterie").disabled = False


class Split(NamedTuple):
    """A network with a random share of its nodes held back."""

    network: Data
    old: np.ndarray
    new: np.ndarray
    edges: np.ndarray  # those of the new nodes

    @classmethod
    def of(cls, network: Data, seed: int, share: float = 0.2) -> "Split":
        is_new = np.random.default_rng(seed).random(network.adjacency.shape[0]) < share
        edges = edges_of(network.adjacency)
        mine = edges[is_new[edges].any(axis=1)]
        return cls(network, np.flatnonzero(~is_new), np.flatnonzero(is_new), mine)

    def features(self, nodes: np.ndarray) -> Any:
        return None if self.network.features is None else self.network.features[nodes]

    def fit(self, **options: Any) -> Result:
        among_old = self.network.adjacency[self.old][:, self.old]
        features = self.features(self.old)
        return coterie.detect(among_old, nodes=self.old, features=features, **options)

    def vote(self, found: Result) -> np.ndarray:
        """The commonest community among each new node's old neighbours, or -1."""
        assigned = found.labels >= 0
        members = sparse.eye_array(found.labels.max() + 1, format="csr")[found.labels[assigned]]
        votes = self.network.adjacency[self.new][:, self.old[assigned]] @ members
        return np.where(votes.sum(axis=1) > 0, votes.argmax(axis=1), -1)


def edges_of(adjacency: sparse.csr_array) -> np.ndarray:
    return np.column_stack(sparse.triu(adjacency).nonzero()).astype(np.int64)


def placing_quality(data: Path, with_features: bool) -> Table:
    evidence = "links and features, k given" if with_features else "links alone, by Leiden"
    table = Table(
        f"NMI of a held-back fifth of the nodes, from {evidence} (mean of {len(SPLITS)} splits)",
        ["network", "assign", "fit of the whole", "vote of the neighbours"],
    )
    for name in ATTRIBUTED:
        network, scores = load(data, name), []
        k = network.k if with_features else None
        network = network if with_features else network._replace(features=None)
        for seed in SPLITS:
            split = Split.of(network, seed)
            found = split.fit(k=k, seed=seed)
            placed = found.assign(split.edges, nodes=split.new, features=split.features(split.new))
            whole = coterie.detect(network.adjacency, features=network.features, k=k, seed=seed)
            answers = placed.labels, whole.labels[split.new], split.vote(found)
            scores.append([nmi(network.truth[split.new], labels) for labels in answers])
        table.add(name, *np.mean(scores, axis=0).tolist())
    return table


def papers_experiment(network: Data) -> Iterator[Table]:
    split = Split.of(network, 0)
    fits = {
        encoder: split.fit(method=coterie.GAER(k=network.k, encoder=encoder, **THREE_LAYERS))
        for encoder in ("two-stage", "gcn")
    }
    default = split.fit(k=network.k)
    table = Table("The paper's Figure 4: the fitted 80% of facebook", ["fit", "NMI", "accuracy"])
    for encoder, found in [*fits.items(), (None, default)]:
        name = f"paper's recipe, three {encoder} layers" if encoder else "default"
        scored = network.truth[split.old], found.labels
        table.add(name, nmi(*scored), accuracy(*scored))
    yield table
    for encoder, found in fits.items():
        yield _table_five(split, encoder, found, default)


def _table_five(split: Split, encoder: str, found: Result, default: Result) -> Table:
    features = split.features(split.new)

    def measure(result: Result, way: str) -> tuple[float, float]:
        def place(_: int) -> Placement:
            return result.assign(split.edges, nodes=split.new, features=features, inference=way)

        labels = place(0).labels  # the first call does the fine-tuning
        return timed(place, range(15))[0], nmi(split.network.truth[split.new], labels)

    measured = {way: measure(found, way) for way in PUBLISHED}
    measured["default assign"] = measure(found, "auto")
    measured["default assign, default fit"] = measure(default, "auto")
    table = Table(
        f"The paper's Table V: placing the other {len(split.new):,} nodes of facebook, "
        f"after three {encoder} layers",
        ["inference", "ms", "faster", "NMI", "change", "paper's ms", "paper's NMI"],
    )
    slowest, best = measured["plain3"]
    for way, (seconds, score) in measured.items():
        ours = f"{1000 * seconds:.1f}", times(slowest / seconds), score, f"{score / best - 1:+.1%}"
        published = PUBLISHED.get(way)
        table.add(
            way, *ours, *((f"{1000 * published[0]:,.0f}", published[1]) if published else "--")
        )
    return table


def placing_speed() -> Table:
    table = Table(
        "Placing nodes with 20 links each in LFR networks",
        ["model's nodes", "features", "one node, median ms", "batch, nodes a second"],
    )
    for n_edges, width in itertools.product((100_000, 10_000_000), (0, 32)):
        network = lfr(n_edges)
        features = planted_features(network.truth, width) if width else None
        # A weight this low adds no layer of nearest neighbours, which only the fit would pay for.
        options = {"method": "leiden", "feature_weight": 0.1} if width else {}
        found = coterie.detect(network.adjacency, features=features, **options)
        single, rate = _placing_times(found, network.adjacency, features)
        table.add(f"{len(found):,}", width, 1000 * single, f"{rate:,.0f}")
    return table


def _placing_times(
    found: Result, adjacency: sparse.csr_array, features: Any
) -> tuple[float, float]:
    """New nodes are copies of random old ones."""
    originals = np.random.default_rng(0).integers(len(found), size=100_000)
    copies, new = adjacency[originals].tocoo(), len(found) + np.arange(len(originals))
    edges = np.column_stack([new[copies.row], copies.col])
    rows = None if features is None else features[originals]
    starts = np.searchsorted(copies.row, np.arange(1001))
    lists = [list(map(tuple, edges[a:b].tolist())) for a, b in itertools.pairwise(starts)]

    def one(node: int) -> Placement:
        return found.assign(lists[node], features=None if rows is None else rows[node : node + 1])

    def batch(_: int) -> Placement:
        return found.assign(edges, nodes=new, features=rows)

    batch(0)
    return timed(one, range(len(lists)))[0], len(new) / timed(batch, range(3))[0]


def updating_speed() -> Table:
    adjacency = lfr(10_000_000).adjacency
    rng, edges, n_nodes = np.random.default_rng(0), edges_of(adjacency), adjacency.shape[0]
    random = rng.integers(n_nodes, size=(1000, 2))
    present = edges[rng.choice(len(edges), 1000, replace=False)]
    arriving = np.column_stack([n_nodes + np.arange(1000) // 10, present[:, 0]])
    changes = {
        "add 500, remove 500": (random[:500], present[:500]),
        "add 100 nodes with 10 each": (arriving, ()),
    }
    weighted = adjacency_of(edges[:, 0], edges[:, 1], n_nodes, 0.5 + rng.random(len(edges)))
    table = Table(
        "Changing 1,000 edges of an LFR network of 10 million",
        ["weights", "change", "update s", "fresh run s", "faster"],
    )
    for weights, matrix in {"none": adjacency, "random": weighted}.items():
        fresh, (found, *_) = timed(lambda _, matrix=matrix: coterie.detect(matrix), range(3))
        for name, change in changes.items():
            job = partial(found.update, *change)
            seconds = timed(lambda _, job=job: job().k, range(9))[0]
            table.add(weights, name, seconds, fresh, times(fresh / seconds))
    return table


def growing(adjacency: sparse.csr_array, steps: int = 100) -> Table:
    table = Table(
        f"Growing com_dblp by a fifth in {steps} updates",
        ["arriving", "modularity", "of a fresh run", "old nodes moved, median", "most", "median s"],
    )
    fresh = coterie.detect(adjacency).modularity
    rng, edges = np.random.default_rng(0), edges_of(adjacency)

    def arrival(count: int) -> np.ndarray:
        """The step at which each thing arrives; 0 for the five sixths that are there at first."""
        return np.maximum(rng.integers(-5 * steps, steps, size=count) + 1, 0)

    orders = {"nodes": arrival(adjacency.shape[0])[edges].max(axis=1), "edges": arrival(len(edges))}
    for name, step_of in orders.items():
        found, moved, seconds = coterie.detect(edges[step_of == 0]), [], []
        for step in range(1, steps + 1):
            took, (later,) = timed(
                found.update, [edges[step_of == step]]
            )  # one call, on this batch
            moved.append(len(later.changes.moved) / len(found))
            seconds.append(took)
            found = later
        shares = (f"{share:.2%}" for share in (statistics.median(moved), max(moved)))
        scores = f"{found.modularity:.4f}", f"{fresh:.4f}"
        table.add(name, *scores, *shares, statistics.median(seconds))
    return table
