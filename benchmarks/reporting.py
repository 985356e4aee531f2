"""What the summary and the report cost, and whether the test against chance keeps its word."""

import random
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import igraph
import numpy as np
import polars as pl
from scipy import sparse

import coterie
from benchmarks.harness import Table, timed

MILLION = 1_000_000

# A network, how many rewired copies of it, whether they get weights, and options for `detect`.
REWIRED: list[tuple[str, int, bool, dict[str, Any]]] = [
    ("karate", 200, False, {}),
    ("karate", 200, True, {}),
    ("dolphins", 200, False, {"k": 2}),
    ("dolphins", 40, False, {"k": 3, "method": "gaer"}),
    ("dolphins", 10, False, {"effort": "best"}),
    ("football", 100, False, {}),
    ("football", 20, False, {"k": 2, "method": "gaer"}),
    ("netscience", 40, True, {}),
    ("polblogs", 20, False, {}),
    ("power", 20, False, {}),
    ("cora", 10, False, {"k": 7, "method": "gaer"}),
    ("lastfm_asia", 20, True, {}),
    ("github", 3, False, {}),
    ("multiplex/aucs", 100, False, {}),
    ("multiplex/aucs", 10, False, {"method": "moea-cpi"}),
    ("multiplex/arabidopsis", 10, False, {}),
]


def tables(data: Path) -> Iterator[Table]:
    yield _costs(data)
    yield _false_verdicts(data)


def _edges(data: Path, name: str) -> Path:
    return next((data / name).glob("edges.csv*"))


def _costs(data: Path) -> Table:
    table = Table(
        "The summary and the report at a million edges",
        ["network", "nodes", "k", "read and detect (s)", "summary (ms)", "report (s)", "page (MB)"],
    )
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        coterie.detect(_edges(data, "power")).report(page)  # loads the compiled kernels
        cases = {
            "com_dblp": _edges(data, "com_dblp"),
            "planted, large groups": _planted(Path(folder, "few.csv"), 20, 1_000, False),
            "planted, small groups": _planted(Path(folder, "many.csv"), 2_000, 20, False),
            "planted, ids of 32 random digits": _planted(Path(folder, "ids.csv"), 200, 1_500, True),
        }
        for name, path in cases.items():
            table.add(name, *_cost_of(path, page))
    return table


def _cost_of(path: Path, page: Path) -> list[str]:
    detecting, (found, *_) = timed(lambda seed: coterie.detect(path, seed=seed), range(3))
    summarising, _ = timed(lambda _: str(found.summary()))
    started = time.perf_counter()
    found.report(page)
    reporting = time.perf_counter() - started
    return [
        f"{len(found):,}",
        f"{found.k:,}",
        f"{detecting:.2f}",
        f"{summarising * 1e3:.0f}",
        f"{reporting:.2f}",
        f"{page.stat().st_size / MILLION:.2f}",
    ]


def _planted(path: Path, groups: int, size: int, long_ids: bool) -> Path:
    """A million edge records, of which one in a hundred leaves its group."""
    rng, n_nodes = np.random.default_rng(0), groups * size
    source = rng.integers(0, n_nodes, MILLION)
    inside = source // size * size + rng.integers(0, size, MILLION)
    target = np.where(rng.random(MILLION) < 0.99, inside, rng.integers(0, n_nodes, MILLION))
    ids = pl.Series([rng.bytes(16).hex() for _ in range(n_nodes)] if long_ids else range(n_nodes))
    pl.DataFrame({"source": ids.gather(source), "target": ids.gather(target)}).write_csv(path)
    return path


def _false_verdicts(data: Path) -> Table:
    table = Table(
        'Rewired networks wrongly called "better than chance"',
        ["network", "options", "the real one is better", "rewired copies", "wrongly better"],
    )
    totals = np.zeros(2, int)
    for name, copies, weighted, options in REWIRED:
        network = coterie.read(_edges(data, name))
        verdicts = [
            coterie.detect(graph, **{"method": "leiden"} | options).summary().better_than_chance
            for graph in (network, *_rewired(network, copies, weighted))
        ]
        totals += copies, sum(verdicts[1:])
        shown = [f"{key}={value}" for key, value in options.items()]
        shown += ["lognormal weights"] * weighted
        table.add(name, ", ".join(shown), "yes" if verdicts[0] else "no", copies, sum(verdicts[1:]))
    table.add("**all**", "", "", totals[0], f"{totals[1]} ({totals[1] / totals[0]:.1%})")
    return table


def _rewired(network: Any, copies: int, weighted: bool) -> Iterator[Any]:
    """Copies made by igraph, which shares no code with the test that they check."""
    igraph.set_random_number_generator(random.Random(0))
    rng, shape = np.random.default_rng(0), (network.n_nodes,) * 2
    source, target, _, layers = network.links.records()
    graphs = [
        igraph.Graph(network.n_nodes, np.c_[source, target][layers == layer].tolist())
        for layer in range(network.n_layers)
    ]
    for _ in range(copies):
        matrices = []
        for graph in graphs:
            graph.rewire(10 * graph.ecount())
            weights = rng.lognormal(0, 1.5 * weighted, graph.ecount())
            half = sparse.csr_array((weights, np.array(graph.get_edgelist()).T), shape=shape)
            matrices.append(half + half.T)
        yield matrices if len(matrices) > 1 else matrices[0]
