"""Every feature, through Python and the command, on networks that no default was chosen on."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import polars as pl

import coterie
from benchmarks.harness import Table, timed
from coterie.generate import planted_edges, planted_features

OUTPUTS = ("csv", "parquet", "json", "xlsx", "gexf", "graphml")


def write_inputs(folder: Path, n_nodes: int) -> None:
    """Weighted links with hubs and triangles, text ids, communities of unequal size, attributes."""
    rng = np.random.default_rng(7)
    truth = np.sort(rng.choice(12, n_nodes, p=(shares := 1 / np.arange(2, 14)) / shares.sum()))
    groups = [
        nx.powerlaw_cluster_graph(size, 3, 0.4, seed=7) for size in np.bincount(truth).tolist()
    ]
    inside = np.array(nx.disjoint_union_all(groups).edges).T
    ends = np.hstack([inside, planted_edges(truth, 2 * n_nodes, 0.5, rng)])
    names = np.array([f"user-{number:x}" for number in rng.permutation(n_nodes)])
    edges = pl.DataFrame(
        {
            "source": names[ends[0]],
            "target": names[ends[1]],
            "weight": rng.integers(1, 6, ends.shape[1]),
        }
    )
    edges.write_csv(folder / "edges.csv")
    edges.with_columns(layer=rng.choice(["calls", "texts", "visits"], len(edges))).write_csv(
        folder / "layers.csv"
    )
    role = np.where(rng.random(n_nodes) < 0.6, truth, rng.integers(12, size=n_nodes))
    people = {
        "node": names,
        "role": [f"role {r}" for r in role],
        "age": rng.normal(30 + 2 * truth, 8).round(),
    }
    pl.DataFrame(people).write_csv(folder / "nodes.csv")
    np.save(folder / "x.npy", planted_features(truth, 64, 2))
    arriving = [f"new-{number // 3}" for number in range(3 * (n_nodes // 100))]
    pl.DataFrame({"source": arriving, "target": rng.choice(names, len(arriving))}).write_csv(
        folder / "new.csv"
    )


def jobs(folder: Path) -> Iterator[tuple[str, Any, str | None]]:
    """A name, the call from Python, and the same as a command."""

    def detecting(file: str = "edges.csv", **settings: Any) -> tuple[Any, str]:
        paths = {
            name: folder / value
            for name, value in settings.items()
            if name in ("nodes", "features")
        }
        flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in settings.items())
        return lambda: coterie.detect(folder / file, **settings | paths).write(
            folder / "out.csv"
        ), f"detect {file} {flags} -o out.csv"

    yield "leiden", *detecting()
    yield "leiden, auto resolution", *detecting(resolution="auto")
    yield "leiden, size bounds", *detecting(min_size=20, max_size=100)
    yield "gaer, k", *detecting(k=12)
    yield "gaer, features", *detecting(nodes="nodes.csv", features="x.npy")
    yield "gaer, attributes", *detecting(nodes="nodes.csv", attributes="all")
    yield "gaer, paper", *detecting(k=12, recipe="paper")
    yield "moea-cpi", *detecting("layers.csv")
    yield "moea-cpi, paper", *detecting("layers.csv", recipe="paper")
    found, model = coterie.detect(folder / "edges.csv"), folder / "model.coterie"
    yield "save", lambda: found.save(model), "detect edges.csv --save model.coterie -o out.csv"
    yield "load", lambda: coterie.load(model), "info model.coterie"
    yield (
        "assign 1%",
        lambda: found.assign(folder / "new.csv"),
        "assign model.coterie new.csv -o out.csv",
    )
    yield (
        "update 1%",
        lambda: found.update(folder / "new.csv"),
        "update model.coterie --add new.csv -o out.csv",
    )
    yield "summary", lambda: str(found.summary()), "detect edges.csv --json"
    yield (
        "report",
        lambda: found.report(folder / "out.html"),
        "detect edges.csv --report out.html -o out.csv",
    )
    for kind in OUTPUTS:
        yield (
            kind,
            lambda name=f"out.{kind}": found.write(folder / name),
            f"detect edges.csv -o out.{kind}",
        )


def tables(data: Path) -> Iterator[Table]:
    rows: dict[str, list[float]] = {}
    for n_nodes in (1000, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            write_inputs(folder := Path(scratch), n_nodes)
            for name, call, arguments in jobs(folder):
                if n_nodes == 1000:
                    call()
                command = [sys.executable, "-m", "coterie", *arguments.split()]
                runs = (
                    lambda _, job=call: job(),
                    lambda _, line=command, place=folder: subprocess.run(
                        line, cwd=place, check=True, capture_output=True
                    ),
                )
                rows.setdefault(name, []).extend(timed(run, [0])[0] for run in runs)
    title = "Seconds for each feature, one run; a command includes start-up, reading and detecting"
    columns = ["", "5,000 edges: Python", "command", "500,000 edges: Python", "command"]
    yield Table(title, columns, [[name, *seconds] for name, seconds in rows.items()])
