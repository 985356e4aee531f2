"""Leiden against igraph, NetworKit, sc-cluster-libreville and Infomap, and the whole command."""

import compileall
import logging
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import cluster_libreville
import igraph
import networkit as nk
import numpy as np
import polars as pl
from scipy import sparse

import coterie
from benchmarks import networks
from benchmarks.harness import SEEDS, Table, run_python, timed, times
from coterie import generate, metrics

LARGER = ("lastfm_asia", "facebook", "deezer_europe", "github", "com_dblp")
LFR = {"LFR, 1 million edges": 1_000_000, "LFR, 10 million edges": 10_000_000}
LABELLED = "karate", "dolphins", "friendship", "football", "polblogs", "email_eu_core", LARGER[0]
BEST_KNOWN = {
    "karate": 0.419790,
    "dolphins": 0.528519,
    "lesmis": 0.560008,
    "adjnoun": 0.313367,
    "football": 0.604570,
    "polblogs": 0.427105,
    "netscience": 0.959900,
    "power": 0.9409,
}
SLACK = 0.0005  # how far below igraph's modularity still counts as reaching it

READ_WITH_POLARS = """
import sys, numpy as np, polars as pl
table = pl.read_csv(sys.argv[1], schema={"source": pl.Categorical, "target": pl.Categorical})
ids = pl.concat([table["source"], table["target"]]).unique()
ids = ids.gather(ids.to_physical().arg_sort())
source, target = (table[end].to_physical().to_numpy() for end in table.columns)
"""
WRITE_WITH_POLARS = 'pl.DataFrame({"node": ids, "community": labels}).write_csv(sys.argv[2])'
SCRIPTS = {
    "Polars + sc-cluster-libreville": f"""{READ_WITH_POLARS}
import cluster_libreville, scipy.sparse as sp
half = sp.csr_array((np.ones(len(source), np.float32), (source, target)), (len(ids), len(ids)))
labels = cluster_libreville.leiden(half + half.T, n_iterations=2, check_symmetry=False)
{WRITE_WITH_POLARS}""",
    "Polars + NetworKit PLM": f"""{READ_WITH_POLARS}
import networkit as nk
graph = nk.GraphFromCoo((source.astype(np.uint64), target.astype(np.uint64)), len(ids))
labels = nk.community.PLM(graph, True).run().getPartition().getVector()
{WRITE_WITH_POLARS}""",
    "pandas + igraph": """
import sys, igraph, pandas as pd
graph = igraph.Graph.DataFrame(pd.read_csv(sys.argv[1], dtype=str), directed=False, use_vids=False)
labels = graph.community_leiden("modularity", n_iterations=2).membership
pd.DataFrame({"node": graph.vs["name"], "community": labels}).to_csv(sys.argv[2], index=False)""",
}
OUR_COMMAND = "from coterie.cli import run; run(['detect', sys.argv[1], '-q', '-o', sys.argv[2]])"


class Peers:
    """Each peer as a function from a seed to labels. Its graph is built on the first call."""

    def __init__(self, adjacency: sparse.csr_array) -> None:
        self.adjacency, self.n_nodes = adjacency, adjacency.shape[0]
        self.ends = np.array(sparse.triu(adjacency).nonzero())

    @cached_property
    def for_igraph(self) -> Any:
        return igraph.Graph(self.n_nodes, self.ends.T)

    @cached_property
    def for_networkit(self) -> Any:
        return nk.GraphFromCoo(tuple(np.ascontiguousarray(self.ends, np.uint64)), self.n_nodes)

    def igraph(self, seed: int) -> Any:
        random.seed(seed)
        return self.for_igraph.community_leiden("modularity", n_iterations=2).membership

    def networkit(self, algorithm: Callable[[Any], Any], seed: int) -> Any:
        nk.setSeed(seed, True)
        return algorithm(self.for_networkit).run().getPartition().getVector()

    def libreville(self, iterations: int, seed: int) -> Any:
        return cluster_libreville.leiden(
            self.adjacency, seed=seed, n_iterations=iterations, check_symmetry=False
        )

    def all(self) -> dict[str, Callable[[int], Any]]:
        _ = self.for_igraph, self.for_networkit  # built before any timing
        return {
            "igraph": self.igraph,
            "PLM": partial(self.networkit, partial(nk.community.PLM, refine=True)),
            "ParallelLeiden": partial(self.networkit, nk.community.ParallelLeiden),
            "libreville": partial(self.libreville, 2),
        }


def tables(data: Path) -> Iterator[Table]:
    logging.getLogger("coterie").disabled = True  # the same notices for every seed
    try:
        yield default_effort(data)
        yield best_known(data)
        yield best_against_restarts(data)
        yield automatic_resolution(data)
        yield confidence()
        with tempfile.TemporaryDirectory() as folder:
            yield whole_command(data, Path(folder))
            yield peak_memory(Path(folder))
    finally:
        logging.getLogger("coterie").disabled = False


def ours(adjacency: sparse.csr_array, **options: Any) -> Callable[[int], Any]:
    return lambda seed: coterie.detect(adjacency, seed=seed, **options).labels


def measured(
    job: Callable[[int], Any], score: Callable[[Any], float], seeds: Iterable[int] = SEEDS
) -> tuple[float, float]:
    """The median seconds and the median score."""
    seconds, results = timed(job, seeds)
    return seconds, statistics.median(score(np.array(labels)) for labels in results)


def default_effort(data: Path, names: Iterable[str] = (*LARGER, *LFR)) -> Table:
    table = Table(
        "Default effort: seconds / modularity, against the fastest peer that reaches igraph's "
        "(peers have one seed at 10 million edges)",
        ["network", "Coterie", "igraph", "PLM", "ParallelLeiden", "libreville", "faster"],
    )
    ratios = []
    for name in names:
        adjacency = (networks.lfr(LFR[name]) if name in LFR else networks.load(data, name))[0]
        score = partial(metrics.modularity, coterie.read(adjacency))
        ours(adjacency)(0)
        own = measured(ours(adjacency), score)
        seeds = SEEDS[:1] if adjacency.nnz > 10**7 else SEEDS
        peers = [measured(job, score, seeds) for job in Peers(adjacency).all().values()]
        ratios.append(min(time for time, q in peers if q >= peers[0][1] - SLACK) / own[0])
        table.add(name, *(f"{s:.3f} / {q:.4f}" for s, q in (own, *peers)), times(ratios[-1]))
    table.add("**geometric mean**", *[""] * 5, times(statistics.geometric_mean(ratios)))
    return table


def best_known(data: Path) -> Table:
    table = Table(
        "Best effort against the best known modularity",
        ["network", "best known", "Coterie", "seeds that reach it", "seconds"],
    )
    for name, record in BEST_KNOWN.items():
        adjacency = networks.load(data, name).adjacency
        seconds, results = timed(ours(adjacency, effort="best"))
        scores = [metrics.modularity(adjacency, labels) for labels in results]
        reached = f"{sum(score > record - 5e-6 for score in scores)} of {len(scores)}"
        table.add(name, f"{record:.5f}", f"{statistics.median(scores):.5f}", reached, seconds)
    return table


def best_against_restarts(data: Path, names: Iterable[str] = LARGER) -> Table:
    table = Table(
        "Best effort against the best of two peers' restarts in twice the time (one seed)",
        ["network", "seconds", "Coterie", "igraph", "libreville, to convergence"],
    )
    for name in names:
        adjacency = networks.load(data, name).adjacency
        score, peers = partial(metrics.modularity, coterie.read(adjacency)), Peers(adjacency)
        seconds, own = measured(ours(adjacency, effort="best"), score, SEEDS[:1])
        jobs = peers.all()["igraph"], partial(peers.libreville, -1)
        records = [_best_restart(job, score, 2 * seconds) for job in jobs]
        table.add(name, seconds, *(f"{q:.5f}" for q in (own, *records)))
    return table


def _best_restart(job: Callable[[int], Any], score: Callable[[Any], float], limit: float) -> float:
    """Scoring is not charged to the peer, and the run that passes the limit still counts."""
    scores: list[float] = []
    while limit > 0:
        seconds, modularity = measured(job, score, [len(scores)])
        scores.append(modularity)
        limit -= seconds
    return max(scores)


def automatic_resolution(data: Path) -> Table:
    table = Table(
        'NMI of resolution="auto" on linked nodes (one seed on the LFR graph)',
        ["network", "auto", "resolution 1", "igraph's Leiden", "Infomap"],
    )
    for name in LABELLED:
        network = networks.load(data, name)
        peers = Peers(network.adjacency)
        jobs = ours(network.adjacency, resolution="auto"), ours(network.adjacency), peers.igraph
        score = partial(_nmi, network)
        table.add(name, *(measured(job, score)[1] for job in (*jobs, partial(_infomap, peers))))
    table.add_means()
    large = networks.lfr(10_000_000)
    scores = (_nmi(large, ours(large.adjacency, resolution=r)(0)) for r in ("auto", 1.0))
    table.add("LFR, 10 million edges", *scores, "", "")
    return table


def _nmi(network: networks.Data, labels: np.ndarray) -> float:
    return metrics.nmi(network.truth[network.linked], labels[network.linked])


def _infomap(peers: Peers, seed: int) -> list[int]:
    import infomap

    search = infomap.Infomap(two_level=True, silent=True, seed=seed + 1)
    search.add_links(peers.ends.T.tolist())
    search.run()
    modules = search.get_modules()
    return [modules.get(node, -1) for node in range(peers.n_nodes)]


def confidence() -> Table:
    from sklearn.metrics import roc_auc_score

    table = Table(
        "Confidence on planted graphs of 5,000 nodes, with a mean degree of 8",
        ["communities", "mixing", "share of nodes wrong", "AUROC"],
    )
    for k, mixing in ((4, 0.4), (10, 0.46), (25, 0.43)):
        scores = []
        for seed in SEEDS:
            graph, truth = generate.planted(5000, k, 8, mixing, seed)
            found = coterie.detect(graph, seed=seed)
            majority = sparse.csr_array((np.ones(5000), (found.labels, truth))).argmax(axis=1)
            right = majority[found.labels] == truth
            scores.append((1 - right.mean(), roc_auc_score(right, found.confidence)))
        table.add(k, mixing, *np.median(scores, axis=0).tolist())
    return table


def _write_text_ids(n_edges: int, path: Path) -> Path:
    ends = np.array(sparse.triu(networks.lfr(n_edges).adjacency).nonzero()).T
    table = pl.DataFrame(np.random.default_rng(0).permutation(ends), ["source", "target"])
    table.select(pl.format("user_{}", end).alias(end) for end in table.columns).write_csv(path)
    return path


def _seconds(*arguments: Any) -> float:
    command = [sys.executable, *map(str, arguments)]
    started = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - started


def whole_command(data: Path, folder: Path) -> Table:
    table = Table(
        "The whole command, from a CSV file to a CSV file, in seconds with start-up",
        ["input", "Coterie", *SCRIPTS, "faster than the best"],
    )
    inputs = {
        "karate": data / "karate" / "edges.csv",
        "a million edges, text ids": _write_text_ids(1_000_000, folder / "million.csv"),
    }
    output = folder / "out.csv"
    compileall.compile_dir(Path(coterie.__file__).parent, quiet=1)  # as an installer does
    for name, path in inputs.items():
        commands = [("-m", "coterie", "detect", path, "-o", output)]
        commands += [("-c", script, path, output) for script in SCRIPTS.values()]
        _seconds(*commands[0])  # to compile
        rounds = [[_seconds(*command) for command in commands] for _ in SEEDS]
        own, *others = np.median(rounds, axis=0).tolist()
        table.add(name, own, *others, times(min(others) / own))
    return table


def peak_memory(folder: Path) -> Table:
    table = Table(
        "Peak memory from a CSV file of 10 million edges with text ids", ["program", "MB"]
    )
    path = _write_text_ids(10_000_000, folder / "large.csv")
    peer = "Polars + NetworKit PLM"
    for name, code in (("Coterie", OUR_COMMAND), (peer, SCRIPTS[peer])):
        table.add(name, round(float(run_python(f"{code}\nprint(peak())", path, folder / "o.csv"))))
    return table
