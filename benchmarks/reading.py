"""How fast graphs are read and results are written, and whether that time is linear."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import Table, run_python, timed, times
from coterie.io import id_column, read, write_result
from coterie.io.results import EXTENSIONS

SIZES = (30_000, 300_000)

WITH_COTERIE = """
import logging, polars
from coterie import read
logging.disable()
read(sys.argv[2])
started = time.perf_counter()
network = read(sys.argv[1])
print(time.perf_counter() - started, peak(), network.n_nodes)
"""
WITH_PANDAS = """
import numpy as np, pandas as pd, scipy.sparse as sp
pd.read_csv(sys.argv[2])
started = time.perf_counter()
table = pd.read_csv(sys.argv[1], dtype=str)
codes, ids = pd.factorize(np.concatenate([table["source"], table["target"]]))
ends = codes[: len(table)], codes[len(table) :]
matrix = sp.csr_array((np.ones(len(table)), ends), shape=(len(ids), len(ids)))
matrix = matrix + matrix.T
print(time.perf_counter() - started, peak(), len(ids))
"""


def tables(data: Path) -> Iterator[Table]:
    logging.getLogger("coterie").disabled = True  # a notice of repeats for every run
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield against_pandas(Path(folder))
            yield linearity(Path(folder))
    finally:
        logging.getLogger("coterie").disabled = False


def random_edges(n_edges: int) -> pl.DataFrame:
    """Random pairs of numbered nodes, with a mean degree of 20."""
    ends = np.random.default_rng(0).integers(n_edges // 10, size=(n_edges, 2))
    return pl.DataFrame(ends, ["source", "target"])


def with_text_ids(edges: pl.DataFrame) -> pl.DataFrame:
    return edges.with_columns(**{end: pl.format("user_{}", end) for end in ("source", "target")})


def against_pandas(folder: Path) -> Table:
    table = Table(
        "Reading a CSV file with text ids, against pandas read_csv, factorize and a SciPy build",
        ["edges", "Coterie s", "pandas s", "faster", "Coterie MB", "pandas MB"],
    )
    path, warm_up = folder / "text.csv", folder / "small.csv"
    with_text_ids(random_edges(1000)).write_csv(warm_up)
    for n_edges in (1_000_000, 10_000_000):
        with_text_ids(random_edges(n_edges)).write_csv(path)
        ours, theirs = (
            np.median(
                [np.array(run_python(code, path, warm_up).split(), float) for _ in range(3)], 0
            )
            for code in (WITH_COTERIE, WITH_PANDAS)
        )
        assert ours[2] == theirs[2], "the two disagree on the number of nodes"
        ratio = times(theirs[0] / ours[0])
        table.add(f"{n_edges:,}", ours[0], theirs[0], ratio, round(ours[1]), round(theirs[1]))
    return table


def linearity(folder: Path) -> Table:
    table = Table(
        "Every reader, converter and writer at two sizes ten times apart",
        ["job", *(f"{size:,} edges, s" for size in SIZES), "growth"],
    )
    seconds: dict[str, list[float]] = {}
    for size in SIZES:
        for name, job in jobs(folder / str(size), size):
            if size == SIZES[0]:
                job()  # to import and compile
            seconds.setdefault(name, []).append(timed(lambda _, job=job: job(), range(3))[0])
    for name, (small, large) in seconds.items():
        table.add(name, small, large, times(large / small))
    return table


def jobs(folder: Path, n_edges: int) -> Iterator[tuple[str, Callable[[], Any]]]:
    (folder / "shards").mkdir(parents=True)
    edges = random_edges(n_edges).filter(pl.col("source") != pl.col("target"))
    edges = edges.with_columns(weight=pl.int_range(pl.len()) % 5 + 1)
    for name, graph in [*files(folder, edges), *objects(edges)]:
        yield f"read {name}", partial(read, graph)

    network = read(with_text_ids(edges))
    result = pl.DataFrame([id_column(network.nodes)]).with_columns(community=1, confidence=0.5)
    for extension in EXTENSIONS:
        yield (
            f"write {extension}",
            partial(write_result, folder / f"out.{extension}", result, network),
        )
    for extension in ("gexf", "graphml"):
        yield f"read {extension}", partial(read, folder / f"out.{extension}")
    yield "read with a node table", partial(read, folder / "g.csv", nodes=folder / "out.csv")
    yield "read with a feature table", partial(read, folder / "g.csv", features=folder / "out.csv")


def files(folder: Path, edges: pl.DataFrame) -> Iterator[tuple[str, Path]]:
    import igraph
    import scipy.io

    text, matrix = with_text_ids(edges), read(edges).links.layer(0)
    graph = igraph.Graph(edges[:, :2].rows(), edge_attrs={"weight": edges["weight"].to_list()})

    def lines(template: str) -> Callable[[Path], Any]:
        return lambda path: path.write_text(text.select(pl.format(template).str.join("\n")).item())

    def metis(path: Path) -> None:
        rows = (
            " ".join(map(str, row + 1)) for row in np.split(matrix.indices, matrix.indptr[1:-1])
        )
        path.write_text("\n".join([f"{matrix.shape[0]} {matrix.nnz // 2}", *rows]))

    def shards(path: Path) -> None:
        for number, part in enumerate(edges.iter_slices(len(edges) // 4)):
            part.write_parquet(path / f"{number}.parquet")

    writers: dict[str, tuple[str, Callable[[Path], Any]]] = {
        "CSV": ("g.csv", text.write_csv),
        "CSV, gzip": ("g.csv.gz", partial(text.write_csv, compression="gzip")),
        "CSV, quoted": ("quoted.csv", partial(text.write_csv, quote_style="always")),
        "aligned text": ("g.txt", lines("  {source}   {target}\t{weight}")),
        "multiplex .edges": ("g.edges", lines("{weight} {source} {target} 1")),
        "mpx": ("g.mpx", lines("{source},{target},layer{weight}")),
        "Parquet": ("g.parquet", text.write_parquet),
        "Parquet shards": ("shards", shards),
        "xlsx": ("g.xlsx", text.write_excel),
        "GML": ("g.gml", lambda path: graph.write_gml(str(path))),
        "Pajek": ("g.net", lambda path: graph.write_pajek(str(path))),
        "Matrix Market": ("g.mtx", lambda path: scipy.io.mmwrite(path, matrix)),
        "METIS": ("g.graph", metis),
        "npy": ("g.npy", lambda path: np.save(path, edges.to_numpy())),
    }
    for name, (file, write) in writers.items():
        write(folder / file)
        yield name, folder / file


def objects(edges: pl.DataFrame) -> Iterator[tuple[str, Any]]:
    import anndata
    import igraph
    import networkx
    import torch
    from torch_geometric.data import Data

    text, matrix = with_text_ids(edges), read(edges).links.layer(0)
    graph = networkx.Graph()
    graph.add_weighted_edges_from(text.rows())
    cells = anndata.AnnData(shape=(matrix.shape[0], 0), obsp={"connectivities": matrix})
    index = torch.tensor(np.array(matrix.nonzero()))
    yield from {
        "pairs": text.rows(),
        "NumPy": edges.to_numpy(),
        "SciPy CSR": matrix,
        "SciPy COO": matrix.tocoo(),
        "pandas": text.to_pandas(),
        "Polars": text,
        "Arrow": text.to_arrow(),
        "NetworkX": graph,
        "igraph": igraph.Graph.TupleList(text.rows(), weights=True),
        "PyTorch Geometric": Data(edge_index=index, num_nodes=matrix.shape[0]),
        "AnnData": cells,
        "a mapping of layers": {"one": text[::2], "other": text[1::2]},
    }.items()
